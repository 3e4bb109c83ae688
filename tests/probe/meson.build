test_programs += executable(
  'probe',
  'main.cpp',
  dependencies: weir_parts['http'],
  override_options: ['optimization=1'],
  build_by_default: false,
)
test_programs += executable(
  'fault-probe',
  'faults.cpp',
  dependencies: weir_dep,
  override_options: ['optimization=0'],
  build_by_default: false,
)
test_programs += executable(
  'source-probe',
  'sources.cpp',
  dependencies: weir_parts['http'],
  override_options: ['optimization=0'],
  build_by_default: false,
)
test_programs += executable(
  'pack-probe',
  'packs.cpp',
  dependencies: weir_parts['http'],
  override_options: ['optimization=0'],
  build_by_default: false,
)
test_programs += executable(
  'backup-probe',
  'backups.cpp',
  dependencies: [weir_dep, allocator],
  override_options: ['optimization=0'],
  build_by_default: false,
)

# The benchmark runs it too.
collection_probe = executable(
  'collection-probe',
  'collections.cpp',
  dependencies: [weir_parts['http'], allocator],
  build_by_default: false,
)
test_programs += collection_probe
