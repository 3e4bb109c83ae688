#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

#include "weir/fluent.hpp"
#include "weir/http.hpp"
#include "weir/json.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;

struct Options {
  std::string group_by = "account";
  std::string time_field = "time";
  std::optional<std::string> sum_field;
  Tumbling windows{.size = 1min, .grace = 24h};
  std::int64_t from = 0;
  std::int64_t to = 1;
  Duration utc_offset{0};
};

struct Event {
  std::string group;
  Timestamp time;
  double amount = 0;
};

/// The fields' names are known only at run time.
struct EventSerde {
  using Value = Event;

  void decode(std::string_view bytes, Event& event) const {
    const JsonView json = JsonView::parse(bytes);
    const auto read = [&](const std::string& name, auto take) {
      try {
        const auto field = json.find(name);
        if (!field) throw SerdeError{"it is missing"};
        take(*field);
      } catch (const SerdeError& error) {
        throw SerdeError{"field '" + name + "': " + error.what()};
      }
    };
    read(options.group_by, [&](JsonView field) { field.read_string(event.group); });
    read(options.time_field,
         [&](JsonView field) { event.time = field.as_time({.utc_offset = options.utc_offset}); });
    if (!options.sum_field) return;
    read(*options.sum_field, [&](JsonView field) { event.amount = field.as_double(); });
  }

  static void encode(const Event& /*event*/, std::string& /*out*/) {
    throw SerdeError{"events are only read"};
  }

  Options options;
};

struct Total {
  std::int64_t window_start = 0;
  std::int64_t count = 0;
  std::optional<double> sum;

  static auto fields() {
    return weir::fields("windowStart", &Total::window_start, "count", &Total::count, "sum",
                        &Total::sum);
  }
};

/// Hears of each window that the stock count has changed, and adds up those before it.
class AddUp final : public Processor<Windowed<std::string>, std::optional<std::int64_t>> {
 public:
  using Counts = WindowStore<std::string, std::int64_t>;
  using Sums = WindowStore<std::string, double>;

  Output<std::string, Total> out;

  AddUp(const Options& options, Counts counts, std::optional<Sums> sums = {})
      : nearest_{options.from * options.windows.size},
        farthest_{options.to * options.windows.size},
        counts_{counts},
        sums_{sums} {}

  void process(const Record& counted) override {
    const auto& [group, window] = counted.key();
    const auto add_up = [&, &group = group, start = window.start](const auto& store, auto total) {
      for (const auto& entry : store.fetch(group, start - farthest_, start - nearest_)) {
        total += entry.value();
      }
      return total;
    };
    out.forward(group, {window.start.time_since_epoch().count(), add_up(counts_, std::int64_t{0}),
                        sums_ ? std::optional{add_up(*sums_, 0.0)} : std::nullopt});
  }

 private:
  Duration nearest_;
  Duration farthest_;
  Counts counts_;
  std::optional<Sums> sums_;
};

Topology build(const Options& options) {
  const auto [size, grace] = options.windows;
  if (size <= 0ms) throw UsageError{"--window must be above 0"};
  if (options.from > options.to) throw UsageError{"--from must be at most --to"};
  if (options.to >= Duration::max() / 4 / size) throw UsageError{"--to reaches too far back"};
  const AggregateOptions kept{.retention = ((options.to + 1) * size) + grace,
                              .store = {.queryable = true}};

  Topology topology;
  const auto amounts =
      stream(topology, "events", serde::unit, EventSerde{options},
             {.time = [](const auto& event) { return event.value().time; }})
          .map([](Unit, const Event& event) { return std::pair{event.group, event.amount}; })
          .repartition("events")
          .group_by_key()
          .windowed_by(options.windows);
  const auto add_up = [&](const auto&... sums) {
    const auto counts = amounts.count("counts", kept);
    counts.to_stream()
        .process<AddUp>("add-up", options, counts.store(), sums...)
        .to("rolling-counts", serde::string, serde::json<Total>());
  };
  if (options.sum_field) {
    // Added first, so that an event is in its sum by the time that it has been counted.
    const auto add = [](double& sum, double amount) { sum += amount; };
    add_up(amounts.reduce("sums", add, kept).store());
  } else {
    add_up();
  }
  return topology;
}

auto windows_back(std::int64_t& target) {
  return [&target](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), target);
    if (error != std::errc{} || end != text.data() + text.size() || target < 0) {
      throw UsageError{"'" + text + "' is not a whole number of 0 or more"};
    }
  };
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  const auto text = [](auto& target) { return [&](const std::string& given) { target = given; }; };
  const auto duration = [](Duration& target) {
    return [&](const std::string& given) { target = parse_duration(given); };
  };
  const Program program{
      .description =
          "For each JSON event in the topic `events`, writes its group's count over the last few "
          "windows to `rolling-counts`.",
      .options =
          {{"--group-by", "FIELD", "What to count by (account)", text(options.group_by)},
           {"--time-field", "FIELD", "The event's time (time)", text(options.time_field)},
           {"--sum", "FIELD", "Also add up this number", text(options.sum_field)},
           {"--window", "DURATION", "Length of a window (1m)", duration(options.windows.size)},
           {"--from", "N", "The nearest window, counted back (0)", windows_back(options.from)},
           {"--to", "N", "The farthest window, counted back (1)", windows_back(options.to)},
           {"--grace", "DURATION", "How long a window takes late events (24h)",
            duration(options.windows.grace)},
           {"--utc-offset", "OFFSET", "For dates that state none (+00:00)",
            [&](const std::string& given) { options.utc_offset = parse_utc_offset(given); }}},
      .service = serve_http};
  return run_main([&] { return build(options); }, argc, argv, program);
}
