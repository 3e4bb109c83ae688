#include "task/dataflow.hpp"

#include <absl/cleanup/cleanup.h>

#include "base/clock.hpp"
#include "base/stored_data_error.hpp"
#include "base/text.hpp"
#include "task/key_guard.hpp"
#include "task/row_bytes.hpp"
#include "task/wiring_warnings.hpp"

namespace weir::detail {
namespace {

/// Makes a record the current one for a scope.
class CurrentRecord {
 public:
  CurrentRecord(TaskCore& core, const ErasedRecord& record)
      : core_{core},
        outer_{std::exchange(core.current, &record)},
        outer_time_{std::exchange(core.stores.environment().call_time, record.time)} {}
  CurrentRecord(const CurrentRecord&) = delete;
  CurrentRecord& operator=(const CurrentRecord&) = delete;
  ~CurrentRecord() {
    core_.current = outer_;
    core_.stores.environment().call_time = outer_time_;
  }

 private:
  TaskCore& core_;
  const ErasedRecord* outer_;
  Timestamp outer_time_;
};

}  // namespace

void blame(Stage stage, const std::string& node, const Origin& origin) {
  try {
    throw;
  } catch (const RecordError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw EnvironmentError{fmt::format("node '{}' ran out of memory (std::bad_alloc)", node)};
  } catch (...) {
    const std::exception_ptr cause = std::current_exception();
    if (is_no_records_fault(cause)) throw;
    throw RecordError{{stage, node, std::string{origin.topic}, origin.partition, origin.offset,
                       std::nullopt, std::nullopt, message_of(cause), cause}};
  }
}

void Port::send(const ErasedRecord& record) const {
  if (!core->trace && core->key_guard == nullptr) [[likely]]
    return deliver<false>(record);
  KeyGuard* guard = outlet != nullptr ? core->key_guard : nullptr;
  const RowPart outer =
      guard != nullptr ? guard->set_forwarded_key(outlet->key_part(record.key)) : RowPart{};
  const absl::Cleanup restore = [&] {
    if (guard != nullptr) guard->set_forwarded_key(outer);
  };
  if (!core->trace) return deliver<false>(record);
  const KeyTrace::Scope scope =
      outlet != nullptr ? core->trace->on_forward(*outlet, record) : KeyTrace::Scope{};
  deliver<true>(record);
}

template <bool IsTraced>
void Port::deliver(const ErasedRecord& record) const {
  const CurrentRecord current{*core, record};
  NodeMarker& marker = core->marker;
  const std::size_t sender = marker.get();
  for (const Edge& edge : edges) {
    ++*edge.records;
    marker.set(edge.node);
    if constexpr (IsTraced) core->trace->on_delivery(edge.node);
    try {
      if (edge.sink != nullptr) {
        edge.sink->write(record);
      } else {
        (*edge.receive)(*edge.site->processor, record);
      }
    } catch (...) {
      if (edge.sink != nullptr) blame(Stage::producing, edge.sink->name(), *record.origin);
      blame(Stage::processing, edge.site->name(), *record.origin);
    }
  }
  marker.set(sender);
}

void forward(const Port* port, const void* key, const void* value, const Timestamp* time,
             const Headers* headers) {
  if (time != nullptr && millis(*time) < 0) {
    throw Error{fmt::format("cannot forward a record with the negative time {}", millis(*time))};
  }
  if (port == nullptr) return;
  const ErasedRecord* cause = port->core->current;
  if (cause == nullptr) throw Error{"forward is not allowed in init or close"};
  const ErasedRecord record{key, value, time != nullptr ? *time : cause->time,
                            headers != nullptr ? headers : cause->headers, cause->origin};
  if (cause != port->core->callback) return port->send(record);
  const Outlet& outlet = *port->outlet;
  const auto send = [&] { port->send(record); };
  run_isolated(*port->core, outlet.node, outlet.key_part(key), outlet.value_part(value),
               record.time, std::cref(send));
}

bool run_isolated(TaskCore& core, std::size_t node, const RowPart& key, const RowPart& value,
                  Timestamp time, const std::function<void()>& work) {
  if (core.current == nullptr) throw Error{"isolate is not allowed in init or close"};
  core.only_follows_time = false;
  const absl::Cleanup restore = [&core, outer = std::exchange(core.callback, nullptr)] {
    core.callback = outer;
  };
  const Blueprint& blueprint = core.environment.blueprint;
  return core.run_unit(
      [&] {
        try {
          work();
        } catch (...) {
          blame(Stage::processing, blueprint.nodes()[node].name, {});
        }
      },
      [&](Failure& failure) {
        // The record in hand is not at fault, so its place would mislead.
        failure.topic.clear();
        failure.offset = failure.partition = -1;
        failure.key = row_bytes(blueprint, node, key, true);
        failure.value = row_bytes(blueprint, node, value, false);
        failure.time = time;
        return Headers{};
      });
}

void run_for_record(TaskCore& core, std::size_t node, const InputRecord& record,
                    const Origin& origin, const std::function<void()>& work) {
  const ErasedRecord erased{nullptr, nullptr, record.time, &record.headers, &origin};
  const CurrentRecord current{core, erased};
  core.run_unit(
      [&] {
        try {
          work();
        } catch (...) {
          blame(Stage::processing, core.environment.blueprint.nodes()[node].name, origin);
        }
      },
      [&](Failure& failure) {
        failure.key = record.key;
        failure.value = record.value;
        failure.time = record.time;
        return record.headers;
      });
}

Dataflow::Dataflow(TaskCore& core) : core_{core} {
  const Blueprint& blueprint = core.environment.blueprint;
  const StoreFinder find_store = [&](std::size_t store) -> StoreCore& {
    return core.stores.at(store);
  };
  for (const std::size_t node : blueprint.subtopology(core.id.subtopology).nodes) {
    const NodeSpec& spec = blueprint.nodes()[node];
    std::vector<DeclaredOutput> outputs;
    ProcessorBase* processor = nullptr;
    if (spec.kind == NodeKind::source) {
      sources_[node] = &ports_.emplace_back(Port{&core});
    } else if (spec.kind == NodeKind::sink) {
      sinks_.try_emplace(node, core, node);
      continue;
    } else {
      try {
        ProcessorSite& site = sites_.try_emplace(node, core, node).first->second;
        site.processor = build_processor(spec, find_store, outputs);
        processor = site.processor.get();
      } catch (...) {
        blame(Stage::processing, spec.name, {});
      }
    }
    for (const std::string& warning : wiring_warnings(blueprint, node, processor, outputs)) {
      core.environment.config.log.warn_once(warning);
    }
  }
  for (const EdgeSpec& edge : blueprint.edges()) {
    if (sites_.contains(edge.to) || sinks_.contains(edge.to)) wire(edge);
  }
}

void Dataflow::wire(const EdgeSpec& edge) {
  Port*& port = edge.from.port ? edge.from.port(*sites_.at(edge.from.node).processor)
                               : sources_.at(edge.from.node);
  if (port == nullptr) port = &ports_.emplace_back(Port{&core_, &edge.from});
  std::int64_t* records = &core_.node_records[edge.to];
  if (edge.receive) {
    port->edges.push_back({&sites_.at(edge.to), &edge.receive, nullptr, records, edge.to});
  } else {
    port->edges.push_back({nullptr, nullptr, &sinks_.at(edge.to), records, edge.to});
  }
}

void Dataflow::init(const std::function<void(ProcessorSite&)>& after_each) {
  for (auto& [node, site] : sites_) {
    try {
      site.processor->init(site.context);
    } catch (...) {
      blame(Stage::processing, site.name(), {});
    }
    site.is_initialized = true;
    after_each(site);
  }
}

void Dataflow::close() {
  std::exception_ptr first_error;
  const ProcessorSite* culprit = nullptr;
  for (auto& [node, site] : sites_) {
    try {
      if (std::exchange(site.is_initialized, false)) site.processor->close();
    } catch (...) {
      if (culprit != nullptr) continue;
      first_error = std::current_exception();
      culprit = &site;
    }
  }
  if (culprit == nullptr) return;
  try {
    std::rethrow_exception(first_error);
  } catch (...) {
    blame(Stage::processing, culprit->name(), {});
  }
}

void Dataflow::send_within_hook(std::size_t source, const ErasedRecord& record) {
  std::exception_ptr failure;
  bool has_run = false;
  const auto process = [&](const Headers& headers) {
    if (std::exchange(has_run, true)) throw Error{"around_record has processed a record twice"};
    ErasedRecord changed = record;
    changed.headers = &headers;
    try {
      sources_.at(source)->send(changed);
    } catch (...) {
      failure = std::current_exception();
      throw;
    }
  };
  try {
    core_.environment.config.handlers.around_record(
        {task_name_, *record.origin, record.time, *record.headers}, std::cref(process));
    if (!has_run) throw Error{"around_record has not processed its record"};
  } catch (...) {
    // The record is not at fault, so no policy may skip it.
    if (!failure)
      throw EnvironmentError{"around_record failed: " + message_of(std::current_exception())};
  }
  if (failure) std::rethrow_exception(failure);
}

void Dataflow::call(ProcessorSite& site, Timestamp time, const std::function<void()>& callback) {
  const Headers no_headers;
  const Origin no_origin;
  const ErasedRecord record{nullptr, nullptr, time, &no_headers, &no_origin};
  const CurrentRecord current{core_, record};
  core_.callback = &record;
  const absl::Cleanup forget = [this, outer = core_.marker.get()] {
    core_.callback = nullptr;
    core_.marker.set(outer);
  };
  core_.marker.set(site.node);
  try {
    callback();
  } catch (...) {
    blame(Stage::processing, site.name(), no_origin);
  }
}

}  // namespace weir::detail
