#include "page_stats.hpp"
#include "weir/http.hpp"
#include "weir/run_main.hpp"

namespace {

/// Its options fill in `options`.
weir::Program program_for(page_stats::Options& options) {
  using page_stats::Emit;
  const auto duration = [](weir::Duration& target) {
    return [&target](const std::string& text) { target = weir::parse_duration(text); };
  };
  const auto set_offset = [&](const std::string& text) {
    options.utc_offset = weir::parse_utc_offset(text);
  };
  const auto set_emit = [&](const std::string& text) {
    if (text == "update") {
      options.emit = Emit::each_update;
    } else if (text == "final") {
      options.emit = Emit::on_close;
    } else {
      options.emit_interval = weir::parse_duration(text);
    }
  };
  const auto set_repartition = [&](const std::string& text) {
    options.sends_subtotals = text == "subtotals";
    if (!options.sends_subtotals && text != "views")
      throw weir::UsageError{"it must be views or subtotals"};
  };
  return {
      .description =
          "Counts views and distinct users per page over hopping windows, from the topic "
          "`pageaccess` to `pagestat-output`.",
      .options =
          {
              {"--size", "DURATION", "Length of a window (5m)", duration(options.size)},
              {"--advance", "DURATION", "How far apart windows start (1m)",
               duration(options.advance)},
              {"--grace", "DURATION", "How long a window takes late views (24h)",
               duration(options.grace)},
              {"--utc-offset", "OFFSET", "For dates that state none (+00:00)", set_offset},
              {"--emit", "update|final|DURATION",
               "Each update, each window once it closes, or changed windows this often (1s)",
               set_emit},
              {"--repartition", "views|subtotals",
               "Pass on each view, or each page's subtotal once a commit (views)", set_repartition},
          },
      .service = weir::serve_http};
}

}  // namespace

int main(int argc, char** argv) {
  page_stats::Options options;
  return weir::run_main([&] { return page_stats::build(options); }, argc, argv,
                        program_for(options));
}
