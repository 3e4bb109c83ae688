#include "scenario.hpp"

#include "base/row_number.hpp"
#include "cluster.hpp"
#include "payments.hpp"
#include "reshard.hpp"

namespace weir::simulation {
namespace {

/// Payments come in while faults strike. Between two faults, the input may grow.
class Payments {
 public:
  Payments(std::uint64_t seed, bool is_logging, bool reshards)
      : time_{seed, is_logging}, reshards_{reshards} {
    for (const char* topic : {"payments", "receipts", "notes"})
      server_.create_topic({topic, partitions_});
    for (const char* topic : {"credits", "reminders", "approvals"})
      server_.create_topic({topic, 1, -1, {{"retention.ms", "5000"}}});
    server_.create_topic(
        {"rates", 2, -1, {{"cleanup.policy", "compact"}, {"delete.retention.ms", "86400000"}}});
    for (std::int64_t id = 0; id < payees; ++id) change_rate(id);
  }

  Report run() {
    // The outputs' retention is far shorter than a fault can last.
    cluster_.settings().set("lost.output.action", "skip");
    // The second version's own stores miss what the first processes.
    if (changes_versions_) cluster_.settings().set("lost.state.action", "skip");
    if (variant_.has_bad_debits) cluster_.settings().set("processing.exception.handler", "skip");
    cluster_.start_all();
    const std::int64_t faults = time_.between(3, reshards_ ? 4 : 7);
    const std::int64_t records = time_.between(200, 260);
    const std::int64_t round_of_growth = reshards_ ? time_.between(0, faults - 1) : -1;
    for (std::int64_t round = 0; round <= faults; ++round) {
      if (round > 0) cluster_.strike();
      for (std::int64_t left = (records + faults) / (faults + 1); left > 0;) {
        left -= pay_some(left);
        if (time_.percent(30)) change_rate(time_.between(0, payees - 1));
        time_.run_for(time_.between(0ms, 250ms));
      }
      // Sometimes twice, so that a reshard meets what another has left.
      if (round == round_of_growth || (reshards_ && time_.percent(5))) grow();
    }
    if (changes_versions_) finish_rollout();
    cluster_.await([&] { return unrest(); });
    // Every key's state is shown once more.
    const std::int64_t first_calm = next_id_;
    for (std::int64_t payer = 0; payer < payers; ++payer) pay(payer);
    cluster_.await([&] { return unrest(); });
    // Timers leave no lag to wait for.
    time_.run_for(450ms);
    cluster_.finish();
    if (const auto broken = find_broken_promise(audit_.history(), cluster_.guarantee(), first_calm,
                                                variant_.service != nullptr))
      audit_.fail(*broken);
    cluster_.count("records") = next_id_ - 1;
    cluster_.count("calls") = service_.calls();
    cluster_.count("calls_cut_off") = service_.unheard_replies();
    return cluster_.report();
  }

 private:
  const Topology& pick_topology() {
    if (!changes_versions_) return versions_.front();
    return last_version_ != nullptr ? *last_version_ : time_.one_of(versions_);
  }

  /// One process at a time, while payments go on.
  void finish_rollout() {
    last_version_ = &time_.one_of(versions_);
    for (Cluster::Machine& machine : cluster_.machines()) {
      cluster_.await_calm();
      if (machine.topology == last_version_ || !audit_.violation().empty()) continue;
      cluster_.restart(machine);
      pay_some(1);
      time_.run_for(time_.between(0ms, 500ms));
    }
  }

