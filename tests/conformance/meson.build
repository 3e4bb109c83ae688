foreach name, sources : {
  'runner': ['runner.cpp', 'streams.cpp', 'tables.cpp', 'windows.cpp'],
  'migration': ['migration.cpp'],
}
  test_programs += executable(
    name,
    sources,
    dependencies: weir_dep,
    override_options: ['optimization=0'],
    build_by_default: false,
  )
endforeach
