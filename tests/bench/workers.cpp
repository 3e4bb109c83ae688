// Four real tasks on the real actor system, fed from memory. Prints records a second.
// Usage: workers THREADS BATCHES

#include <fmt/format.h>

#include <iostream>
#include <random>

#include "actors/actor.hpp"
#include "task/task.hpp"
#include "weir/fluent.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t batch_size = 512;
constexpr std::int32_t tasks = 4;

class Driver final : public Actor<std::variant<Start, Wake, Alarm>> {
 public:
  Driver(const Blueprint& blueprint, const Config& config, std::int32_t partition,
         std::int64_t batches)
      : state_{blueprint, blueprint.subtopology(0).stores, std::nullopt},
        task_{{blueprint, config, system_now, {}}, {0, partition}, state_.bases(), checkpoint_},
        batches_left_{batches},
        random_{static_cast<std::uint32_t>(partition) + 1} {
    for (int key = 0; key < 2500; ++key) keys_.push_back(fmt::format("key-{:012}", key));
  }

 private:
  void handle(std::variant<Start, Wake, Alarm>& /*message*/) override {
    for (int turn = 0; turn < 100 && batches_left_ > 0; ++turn, --batches_left_) process_batch();
    const Seal seal = task_.seal(checkpoint_);
    for (const auto& [store, changes] : seal.changes) state_.add(store, changes);
    if (state_.flush()) task_.stores().on_durable(seal.number);
    batches_left_ > 0 ? self().send(Wake{}) : end();
  }

  void process_batch() {
    InputBatch batch;
    batch.records.reserve(batch_size);
    while (batch.records.size() < batch_size) {
      batch.records.push_back({keys_[random_() % keys_.size()], "", Timestamp{}, offset_++});
    }
    task_.inputs().front().add(std::move(batch));
    if (task_.process(batch_size, Timestamp{}) != batch_size) throw Error{"records were left over"};
  }

  void on_exception(const std::exception_ptr& /*error*/) override { std::terminate(); }

  LocalState state_;
  Checkpoint checkpoint_{.inputs = {{"in", {}}}};
  Task task_;
  std::int64_t batches_left_;
  std::minstd_rand random_;
  std::vector<std::string> keys_;
  std::int64_t offset_ = 0;
};

double measure(std::int32_t threads, std::int64_t batches) {
  Topology topology;
  stream(topology, "in", serde::string, serde::string_view)
      .group_by_key()
      .count("counts", {.emit = Emit::at_commit})
      .to("out", serde::string, serde::int64);
  const Config config = make_config({{"application.id", "workers"}}, {});
  const Blueprint blueprint{topology, config.application_id};
  const Instant start = steady_now();
  {
    const auto actors = start_caf(threads);
    for (std::int32_t partition = 0; partition < tasks; ++partition) {
      actors->spawn<Driver>(Pool::tasks, blueprint, config, partition, batches);
    }
  }
  return static_cast<double>(batches * tasks) * batch_size /
         std::chrono::duration<double>{steady_now() - start}.count();
}

}  // namespace
}  // namespace weir::detail

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  std::cout << weir::detail::measure(std::stoi(arguments.at(0)), std::stoll(arguments.at(1)))
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
