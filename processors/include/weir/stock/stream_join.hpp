#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "weir/detail/named_grace.hpp"
#include "weir/detail/nulls.hpp"
#include "weir/detail/own_time.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/detail/stored_bytes.hpp"
#include "weir/detail/time_queue.hpp"
#include "weir/processor.hpp"
#include "weir/serde.hpp"
#include "weir/stock/join.hpp"
#include "weir/stock/windows.hpp"

namespace weir::stock {

/// Joins two streams by key within a window. Wire the right one to `on_right`. Each pair is
/// forwarded at once; a record that stays alone is forwarded once no match can come.
///
/// Records with a null value are dropped. One with a null key is forwarded alone at once if the
/// kind of join keeps its side, and is dropped otherwise. A record that comes after its grace is
/// late, but still meets what the other side holds.
template <class InputKey, class LeftValue, class RightValue, class Result>
class StreamJoin final : public Processor<InputKey, LeftValue> {
  using Group = detail::Bare<InputKey>;
  using Left = detail::Bare<LeftValue>;
  using Right = detail::Bare<RightValue>;

 public:
  /// What is joined, and how.
  struct Plan {
    /// @private Tells the topology that unmatched records are forwarded later, under their own
    /// times.
    [[nodiscard]] bool delays_rows() const { return kind != JoinKind::inner; }

    JoinKind kind;                       ///< Which records are forwarded without a match.
    JoinWindow window;                   ///< How far apart two records may be.
    Joiner<Left, Right, Result> joiner;  ///< Makes a result.
    Serde<Group> key;                    ///< The serde of both sides' keys.
    Serde<Left> left;                    ///< The serde of the left values.
    Serde<Right> right;                  ///< The serde of the right values.
  };

  Output<InputKey, Result> out;  ///< Each result, dated with the later of its two records.

  /// Both window stores keep duplicates for the whole window plus the grace. All but an inner join
  /// need `unmatched`.
  StreamJoin(Plan plan, WindowStore<Group, Left> left, WindowStore<Group, Right> right,
             std::optional<ByteStore> unmatched = {})
      : plan_{std::move(plan)}, left_{left}, right_{right} {
    detail::check_grace("a join", plan_.window.grace);
    if (plan_.kind != JoinKind::inner) unmatched_.emplace(unmatched.value());
  }

  void init(Context& context) override {
    context_ = &context;
    topics_ = {detail::changelog_of(context, "-right"), detail::changelog_of(context, "-left")};
    if (!unmatched_) return time_.init(context);
    unmatched_->resume();
    for (const bool is_left : {true, false}) lower_mark(is_left, unmatched_->earliest());
    time_.init(context, [this] { return give_up_waiting(time_.get(), detail::rows_a_call); });
    context.hold_watermark(unmatched_->earliest());
    context.at_end([this] { give_up_waiting(Timestamp::max(), SIZE_MAX); });
  }

  void process(const Record<InputKey, LeftValue>& record) override {
    meet<true>(record, left_, right_, plan_.left);
  }
  /// Wire the right stream to this.
  void on_right(const Record<InputKey, RightValue>& record) {
    meet<false>(record, right_, left_, plan_.right);
  }

 private:
  /// Each side has a mark, before which none of its records waits.
  static constexpr std::string_view mark_of(bool is_left) { return is_left ? "l" : "r"; }
  void lower_mark(bool is_left, Timestamp time) {
    if (time < unmatched_->mark(mark_of(is_left))) unmatched_->set_mark(mark_of(is_left), time);
  }

  /// How far past its own time a record finds matches.
  [[nodiscard]] Duration reach(bool is_left) const {
    return is_left ? plan_.window.after : plan_.window.before;
  }
  [[nodiscard]] bool is_open(Timestamp time, bool is_left, Timestamp now) const {
    return detail::plus(time, reach(is_left) + plan_.window.grace) >= now;
  }
  [[nodiscard]] std::string suffix(bool is_left, const Group& key) const {
    return (is_left ? '\1' : '\0') + plan_.key.to_bytes(key, {topics_[0], true}).value_or("");
  }

