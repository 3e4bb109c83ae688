#pragma once

#include "broker/consumer.hpp"
#include "broker/producer.hpp"

namespace weir::detail::broker {

struct ProducerOptions {
  /// It ends the client id.
  std::string role;
  /// The user's settings win over these. No topic is created, unless these allow that.
  Properties defaults = {};
  std::optional<std::string> transactional_id = {};
  /// These win over the user's settings.
  Properties fixed = {};
};

/// A process's clients.
class Clients {
 public:
  enum class Reads { inputs, logs };

  virtual ~Clients() = default;

  /// Opens the next two, with the readers' queues sized for this many partitions.
  virtual void open_consumers(std::size_t input_partitions, std::size_t changelog_partitions) = 0;
  virtual Consumer& inputs() = 0;
  /// Reads committed records of changelogs and global topics. Only if there are any.
  virtual Consumer& logs() = 0;
  /// Apart from the others, since a fetch that waits on this quiet log would hold them up.
  virtual Consumer& coordination() = 0;
  /// For a few committed records here and there, with the settings of that kind of consumer.
  virtual std::unique_ptr<Consumer> make_sampler(Reads reads) = 0;
  virtual Group& group() = 0;
  virtual Admin& admin() = 0;
  virtual std::unique_ptr<Producer> make_producer(ProducerOptions options) = 0;

  /// This process's name in the group.
  [[nodiscard]] virtual const std::string& member_name() const = 0;
  /// The latest trouble with a connection, with advice where there is any. May be empty.
  [[nodiscard]] virtual std::string last_problem() const = 0;
};

}  // namespace weir::detail::broker
