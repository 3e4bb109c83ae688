#pragma once

#include <map>
#include <optional>
#include <string>

#include "weir/detail/store_topic.hpp"
#include "weir/serde.hpp"
#include "weir/stock/aggregator.hpp"
#include "weir/stock/table.hpp"

namespace weir::detail {

/// Forwards an aggregation's rows when its Emit says so, and copies only what someone will read.
template <class Key, class Total>
class Emitter : public stock::TableOutputs<Key, Total> {
 protected:
  Emitter(Emit emit, Serde<Key> key, bool may_erase)
      : emit_{emit}, key_{std::move(key)}, may_erase_{may_erase} {}

  void init_emitter(const Context& context) { topic_ = changelog_of(context); }
  [[nodiscard]] Emit emit() const { return emit_; }
  /// False if `publish` would do nothing.
  [[nodiscard]] bool is_listening() const { return emit_ == Emit::each_update || holds_previous(); }

  /// Call these three in this order for each write.
  void note_previous(const Total* total) {
    if (this->changes.is_wired() || holds_previous()) assign(previous_, total);
  }
  void note_value(const Total* total) {
    if (emit_ == Emit::each_update) assign(value_, total);
  }
  void publish(const Key& key, Timestamp time) {
    if (emit_ == Emit::each_update) {
      this->forward_row(key, value_, unless_null(previous_), time);
    } else if (holds_previous()) {
      held_.try_emplace(bytes_of(key), Held{key, previous_}).first->second.time = time;
    }
  }

  void publish(const Key& key, const Total* total, const Total* previous, Timestamp time) {
    note_previous(previous);
    note_value(total);
    publish(key, time);
  }

  /// Forwards a scan of the store. `exists` tells whether a key is still in it.
  template <class Range, class Exists>
  void forward_all(Range rows, Exists exists) {
    const auto held = std::exchange(held_, {});
    for (const auto& [bytes, row] : held) {
      if (!row.previous || exists(row.key)) continue;
      this->forward_row(row.key, std::nullopt, &*row.previous, row.time);
    }
    for (const auto& row : rows) {
      const auto before = held.empty() ? held.end() : held.find(bytes_of(row.key()));
      value_ = row.value();
      this->forward_row(row.key(), value_,
                        before == held.end() ? nullptr : unless_null(before->second.previous),
                        row.time());
    }
  }

 private:
  /// A row as it was at the last commit.
  struct Held {
    Key key;
    std::optional<Total> previous;
    Timestamp time = {};
  };

  [[nodiscard]] bool holds_previous() const {
    return emit_ == Emit::at_commit && (may_erase_ || this->changes.is_wired());
  }
  [[nodiscard]] std::string bytes_of(const Key& key) const {
    return key_.to_bytes(key, {topic_, true}).value_or("");
  }

  Emit emit_;
  Serde<Key> key_;
  bool may_erase_;
  std::optional<Total> value_;
  std::optional<Total> previous_;
  std::map<std::string, Held> held_;
  std::string topic_;
};

}  // namespace weir::detail
