#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/input_file.hpp"
#include "base/wakeup.hpp"
#include "cli/csv_sheet.hpp"
#include "local/local_cluster.hpp"

namespace weir::detail {

/// Runs a topology on lines of files, and prints its output.
class EmbeddedRun {
 public:
  /// Each input is `FILE` or `TOPIC=FILE`. Throws UsageError. It starts from the snapshot in that
  /// folder, and with its partitions, unless the name is empty.
  EmbeddedRun(const Topology& topology, Config config, const std::vector<std::string>& inputs,
              const std::string& snapshot = {});

  /// Until the inputs end, or `should_stop` says so. What is pending then fires.
  void run(const std::function<bool()>& should_stop);
  [[nodiscard]] Totals totals();

 private:
  struct Input {
    Input(const std::string& path, RecordSplitter splitter) : file{path, std::move(splitter)} {}

    InputFile file;
    std::string topic;
    const Codecs* codecs = nullptr;
    bool is_global = false;
    std::optional<CsvSheet> sheet;
    /// The offsets and lines of the records that may still be waiting.
    std::deque<std::pair<std::int64_t, std::int64_t>> recent_lines;
  };

  void open(const std::string& input);
  void process(const std::function<bool()>& should_stop);
  [[nodiscard]] Duration until_next_wake(Duration longest);
  void await_callbacks(Duration longest);
  bool feed(Duration patience);
  bool feed_line(Input& input, Duration patience);
  std::int64_t take_offset(Input& input);
  /// In a handler: gives what was caught to the error policy.
  void fail_line(const Input& input, std::int64_t offset, std::string_view line);
  void write_row(Input& input, CsvSheet& sheet, std::optional<std::string_view> line);
  void write_line(Input& input, std::string_view line, bool may_have_key);
  void print(const std::string& topic, const RawRecord& record);
  [[nodiscard]] const NodeSpec* sink_of(const std::string& topic) const;

  Config config_;
  Blueprint blueprint_;
  ErrorPolicy errors_;
  bool names_topics_;
  std::deque<Input> inputs_;
  /// By topic. An offset is its record's line, as far as offsets that only grow can be.
  std::map<std::string, std::int64_t> offsets_;
  Totals unparsed_;
  bool is_feeding_ = false;
  /// It waits until the records that were read before it have been processed.
  std::exception_ptr read_error_;
  Wakeup wakeup_;
  LocalCluster cluster_;
};

}  // namespace weir::detail
