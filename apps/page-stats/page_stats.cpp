#include "page_stats.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>
#include <variant>

#include "weir/json.hpp"

namespace page_stats {
namespace {

namespace serde = weir::serde;
using weir::Duration;
using weir::Timestamp;

struct View {
  std::string page;
  std::string user;
  Timestamp date;

  static auto fields() {
    return weir::fields("pageName", &View::page, "user", &View::user, "date", &View::date);
  }
};

struct PageWindow {
  std::string page;
  std::int64_t start = 0;

  static auto fields() {
    return weir::fields("pageName", &PageWindow::page, "timestamp", &PageWindow::start);
  }
};

struct Stats {
  void add(const std::string& user) {
    ++count;
    users.insert(user);
  }
  void add(const Stats& more) {
    count += more.count;
    users.insert(more.users.begin(), more.users.end());
  }

  std::string page;
  std::int64_t count = 0;
  std::set<std::string> users;

  static auto fields() {
    return weir::fields("pageName", &Stats::page, "count", &Stats::count, "userSet", &Stats::users);
  }
};

/// One view, as its user, or a subtotal.
using Views = std::variant<std::string, Stats>;

/// Both share one topic, so that a run with either goes on from a run with the other.
struct ViewsSerde {
  using Value = Views;
  /// No UTF-8 has this byte.
  static constexpr char subtotal_mark = '\xff';

  void encode(const Views& views, std::string& out) const {
    if (const auto* user = std::get_if<std::string>(&views)) {
      out += *user;
    } else {
      out.append(1, subtotal_mark).append(stats.to_bytes(std::get<Stats>(views)).value());
    }
  }
  void decode(std::string_view bytes, Views& views) const {
    if (bytes.starts_with(subtotal_mark)) {
      views = stats.from_bytes(bytes.substr(1));
    } else {
      views.emplace<std::string>(bytes);
    }
  }

  weir::Serde<Stats> stats = serde::json<Stats>();
};

/// The record's own key may be missing or something else, so the page is taken from the view.
class KeyByPage final : public weir::Processor<weir::Unit, View> {
 public:
  weir::Output<std::string, Views> out;

  void process(const Record& view) override { out.forward(view.value().page, view.value().user); }
};

/// Adds up each page's views between two commits, by slices of time that no window's edge cuts.
class SumByPage final : public weir::Processor<weir::Unit, View> {
 public:
  weir::Output<std::string, Views> out;

  explicit SumByPage(const Options& options)
      : slice_{std::gcd(options.size.count(), options.advance.count())} {}

  void init(weir::Context& context) override {
    context_ = &context;
    context.before_commit([this] { forward_all(); });
    context.at_end([this] { forward_all(); });
  }

  void process(const Record& view) override {
    if (slices_.empty()) context_->hold_watermark(weir::no_time);
    auto& [stats, latest] = slices_[view.time().time_since_epoch() / slice_][view.value().page];
    latest = std::max(latest, view.time());
    const std::size_t known_users = stats.users.size();
    stats.add(view.value().user);
    held_users_ += stats.users.size() - known_users;
    if (held_users_ < most_held_users) return;
    context_->request_commit();
    context_->set_pending(weir::Pending::full);
  }

 private:
  static constexpr std::size_t most_held_users = 65'536;

  struct Subtotal {
    Stats stats;
    Timestamp latest;
  };

  void forward_all() {
    for (auto& [slice, pages] : std::exchange(slices_, {})) {
      for (auto& [page, subtotal] : pages)
        out.forward(page, std::move(subtotal.stats), subtotal.latest);
    }
    held_users_ = 0;
    context_->hold_watermark(Timestamp::max());
    context_->set_pending(weir::Pending::none);
  }

  Duration slice_;
  weir::Context* context_ = nullptr;
  std::map<std::int64_t, std::unordered_map<std::string, Subtotal>> slices_;
  std::size_t held_users_ = 0;
};

class CountViews final : public weir::Processor<std::string, Views> {
 public:
  using Windows = weir::WindowStore<std::string, Stats>;
  weir::Output<PageWindow, Stats> out;

  CountViews(Windows windows, const Options& options) : windows_{windows}, options_{options} {}

  void init(weir::Context& context) override {
    context_ = &context;
    next_open_start_ = &context.saved("next-open-start", 0);
    context.on_idle([this] { close_windows(); });
    if (options_.emit == Emit::on_close) {
      // The watermark can close a window with no record. After a leap, commits may come between.
      const auto close_some = [this](const weir::Tick&) {
        if (!close_windows(4096)) closing_.reschedule(closing_time(Timestamp{}));
      };
      closing_ = context.schedule(closing_time(Timestamp{}), options_.advance,
                                  weir::Clock::watermark, close_some);
      context.at_end([this] { emit_closed(Timestamp::max(), SIZE_MAX); });
    } else if (options_.emit == Emit::periodically) {
      // Changes are known until the next commit, so emitting and committing go together.
      context.schedule(options_.emit_interval, weir::Clock::wall);
      context.before_commit([this] {
        for (const auto& window : windows_.changed()) emit_alone(window);
      });
    }
  }

