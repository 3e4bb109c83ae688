#include "trade_bars.hpp"
#include "weir/http.hpp"
#include "weir/run_main.hpp"

int main(int argc, char** argv) {
  trade_bars::Options options;
  const auto duration = [](weir::Duration& target) {
    return [&target](const std::string& text) { target = weir::parse_duration(text); };
  };
  const auto load_login = [&](const std::string& path) {
    const auto file = weir::Settings{}.load(path);
    options.registry.user = file.get("user").value_or("");
    options.registry.password = file.get("password").value_or("");
    options.registry.ca_file = file.get("ca.file").value_or("");
  };
  const weir::Program program{
      .description =
          "Turns the Protobuf topic `trades` into open, high, low, close and volume in `bars`, and "
          "reports symbols that go quiet in `silent-symbols`.",
      .options = {{"--window", "DURATION", "Length of a bar (1m)", duration(options.windows.size)},
                  {"--grace", "DURATION", "How long a bar waits for late trades (5s)",
                   duration(options.windows.grace)},
                  {"--silence", "DURATION", "Event time without a trade that gives an alert (5m)",
                   duration(options.silence)},
                  {"--registry", "URL", "Read and write in this Schema Registry's framing",
                   [&](const std::string& url) { options.registry.url = url; }},
                  {"--registry-login", "FILE", "Properties: user, password, ca.file", load_login}},
      .service = weir::serve_http};
  return weir::run_main([&] { return trade_bars::build(options); }, argc, argv, program);
}
