// Queries that read or write files.

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <memory>
#include <unordered_map>

#include "queries.hpp"

namespace nexmark {
namespace {

namespace fs = std::filesystem;

/// Hive's form, in which a colon is escaped.
fs::path folder_of(const fs::path& root, Timestamp minute) {
  return root / ("dt=" + day_of(minute)) / ("hm=" + minute_of(minute).replace(2, 1, "%3A"));
}

/// Replaces what follows the file's first `length` bytes, and waits for the disk.
void write_from(const fs::path& file, std::int64_t length, std::string_view text) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  const int handle = open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  const bool is_written = handle >= 0 && ftruncate(handle, length) == 0 &&
                          pwrite(handle, text.data(), text.size(), length) == std::ssize(text) &&
                          fsync(handle) == 0;
  const std::error_code error{errno, std::generic_category()};
  if (handle >= 0) close(handle);
  if (!is_written) throw EnvironmentError{"cannot write " + file.string() + ": " + error.message()};
}

/// Appends to one file for each minute and task. The committed lengths are in a store, so what a
/// crash has left behind them is overwritten.
class WriteCsv : public Processor<Unit, ShortBid> {
 public:
  /// The minutes that have files.
  Output<std::int32_t, Unit> out;

  WriteCsv(fs::path root, WindowStore<std::int32_t, std::int64_t> lengths)
      : root_{std::move(root)}, lengths_{lengths} {}

  void init(Context& context) override {
    context_ = &context;
    context.before_commit([this] { write_lines(); });
  }

  void process(const Record& record) override {
    const ShortBid& bid = record.value();
    const Timestamp minute = std::chrono::floor<std::chrono::minutes>(bid.time);
    const auto [lines, is_new] = lines_.try_emplace(minute);
    if (is_new) out.forward(0, {});
    std::string& text = lines->second;
    for (const std::int64_t number : {bid.auction, bid.bidder, bid.price})
      text.append(std::to_string(number)) += ',';
    serde::json<Timestamp>().encode(bid.time, text);
    text += ",\"";
    for (const char letter : bid.extra) letter == '"' ? text += "\"\"" : text += letter;
    text += "\"\n";
    if (text.size() > most_bytes) context_->request_commit();
  }

 private:
  static constexpr std::size_t most_bytes = 2 << 20;

  void write_lines() {
    const std::string name = "part-" + std::to_string(context_->partition()) + ".csv";
    for (const auto& each : std::exchange(lines_, {})) {
      const bool is_open = lengths_.update(0, each.first, [&](std::int64_t& length) {
        write_from(folder_of(root_, each.first) / name, length, each.second);
        length += std::ssize(each.second);
      });
      if (!is_open) throw EnvironmentError{"a bid has come over a day late"};
    }
  }

  fs::path root_;
  WindowStore<std::int32_t, std::int64_t> lengths_;
  std::map<Timestamp, std::string> lines_;
  Context* context_ = nullptr;
};

/// Each bid, in CSV files by minute. A folder is marked once every task has gone past it.
void q10(Topology& topology, const fs::path& root) {
  if (root.empty()) throw UsageError{"q10 needs --folder"};
  const auto lengths = topology.window_store("lengths", serde::int32, serde::int64, {1min, 24h});
  Events<ShortBid>{topology}
      .bids()
      .process<WriteCsv>("write", root, lengths)
      .group_by_key()
      .windowed_by(Tumbling{1min, grace})
      .count("minutes", {.emit = Emit::on_close})
      .to_stream()
      .for_each([root](const Windowed<std::int32_t>& minute, const auto&) {
        write_from(folder_of(root, minute.window.start) / "_SUCCESS", 0, "");
      });
}

struct LabelledBid : PlainBid {
  std::optional<std::string> label;
  static auto fields() {
    return std::tuple_cat(PlainBid::fields(), weir::fields("label", &LabelledBid::label));
  }
};

/// Each bid, with a row of a fixed file.
void q13(Topology& topology, const fs::path& side_input) {
  const auto labels = std::make_shared<std::unordered_map<std::int64_t, std::string>>();
  std::ifstream file{side_input};
  for (std::int64_t key = 0; file >> key && file.get() == ',';) std::getline(file, (*labels)[key]);
  if (!file.eof()) throw UsageError{"q13 needs --side-input, a file of lines such as 7,seven"};
  append(Events<PlainBid>{topology, TimeOf::record}
             .bids()
             .map_values([labels](Unit, const PlainBid& bid) {
               const auto row = labels->find(bid.auction % 10'000);
               return row == labels->end() ? LabelledBid{bid, {}} : LabelledBid{bid, row->second};
             })
             .filter([](Unit, const LabelledBid& bid) { return bid.label.has_value(); }));
}

}  // namespace

Queries file_queries(const Paths& paths) {
  return {{"q10", [paths](Topology& topology) { q10(topology, paths.folder); }},
          {"q13", [paths](Topology& topology) { q13(topology, paths.side_input); }}};
}

}  // namespace nexmark
