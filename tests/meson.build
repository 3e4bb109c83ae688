unit_sources = files(
  'unit/api/broadcasts.cpp',
  'unit/api/collections.cpp',
  'unit/api/csv.cpp',
  'unit/api/debezium.cpp',
  'unit/api/error_policies.cpp',
  'unit/api/failed_rows.cpp',
  'unit/api/global_feeds.cpp',
  'unit/api/headers.cpp',
  'unit/api/isolate.cpp',
  'unit/api/json.cpp',
  'unit/api/json_members.cpp',
  'unit/api/key_trace.cpp',
  'unit/api/key_value_stores.cpp',
  'unit/api/observing.cpp',
  'unit/api/ordered.cpp',
  'unit/api/patterns.cpp',
  'unit/api/processors.cpp',
  'unit/api/real_data.cpp',
  'unit/api/serdes.cpp',
  'unit/api/settings.cpp',
  'unit/api/snapshots.cpp',
  'unit/api/text_files.cpp',
  'unit/api/time.cpp',
  'unit/api/topology.cpp',
  'unit/api/upgrades.cpp',
  'unit/api/versioned_stores.cpp',
  'unit/api/watermarks.cpp',
  'unit/api/window_stores.cpp',
  'unit/api/wiring_mistakes.cpp',
  'unit/cluster/failover.cpp',
  'unit/cluster/members.cpp',
  'unit/cluster/racks.cpp',
  'unit/cluster/supervisor.cpp',
  'unit/cluster/versions.cpp',
  'unit/commit/checkpoints.cpp',
  'unit/commit/task_runner.cpp',
  'unit/commit/transactions.cpp',
  'unit/defaults/changed_builds.cpp',
  'unit/defaults/expiry.cpp',
  'unit/defaults/late_records.cpp',
  'unit/defaults/leaks.cpp',
  'unit/defaults/one_order.cpp',
  'unit/defaults/placement.cpp',
  'unit/defaults/random_changes.cpp',
  'unit/defaults/timers.cpp',
  'unit/defaults/wrong_clocks.cpp',
  'unit/replica/task_replica.cpp',
  'unit/state/building_blocks.cpp',
  'unit/state/collection_properties.cpp',
  'unit/state/damaged_files.cpp',
  'unit/state/large_state.cpp',
  'unit/state/large_tables.cpp',
  'unit/state/large_values.cpp',
  'unit/state/local_state.cpp',
  'unit/state/memory_limits.cpp',
  'unit/state/scan_costs.cpp',
  'unit/state/shared_copy.cpp',
  'unit/state/store_properties.cpp',
  'unit/stock/aggregators.cpp',
  'unit/stock/calls.cpp',
  'unit/stock/emitting.cpp',
  'unit/stock/event_time.cpp',
  'unit/stock/joins.cpp',
  'unit/stock/poisoned_rows.cpp',
  'unit/stock/replays.cpp',
  'unit/stock/summaries.cpp',
  'unit/task/packs.cpp',
  'unit/task/progress_review.cpp',
  'unit/task/record_choice.cpp',
)

# Debian's doctest can be found only through CMake, which a build must not need.
doctest = dependency('doctest', include_type: 'system', required: not cxx.has_header('doctest/doctest.h'))

# Apart from the tests, since doctest must be told to define itself before it is first included.
doctest_main = static_library(
  'doctest-main',
  'unit/main.cpp',
  dependencies: doctest,
  override_options: ['optimization=0'],
  build_by_default: false,
)

subdir('replay')

# Test programs are built on demand, by scripts/test, and lightly optimized to build sooner.
unit = executable(
  'unit-tests',
  unit_sources,
  link_whole: doctest_main,
  dependencies: [pipeline_dep, weir_internal_dep, doctest],
  override_options: ['optimization=0'],
  build_by_default: false,
)

# What `weir new` writes. These are here for the linter: the tests build it with CMake.
foreach name : ['main', 'topology_test']
  executable(
    'new-project-' + name,
    '../apps/weir/project' / name + '.cpp',
    dependencies: [weir_dep, doctest],
    build_by_default: false,
  )
endforeach

test_programs = [unit, replay, quiet_inputs]
subdir('probe')
subdir('bench')
subdir('change')
subdir('chaos')
subdir('compatibility')
subdir('conformance')
subdir('ecosystem')
subdir('fuzz')
subdir('simulation')

test_programs += recipes
alias_target('test-programs', test_programs)
