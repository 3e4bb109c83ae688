#pragma once

#include "maintenance/scratch_copies.hpp"
#include "topics/appender.hpp"

namespace weir::detail::maintenance {

/// One moment of an application, at which its offsets, its changelogs and the rows on their way
/// through its topics all agree.
///
/// It reads the offsets, then the logs up to their ends, and then the offsets again. If those are
/// unchanged, nothing was committed meanwhile: no transaction is there in part, and compaction has
/// had no later record for which to take one. A running application is asked to pause its commits,
/// but only so that this succeeds soon.
class Cut {
 public:
  enum class Rows { left_out, copied };

  /// Returns once the copies are at that moment.
  Cut(Deployment& deployment, ScratchCopies& copies, Rows rows);

  [[nodiscard]] const broker::CommittedOffsets& offsets() const { return offsets_; }
  [[nodiscard]] const Checkpoints& tasks() const { return tasks_; }
  [[nodiscard]] const broker::TopicIds& ids() const { return ids_; }
  /// Of the changelogs that exist, and of the topics whose rows it has copied.
  [[nodiscard]] const broker::Offsets& ends() const { return ends_; }
  /// The windows and entries of the store that are dated before this have expired.
  [[nodiscard]] Timestamp floor(std::size_t store, std::int32_t partition) const;
  /// Those that were unread.
  void for_each_row(const TopicPartition& place,
                    const std::function<void(const InputRecord&)>& visit) const;

 private:
  struct Followed {
    /// Empty for a topic that the topology reads back.
    std::optional<std::size_t> store;
    std::unique_ptr<broker::Reader> reader = {};
    /// All records from `first` up to `position` are in hand.
    std::int64_t first = 0;
    std::int64_t position = 0;
    /// Records from here on belong to no commit.
    std::int64_t void_from = INT64_MAX;
    /// In the file of rows.
    std::vector<std::size_t> blocks = {};
  };

  void find_logs(Rows rows);
  void catch_up();
  bool try_until(Instant deadline);
  bool try_in_pause();
  void ask_for_pause(Duration length);
  void measure();
  void start_at(const TopicPartition& place, Followed& log, std::int64_t offset);
  [[nodiscard]] InputPosition position_in(const TopicPartition& place) const;
  bool read_to_ends(Instant deadline);
  void poll(const TopicPartition& place, Followed& log);

  Deployment& deployment_;
  broker::Clients& clients_ = *deployment_.clients;
  ScratchCopies& copies_;
  PartitionCounts inputs_ = deployment_.input_topics();
  std::map<TopicPartition, Followed> logs_;
  std::vector<TopicPartition> places_;
  broker::TopicIds ids_;
  broker::CommittedOffsets offsets_;
  Checkpoints tasks_;
  broker::Offsets ends_;
  SpillFile rows_{copies_.folder()};
  std::optional<Appender> coordination_;
};

}  // namespace weir::detail::maintenance
