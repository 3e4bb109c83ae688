// The limit for Weir: librdkafka and a hash map, with no store and no offsets.
// Usage: bare-loop ADDRESS copy|count TOPIC

#include <absl/container/flat_hash_map.h>

#include <chrono>
#include <iostream>

#include "client.hpp"

namespace {

void copy(bench::Reader& in, bench::Writer& out) {
  while (in.poll([&](auto key, auto value, std::int64_t time) {
    out.write(key, value, time, in.take_headers());
  })) {
  }
  out.flush();
}

void count(bench::Reader& in, bench::Writer& out, bench::Writer& changelog) {
  using Key = std::array<char, 16>;
  struct Total {
    std::int64_t count = 0;
    bool is_dirty = false;
  };
  absl::flat_hash_map<Key, Total> totals;
  const auto add = [&](std::string_view bytes, auto /*value*/, auto /*time*/) {
    Key key{};
    bytes.copy(key.data(), key.size());
    Total& total = totals[key];
    total = {total.count + 1, true};
  };
  auto due = std::chrono::steady_clock::now() + std::chrono::seconds{1};
  for (bool has_more = true; has_more;) {
    has_more = in.poll(add);
    if (has_more && std::chrono::steady_clock::now() < due) continue;
    for (auto& [key, total] : totals) {
      if (!std::exchange(total.is_dirty, false)) continue;
      for (bench::Writer* to : {&out, &changelog})
        to->write({key.data(), key.size()}, bench::big_endian(total.count));
    }
    out.flush();
    changelog.flush();
    due = std::chrono::steady_clock::now() + std::chrono::seconds{1};
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  bench::Reader in{arguments.at(0), arguments.at(2)};
  bench::Writer out{arguments.at(0), "out"};
  if (arguments.at(1) == "copy") {
    copy(in, out);
  } else {
    bench::Writer changelog{arguments.at(0), "bare-changelog"};
    count(in, out, changelog);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
