#include "payments.hpp"

#include "model.hpp"

#include "weir/stock/call.hpp"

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
  Output<std::string, std::string> to_approve;

  Debit(Counts counts, WindowCounts windows, TimerStore<std::string> timers,
        ReadOnlyStore<std::string, std::string> rates, Variant variant)
      : counts_{counts},
        windows_{windows},
        timers_{timers},
        rates_{rates},
        variant_{std::move(variant)} {}

  void init(Context& context) override {
    context_ = &context;
    timers_.on_timer([this](const std::string& key, Timestamp) {
      const std::string id = key.substr(key.find(' ') + 1);
      reminders.forward(id, id);
    });
  }

  void process(const Record& payment) override {
    if (variant_.is_slow) scheduler().spend(scheduler().between(0ms, 2ms));
    const std::int64_t id = std::stoll(payment.value());
    variant_.on_payment(id);
    const std::string count = count_one(counts_, payment.key());
    if (closes_account(id)) counts_.erase(payment.key());
    std::int64_t in_window = 0;
    windows_.update(payment.key(), window_of(payment.time()),
                    [&](std::int64_t& stored) { in_window = ++stored; });
    if (sets_reminder(id))
      timers_.set(payment.key() + " " + payment.value(),
                  context_->wall_time() + Duration{id % 400});
    receipts.forward(payment.key(), fmt::format("{} {} {} {}", id, count, in_window,
                                                rates_.get(payee_of(id)).value_or("0")));
    if (variant_.has_bad_debits && id % 13 == 0)
      debits.forward(payee_of(id), std::string{bad_debit});
    debits.forward(payee_of(id), payment.value());
    if (needs_approval(id)) to_approve.forward(payment.key(), payment.value());
    if (id % 23 == 0) context_->request_commit();
  }

 private:
  Counts counts_;
  WindowCounts windows_;
  TimerStore<std::string> timers_;
  ReadOnlyStore<std::string, std::string> rates_;
  Variant variant_;
  Context* context_ = nullptr;
};

class Count final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::string> out;

  explicit Count(Counts counts) : counts_{counts} {}

  void init(Context& context) override { context_ = &context; }

  void process(const Record& record) override {
    out.forward(record.key(), record.value() + " " + count_one(counts_, record.key()));
    if (record.value() == bad_debit) throw Error{"a bad debit"};
    // So that commits fall within packs.
    const bool is_packed = record.origin().topic == debits_topic;
    if (is_packed && record.value().ends_with('7')) context_->request_commit();
  }

 private:
  Context* context_ = nullptr;
  Counts counts_;
};

std::optional<std::string> payer_of_timer(std::string_view key) {
  return std::string{key.substr(0, key.find(' '))};
}

TextFlow approved(Topology& topology, const TextFlow& flow, const Variant& variant) {
  using Call = stock::Call<std::string, std::string, std::string>;
  const Serde<std::string> text{serde::string};
  const Call::Function ask = [service = variant.service](const std::string&, const std::string& id,
                                                         const Reply<std::string>& reply) {
    service->call(id, reply);
  };
  const auto waiting = topology.byte_store("calls", {.partition_key = detail::key_of_pending_call});
  const CallOptions options{.max_in_flight = 8,
                            .order = variant.call_order,
                            .timeout = Service::timeout,
                            .backoff = 20ms,
                            .max_backoff = 200ms};
  return topology.processor<Call>("calls", flow, waiting, text, text, ask, options).output();
}

}  // namespace

TextFlow counted(Topology& topology, const std::string& name, const TextFlow& flow,
                 StoreOptions options) {
  const auto store =
      topology.key_value_store(name, serde::string, serde::string, std::move(options));
  return topology.processor<Count>("count-" + name, flow, store).output();
}

Topology payments_topology(const Variant& variant, bool is_second_version) {
  const auto& text = serde::string;
  Topology topology;
  const auto count = [&](const std::string& name, const TextFlow& flow) {
    topology.discard(counted(topology, name, flow));
  };
  if (is_second_version) count("noted", topology.source("notes", text, text));
  for (const char* name : {"noted", "recent", "tallies"}) {
    if (!is_second_version) topology.retire(name);
  }
  const auto input = topology.source("payments", text, text);
  if (is_second_version) {
    count("recent", input);
    count("tallies", topology.repartition("tallies", input, text, text));
  }
  const auto counts = topology.key_value_store("payers", text, text);
  const auto windows =
      topology.window_store("windows", text, serde::int64, {window_size, 2 * window_size});
  const auto timers =
      topology.timer_store("timers", text, Clock::wall, {.partition_key = payer_of_timer});
  const auto rates = topology.global_store("rates", "rates", text, text);
  auto debit = topology.processor<Debit>("debit", input, counts, windows, timers, rates, variant);
  topology.sink("receipts", debit.output(&Debit::receipts), text, text);
  topology.sink("reminders", debit.output(&Debit::reminders), text, text);
  const auto debits = topology.repartition("debits", debit.output(&Debit::debits), text, text);
  topology.sink("credits",
                counted(topology, "payees", debits, {.in_memory = variant.has_memory_store}), text,
                text);
  const auto to_approve = debit.output(&Debit::to_approve);
  if (variant.service == nullptr) {
    topology.discard(to_approve);
  } else {
    topology.sink("approvals",
                  counted(topology, "approved", approved(topology, to_approve, variant)), text,
                  text);
  }
  return topology;
}

}  // namespace weir::simulation
