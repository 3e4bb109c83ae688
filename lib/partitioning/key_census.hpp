#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "partitioning/partitioner.hpp"

namespace weir::detail {

/// Gathers from a process's tasks where the keys of their state lie, and finds evidence that equal
/// keys do not meet: one key in two partitions, or keys that leave a known partitioner. Any other
/// consistent way to place keys is no evidence. Safe to use from any thread.
class KeyCensus {
 public:
  static constexpr std::size_t most_remembered_keys = 1U << 16U;

  /// One partition of a topic whose keys are those of a store.
  struct Input {
    /// Topics whose records meet have the same.
    std::size_t group = 0;
    std::string topic;
    std::int32_t partition = 0;
    std::int32_t partitions = 1;
    /// Weir has placed its keys itself.
    bool is_hashed = false;
  };
  struct Sample {
    std::int32_t partition;
    std::string key;
  };
  /// Of a topic's unread records, in partitions that may belong to any process.
  struct Samples {
    std::vector<Sample> newest;
    std::vector<Sample> oldest;
    /// Of the first partition, read or not, if that may have been the only one.
    std::vector<std::string> founding = {};
    /// Whether the error policy would go on after a lone misplaced record.
    bool may_have_strays = false;
  };
  struct Verdict {
    [[nodiscard]] std::string cure() const;

    /// That of the input's group, once it is known.
    std::optional<Partitioner> partitioner = {};
    /// Empty if the key may be where it is.
    std::string objection = {};
    /// The objection is to the inputs as a whole, and not to this record.
    bool is_final = false;
    /// The topic that a repartition must mend.
    std::string misplaced = {};
  };

  /// They count only once `see` shows that the topic's keys are those of a store.
  void add_samples(const std::string& topic, Samples samples);
  /// What an earlier run has found.
  void recall(const Input& input, Partitioner partitioner);
  /// `key` is in the record's bytes, and `stored_key` in the store's.
  Verdict see(const Input& input, std::string_view key, std::string_view stored_key);
  /// What is wrong with the samples, if the topic's keys are those of a store.
  Verdict judge_samples(const Input& input);
  /// The same for a topic that fills a table, whose keys are known to be. Throws Error.
  void check_table(const Input& input);
  /// If the topic's own keys have shown it.
  std::optional<Partitioner> partitioner_of(const Input& input);
  /// For a key that a processor has made. Gives another partition that has had it in that store.
  std::optional<std::int32_t> see_new_key(std::size_t store, std::string_view key,
                                          std::int32_t partition);

 private:
  struct Topic {
    /// Those that fit all keys so far, the likeliest first.
    std::vector<Partitioner> candidates;
    /// The hashes of those keys, until there are enough to tell.
    std::set<std::uint64_t> keys = {};
  };
  struct Group {
    std::map<std::string, Topic> topics;
    /// It may go by fewer partitions than there are, if the topic has grown.
    std::optional<Partitioner> partitioner;
    /// The topic that has shown it.
    std::string witness;
    std::string refusal;
    /// The topic that does not fit the others.
    std::string misfit;
  };

  static Verdict verdict_of(const Group& group, const Input& input, std::string objection);
  Group& enter(const Input& input);
  void take_samples(Group& group, const Input& input, const Samples& samples);
  std::string object_to(const Group& group, const Input& input, std::int32_t partition,
                        std::string_view key);
  std::optional<std::int32_t> note(std::size_t scope, std::string_view key, std::int32_t partition);
  static void learn(Group& group, const Input& input, std::int32_t partition, std::string_view key);
  static void conclude(Group& group, const Input& input);
  static void adopt(Group& group, const Input& input, Partitioner found);

  std::mutex mutex_;
  std::map<std::string, Samples> samples_;
  std::map<std::size_t, Group> groups_;
  /// By a key's scope and hash, the partition in which it was first seen.
  absl::flat_hash_map<std::pair<std::size_t, std::uint64_t>, std::int32_t> partitions_;
};

}  // namespace weir::detail
