#include <fstream>

#include "base/records.hpp"
#include "config/memory.hpp"
#include "store_rig.hpp"

namespace weir::detail::test {

TEST_SUITE_BEGIN("memory limits");

TEST_CASE("a container's limit is the lowest among its control groups") {
  const TemporaryFolder root;
  const auto write = [&](const std::string& file, const std::string& text) {
    std::filesystem::create_directories((root.path() / file).parent_path());
    std::ofstream{root.path() / file} << text << '\n';
  };
  write("proc/self/cgroup", "1:cpu:/other\n2:memory:/jobs/one\n0::/pods/one");
  write("sys/fs/cgroup/pods/one/memory.max", "max");
  write("sys/fs/cgroup/other/memory.max", "1");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  CHECK(!container_memory(root.path()));
  write("sys/fs/cgroup/pods/memory.max", "3000");
  CHECK(container_memory(root.path()) == 3000);
  write("sys/fs/cgroup/pods/one/memory.max", "2000");
  CHECK(container_memory(root.path()) == 2000);
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000");
  CHECK(container_memory(root.path()) == 1000);
  write("sys/fs/cgroup/memory/jobs/memory.limit_in_bytes", "900");
  CHECK(container_memory(root.path()) == 900);
  write("sys/fs/cgroup/pods/memory.high", "800");
  CHECK(container_memory(root.path()) == 800);
}

TEST_CASE("one limit is shared among those that are not given") {
  const auto config_with = [](const std::string& key, const std::string& value) {
    Settings settings{{"application.id", "test"}, {"memory.max.bytes", "134217728"}};
    settings.set(key, value);
    return make_config(settings, {});
  };
  const Config plain = config_with("client.id", "any");
  CHECK(plain.input_bytes == 8U << 20U);
  CHECK(plain.output_bytes == 8U << 20U);
  CHECK(plain.cache_bytes < config_with("memory.max.bytes", "200000000").cache_bytes);
  CHECK(config_with("cache.max.bytes.buffering", "500000000").cache_bytes == 500'000'000);
  const Config large_buffer = config_with("producer.buffer.memory", "30000000");
  CHECK(large_buffer.output_bytes == 30'000'000);
  CHECK(large_buffer.cache_bytes < plain.cache_bytes);
  CHECK(config_with("input.buffer.max.bytes", "900000000").cache_bytes == 0);
  CHECK_THROWS_AS(config_with("memory.max.bytes", "256"), UsageError);
}

TEST_CASE("output comes back whole and in order, whatever was spilled and taken back") {
  using Row = std::tuple<std::string, std::int32_t, std::optional<std::string>,
                         std::optional<std::string>, Timestamp, Headers>;
  const TemporaryFolder folder;
  for (unsigned seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    const auto bytes = [&]() -> std::optional<std::string> {
      if (random() % 8 == 0) return std::nullopt;
      return std::string(random() % 2 * (random() % 30'000), static_cast<char>(random()));
    };
    OutputBatch batch;
    std::vector<Row> expected;
    for (int step = 0; step < 400; ++step) {
      const auto& [topic, partition, key, value, time, headers] = expected.emplace_back(
          "topic-" + std::to_string(random() % 3), static_cast<std::int32_t>(random() % 3) - 1,
          bytes(), bytes(), timestamp(step), Headers(random() % 3, {"name", bytes()}));
      batch.add(topic, partition, {key, value, time}, headers);
      if (random() % 20 == 0) batch.spill(folder.path());
      if (random() % 30 > 0) continue;
      expected.resize(expected.size() - (random() % std::min<std::size_t>(expected.size(), 40)));
      batch.truncate(expected.size());
    }
    std::vector<Row> given;
    batch.for_each_part([&](const OutputBatch& part) {
      for (std::size_t index = 0; index < part.size(); ++index) {
        const OutputBatch::Route& route = part.route(index);
        const auto [key, value, time] = part.record(index);
        given.emplace_back(part.topics()[route.topic], route.partition, key, value, time,
                           part.headers(route));
      }
    });
    CHECK(batch.size() == expected.size());
    CHECK((given == expected));
    CHECK(std::filesystem::is_empty(folder.path()));
  }
}

TEST_CASE("output that cannot be spilled is no record's fault") {
  const TemporaryFolder folder;
  OutputBatch batch;
  CHECK_THROWS_AS(batch.spill(folder.path() / "missing"), EnvironmentError);
}

TEST_SUITE_END();

}  // namespace weir::detail::test
