#pragma once

#include "commit/transactions.hpp"
#include "topics/output_channel.hpp"

namespace weir::detail {

/// Transactions on a channel whose producer has opened them. It blocks, and repeats each call that
/// may yet succeed for as long as the channel keeps waiting.
class KafkaTransactions final : public Transactions {
 public:
  /// Each may throw KafkaError, which counts as the broker's.
  struct Checks {
    std::function<void()> after_refused_offsets = [] {};
    std::function<void()> before_commit = [] {};
  };

  KafkaTransactions(const Config& config, broker::Admin& admin, OutputChannel& channel,
                    Checks checks)
      : config_{config}, admin_{admin}, channel_{channel}, checks_{std::move(checks)} {}

  void write(const OutputBatch& output) override;
  void write_changelog(std::size_t store, std::int32_t partition, const Changes& changes,
                       std::int64_t& end) override;
  void flush() override { channel_.await_acknowledgements(); }
  std::int64_t find_end(const TopicPartition& place) override;
  void commit(const broker::CommittedOffsets& offsets) override;

  /// Empty while none is open.
  [[nodiscard]] std::optional<Instant> opened_at() const { return opened_at_; }

  template <class Call>
  auto persist(const Call& call) {
    for (Instant warn_at = steady_now() + patience;;) {
      channel_.keep_waiting();
      try {
        return call();
      } catch (const broker::KafkaError& error) {
        if (!error.is_retriable()) throw;
        if (steady_now() >= warn_at) {
          config_.log.warning("a commit is held up: {}", error.what());
          warn_at = steady_now() + patience;
        }
        sleep_for(Duration{20});
      }
    }
  }

 private:
  static constexpr std::chrono::seconds patience{15};

  void begin();

  const Config& config_;
  broker::Admin& admin_;
  OutputChannel& channel_;
  Checks checks_;
  std::optional<Instant> opened_at_;
};

}  // namespace weir::detail
