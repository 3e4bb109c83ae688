nexmark = executable(
  'nexmark',
  files(
    'nexmark/files.cpp',
    'nexmark/joins.cpp',
    'nexmark/main.cpp',
    'nexmark/stateless.cpp',
    'nexmark/totals.cpp',
    'nexmark/windows.cpp',
  ),
  dependencies: [weir_dep, allocator],
  override_options: ['unity=off'],
  build_by_default: false,
)
