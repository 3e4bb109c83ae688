#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "weir/detail/own_stores.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/serde.hpp"
#include "weir/stock/join.hpp"
#include "weir/stock/table.hpp"

// A foreign-key join has three steps, with a repartition between each two. Subscribe sends a left
// row's key to the task of the right row that it names. There Publish answers, now and whenever
// that row changes. Back at the left row, JoinAnswers makes the result.
//
// Subscriptions go by the hash of the foreign key. A right row that its producer has placed
// elsewhere is copied to that task by CopyRows, through the subscriptions' repartition.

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
    /// Keyed by the foreign key. Without a row, it has been erased.
    copy_row,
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
    if (kind > 4) throw SerdeError{"this is not a subscription of a foreign-key join"};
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
  std::string name;
  /// The topics that the serdes are told.
  std::string subscriptions = {};
  std::string answers = {};

  void init(const Context& context) {
    subscriptions = repartition_of(context, name + "-subscriptions");
    answers = repartition_of(context, name + "-answers");
  }

  [[nodiscard]] std::string bytes_of(const ForeignKey& foreign) const {
    return foreign_key.to_bytes(foreign, {subscriptions, true}).value_or("");
  }
  [[nodiscard]] std::optional<std::string> bytes_of_row(const Right* row) const {
    return row != nullptr ? right.to_bytes(*row, {answers}) : std::nullopt;
  }
  [[nodiscard]] std::optional<std::string> foreign_bytes(const LeftKey& own,
                                                         const Left* row) const {
    const auto found = row != nullptr ? foreign_key_of(own, *row) : std::nullopt;
    return found ? foreign_key.to_bytes(*found, {subscriptions, true}) : std::nullopt;
  }
};

template <class LeftKey, class Left, class ForeignKey, class Right>
class Subscribe final : public Processor<LeftKey, stock::Change<Left>> {
 public:
  Output<std::optional<std::string>, Subscription> out;

  explicit Subscribe(ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan)
      : plan_{std::move(plan)} {}

  void init(Context& context) override {
    context_ = &context;
    plan_.init(context);
  }

