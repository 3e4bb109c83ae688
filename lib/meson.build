sources = files(
  'actors/caf_system.cpp',
  'actors/changelog_actor.cpp',
  'actors/children.cpp',
  'actors/coordinator_actor.cpp',
  'actors/early_output_actor.cpp',
  'actors/global_actor.cpp',
  'actors/survey_queue.cpp',
  'actors/task_actor.cpp',
  'actors/writer_actor.cpp',
  'base/calendar.cpp',
  'base/errors.cpp',
  'base/input_file.cpp',
  'base/log.cpp',
  'base/meter.cpp',
  'base/record_splitter.cpp',
  'base/records.cpp',
  'base/shared_function.cpp',
  'base/spill_file.cpp',
  'base/stored_data_error.cpp',
  'base/text.cpp',
  'base/text_decoder.cpp',
  'base/trial_encoding.cpp',
  'broker/packs.cpp',
  'broker/partition_scan.cpp',
  'broker/repartition_consumer.cpp',
  'broker/sampling.cpp',
  'calls/call_schedule.cpp',
  'calls/pending_calls.cpp',
  'cli/command_line.cpp',
  'cli/csv_sheet.cpp',
  'cli/embedded_run.cpp',
  'cli/option_values.cpp',
  'cli/progress_bar.cpp',
  'cli/run_main.cpp',
  'cli/setting_options.cpp',
  'cli/stop_signals.cpp',
  'cluster/failure_detector.cpp',
  'cluster/leader.cpp',
  'cluster/lease.cpp',
  'cluster/log_view.cpp',
  'cluster/member.cpp',
  'cluster/placement.cpp',
  'cluster/planner.cpp',
  'cluster/records.cpp',
  'cluster/routes.cpp',
  'cluster/supervisor.cpp',
  'cluster/versions.cpp',
  'commit/commit_metadata.cpp',
  'commit/commit_sizer.cpp',
  'commit/transactions.cpp',
  'config/client_properties.cpp',
  'config/client_settings.cpp',
  'config/config.cpp',
  'config/java_keys.cpp',
  'config/java_login.cpp',
  'config/key_stores.cpp',
  'config/memory.cpp',
  'config/properties.cpp',
  'config/providers.cpp',
  'config/settings.cpp',
  'kafka/admin.cpp',
  'kafka/clients.cpp',
  'kafka/cluster_admin.cpp',
  'kafka/consumer.cpp',
  'kafka/group.cpp',
  'kafka/handle.cpp',
  'kafka/native.cpp',
  'kafka/partition_reader.cpp',
  'kafka/producer.cpp',
  'kafka/tokens.cpp',
  'local/local_cluster.cpp',
  'local/local_globals.cpp',
  'local/local_topics.cpp',
  'local/local_turns.cpp',
  'local/test_driver.cpp',
  'maintenance/backlog_run.cpp',
  'maintenance/backups.cpp',
  'maintenance/changelog_move.cpp',
  'maintenance/check.cpp',
  'maintenance/cluster_probes.cpp',
  'maintenance/cut.cpp',
  'maintenance/deployment.cpp',
  'maintenance/entry_placement.cpp',
  'maintenance/entry_writer.cpp',
  'maintenance/export_store.cpp',
  'maintenance/import_store.cpp',
  'maintenance/new_tasks.cpp',
  'maintenance/old_task.cpp',
  'maintenance/reading.cpp',
  'maintenance/reshard.cpp',
  'maintenance/reshard_journal.cpp',
  'maintenance/reshard_plan.cpp',
  'maintenance/restore.cpp',
  'maintenance/restore_plan.cpp',
  'maintenance/scratch_copies.cpp',
  'maintenance/start_choice.cpp',
  'maintenance/stopped_application.cpp',
  'maintenance/store_entries.cpp',
  'maintenance/take_snapshot.cpp',
  'manifest/build_check.cpp',
  'manifest/changelog_sample.cpp',
  'manifest/definitions.cpp',
  'manifest/manifest.cpp',
  'manifest/traces.cpp',
  'partitioning/key_census.cpp',
  'partitioning/partitioner.cpp',
  'queries/gathering.cpp',
  'queries/local_read.cpp',
  'queries/queries.cpp',
  'queries/question.cpp',
  'replica/changelog_records.cpp',
  'replica/changelog_rewrite.cpp',
  'replica/global_feed.cpp',
  'replica/input_start.cpp',
  'replica/log_follower.cpp',
  'replica/replica.cpp',
  'replica/restore_rules.cpp',
  'replica/store_history.cpp',
  'replica/task_replica.cpp',
  'runner/commit_schedule.cpp',
  'runner/input_feed.cpp',
  'runner/task_runner.cpp',
  'runtime/application.cpp',
  'runtime/start_up.cpp',
  'runtime/time_sampler.cpp',
  'serde/builtin_serdes.cpp',
  'serde/compact_form.cpp',
  'serde/csv.cpp',
  'serde/csv_cells.cpp',
  'serde/dates.cpp',
  'serde/debezium.cpp',
  'serde/decimals.cpp',
  'serde/headers.cpp',
  'serde/json_parser.cpp',
  'serde/json_reader.cpp',
  'serde/json_times.cpp',
  'serde/json_writer.cpp',
  'serde/members.cpp',
  'serde/ordered.cpp',
  'serde/protobuf.cpp',
  'serde/structure.cpp',
  'serde/version_mark.cpp',
  'snapshot/entry_lines.cpp',
  'snapshot/entry_sheet.cpp',
  'snapshot/snapshot.cpp',
  'snapshot/snapshot_files.cpp',
  'state/cache.cpp',
  'state/cache_scan.cpp',
  'state/entry_table.cpp',
  'state/erased_runs.cpp',
  'state/expiry_queue.cpp',
  'state/key_layout.cpp',
  'state/kinds/collection_kind.cpp',
  'state/kinds/key_value_kind.cpp',
  'state/kinds/timer_kind.cpp',
  'state/kinds/versioned_kind.cpp',
  'state/kinds/windowed_kind.cpp',
  'state/last_changes.cpp',
  'state/lmdb_integrity.cpp',
  'state/lmdb_packing.cpp',
  'state/lmdb_storage.cpp',
  'state/lmdb_table.cpp',
  'state/local_metadata.cpp',
  'state/local_state.cpp',
  'state/memory_storage.cpp',
  'state/renumber_folders.cpp',
  'state/session_lists.cpp',
  'state/shared_copy.cpp',
  'state/sorted_runs.cpp',
  'state/state_directory.cpp',
  'state/store_core.cpp',
  'state/store_scans.cpp',
  'state/store_set.cpp',
  'state/task_store.cpp',
  'state/timers.cpp',
  'state/value_parts.cpp',
  'state/version_sweep.cpp',
  'task/context.cpp',
  'task/dataflow.cpp',
  'task/error_policy.cpp',
  'task/held_records.cpp',
  'task/input_queue.cpp',
  'task/key_guard.cpp',
  'task/key_trace.cpp',
  'task/late_records.cpp',
  'task/row_bytes.cpp',
  'task/sink.cpp',
  'task/store_topic.cpp',
  'task/task.cpp',
  'task/task_admission.cpp',
  'task/task_core.cpp',
  'task/task_end.cpp',
  'task/task_report.cpp',
  'task/task_times.cpp',
  'task/undo_log.cpp',
  'task/wiring_warnings.cpp',
  'time/committed_times.cpp',
  'time/input_watermark.cpp',
  'time/progress.cpp',
  'time/progress_review.cpp',
  'time/schedules.cpp',
  'time/strays.cpp',
  'time/watermarks.cpp',
  'topics/compaction.cpp',
  'topics/coordination.cpp',
  'topics/election.cpp',
  'topics/fencing.cpp',
  'topics/heartbeat_exchange.cpp',
  'topics/internal_topics.cpp',
  'topics/kafka_transactions.cpp',
  'topics/lag_watcher.cpp',
  'topics/manifest_topic.cpp',
  'topics/output_channel.cpp',
  'topics/repartition_packs.cpp',
  'topics/start_survey.cpp',
  'topics/task_survey.cpp',
  'topics/topic_admin.cpp',
  'topics/topic_catalog.cpp',
  'topics/topic_creation.cpp',
  'topics/topic_matches.cpp',
  'topology/blueprint.cpp',
  'topology/describe.cpp',
  'topology/ordering.cpp',
  'topology/partitioning.cpp',
  'topology/reach.cpp',
  'topology/time_graph.cpp',
  'topology/topic_patterns.cpp',
  'topology/topology.cpp',
  'upgrade/commits.cpp',
  'upgrade/earlier_processes.cpp',
  'upgrade/local_files.cpp',
)

