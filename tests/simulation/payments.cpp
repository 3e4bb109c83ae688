#include "payments.hpp"

#include "scheduler.hpp"

namespace weir::simulation {
namespace {

using Counts = KeyValueStore<std::string, std::string>;
using WindowCounts = WindowStore<std::string, std::int64_t>;

/// Counts are text, so that the log shows them.
std::string count_one(Counts& counts, const std::string& key) {
  const std::string count = std::to_string(std::stoll(counts.get(key).value_or("0")) + 1);
  counts.put(key, count);
  return count;
}

class Debit final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::string> receipts;
  Output<std::string, std::string> debits;
  Output<std::string, std::string> reminders;

  Debit(Counts counts, WindowCounts windows, TimerStore<std::string> timers,
        ReadOnlyStore<std::string, std::string> rates, bool is_slow)
      : counts_{counts}, windows_{windows}, timers_{timers}, rates_{rates}, is_slow_{is_slow} {}

  void init(Context& context) override {
    context_ = &context;
    timers_.on_timer([this](const std::string& id, Timestamp) { reminders.forward(id, id); });
  }

  void process(const Record& payment) override {
    if (is_slow_) scheduler().spend(scheduler().between(0ms, 2ms));
    const std::int64_t id = std::stoll(payment.value());
    const std::string count = count_one(counts_, payment.key());
    if (closes_account(id)) counts_.erase(payment.key());
    std::int64_t in_window = 0;
    windows_.update(payment.key(), window_of(payment.time()),
                    [&](std::int64_t& stored) { in_window = ++stored; });
    if (sets_reminder(id)) timers_.set(payment.value(), context_->wall_time() + Duration{id % 400});
    receipts.forward(payment.key(), fmt::format("{} {} {} {}", id, count, in_window,
                                                rates_.get(payee_of(id)).value_or("0")));
    debits.forward(payee_of(id), payment.value());
    if (id % 23 == 0) context_->request_commit();
  }

 private:
  Counts counts_;
  WindowCounts windows_;
  TimerStore<std::string> timers_;
  ReadOnlyStore<std::string, std::string> rates_;
  bool is_slow_;
  Context* context_ = nullptr;
};

class Credit final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::string> out;

  explicit Credit(Counts counts) : counts_{counts} {}

  void process(const Record& debit) override {
    out.forward(debit.key(), debit.value() + " " + count_one(counts_, debit.key()));
  }

 private:
  Counts counts_;
};

}  // namespace

Topology payments_topology(bool is_slow, bool has_memory_store, bool is_second_version) {
  const auto& text = serde::string;
  Topology topology;
  const auto count = [&](const std::string& name, const Flow<std::string, std::string>& flow) {
    const auto store = topology.key_value_store(name, text, text);
    topology.discard(topology.processor<Credit>("count-" + name, flow, store).output());
  };
  if (is_second_version) count("noted", topology.source("notes", text, text));
  const auto input = topology.source("payments", text, text);
  if (is_second_version) {
    count("recent", input);
    count("tallies", topology.repartition("tallies", input, text, text));
  }
  const auto counts = topology.key_value_store("payers", text, text);
  const auto windows =
      topology.window_store("windows", text, serde::int64, {window_size, 2 * window_size});
  const auto timers = topology.timer_store("timers", text, Clock::wall);
  const auto rates = topology.global_store("rates", "rates", text, text);
  auto debit = topology.processor<Debit>("debit", input, counts, windows, timers, rates, is_slow);
  topology.sink("receipts", debit.output(&Debit::receipts), text, text);
  topology.sink("reminders", debit.output(&Debit::reminders), text, text);
  const auto debits = topology.repartition("debits", debit.output(&Debit::debits), text, text);
  const auto credited =
      topology.key_value_store("payees", text, text, {.in_memory = has_memory_store});
  topology.sink("credits", topology.processor<Credit>("credit", debits, credited).output(), text,
                text);
  return topology;
}

}  // namespace weir::simulation
