nexmark_common = files('nexmark/files.cpp', 'nexmark/joins.cpp', 'nexmark/main.cpp', 'nexmark/stateless.cpp')
nexmark_aggregations = files('nexmark/totals.cpp', 'nexmark/windows.cpp')
nexmark = executable(
  'nexmark',
  nexmark_common,
  nexmark_aggregations,
  dependencies: [weir_dep, allocator],
  override_options: ['unity=off'],
  build_by_default: false,
)

# For the benchmark: what the queries cost without subtotals.
without_subtotals = generator(
  find_program('sed'),
  arguments: ['s/[.]pre_aggregated()//', '@INPUT@'],
  capture: true,
  output: '@BASENAME@_plain.cpp',
)
nexmark_plain = executable(
  'nexmark-plain',
  without_subtotals.process(nexmark_aggregations),
  objects: nexmark.extract_objects(nexmark_common),
  include_directories: 'nexmark',
  dependencies: [weir_dep, allocator],
  override_options: ['unity=off'],
  build_by_default: false,
)

recipes = []
foreach name, needs : {
  'card-fraud': [],
  'change-capture': [],
  'deduplicate': [],
  # Debian 13's cpp-httplib calls OpenSSL from its header, and does not say so.
  'enrich': [
    dependency('cpp-httplib', include_type: 'system', required: get_option('http'), disabler: true),
    dependency('openssl'),
  ],
  'order-book': [],
  'order-timeout': [],
  'top-n': [],
}
  recipes += executable(
    name,
    'recipes' / (name.underscorify() + '.cpp'),
    dependencies: [weir_dep, needs],
    # They run only on small samples, so they may as well build sooner.
    override_options: ['optimization=0', 'unity=off'],
    build_by_default: false,
  )
endforeach
alias_target('recipes', recipes)
