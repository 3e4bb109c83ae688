foreach name, parts : {
  'all-formats': weir_dep,
  'collection-formats': weir_dep,
  'enrich-orders': weir_dep,
  'fraud-alerts': weir_dep,
  'later-formats': weir_dep,
  'sessions-to-sql': weir_parts['sql'],
  'stored-times': weir_parts['avro'],
}
  test_programs += executable(
    name,
    name.underscorify() + '.cpp',
    dependencies: parts,
    override_options: ['optimization=0'],
    build_by_default: false,
  )
endforeach