  template <bool IsLeft, class Value, class Own, class Other>
  void meet(const Record<InputKey, Value>& record, WindowStore<Group, Own>& own,
            const WindowStore<Group, Other>& others, const Serde<Own>& serde) {
    const Timestamp time = record.time();
    time_.raise(time);
    const Group* key = detail::unless_null(record.key());
    const Own* value = detail::unless_null(record.value());
    // Either record may be what spoils a pair, so a bad pair costs only itself.
    const auto join = [&](const Other* other, Timestamp at) {
      context_->isolate(record.key(), *value, at, [&] {
        if constexpr (IsLeft) {
          out.forward(record.key(), plan_.joiner(value, other), at);
        } else {
          out.forward(record.key(), plan_.joiner(other, value), at);
        }
      });
    };
    const bool stands_alone =
        IsLeft ? plan_.kind != JoinKind::inner : plan_.kind == JoinKind::outer;
    if (value == nullptr) return context_->drop("null value");
    if (key == nullptr) return stands_alone ? join(nullptr, time) : context_->drop("null key");

    const Timestamp now = time_.get();
    const Timestamp last = detail::plus(time, reach(IsLeft));
    bool is_matched = false;
    for (const auto& [place, other] : others.fetch(*key, time - reach(!IsLeft), last)) {
      is_matched = true;
      const Timestamp its_time = place.window.start;
      if (unmatched_) {
        unmatched_->store().erase(detail::TimeQueue::key(its_time, suffix(!IsLeft, *key)));
      }
      join(&other, std::max(time, its_time));
    }
    if (stands_alone && !is_matched && !is_open(time, IsLeft, now)) {
      join(nullptr, time);
    } else if (stands_alone && !is_matched) {
      std::string bytes;
      detail::pack(serde.to_bytes(*value, {topics_[IsLeft ? 1 : 0]}), bytes);
      unmatched_->append(time, suffix(IsLeft, *key), bytes);
      lower_mark(IsLeft, time);
      context_->hold_watermark(unmatched_->earliest());
    }
    // Past the grace, some of its matches may have expired.
    if (own.put(*key, time, *value) && is_open(time, IsLeft, now)) return;
    context_->drop_late(std::max(now - time - reach(IsLeft) - plan_.window.grace, Duration{1}));
  }

  /// False if it has stopped at `limit` entries.
  bool give_up_waiting(Timestamp now, std::size_t limit) {
    const auto is_due = [&](Timestamp time, bool is_left) {
      return now == Timestamp::max() || !is_open(time, is_left, now);
    };
    std::size_t count = 0;
    for (const bool is_left : {true, false}) {
      const Timestamp from = unmatched_->mark(mark_of(is_left));
      if (!is_due(from, is_left) || from == Timestamp::max()) continue;
      Timestamp next = Timestamp::max();
      for (const auto& [place, values] : unmatched_->scan(from)) {
        detail::Unpacker in = detail::TimeQueue::unpack(place);
        const Timestamp time = in.time();
        if (!is_due(time, is_left) || count > limit) {
          next = time;
          break;
        }
        if ((in.number<std::uint8_t>() == 1) != is_left) continue;
        forward_alone(is_left, in.rest(), values, time);
        unmatched_->store().erase(place);
        ++count;
      }
      unmatched_->set_mark(mark_of(is_left), next);
      unmatched_->set_earliest(std::min(next, unmatched_->mark(mark_of(!is_left))));
      context_->hold_watermark(unmatched_->earliest());
    }
    return count <= limit;
  }

  void forward_alone(bool is_left, std::string_view key_bytes, std::string_view values,
                     Timestamp time) {
    const std::string store = std::string{context_->name()} + "-unmatched";
    const auto decode = [&](const auto& serde, auto bytes, const SerdeContext& context) {
      return detail::from_stored_bytes(serde, bytes, context, store, key_bytes);
    };
    const InputKey key = decode(plan_.key, key_bytes, {topics_[0], true});
    const auto forward = [&](const auto& value, const Left* left, const Right* right) {
      context_->isolate(key, value, time,
                        [&] { out.forward(key, plan_.joiner(left, right), time); });
    };
    for (detail::Unpacker in{values}; !in.rest().empty();) {
      if (is_left) {
        const Left value = decode(plan_.left, in.bytes(), {topics_[1]});
        forward(value, &value, nullptr);
      } else {
        const Right value = decode(plan_.right, in.bytes(), {topics_[0]});
        forward(value, nullptr, &value);
      }
    }
  }

  Plan plan_;
  WindowStore<Group, Left> left_;
  WindowStore<Group, Right> right_;
  std::optional<detail::TimeQueue> unmatched_;
  Context* context_ = nullptr;
  std::array<std::string, 2> topics_;
  detail::OwnTime time_;
};

}  // namespace weir::stock
