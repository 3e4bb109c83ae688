#pragma once

#include <functional>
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

  void init_emitter(Context& context) {
    context_ = &context;
    topic_ = changelog_of(context);
  }
  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] Emit emit() const { return emit_; }
  /// False if `publish` would do nothing.
  [[nodiscard]] bool is_listening() const { return emit_ == Emit::each_update || holds_previous(); }

  /// They last until the next call.
  const std::string& bytes_of(const Key& key) {
    const auto bytes = key_.view_bytes(key, scratch_, {topic_, true});
    return key_bytes_ = bytes.value_or("");
  }

  /// Call these three in this order for each write.
  void note_previous(const Total* total) {
    if (this->changes.is_wired() || holds_previous()) assign(previous_, total);
  }
  void note_value(const Total* total) {
    is_erased_ = total == nullptr;
    if (emit_ == Emit::each_update) assign(value_, total);
    // The row must not be late when the commit sends it.
    if (emit_ == Emit::at_commit) context_->hold_watermark(no_time);
  }
  void publish(const Key& key, Timestamp time, Timestamp previous_time = no_time) {
    if (emit_ == Emit::each_update) {
      this->forward_row(key, value_, unless_null(previous_), time);
    } else if (holds_previous()) {
      hold(key, time, previous_time);
    }
  }

  void publish_alone(const Key& key, Timestamp time, Timestamp previous_time) {
    if (emit_ != Emit::each_update) return publish(key, time, previous_time);
    context_->isolate(key, value_, time, [&] { publish(key, time, previous_time); });
  }

  void publish(const Key& key, const Total* total, const Total* previous, Timestamp time) {
    note_previous(previous);
    note_value(total);
    publish(key, time);
  }

  /// For a row that has not been forwarded before.
  void forward_final(const Key& key, const Total& total, Timestamp time) {
    value_ = total;
    forward_alone(key, time, nullptr);
  }

  /// Forwards the erasures that are held, and the store's changed rows. `key_of` takes a stored
  /// key.
  template <class Range, class KeyOf = std::identity>
  void forward_changed(Range rows, const KeyOf& key_of = {}) {
    context_->hold_watermark(Timestamp::max());
    value_.reset();
    for (HeldRow* erasure : held().erasures()) {
      auto* row = static_cast<Held*>(erasure);
      forward_alone(row->key, row->time, row);
    }
    for (const auto& row : rows) {
      const Key& key = key_of(row.key());
      auto* before = static_cast<Held*>(held().empty() ? nullptr : held().find(bytes_of(key)));
      value_ = row.value();
      if (forward_alone(key, row.time(), before) && before != nullptr) held().erase(key_bytes_);
    }
    // Those downstream will have to take out the last row that they were really given.
    held().keep_only_left_out();
  }

 private:
  using Held = typename UnsentChanges<Key, Total>::Held;

  auto& held() { return Own::unsent_changes(*this).held; }

  // A copy of these two in each caller would only take longer to compile.
  [[gnu::noinline]] void hold(const Key& key, Timestamp time, Timestamp previous_time) {
    const std::string& name = bytes_of(key);
    HeldRow* row = held().find(name);
    if (row != nullptr) {
      held().keep_for_undo(*context_, name, *row);
    } else {
      row = &held().add(*context_, name, new Held{key, previous_});
      row->previous_time = previous_time;
    }
    row->time = time;
    row->is_erased = is_erased_;
    row->is_due = true;
  }

  [[gnu::noinline]] bool forward_alone(const Key& key, Timestamp time, Held* before) {
    const bool is_sent = context_->isolate(key, value_, time, [&] {
      this->forward_row(key, value_, before != nullptr ? unless_null(before->previous) : nullptr,
                        time);
    });
    if (before == nullptr) return is_sent;
    before->is_due = false;
    before->was_left_out = !is_sent && this->changes.is_wired();
    if (is_sent) before->previous = std::nullopt;
    return is_sent;
  }

  [[nodiscard]] bool holds_previous() const {
    return emit_ == Emit::at_commit && (may_erase_ || this->changes.is_wired());
  }

  Emit emit_;
  Serde<Key> key_;
  bool may_erase_;
  bool is_erased_ = false;
  std::optional<Total> value_;
  std::optional<Total> previous_;
  Context* context_ = nullptr;
  std::string topic_;
  std::string scratch_;
  std::string key_bytes_;
};

}  // namespace weir::detail
