test_programs += executable(
  'versions',
  'versions.cpp',
  dependencies: weir_parts['http'],
  override_options: ['optimization=0'],
  build_by_default: false,
)
