bench_programs = []
foreach name, parts : {
  'workloads': ['workloads.cpp', weir_dep],
  'workers': ['workers.cpp', weir_internal_dep],
  'bare-loop': ['bare_loop.cpp', private_dependencies],
  'load': ['load.cpp', private_dependencies],
}
  bench_programs += executable(
    name,
    parts[0],
    cpp_args: '-DNDEBUG',
    dependencies: [parts[1], allocator],
    build_by_default: false,
  )
endforeach
alias_target('bench-programs', bench_programs)
test_programs += bench_programs
