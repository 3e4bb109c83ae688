#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "weir/detail/packing.hpp"
#include "weir/detail/placement_check.hpp"
#include "weir/serde.hpp"
#include "weir/stock/join.hpp"
#include "weir/stock/table.hpp"

// A foreign-key join has three steps, with a repartition between each two. Subscribe sends a left
// row's key to the task of the right row that it names. There Publish answers, now and whenever
// that row changes. Back at the left row, JoinAnswers makes the result.

namespace weir::detail {

/// Goes out keyed by the foreign key, and comes back keyed by the left row's.
struct Subscription {
  enum class Kind : std::uint8_t {
    /// The answer is always forwarded.
    subscribe,
    /// An answer with no row is forwarded only if there is a result to erase.
    subscribe_quietly,
    cancel,
    cancel_and_answer,
  };

  Kind kind = Kind::subscribe;
  /// Of the left row.
  std::int32_t partition = 0;
  /// The key that the record does not have: the left row's going out, the foreign one coming back.
  std::optional<std::string> other_key = {};
  /// Coming back: the right row.
  std::optional<std::string> row = {};
};

struct SubscriptionSerde {
  using Value = Subscription;

  static void encode(const Subscription& subscription, std::string& out) {
    out += static_cast<char>(subscription.kind);
    append_big_endian(subscription.partition, out);
    pack(subscription.other_key, out);
    pack(subscription.row, out);
  }

  static void decode(std::string_view bytes, Subscription& subscription) {
    Unpacker in{bytes};
    const auto kind = in.number<std::uint8_t>();
    if (kind > 3) throw SerdeError{"this is not a subscription of a foreign-key join"};
    subscription.kind = static_cast<Subscription::Kind>(kind);
    subscription.partition = in.number<std::int32_t>();
    subscription.other_key = in.bytes();
    subscription.row = in.bytes();
  }
};

/// The partition that a subscriber gave may be from before a `--reshard`, so its key's hash gets
/// the answer too. A task that does not have the left row ignores an answer that names a right one.
inline Partitions partitions_of_answer(const Record<std::string, Subscription>& answer,
                                       std::int32_t count) {
  const std::int32_t given = answer.value().partition;
  const std::int32_t hashed = partition_of(answer.key(), count);
  if (hashed == given || !answer.value().other_key) return given;
  return std::vector{given, hashed};
}

/// What the three steps must agree on.
template <class LeftKey, class Left, class ForeignKey, class Right>
struct ForeignKeyPlan {
  stock::JoinKind kind;
  std::function<std::optional<ForeignKey>(const LeftKey&, const Left&)> foreign_key_of;
  Serde<LeftKey> key;
  Serde<ForeignKey> foreign_key;
  Serde<Right> right;
  /// The topic that the serdes are told, and with "-left" the left key's.
  std::string name;

  [[nodiscard]] std::optional<std::string> foreign_bytes(const LeftKey& own,
                                                         const Left* row) const {
    const auto found = row != nullptr ? foreign_key_of(own, *row) : std::nullopt;
    return found ? foreign_key.to_bytes(*found, {name, true}) : std::nullopt;
  }
};

template <class LeftKey, class Left, class ForeignKey, class Right>
class Subscribe final : public Processor<LeftKey, stock::Change<Left>> {
 public:
  Output<std::optional<std::string>, Subscription> out;

  explicit Subscribe(ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan)
      : plan_{std::move(plan)} {}

  void init(Context& context) override { context_ = &context; }

  void process(const Record<LeftKey, stock::Change<Left>>& record) override {
    using enum Subscription::Kind;
    const auto [value, previous] = record.value();
    if (value == nullptr && previous == nullptr) return;
    const auto from = plan_.foreign_bytes(record.key(), previous);
    const auto to = plan_.foreign_bytes(record.key(), value);
    const auto own = plan_.key.to_bytes(record.key(), {plan_.name + "-left", true});
    const auto send = [&](const auto& foreign_key, Subscription::Kind kind) {
      out.forward(foreign_key, {kind, context_->partition(), own});
    };
    const bool has_moved = from && from != to;
    if (plan_.kind == stock::JoinKind::inner && !to) {
      if (value != nullptr) context_->drop("null key");
      if (from) send(from, cancel_and_answer);
      return;
    }
    if (has_moved) send(from, cancel);
    send(to, has_moved || plan_.kind != stock::JoinKind::inner ? subscribe : subscribe_quietly);
  }

