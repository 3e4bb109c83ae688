#pragma once

#include "config/config.hpp"
#include "kafka/admin.hpp"
#include "kafka/consumer.hpp"
#include "kafka/group.hpp"

namespace weir::detail::kafka {

/// librdkafka's clients, with Weir's defaults under the user's settings.
class KafkaClients final : public Clients {
 public:
  explicit KafkaClients(const Config& config);

  void open_consumers(std::size_t input_partitions, std::size_t changelog_partitions) override;
  Consumer& inputs() override { return *inputs_; }
  Consumer& logs() override { return *logs_; }
  Consumer& coordination() override { return coordination_; }
  Group& group() override { return group_; }
  AdminClient& admin() override { return admin_; }
  std::unique_ptr<Producer> make_producer(ProducerOptions options) override;
  [[nodiscard]] const std::string& member_name() const override { return member_name_; }
  [[nodiscard]] std::string last_problem() const override { return diagnostics_.last_problem(); }

 private:
  [[nodiscard]] Properties properties(Properties given, std::string_view role,
                                      Properties defaults) const;

  const Config& config_;
  std::string member_name_;
  Diagnostics diagnostics_;
  GroupClient group_;
  ConsumerClient coordination_;
  AdminClient admin_;
  std::unique_ptr<ConsumerClient> inputs_;
  std::unique_ptr<ConsumerClient> logs_;
};

}  // namespace weir::detail::kafka
