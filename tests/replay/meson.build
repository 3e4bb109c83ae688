# Without the library, since the simulation has its own copy of that.
pipeline_dep = declare_dependency(
  include_directories: '.',
  link_with: static_library(
    'pipeline',
    'pipeline.cpp',
    include_directories: [public_includes, stock_includes],
    override_options: ['optimization=0'],
    build_by_default: false,
  ),
)
replay = executable(
  'replay',
  'main.cpp',
  dependencies: [pipeline_dep, weir_dep],
  override_options: ['optimization=0'],
  build_by_default: false,
)
quiet_inputs = executable(
  'quiet-inputs',
  'quiet_inputs.cpp',
  dependencies: weir_dep,
  override_options: ['optimization=0'],
  build_by_default: false,
)
