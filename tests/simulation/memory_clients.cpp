#include "memory_clients.hpp"

namespace weir::simulation {
namespace {

void charge_for_metadata(MemoryBroker& server, Link& link, const std::vector<std::string>& topics) {
  std::size_t partitions = 0;
  for (const std::string& name : topics) {
    if (const auto* topic = server.find(name)) partitions += topic->partitions.size();
  }
  link.host().traffic.add("metadata", partitions * Traffic::metadata_bytes);
}

class MemoryAdmin final : public broker::Admin {
 public:
  MemoryAdmin(MemoryBroker& server, Host& host) : server_{server}, link_{host, server.host()} {}

  std::optional<std::int32_t> partition_count(const std::string& topic) override {
    return ask_partition_count(server_, link_, topic);
  }

  broker::Offsets list_offsets(const std::vector<TopicPartition>& places, broker::Edge edge,
                               Duration timeout) override {
    const auto start = +[](const Partition& partition) { return partition.start; };
    const auto end = +[](const Partition& partition) { return partition.end; };
    return ask_offsets(server_, link_, places, edge == broker::Edge::start ? start : end, timeout);
  }

  broker::Offsets offsets_at(const std::vector<TopicPartition>& places, Timestamp time,
                             Duration timeout) override {
    const auto first_since = [time](const Partition& partition) {
      const auto found = std::ranges::find_if(partition.records,
                                              [&](const auto& each) { return each->time >= time; });
      return found == partition.records.end() ? partition.end : (*found)->offset;
    };
    return ask_offsets(server_, link_, places, first_since, timeout);
  }

  std::map<std::string, std::int32_t> list_topics(Duration timeout) override {
    return link_.call("list the topics", timeout,
                      [&server = server_] { return std::optional{server.partition_counts()}; });
  }

  broker::TopicIds topic_ids(const std::vector<std::string>& topics, Duration timeout) override {
    if (topics.empty()) return {};
    charge_for_metadata(server_, link_, topics);
    return link_.call("look up topic ids", timeout, [&server = server_, topics] {
      broker::TopicIds ids;
      for (const std::string& name : topics) {
        if (const auto* topic = server.find(name)) ids[name] = topic->id;
      }
      return std::optional{ids};
    });
  }

  std::int32_t replication_factor(const std::string& /*topic*/, Duration /*timeout*/) override {
    return 1;
  }
  void alter_topic(const std::string& topic, const broker::Properties& settings,
                   Duration timeout) override {
    link_.call("alter a topic", timeout, [&server = server_, topic, settings] {
      for (const auto& [key, value] : settings) server.find(topic)->settings[key] = value;
      return std::optional{true};
    });
  }
  void create_topics(const std::vector<broker::NewTopic>& topics, Duration timeout) override {
    link_.call("create topics", timeout, [&server = server_, topics] {
      for (const broker::NewTopic& topic : topics) server.create_topic(topic);
      return std::optional{true};
    });
  }

  void delete_topics(const std::vector<std::string>& topics, Duration timeout) override {
    link_.call("delete topics", timeout, [&server = server_, topics] {
      for (const std::string& topic : topics) {
        if (server.find(topic) != nullptr) server.delete_topic(topic);
      }
      return std::optional{true};
    });
  }

  void add_partitions(const std::string& topic, std::int32_t count, Duration timeout) override {
    link_.call("add partitions", timeout, [&server = server_, topic, count] {
      auto& partitions = server.find(topic)->partitions;
      partitions.resize(std::max(partitions.size(), static_cast<std::size_t>(count)));
      return std::optional{true};
    });
  }

  std::map<std::string, broker::Properties> describe_topics(const std::vector<std::string>& topics,
                                                            Duration timeout) override {
    auto described = link_.call("describe topics", timeout, [&server = server_, topics] {
      std::map<std::string, broker::Properties> found;
      for (const std::string& name : topics) {
        if (const auto* topic = server.find(name)) found[name] = topic->settings;
      }
      return std::optional{found};
    });
    for (const std::string& name : topics) {
      if (!described.contains(name))
        throw broker::KafkaError{"cannot describe topic " + name, true};
    }
    return described;
  }

