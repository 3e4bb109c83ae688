foreach name, parts : {
  'all-formats': weir_dep,
}
  test_programs += executable(
    name,
    name.underscorify() + '.cpp',
    dependencies: parts,
    override_options: ['optimization=0'],
    build_by_default: false,
  )
endforeach
