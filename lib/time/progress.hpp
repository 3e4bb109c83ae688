#pragma once

#include <vector>

#include "time/heartbeat.hpp"
#include "topology/blueprint.hpp"

namespace weir::detail {

/// How far every input of an application has got, and what follows for the watermarks. All of it
/// must have been known before anyone asked where the inputs end.
class Progress {
 public:
  struct Input {
    Timestamp watermark = no_time;
    /// Of its task.
    Timestamp stream_time = no_time;
    /// All that it holds has been processed, and it is not about to be given older records.
    bool is_drained = false;
    /// It has a backlog, and not only what a live application leaves between two commits.
    bool is_behind = false;
    /// Its watermark with what its task has yet to commit. Idle inputs may go that far, or a
    /// trickle over many partitions, of which one always awaits a commit, would keep them all where
    /// they are.
    Timestamp reached = no_time;
  };

  explicit Progress(const Blueprint& blueprint);

  void clear();
  void add(std::size_t source, const Input& input);
  /// For all the partitions that another process has.
  void add(std::size_t source, const Heartbeat::Source& others);
  void add_hold(std::size_t sink, Timestamp hold);
  void compute();

  /// What an input may rise to, once its task has read up to its end. `no_time` if nothing.
  [[nodiscard]] Timestamp watermark(std::size_t source, const Input& input) const;
  [[nodiscard]] bool is_upstream_behind(std::size_t source) const {
    return upstream_[source].is_behind;
  }
  /// How far those downstream may go, for all that this input knows.
  [[nodiscard]] Timestamp promise(std::size_t source, const Input& input) const;

 private:
  /// What some inputs, and all that feed them, have yet to bring.
  struct Bound {
    void include(const Bound& other);

    /// The lowest watermark among those that are not drained.
    Timestamp unread = Timestamp::max();
    Timestamp hold = Timestamp::max();
    Timestamp highest = no_time;
    bool is_behind = false;
  };

  [[nodiscard]] Timestamp frontier(std::size_t source) const;

  const Blueprint& blueprint_;
  /// By node: a source's partitions, or a sink's holds; and all that feeds a source.
  std::vector<Bound> own_;
  std::vector<Bound> upstream_;
  /// By component, the sources that others write.
  std::vector<Bound> components_;
};

}  // namespace weir::detail
