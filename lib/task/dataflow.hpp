#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "task/processor_site.hpp"
#include "task/sink.hpp"

namespace weir::detail {

/// Where a source or an Output sends its records: processors and sinks, in the order of wiring.
struct Port {
  struct Edge {
    ProcessorSite* site;
    const Receiver* receive;
    Sink* sink;
    std::int64_t* records;
    std::size_t node;
  };

  /// Throws RecordError.
  void send(const ErasedRecord& record) const;
  template <bool IsTraced>
  void deliver(const ErasedRecord& record) const;

  TaskCore* core;
  const Outlet* outlet = nullptr;
  std::vector<Edge> edges = {};
};

/// One task's processors and sinks, wired together.
class Dataflow {
 public:
  explicit Dataflow(TaskCore& core);

  /// These run the processors' own, in the order in which they were added. They throw RecordError;
  /// `close` reaches every processor first.
  void init(const std::function<void(ProcessorSite&)>& after_each);
  void close();

  void warn_of_lateness(bool is_last_chance) {
    for (auto& [node, site] : sites_) site.warn_of_lateness(is_last_chance);
  }

  [[nodiscard]] ProcessorSite& site(std::size_t node) { return sites_.at(node); }
  [[nodiscard]] const Port& source(std::size_t node) const { return *sources_.at(node); }

  /// Gives a source's record to `Handlers::around_record` to be processed. Throws RecordError.
  void send_within_hook(std::size_t source, const ErasedRecord& record);

  /// Runs a callback that no record caused. Throws RecordError.
  void call(ProcessorSite& site, Timestamp time, const std::function<void()>& callback);

 private:
  void wire(const EdgeSpec& edge);

  TaskCore& core_;
  std::string task_name_ = core_.id.name();
  std::deque<Port> ports_;
  std::map<std::size_t, Port*> sources_;
  std::map<std::size_t, Sink> sinks_;
  std::map<std::size_t, ProcessorSite> sites_;
};

/// Runs `work` as a unit of its own, for a row that `node` has made. False if it was left out.
bool run_isolated(TaskCore& core, std::size_t node, const RowPart& key, const RowPart& value,
                  Timestamp time, const std::function<void()>& work);

/// Runs `work` as a unit of its own, for a record that `node` has kept since it came from `origin`.
void run_for_record(TaskCore& core, std::size_t node, const InputRecord& record,
                    const Origin& origin, const std::function<void()>& work);

/// Call it in a catch block: throws the present exception as a RecordError that blames `node`,
/// unless another node has the blame or no record is at fault.
[[noreturn]] void blame(Stage stage, const std::string& node, const Origin& origin);

}  // namespace weir::detail