rdkafka = dependency('rdkafka', version: '>=2.14', include_type: 'system', required: false, allow_fallback: false)
if not rdkafka.found()
  own_rdkafka = subproject('librdkafka', required: false)
  assert(own_rdkafka.found(), 'Weir needs librdkafka 2.14. `scripts/install-deps build` fetches its source and what that needs')
  rdkafka = own_rdkafka.get_variable('rdkafka_dep')
endif

private_dependencies = [
  cxx.find_library('caf_core', has_headers: ['caf/all.hpp']),
  protobuf,
  # It has no pkg-config file.
  cxx.find_library('csv', has_headers: 'csv.h'),
  rdkafka,
  threads,
]
foreach name : [
  'absl_btree', 'absl_flat_hash_map', 'absl_int128', 'absl_node_hash_map', 'absl_strings', 'absl_time', 'CLI11', 'fmt',
  'icu-uc', 'libxxhash', 'lmdb', 'openssl', 'simdjson', 'zlib',
]
  private_dependencies += dependency(name, include_type: 'system')
endforeach

public_includes = include_directories('include')
private_includes = [include_directories('.'), format_includes]

# Apart from the rest, since the simulation has its own time and chance.
host = static_library(
  'weir-host',
  'base/host.cpp',
  include_directories: [public_includes, include_directories('.')],
  override_options: 'cpp_std=c++20',
  pic: true,
)
# protoc gives each file the same private names, so a unity build cannot join them.
formats = static_library(
  'weir-formats',
  format_sources,
  include_directories: format_includes,
  override_options: ['cpp_std=c++20', 'unity=off'],
  dependencies: protobuf,
  cpp_args: ['-DNDEBUG', '-fno-semantic-interposition'],
  pic: true,
)

