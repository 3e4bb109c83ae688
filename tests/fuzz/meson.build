# Every build compiles it; only scripts/fuzz can link it.
fuzz_dependencies = [weir_internal_dep, weir_parts['registry'], weir_parts['sql']]
fuzz_parsers = static_library(
  'fuzz-parsers',
  'parsers.cpp',
  dependencies: fuzz_dependencies,
  override_options: ['optimization=0'],
  build_by_default: false,
)
test_programs += fuzz_parsers

if cxx.get_id() == 'clang'
  executable(
    'fuzz',
    link_whole: fuzz_parsers,
    link_args: '-fsanitize=fuzzer',
    dependencies: fuzz_dependencies,
    build_by_default: false,
  )
endif
