boost_context = dependency('boost', modules: ['context'], include_type: 'system', required: false)
if not boost_context.found()
  subdir_done()
endif
simulation_args = get_option('b_sanitize').contains('address') ? ['-DWEIR_ADDRESS_SANITIZER'] : []

# Weir's own objects, but for the machine's clock, on a broker in memory.
simulated_site = static_library(
  'simulated-site',
  'link.cpp',
  'memory_broker.cpp',
  'memory_clients.cpp',
  'memory_consumer.cpp',
  'memory_group.cpp',
  'memory_producer.cpp',
  'scheduler.cpp',
  'thread.cpp',
  objects: weir_objects,
  cpp_args: simulation_args,
  dependencies: [weir_headers_dep, boost_context],
  build_by_default: false,
)
simulation = executable(
  'simulation',
  'audit.cpp',
  'cluster.cpp',
  'disk.cpp',
  'main.cpp',
  'model.cpp',
  'payments.cpp',
  'recreation.cpp',
  'replay.cpp',
  'reshard.cpp',
  'scale.cpp',
  'scenario.cpp',
  link_whole: simulated_site,
  dependencies: [pipeline_dep, weir_headers_dep, boost_context, allocator],
  override_options: ['optimization=1'],
  build_by_default: false,
)

contract = static_library(
  'contract',
  'contract.cpp',
  dependencies: [weir_headers_dep, doctest],
  override_options: ['optimization=0'],
  build_by_default: false,
)
contract_in_memory = executable(
  'contract-in-memory',
  'contract_in_memory.cpp',
  link_whole: contract,
  link_with: simulated_site,
  dependencies: [weir_headers_dep, boost_context, doctest],
  override_options: ['optimization=0'],
  build_by_default: false,
)
test_programs += executable(
  'contract-on-kafka',
  'contract_on_kafka.cpp',
  link_whole: contract,
  dependencies: [weir_internal_dep, doctest],
  override_options: ['optimization=0'],
  build_by_default: false,
)
test_programs += [simulation, contract_in_memory]