# Meson 1.0 expects one object too many from a unity build whose last file is full.
if (sources + stock_sources).length() % get_option('unity_size') == 0
  sources += configure_file(output: 'padding.cpp', command: ['true'], capture: true)
endif

weir_library = library(
  'weir',
  sources,
  stock_sources,
  format_headers,
  link_whole: [host, formats],
  include_directories: [public_includes, stock_includes, private_includes],
  override_options: 'cpp_std=c++20',
  dependencies: private_dependencies,
  # NDEBUG reaches only the libraries' headers: Weir's own checks are never compiled out.
  # GCC 12 would load two small fields at once that were stored apart, which stalls the processor.
  cpp_args: ['-DNDEBUG', '-fno-semantic-interposition', '-fno-tree-slp-vectorize'],
  link_args: cxx.get_supported_link_arguments('-Wl,-Bsymbolic-functions'),
  version: meson.project_version(),
  soversion: soversion,
  install: true,
)

weir_dep = declare_dependency(
  link_with: weir_library,
  include_directories: [public_includes, stock_includes],
  dependencies: threads,
)
meson.override_dependency('weir', weir_dep)

weir_headers_dep = declare_dependency(
  sources: format_headers,
  include_directories: [public_includes, stock_includes, private_includes],
  compile_args: '-DNDEBUG',
  dependencies: private_dependencies,
)
# For the tests that look inside.
weir_internal_dep = declare_dependency(dependencies: [weir_dep, weir_headers_dep])

# For the simulation.
weir_objects = [
  weir_library.extract_all_objects(recursive: false),
  formats.extract_all_objects(recursive: false),
]

# Each is a library of its own, so that a user of the core links none of what it needs.
optional_parts = {}
subdir('avro')
subdir('http')
subdir('registry')
subdir('sql')

weir_parts = {}
foreach name, part : optional_parts
  needs = []
  foreach other : part.get('needs', [])
    needs += weir_parts[other]
  endforeach
  part_library = library(
    'weir-' + name,
    part['sources'],
    include_directories: part.get('includes', []),
    override_options: 'cpp_std=c++20',
    dependencies: [weir_internal_dep, needs, part['dependencies']],
    version: meson.project_version(),
    soversion: soversion,
    install_rpath: '$ORIGIN',
    install: true,
  )
  weir_parts += {name: declare_dependency(link_with: part_library, dependencies: [weir_dep, needs])}
  if not is_disabler(part_library)
    meson.override_dependency('weir-' + name, weir_parts[name])
  endif
endforeach
