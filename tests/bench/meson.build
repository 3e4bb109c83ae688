bench_programs = [nexmark]
foreach name, parts : {
  'workloads': ['workloads.cpp', weir_dep],
  'event-time': ['event_time.cpp', weir_dep],
  'interfaces': [
    ['interfaces.cpp', 'serde_cases.cpp', 'storage_cases.cpp'],
    [weir_internal_dep, weir_parts['registry'], weir_parts['sql']],
  ],
  'steps': ['steps.cpp', weir_internal_dep],
  'workers': ['workers.cpp', weir_internal_dep],
  'bare-loop': ['bare_loop.cpp', private_dependencies],
  'bare-nexmark': ['bare_nexmark.cpp', private_dependencies],
  'load': ['load.cpp', private_dependencies],
  'queried': ['queried.cpp', weir_parts['http']],
  'http-load': ['http_load.cpp', [http_dependencies, threads]],
}
  bench_programs += executable(
    name,
    parts[0],
    cpp_args: '-DNDEBUG',
    dependencies: [parts[1], allocator],
    build_by_default: false,
  )
endforeach
alias_target('bench-programs', bench_programs, collection_probe)
test_programs += bench_programs

# The benchmark compiles these itself. They are targets so that clang-tidy knows their flags.
foreach name : ['fluent_topology', 'one_processor', 'standard_headers']
  executable(name, f'compiling/@name@.cpp', dependencies: weir_dep, build_by_default: false)
endforeach
