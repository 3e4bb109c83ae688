#pragma once

#include "base/locked.hpp"
#include "kafka/handle.hpp"

struct rd_kafka_queue_s;

namespace weir::detail::kafka {

class GroupClient final : public Group {
 public:
  GroupClient(Properties properties, const std::string& id, HandleServices& services);
  ~GroupClient() override;

  std::optional<std::int32_t> partition_count(const std::string& topic) override {
    return handle_.partition_count(topic);
  }
  void join(const std::string& topic, std::function<void()> wake) override;
  void join_again() override;
  std::optional<Change> poll() override;
  void leave(Duration timeout) override;
  CommittedOffsets committed(const std::vector<TopicPartition>& places, Duration timeout) override;
  CommittedOffsets committed_so_far(const std::vector<TopicPartition>& places,
                                    Duration timeout) override;
  void commit(const CommittedOffsets& offsets, Duration timeout) override;

 private:
  std::string topic_;
  std::function<void()> wake_;
  std::optional<Change> change_;
  /// Only a handle's isolation level says whether it waits for transactions. Few applications need
  /// this one, so it is made on first use.
  std::function<std::unique_ptr<Handle>()> make_impatient_;
  Locked<std::unique_ptr<Handle>> impatient_;
  /// A member's requests queue up behind its JoinGroup, which can take a whole session timeout.
  Handle outsider_;
  Handle handle_;
  rd_kafka_queue_s* queue_ = nullptr;
};

}  // namespace weir::detail::kafka
