nexmark = executable(
  'nexmark',
  'nexmark/files.cpp',
  'nexmark/joins.cpp',
  'nexmark/main.cpp',
  'nexmark/stateless.cpp',
  'nexmark/totals.cpp',
  'nexmark/windows.cpp',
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
  'tracing': [],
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
