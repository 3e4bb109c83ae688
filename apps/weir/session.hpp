#pragma once

#include <functional>
#include <thread>

#include "actors/clients.hpp"
#include "base/clock.hpp"
#include "kafka/admin.hpp"

namespace weir::detail::tool {

inline constexpr Duration timeout{2000};

/// The tool's connection to one application's cluster. It never joins the group.
class Session {
 public:
  /// Throws Error if no broker answers.
  explicit Session(const Config& config);

  [[nodiscard]] const std::string& id() const { return config_.application_id; }
  [[nodiscard]] std::string coordination_topic() const { return config_.coordination_topic(); }
  [[nodiscard]] Clients& clients() { return clients_; }
  [[nodiscard]] kafka::Handle& admin() { return *admin_; }
  /// All of the cluster's, with their partition counts.
  [[nodiscard]] const std::map<std::string, std::int32_t>& topics() const { return topics_; }

  /// The client ids in the group.
  std::set<std::string> members();
  kafka::CommittedOffsets committed();

  /// Repeats a call while it fails in a way that may pass.
  template <class Call>
  auto insist(Call call, Duration patience = std::chrono::seconds{30}) {
    for (const Instant deadline = steady_now() + patience;;) {
      try {
        return call();
      } catch (const kafka::KafkaError& error) {
        if (!error.is_retriable() || steady_now() > deadline) throw;
      }
      std::this_thread::sleep_for(Duration{100});
    }
  }

 private:
  const Config& config_;
  Clients clients_;
  std::shared_ptr<kafka::Handle> admin_ = clients_.admin();
  std::map<std::string, std::int32_t> topics_;
};

}  // namespace weir::detail::tool
