#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cluster/member.hpp"
#include "worker.hpp"

namespace weir::simulation {

/// One life of one process: the real Member, with its effects carried out on the simulated site.
/// It must outlive the world's events.
class Process final : private detail::cluster::MemberEffects {
 public:
  Process(Site& site, const std::shared_ptr<Disk>& disk, const detail::cluster::Shape& shape,
          const detail::cluster::LeaderSettings& settings);

  void crash();
  /// As on SIGTERM.
  void stop();

  [[nodiscard]] Link& link() { return link_; }
  [[nodiscard]] detail::cluster::Member& member() { return member_; }
  [[nodiscard]] TaskSet held() const override { return worker_.held(); }

 private:
  void tick();
  void read_log();
  void advance_stop();
  template <class Job, class Then>
  void ask_for_leader(Job job, Then then);

  void append(detail::cluster::LogRecord record) override;
  void find_log_end(std::int64_t round) override;
  void describe_group(std::int64_t round) override;
  void fence(Incarnation incarnation) override;
  void trim_log(std::int64_t offset) override;
  std::int64_t random_id() override { return site_.world.between(1, INT64_MAX - 1); }
  void assign(const TaskSet& active, const TaskSet& standby) override;
  void begin_incarnation(Incarnation next, std::string_view why) override;
  void read_log_again(std::optional<std::int64_t> offset) override;
  void halt(const std::string& reason) override { throw Violation{reason}; }
  [[nodiscard]] std::map<TaskId, detail::cluster::Copy> copies() const override {
    return worker_.copies();
  }

  Site& site_;
  Link link_;
  std::string name_;
  Worker worker_;
  detail::cluster::Member member_;
  std::int64_t position_;
  /// An idempotent producer keeps its records in order.
  Instant last_append_;
  std::optional<Instant> stop_by_;
  bool is_closing_ = false;
};

}  // namespace weir::simulation
