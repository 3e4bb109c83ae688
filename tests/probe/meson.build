test_programs += executable(
  'probe',
  'main.cpp',
  dependencies: weir_parts['http'],
  override_options: ['optimization=1'],
  build_by_default: false,
)