  void process(const Record<LeftKey, stock::Change<Left>>& record) override {
    using enum Subscription::Kind;
    const auto [value, previous] = record.value();
    if (value == nullptr && previous == nullptr) return;
    const auto from = plan_.foreign_bytes(record.key(), previous);
    const auto to = plan_.foreign_bytes(record.key(), value);
    const auto own = plan_.key.to_bytes(record.key(), {plan_.answers, true});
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

/// It is not Publish, whose output would then lead back to its input, where no watermark can
/// follow.
template <class LeftKey, class Left, class ForeignKey, class Right>
class CopyRows final : public Processor<ForeignKey, stock::Change<Right>> {
 public:
  Output<std::optional<std::string>, Subscription> out;

  explicit CopyRows(ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan)
      : plan_{std::move(plan)} {}

  void init(Context& context) override {
    plan_.init(context);
    partition_ = context.partition();
    partitions_ = context.partition_count();
  }

  void process(const Record<ForeignKey, stock::Change<Right>>& record) override {
    const std::string key = plan_.bytes_of(record.key());
    if (const std::int32_t home = partition_of(key, partitions_); home != partition_) {
      out.forward(key, {Subscription::Kind::copy_row, home, std::nullopt,
                        plan_.bytes_of_row(record.value().value)});
    }
  }

 private:
  ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan_;
  std::int32_t partition_ = 0;
  std::int32_t partitions_ = 1;
};

/// Wire the right table's changes to `on_right`.
template <class LeftKey, class Left, class ForeignKey, class Right>
class Publish final : public Processor<std::optional<std::string>, Subscription> {
 public:
  Output<std::string, Subscription> out;

  Publish(ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan, ByteStore subscribers,
          ReadOnlyStore<ForeignKey, Right> rows)
      : plan_{std::move(plan)}, subscribers_{subscribers}, rows_{rows} {}

  void init(Context& context) override {
    context_ = &context;
    plan_.init(context);
    partitions_ = context.partition_count();
    auto copies = subscribers_.prefix(copied_row_mark);
    has_copies_ = copies.begin() != copies.end();
  }

  void process(const Record& record) override {
    using enum Subscription::Kind;
    const Subscription& request = record.value();
    const std::string subscriber = request.other_key.value_or("");
    if (!record.key()) return out.forward(subscriber, {subscribe, request.partition});
    if (request.kind == copy_row) return keep_copy(*record.key(), request.row);

    const bool is_cancelled = request.kind == cancel || request.kind == cancel_and_answer;
    const std::string entry = prefix(*record.key()) + subscriber;
    std::string partition;
    append_big_endian(request.partition, partition);
    is_cancelled ? void(subscribers_.erase(entry)) : subscribers_.put(entry, partition);
    if (request.kind == cancel) return;
    auto [row, time] = row_of(*record.key());
    Subscription answer{request.kind, request.partition};
    if (!is_cancelled) answer = {request.kind, request.partition, record.key(), std::move(row)};
    out.forward(subscriber, answer, std::max(record.time(), time));
  }

  void on_right(const weir::Record<ForeignKey, stock::Change<Right>>& record) {
    const std::string key = plan_.bytes_of(record.key());
    if (partition_of(key, partitions_) != context_->partition()) return;
    if (has_copies_) subscribers_.erase(place_of_copy(key));
    publish(key, plan_.bytes_of_row(record.value().value));
  }

 private:
  static std::string prefix(std::string_view foreign_key) {
    std::string bytes;
    pack(foreign_key, bytes);
    return bytes;
  }
  static std::string place_of_copy(std::string_view key) {
    return std::string{copied_row_mark} + prefix(key);
  }

  [[nodiscard]] ForeignKey decoded(const std::string& key) const {
    return plan_.foreign_key.from_bytes(key, {plan_.subscriptions, true});
  }

  /// A copy is newer than a row of this task's own, which would have erased it.
  [[nodiscard]] Stamped<std::optional<std::string>> row_of(const std::string& key) const {
    if (const auto copy = has_copies_ ? subscribers_.get_stamped(place_of_copy(key)) : std::nullopt)
      return {std::optional<std::string>{Unpacker{copy->value}.bytes()}, copy->time};
    const auto own = rows_.get_stamped(decoded(key));
    if (!own) return {std::nullopt, no_time};
    return {plan_.right.to_bytes(own->value, {plan_.answers}), own->time};
  }

  void keep_copy(const std::string& key, const std::optional<std::string>& row) {
    std::string bytes;
    pack(row, bytes);
    has_copies_ = true;
    row || rows_.contains(decoded(key)) ? subscribers_.put(place_of_copy(key), bytes)
                                        : void(subscribers_.erase(place_of_copy(key)));
    publish(key, row);
  }

  void publish(const std::string& key, const std::optional<std::string>& row) {
    Subscription answer{.other_key = key, .row = row};
    const std::string start = prefix(key);
    for (const auto& [entry, partition] : subscribers_.prefix(start)) {
      answer.partition = Unpacker{partition}.template number<std::int32_t>();
      out.forward(entry.substr(start.size()), answer);
    }
  }

  ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan_;
  ByteStore subscribers_;
  ReadOnlyStore<ForeignKey, Right> rows_;
  Context* context_ = nullptr;
  std::int32_t partitions_ = 1;
  bool has_copies_ = false;
};

template <class LeftKey, class Left, class ForeignKey, class Right, class Result>
class JoinAnswers final : public Processor<std::string, Subscription>,
                          public stock::TableOutputs<LeftKey, Result> {
 public:
  /// To the subscriptions' repartition, for copies that an earlier release has left unread here.
  Output<std::optional<std::string>, Subscription> copied_rows;

  JoinAnswers(ForeignKeyPlan<LeftKey, Left, ForeignKey, Right> plan,
              stock::Joiner<Left, Right, Result> joiner, ReadOnlyStore<LeftKey, Left> rows,
              KeyValueStore<LeftKey, Result> results)
      : plan_{std::move(plan)}, joiner_{std::move(joiner)}, rows_{rows}, results_{results} {}

  void init(Context& context) override {
    plan_.init(context);
    Own::unsent_changes(*this).attach_to(results_);
  }

  void process(const Record& record) override {
    const Subscription& answer = record.value();
    if (answer.kind == Subscription::Kind::copy_row)
      return copied_rows.forward(record.key(), answer);
    const LeftKey key = plan_.key.from_bytes(record.key(), {plan_.answers, true});
    const auto left = rows_.get(key);
    // The row names another now, whose answer is on its way.
    if (plan_.foreign_bytes(key, unless_null(left)) != answer.other_key) return;
    std::optional<Result> result;
    if (left && answer.row) {
      const Right right = plan_.right.from_bytes(answer.row, {plan_.answers});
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
