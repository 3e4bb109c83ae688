#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "config/config.hpp"
#include "kafka/admin.hpp"
#include "kafka/consumer.hpp"
#include "kafka/group.hpp"
#include "kafka/producer.hpp"

namespace weir::detail {

/// A process's Kafka clients, with Weir's defaults under the user's settings.
class Clients {
 public:
  explicit Clients(const Config& config);

  /// The readers' queues are sized for this many partitions each.
  void open_consumers(std::size_t input_partitions, std::size_t changelog_partitions);
  [[nodiscard]] kafka::Consumer& inputs() { return *inputs_; }
  /// Reads committed records of changelogs and global topics. Only if there are any.
  [[nodiscard]] kafka::Consumer& logs() { return *logs_; }
  /// Apart from the others, since a fetch that waits on this quiet log would hold them up.
  [[nodiscard]] kafka::Consumer& coordination() { return coordination_; }
  [[nodiscard]] kafka::Group& group() { return group_; }

  /// Reads uncommitted, so its end offsets are the true ones.
  [[nodiscard]] std::shared_ptr<kafka::Handle> admin();
  /// Throws KafkaError.
  [[nodiscard]] kafka::GroupDescription describe_group();

  /// It creates no topic, unless `defaults` allow that. `fixed` win over the user's settings.
  [[nodiscard]] std::unique_ptr<kafka::Producer> make_producer(
      std::string_view role, kafka::Properties defaults = {},
      const std::optional<std::string>& transactional_id = {}, const kafka::Properties& fixed = {});

  /// This process's name in the group.
  [[nodiscard]] const std::string& member_name() const { return member_name_; }
  [[nodiscard]] kafka::Diagnostics& diagnostics() { return diagnostics_; }

 private:
  [[nodiscard]] kafka::Properties properties(kafka::Properties given, std::string_view role,
                                             kafka::Properties defaults = {}) const;

  const Config& config_;
  std::string member_name_;
  kafka::Diagnostics diagnostics_;
  kafka::Group group_;
  kafka::Consumer coordination_;
  std::unique_ptr<kafka::Consumer> inputs_;
  std::unique_ptr<kafka::Consumer> logs_;
  std::mutex admin_mutex_;
  std::shared_ptr<kafka::Handle> admin_;
  std::atomic<int> describe_failures_ = 0;
};

}  // namespace weir::detail