  /// By the steps of the manual. Payments go on throughout.
  void grow() {
    cluster_.await([&] {
      const bool has_run = audit_.plan() && server_.find(coordination_topic) != nullptr;
      return has_run ? "" : "the application has not started";
    });
    pay_some(14);
    time_.run_for(time_.between(0ms, 200ms));
    cluster_.begin_stop(40);
    pay_some(14);
    cluster_.await_stop();
    partitions_ += static_cast<std::int32_t>(time_.between(1, 2));
    time_.log(time_.outside(), "payments grows to {} partitions", partitions_);
    server_.find("payments")->partitions.resize(static_cast<std::size_t>(partitions_));
    for (int burst = 0; burst < 3; ++burst) {
      pay_some(14);
      time_.run_for(time_.between(0ms, 250ms));
    }
    cluster_.count("calls_at_reshard") += waiting_calls(audit_.history());
    reshard_until_done(cluster_, versions_.front(), [this] { pay_some(4); });
    cluster_.start_all();
  }

  std::int64_t pay_some(std::int64_t most) {
    const std::int64_t count = std::min(time_.between(1, 14), most);
    for (std::int64_t i = 0; i < count; ++i) pay(time_.between(0, payers - 1));
    return count;
  }

  void pay(std::int64_t payer) {
    const std::string key = fmt::format("payer-{}", payer);
    server_.append({"payments", partition_of(key, partitions_)},
                   {key, std::to_string(next_id_++), detail::system_now()});
  }

  void change_rate(std::int64_t id) {
    cluster_.disturb_until(time_.now());
    server_.append({"rates", partition_of(payee_of(id), 2)},
                   {payee_of(id), std::to_string(++rate_), detail::system_now()});
  }

  /// A reshard makes no claims, so one that is killed processes records again.
  void on_processed(std::int64_t id) {
    if (cluster_.guarantee() != detail::Guarantee::at_most_once || audit_.reshard_phase()) return;
    if (!processed_.insert(id).second)
      audit_.fail(fmt::format("doubled: payment {} is processed again", id));
  }

  /// Empty once the cluster is at rest and has committed all its work.
  std::string unrest() {
    const int parts = last_version_ == &versions_.back() ? 4 : 2;
    if (auto complaint = cluster_.unrest(static_cast<std::size_t>(parts) * partitions_);
        !complaint.empty())
      return complaint;
    for (const auto& [place, records] : audit_.history().records) {
      const bool is_input = place.topic == "payments" || place.topic == debits_topic;
      if (is_input && audit_.processed(place) <= detail::RowPlace{records.rbegin()->first}.offset)
        return place.name() + " lags";
    }
    return waiting_calls(audit_.history()) > 0 ? "calls are waiting" : "";
  }

  Scheduler time_;
  bool reshards_;
  std::int32_t partitions_ = static_cast<std::int32_t>(time_.between(1, reshards_ ? 2 : 3));
  Service service_;
  Variant variant_{time_.percent(40),
                   time_.percent(20),
                   time_.percent(50) ? &service_ : nullptr,
                   time_.percent(50) ? CallOrder::by_key : CallOrder::input,
                   [this](std::int64_t id) { on_processed(id); },
                   time_.percent(30)};
  std::array<Topology, 2> versions_{payments_topology(variant_, false),
                                    payments_topology(variant_, true)};
  /// Then each start picks one, until all are brought to the last.
  bool changes_versions_ = !reshards_ && time_.percent(25);
  const Topology* last_version_ = nullptr;
  // A reshard that is cut short must be run again while the tombstones last.
  Cluster cluster_{time_,
                   {.most_machines = reshards_ ? 3 : 5, .keeps_tombstones = reshards_},
                   [this]() -> const Topology& { return pick_topology(); }};
  MemoryBroker& server_ = cluster_.server();
  Audit& audit_ = cluster_.audit();
  std::set<std::int64_t> processed_;
  std::int64_t next_id_ = 1;
  std::int64_t rate_ = 0;
};

}  // namespace

Report run_faults(std::uint64_t seed, bool is_logging) {
  return Payments{seed, is_logging, false}.run();
}

Report run_reshard(std::uint64_t seed, bool is_logging) {
  return Payments{seed, is_logging, true}.run();
}

}  // namespace weir::simulation
