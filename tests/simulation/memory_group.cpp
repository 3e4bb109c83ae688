#include "memory_clients.hpp"

namespace weir::simulation {
namespace {

/// What keeps one client in its group, in the background.
struct GroupMember : std::enable_shared_from_this<GroupMember> {
  GroupMember(MemoryBroker& server, Host& host, const detail::Config& config, std::string name)
      : group{server.group(config.application_id)},
        link{host, server.host()},
        name{std::move(name)},
        session{config.session_timeout},
        heartbeat_interval{config.heartbeat_interval} {}

  void join() {
    is_joining = true;
    link.host().traffic.add("group", Traffic::member_bytes, 2);
    const auto self = shared_from_this();
    link.exchange(
        [self] {
          if (std::exchange(self->wants_rebalance, false))
            self->group.ask_for_rebalance(self->name);
          return !self->wake ||
                 (self->offered = self->group.join(self->name, self->topic, self->session))
                     .has_value();
        },
        [self](bool has_reply) {
          if (!self->wake) return;
          if (!has_reply) return self->join();
          self->is_joining = false;
          self->generation = self->offered->generation;
          self->change = {self->offered->has_partition};
          self->wake();
        });
  }

  void heartbeat() {
    if (!wake || link.host().is_dead) return;
    const auto self = shared_from_this();
    scheduler().after(heartbeat_interval, link.host(), [self] { self->heartbeat(); });
    if (is_joining) return;
    link.host().traffic.add("group", 0);
    const auto is_current = std::make_shared<bool>();
    link.exchange(
        [self, is_current, sent = generation] {
          *is_current = self->group.heartbeat(self->name, sent);
          return true;
        },
        [self, is_current, sent = generation](bool has_reply) {
          if (has_reply && !*is_current && self->wake && !self->is_joining &&
              sent == self->generation)
            self->join();
        });
  }

  GroupCoordinator& group;
  Link link;
  std::string name;
  Duration session;
  Duration heartbeat_interval;
  std::string topic;
  /// Empty unless it wants to be a member.
  Action wake;
  bool is_joining = false;
  bool wants_rebalance = false;
  std::int64_t generation = 0;
  std::optional<GroupCoordinator::Assignment> offered;
  std::optional<broker::Group::Change> change;
};

class MemoryGroup final : public broker::Group {
 public:
  MemoryGroup(MemoryBroker& server, Host& host, const detail::Config& config,
              const std::string& name)
      : server_{server},
        id_{config.application_id},
        outsider_{host, server.host()},
        member_{std::make_shared<GroupMember>(server, host, config, name)} {}
  ~MemoryGroup() override { member_->wake = {}; }

  std::optional<std::int32_t> partition_count(const std::string& topic) override {
    return ask_partition_count(server_, outsider_, topic);
  }

  void join(const std::string& topic, Action wake) override {
    member_->topic = topic;
    member_->wake = std::move(wake);
    member_->join();
    member_->heartbeat();
  }

  void join_again() override {
    if (member_->is_joining) return;
    member_->wants_rebalance = true;
    member_->join();
  }

  std::optional<Change> poll() override {
    outsider_.check_in_time("join the group", Instant::max());
    has_joined_ = !member_->is_joining;
    return std::exchange(member_->change, std::nullopt);
  }

  void leave(Duration timeout) override {
    if (!std::exchange(member_->wake, {})) return;
    try {
      member_->link.call("leave the group", timeout, [member = member_] {
        member->group.remove(member->name, "leaves");
        return std::optional{true};
      });
    } catch (const broker::KafkaError& error) {
      if (!outsider_.host().is_dead) scheduler().log(outsider_.host(), "{}", error.what());
    }
  }

  broker::CommittedOffsets committed(const std::vector<TopicPartition>& places,
                                     Duration timeout) override {
    return charged(outsider_.call(
        "fetch committed offsets", timeout,
        [&server = server_, id = id_, places] { return server.stable_offsets(id, places); }));
  }

  broker::CommittedOffsets committed_so_far(const std::vector<TopicPartition>& places,
                                            Duration timeout) override {
    return charged(
        outsider_.call("fetch committed offsets", timeout, [&server = server_, id = id_, places] {
          return std::optional{server.offsets(id, places)};
        }));
  }

  void commit(const broker::CommittedOffsets& offsets, Duration timeout) override {
    const bool is_taken =
        !member_->is_joining &&
        member_->link.call(
            "commit offsets", timeout,
            [&server = server_, id = id_, member = member_, generation = member_->generation,
             sender = outsider_.host().incarnation(), offsets] {
              const bool may_commit = member->group.may_commit(member->name, generation);
              if (may_commit) server.commit_offsets(id, offsets, sender);
              return std::optional{may_commit};
            });
    if (!is_taken)
      throw broker::KafkaError{"cannot commit offsets: the group is rebalancing", true};
  }

 private:
  broker::CommittedOffsets charged(broker::CommittedOffsets offsets) {
    outsider_.host().traffic.add("offsets", Traffic::bytes_of(offsets));
    return offsets;
  }

  MemoryBroker& server_;
  std::string id_;
  Link outsider_;
  std::shared_ptr<GroupMember> member_;
};

}  // namespace

std::unique_ptr<broker::Group> make_group(MemoryBroker& server, Host& host,
                                          const detail::Config& config, const std::string& member) {
  return std::make_unique<MemoryGroup>(server, host, config, member);
}

}  // namespace weir::simulation