 private:
  ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan_;
  Context* context_ = nullptr;
};

/// Wire the right table's changes to `on_right`.
template <class LeftKey, class Left, class ForeignKey, class Right>
class Publish final : public Processor<std::optional<std::string>, Subscription> {
 public:
  using Subscribers = KeyValueStore<std::string, std::int32_t>;

  Output<std::string, Subscription> out;

  Publish(ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan, Subscribers subscribers,
          ReadOnlyStore<ForeignKey, Right> rows)
      : plan_{std::move(plan)}, subscribers_{subscribers}, rows_{rows} {}

  void init(Context& context) override {
    context_ = &context;
    partitions_ = context.partition_count();
  }

  void process(const Record& record) override {
    using enum Subscription::Kind;
    const Subscription& request = record.value();
    const std::string subscriber = request.other_key.value_or("");
    if (!record.key()) return out.forward(subscriber, {subscribe, request.partition});

    const bool is_cancelled = request.kind == cancel || request.kind == cancel_and_answer;
    const std::string entry = prefix(*record.key()) + subscriber;
    is_cancelled ? void(subscribers_.erase(entry)) : subscribers_.put(entry, request.partition);
    if (request.kind == cancel) return;
    const auto row =
        rows_.get_stamped(plan_.foreign_key.from_bytes(record.key(), {plan_.name, true}));
    Subscription answer{request.kind, request.partition};
    if (!is_cancelled) answer.other_key = record.key();
    if (!is_cancelled && row) answer.row = plan_.right.to_bytes(row->value, {plan_.name});
    out.forward(subscriber, answer, std::max(record.time(), row ? row->time : no_time));
  }

  void on_right(const weir::Record<ForeignKey, stock::Change<Right>>& record) {
    Subscription answer{.other_key = plan_.foreign_key.to_bytes(record.key(), {plan_.name, true})};
    if (answer.other_key) {
      check_placement(*context_, partitions_, plan_.name, *answer.other_key, record.origin());
    }
    if (const Right* row = record.value().value)
      answer.row = plan_.right.to_bytes(*row, {plan_.name});
    const std::string start = prefix(answer.other_key.value_or(""));
    for (const auto& [entry, partition] : subscribers_.prefix(start)) {
      answer.partition = partition;
      out.forward(entry.substr(start.size()), answer);
    }
  }

 private:
  static std::string prefix(std::string_view foreign_key) {
    std::string bytes;
    pack(foreign_key, bytes);
    return bytes;
  }

  ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan_;
  Subscribers subscribers_;
  ReadOnlyStore<ForeignKey, Right> rows_;
  Context* context_ = nullptr;
  std::int32_t partitions_ = 1;
};

template <class LeftKey, class Left, class ForeignKey, class Right, class Result>
class JoinAnswers final : public Processor<std::string, Subscription>,
                          public stock::TableOutputs<LeftKey, Result> {
 public:
  JoinAnswers(ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan,
              stock::Joiner<Left, Right, Result> joiner, ReadOnlyStore<LeftKey, Left> rows,
              KeyValueStore<LeftKey, Result> results)
      : plan_{std::move(plan)}, joiner_{std::move(joiner)}, rows_{rows}, results_{results} {}

  void init(Context& /*context*/) override { Access::inner(*this).attach_to(results_); }

  void process(const Record& record) override {
    const Subscription& answer = record.value();
    const LeftKey key = plan_.key.from_bytes(record.key(), {plan_.name + "-left", true});
    const auto left = rows_.get(key);
    // The row names another now, whose answer is on its way.
    if (plan_.foreign_bytes(key, unless_null(left)) != answer.other_key) return;
    std::optional<Result> result;
    if (left && answer.row) {
      const Right right = plan_.right.from_bytes(answer.row, {plan_.name});
      result = joiner_(&*left, &right);
    } else if (left && plan_.kind != stock::JoinKind::inner) {
      result = joiner_(&*left, nullptr);
    }
    const auto previous = results_.get(key);
    if (!result && !previous && answer.kind == Subscription::Kind::subscribe_quietly) return;
    result ? results_.put(key, *result) : void(results_.erase(key));
    this->forward_row(key, result, unless_null(previous), record.time());
  }

 private:
  ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan_;
  stock::Joiner<Left, Right, Result> joiner_;
  ReadOnlyStore<LeftKey, Left> rows_;
  KeyValueStore<LeftKey, Result> results_;
};

}  // namespace weir::detail
