#pragma once

#include <atomic>

#include "base/clock.hpp"
#include "kafka/handle.hpp"
#include "kafka/native.hpp"

namespace weir::detail::kafka {

class AdminClient final : public Admin {
 public:
  AdminClient(Properties properties, HandleServices& services)
      : properties_{std::move(properties)}, services_{services} {}

  std::optional<std::int32_t> partition_count(const std::string& topic) override {
    return open()->partition_count(topic);
  }
  Offsets list_offsets(const std::vector<TopicPartition>& places, Edge edge,
                       Duration timeout) override {
    return open()->list_offsets(places, edge, timeout);
  }
  Offsets offsets_at(const std::vector<TopicPartition>& places, Timestamp time,
                     Duration timeout) override;
  std::map<std::string, std::int32_t> list_topics(Duration timeout) override;
  void add_partitions(const std::string& topic, std::int32_t count, Duration timeout) override;
  TopicIds topic_ids(const std::vector<std::string>& topics, Duration timeout) override;
  std::int32_t replication_factor(const std::string& topic, Duration timeout) override;
  void alter_topic(const std::string& topic, const Properties& settings, Duration timeout) override;
  void create_topics(const std::vector<NewTopic>& topics, Duration timeout) override {
    request_topics(topics, false, timeout);
  }
  void validate_topics(const std::vector<NewTopic>& topics, Duration timeout) override {
    request_topics(topics, true, timeout);
  }
  std::map<std::string, std::set<std::string>> rights_on(const std::vector<std::string>& topics,
                                                         Duration timeout) override;
  std::map<std::string, Properties> describe_topics(const std::vector<std::string>& topics,
                                                    Duration timeout) override;
  std::map<TopicPartition, KafkaError> delete_records(const Offsets& before,
                                                      Duration timeout) override;
  void delete_topics(const std::vector<std::string>& topics, Duration timeout) override;
  bool has_delete_records(const std::string& topic, Duration timeout) override;
  void try_to_delete_group(const std::string& group, Duration timeout) override;
  GroupDescription describe_group(const std::string& group) override;

  std::shared_ptr<Handle> open();

 private:
  struct Reply {
    std::shared_ptr<Handle> handle;  ///< Must outlive the event.
    Event event;
  };

  Reply ask(std::string_view action, Duration timeout, const Send& send);
  Reply look_up(const std::vector<std::string>& topics, bool with_rights, Duration timeout);
  void request_topics(const std::vector<NewTopic>& topics, bool only_validates, Duration timeout);
  std::map<TopicPartition, rd_kafka_resp_err_t> request_deletion(const Offsets& before,
                                                                 Duration timeout);

  Properties properties_;
  HandleServices& services_;
  std::mutex mutex_;
  std::shared_ptr<Handle> handle_;
  Instant opened_at_;
  std::unique_ptr<Handle> describer_;  ///< Null while it is in use.
  std::atomic<int> describe_failures_ = 0;
};

}  // namespace weir::detail::kafka
