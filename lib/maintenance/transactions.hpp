#pragma once

#include "maintenance/deployment.hpp"
#include "topics/output_channel.hpp"

namespace weir::detail::maintenance {

/// All that a reshard writes. A second one fences the first.
class Transactions {
 public:
  Transactions(Deployment& deployment, Tally& tally);

  static std::string id(const Config& config) { return config.application_id + "-reshard"; }

  /// These two open a transaction if there is none. `end` must last until it is committed.
  void write(const OutputBatch& batch);
  void write_changelog(const TopicPartition& place, const RecordBuffer& records, std::int64_t& end);
  void await_acknowledgements() { channel_.await_acknowledgements(); }
  void commit(const broker::CommittedOffsets& offsets = {});
  /// Whether the open one should be committed now, to stay well within its timeout.
  [[nodiscard]] bool is_due() const { return began_ && steady_now() - *began_ > interval(); }
  [[nodiscard]] Duration interval() const { return deployment_.config.transaction_timeout / 8; }

 private:
  void begin();

  Deployment& deployment_;
  std::optional<Instant> began_;
  OutputChannel channel_;
};

}  // namespace weir::detail::maintenance
