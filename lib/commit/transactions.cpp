#include "commit/transactions.hpp"

#include "commit/commit_metadata.hpp"

namespace weir::detail {

void commit(const Blueprint& blueprint, std::span<CommitRequest> requests,
            Transactions& transactions) {
  struct Written {
    TopicPartition changelog;
    std::int64_t* end;
    std::int64_t least_end;
  };
  std::vector<Written> written;
  for (auto& [task, seal, checkpoint, is_urgent, deleted_inputs] : requests) {
    if (!seal.output.empty()) transactions.write(std::exchange(seal.output, {}));
    for (const auto& [store, changes] : seal.changes) {
      if (changes->empty() || !blueprint.stores()[store].options.logged) continue;
      const std::string& topic = blueprint.changelog(store);
      std::int64_t& end = checkpoint.changelogs[hash_of(topic)].offset;
      written.push_back(
          {{topic, task.partition}, &end, end + static_cast<std::int64_t>(changes->size())});
      transactions.write_changelog(store, task.partition, changes, end);
    }
  }
  // The checkpoints say where the changelogs end, so they wait for the acknowledgements.
  transactions.flush();
  for (const auto& [changelog, end, least_end] : written) {
    // The acknowledgement of a repeated send can lack its offset.
    if (*end < least_end) *end = transactions.find_end(changelog);
    if (*end < least_end)
      throw broker::KafkaError{changelog.name() + " has been re-created or truncated", false};
  }
  broker::CommittedOffsets offsets;
  for (const CommitRequest& request : requests) {
    offsets.merge(encode(request.checkpoint, request.task.partition));
    for (const std::string& topic : request.deleted_inputs)
      offsets.erase({topic, request.task.partition});
  }
  transactions.commit(offsets);
}

}  // namespace weir::detail