  void process(const Record& view) override {
    close_windows();
    for (Timestamp start = first_start(view.time()); start <= view.time();
         start += options_.advance) {
      if (start < open_from()) {
        context_->drop_late(std::max(now() - closing_time(start), Duration{0}) + Duration{1},
                            "--grace");
        continue;
      }
      windows_.update(view.key(), start, [&](Stats& stats) {
        if (stats.count == 0) stats.page = view.key();
        std::visit([&](const auto& views) { stats.add(views); }, view.value());
        if (options_.emit == Emit::each_update) emit(start, stats);
      });
    }
  }

  void punctuate(const weir::Tick& /*tick*/) override {
    auto changed = windows_.changed();
    if (changed.begin() != changed.end()) context_->request_commit();
  }

 private:
  /// The start of the first window that holds `time`.
  [[nodiscard]] Timestamp first_start(Timestamp time) const {
    const Duration earliest = time.time_since_epoch() - options_.size + options_.advance;
    return Timestamp{std::max(earliest, Duration{0}) / options_.advance * options_.advance};
  }

  [[nodiscard]] Timestamp open_from() const { return Timestamp{Duration{*next_open_start_}}; }

  [[nodiscard]] Timestamp closing_time(Timestamp start) const {
    return start + options_.size + options_.grace;
  }

  /// In a replay, the watermark is the time of the slowest input partition.
  [[nodiscard]] Timestamp now() const {
    return std::min(context_->stream_time(), context_->watermark());
  }

  /// False if it has stopped after about `limit` windows.
  bool close_windows(std::size_t limit = SIZE_MAX) {
    const Timestamp still_open = first_start(now() - options_.grace);
    if (still_open <= open_from()) return true;
    if (options_.emit == Emit::on_close && !emit_closed(still_open - Duration{1}, limit)) {
      return false;
    }
    *next_open_start_ = still_open.time_since_epoch().count();
    return true;
  }

  bool emit_closed(Timestamp last_start, std::size_t limit) {
    std::size_t count = 0;
    for (const auto& window : windows_.fetch_all(open_from(), last_start)) {
      const Timestamp start = window.key().window.start;
      if (count++ >= limit && start >= open_from()) return false;
      emit_alone(window);
      *next_open_start_ = (start + options_.advance).time_since_epoch().count();
    }
    return true;
  }

  /// A window that cannot be written must not take along the view that has closed it.
  void emit_alone(const Windows::Range::Entry& window) {
    const Timestamp start = window.key().window.start;
    context_->isolate(key_of(start, window.value()), window.value(), start,
                      [&] { emit(start, window.value()); });
  }

  void emit(Timestamp start, const Stats& stats) { out.forward(key_of(start, stats), stats); }

  static PageWindow key_of(Timestamp start, const Stats& stats) {
    return {stats.page, start.time_since_epoch().count()};
  }

  Windows windows_;
  Options options_;
  weir::Context* context_ = nullptr;
  weir::Schedule closing_;
  /// Saved with each commit, so that a restart opens no window again.
  std::int64_t* next_open_start_ = nullptr;
};

void check(const Options& options) {
  constexpr int most_windows_a_view = 10'000;
  if (options.advance <= Duration{0} || options.advance > options.size) {
    throw weir::UsageError{"--advance must be above 0 and at most --size"};
  }
  if (options.size / options.advance > most_windows_a_view) {
    throw weir::UsageError{"--size may be at most 10000 times --advance"};
  }
  if (options.emit_interval <= Duration{0}) throw weir::UsageError{"--emit must be above 0"};
}

}  // namespace

weir::Topology build(const Options& options) {
  check(options);
  weir::Topology topology;
  auto views = topology.source("pageaccess", serde::unit,
                               serde::json<View>({.utc_offset = options.utc_offset}),
                               {.time = [](const auto& view) { return view.value().date; }});
  auto keyed = options.sends_subtotals
                   ? topology.processor<SumByPage>("sum-by-page", views, options).output()
                   : topology.processor<KeyByPage>("key-by-page", views).output();
  auto by_page = topology.repartition("views", keyed, serde::string, ViewsSerde{});
  auto windows = topology.window_store(
      "page-windows", serde::string, serde::json<Stats>(),
      {.size = options.size, .retention = options.size + options.grace}, {.queryable = true});
  auto stats = topology.processor<CountViews>("count-views", by_page, windows, options).output();
  topology.sink("pagestat-output", stats, serde::json<PageWindow>(), serde::json<Stats>());
  return topology;
}

}  // namespace page_stats
