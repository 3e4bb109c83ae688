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
  std::unique_ptr<Consumer> make_sampler(Reads reads) override;
  Group& group() override { return group_; }
  AdminClient& admin() override { return admin_; }
  std::unique_ptr<Producer> make_producer(ProducerOptions options) override;
  [[nodiscard]] const std::string& member_name() const override { return member_name_; }
  [[nodiscard]] std::string last_problem() const override {
    return services_.diagnostics.last_problem();
  }

 private:
  [[nodiscard]] Properties properties(Properties given, std::string_view role,
                                      Properties defaults) const;

  const Config& config_;
  std::string member_name_;
  HandleServices services_;
  ClientProperties given_;
  GroupClient group_;
  ConsumerClient coordination_;
  AdminClient admin_;
  std::unique_ptr<ConsumerClient> inputs_;
  std::unique_ptr<ConsumerClient> logs_;
};

/// Throws the UsageError that a start would, and connects to nothing. A file for TLS that is
/// missing gets only a warning, since it may be there where the program is deployed.
void check_clients(Config config);

}  // namespace weir::detail::kafka
