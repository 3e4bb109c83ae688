#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "weir/detail/packing.hpp"
#include "weir/stock/aggregate.hpp"

// A table is regrouped by Regroup, a repartition with MoveSerde, and AggregateMoves.

namespace weir::detail {

/// A row's value that enters a group, one that leaves it, or both.
template <class Value>
struct Move {
  std::optional<Value> added;
  std::optional<Value> removed;
};

/// Kafka Streams' form: the last byte tells which values there are.
template <class Row>
struct MoveSerde {
  using Value = Move<Row>;

  void encode(const Value& move, std::string& out, const SerdeContext& context) const {
    const std::string added = move.added ? row.to_bytes(*move.added, context).value_or("") : "";
    if (move.added && move.removed) {
      std::size_t zigzag = 2 * added.size();
      for (; zigzag >= 0x80; zigzag >>= 7U) out += static_cast<char>(zigzag | 0x80U);
      out += static_cast<char>(zigzag);
    }
    out += added;
    if (move.removed) out += row.to_bytes(*move.removed, context).value_or("");
    out += static_cast<char>(!move.added ? 0 : move.removed ? 2 : 1);
  }

  void decode(std::string_view bytes, Value& move, const SerdeContext& context) const {
    if (bytes.empty() || static_cast<unsigned char>(bytes.back()) > 2) {
      throw SerdeError{"this is not a change of a regrouped table"};
    }
    move = {};
    Unpacker in{bytes.substr(0, bytes.size() - 1)};
    if (bytes.back() == 2) {
      std::size_t zigzag = 0;
      for (unsigned shift = 0, byte = 0x80; byte >= 0x80 && shift < 35; shift += 7) {
        byte = in.number<std::uint8_t>();
        zigzag |= std::size_t{byte & 0x7fU} << shift;
      }
      move.added = row.from_bytes(in.take(zigzag / 2), context);
    }
    (bytes.back() == 1 ? move.added : move.removed) = row.from_bytes(in.rest(), context);
  }

  [[nodiscard]] Structure structure() const { return {"move", structure_of(row)}; }

  Serde<Row> row;
};

/// Keys a table's changes by the group of each row, and maps their values. A row for which either
/// is null is in no group.
template <class Key, class Value, class Group, class Mapped>
class Regroup final : public Processor<Key, stock::Change<Value>> {
 public:
  template <class Result>
  using Function = std::function<std::optional<Result>(const Key&, const Value&)>;

  Output<Group, Move<Mapped>> out;

  Regroup(Function<Group> group_of, Function<Mapped> value_of)
      : group_of_{std::move(group_of)}, value_of_{std::move(value_of)} {}

  void process(const Record<Key, stock::Change<Value>>& record) override {
    auto [to, added] = place(record.key(), record.value().value);
    auto [from, removed] = place(record.key(), record.value().previous);
    if (to && to == from) return out.forward(*to, {std::move(added), std::move(removed)});
    if (from) out.forward(*from, {std::nullopt, std::move(removed)});
    if (to) out.forward(*to, {std::move(added), std::nullopt});
  }

 private:
  std::pair<std::optional<Group>, std::optional<Mapped>> place(const Key& key, const Value* row) {
    auto group = row != nullptr ? group_of_(key, *row) : std::nullopt;
    auto mapped = group ? value_of_(key, *row) : std::nullopt;
    if (!mapped) return {};
    return {std::move(group), std::move(mapped)};
  }

  Function<Group> group_of_;
  Function<Mapped> value_of_;
};

/// One total for each group. A group that has lost all its rows stays, unless `erase_if` says so.
/// A value that `add` refuses, and that the error policy skips, is in no group.
template <class Group, class Value, class Total>
class AggregateMoves final : public Processor<Group, Move<Value>>,
                             public KeyedTotals<Group, Value, Total> {
 public:
  AggregateMoves(KeyValueStore<Group, Total> totals, Serde<Group> key, Serde<Value> row,
                 Aggregator<Group, Value, Total> aggregator, Emit emit)
      : KeyedTotals<Group, Value, Total>{totals, std::move(key), std::move(aggregator), emit},
        row_{std::move(row)} {}

  void init(Context& context) override {
    this->init_totals(context);
    topic_ = repartition_of(context, context.name());
    refused_ = &context.saved(std::string{context.name()} + ":refused", 0);
    context.merge_saved(std::string{context.name()} + ":refused", std::bit_or{});
  }

  void process(const Record<Group, Move<Value>>& record) override {
    const Group& group = record.key();
    const Value* added = unless_null(record.value().added);
    const Value* removed = unless_null(record.value().removed);
    if (removed != nullptr && was_refused(group, *removed)) removed = nullptr;
    if (added == nullptr && removed == nullptr) return;
    if (!is_undoable(this->context())) return this->change(group, added, removed);
    if (added != nullptr) {
      const auto move = [&] { this->change(group, added, removed, true); };
      if (this->context().isolate(group, *added, record.time(), move)) return;
      *refused_ |= bit_of(group, *added);
    }
    if (removed != nullptr) this->change(group, nullptr, removed, true);
  }

 private:
  [[nodiscard]] std::int64_t bit_of(const Group& group, const Value& value) {
    const std::string bytes = this->bytes_of(group) + row_.to_bytes(value, {topic_}).value_or("");
    return std::int64_t{1} << partition_of(bytes, 63);
  }

  [[nodiscard]] bool was_refused(const Group& group, const Value& value) {
    return *refused_ != 0 && (*refused_ & bit_of(group, value)) != 0 && this->refuses(group, value);
  }

  Serde<Value> row_;
  std::string topic_;
  /// A Bloom filter, since a list would need a store that Kafka Streams does not have.
  std::int64_t* refused_ = nullptr;
};

}  // namespace weir::detail
