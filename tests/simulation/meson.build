test_programs += executable(
  'simulation',
  'broker.cpp',
  'main.cpp',
  'process.cpp',
  'scenario.cpp',
  'worker.cpp',
  dependencies: weir_internal_dep,
  override_options: ['optimization=1'],
  build_by_default: false,
)