  std::map<TopicPartition, broker::KafkaError> delete_records(const broker::Offsets& before,
                                                              Duration timeout) override {
    link_.host().traffic.add("purges", before.size() * Traffic::list_offsets_bytes);
    return link_.call("delete records", timeout, [&server = server_, before] {
      std::map<TopicPartition, broker::KafkaError> failures;
      for (const auto& [place, offset] : before) {
        const Partition* partition = server.find(place);
        if (partition == nullptr || offset > partition->end) {
          failures.try_emplace(place, "cannot delete records of " + place.name(), true);
        } else {
          server.delete_records(place, offset);
        }
      }
      return std::optional{failures};
    });
  }

  // This cluster allows everything.
  void validate_topics(const std::vector<broker::NewTopic>& /*topics*/,
                       Duration /*timeout*/) override {}
  std::map<std::string, std::set<std::string>> rights_on(const std::vector<std::string>& /*topics*/,
                                                         Duration /*timeout*/) override {
    return {};
  }
  bool has_delete_records(const std::string& /*topic*/, Duration /*timeout*/) override {
    return true;
  }
  void try_to_delete_group(const std::string& /*group*/, Duration /*timeout*/) override {}

  broker::GroupDescription describe_group(const std::string& group) override {
    auto description = link_.call("describe the group", 1s, [&server = server_, group] {
      return std::optional{server.group(group).describe()};
    });
    link_.host().traffic.add("group", description.members.size() * Traffic::member_bytes);
    return description;
  }

 private:
  MemoryBroker& server_;
  Link link_;
};

class MemoryClients final : public broker::Clients {
 public:
  MemoryClients(MemoryBroker& server, Host& host, const detail::Config& config)
      : server_{server},
        host_{host},
        name_{fmt::format("{}-{:016x}", host.name, detail::random_id())},
        inputs_{make_consumer(server, host, config.read_committed)},
        logs_{make_consumer(server, host, true)},
        group_{make_group(server, host, config, name_)},
        admin_{server, host} {}

  void open_consumers(std::size_t /*inputs*/, std::size_t /*changelogs*/) override {}
  broker::Consumer& inputs() override { return *inputs_; }
  broker::Consumer& logs() override { return *logs_; }
  broker::Consumer& coordination() override { return *logs_; }
  std::unique_ptr<broker::Consumer> make_sampler(Reads /*reads*/) override {
    return make_consumer(server_, host_, true);
  }
  broker::Group& group() override { return *group_; }
  broker::Admin& admin() override { return admin_; }
  std::unique_ptr<broker::Producer> make_producer(broker::ProducerOptions options) override {
    return simulation::make_producer(server_, host_, options);
  }
  [[nodiscard]] const std::string& member_name() const override { return name_; }
  [[nodiscard]] std::string last_problem() const override { return {}; }

 private:
  MemoryBroker& server_;
  Host& host_;
  std::string name_;
  std::unique_ptr<broker::Consumer> inputs_;
  std::unique_ptr<broker::Consumer> logs_;
  std::unique_ptr<broker::Group> group_;
  MemoryAdmin admin_;
};

}  // namespace

std::unique_ptr<broker::Clients> connect(MemoryBroker& server, Host& host,
                                         const detail::Config& config) {
  return std::make_unique<MemoryClients>(server, host, config);
}

std::optional<std::int32_t> ask_partition_count(MemoryBroker& server, Link& link,
                                                const std::string& topic) {
  charge_for_metadata(server, link, {topic});
  const std::size_t count = link.call("look up a topic", broker::call_timeout, [&server, topic] {
    const auto* found = server.find(topic);
    return std::optional{found == nullptr ? 0 : found->partitions.size()};
  });
  return count == 0 ? std::nullopt : std::optional{static_cast<std::int32_t>(count)};
}

broker::Offsets ask_offsets(MemoryBroker& server, Link& link,
                            const std::vector<TopicPartition>& places,
                            const std::function<std::int64_t(const Partition&)>& offset_of,
                            Duration timeout) {
  if (places.empty()) return {};
  link.host().traffic.add("ends", places.size() * Traffic::list_offsets_bytes);
  broker::Offsets offsets = link.call("list offsets", timeout, [&server, places, offset_of] {
    broker::Offsets found;
    for (const TopicPartition& place : places) {
      if (const Partition* partition = server.find(place)) found[place] = offset_of(*partition);
    }
    return std::optional{found};
  });
  if (offsets.size() < places.size())
    throw broker::KafkaError{"cannot list offsets: no such topic", true};
  return offsets;
}

}  // namespace weir::simulation
