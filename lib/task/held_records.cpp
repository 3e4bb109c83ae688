#include "task/held_records.hpp"

#include <fmt/core.h>

#include "base/stored_data_error.hpp"
#include "weir/detail/packing.hpp"

namespace weir::detail {

HeldRecords::HeldRecords(TaskCore& core)
    : core_{core},
      ordering_{core.environment.blueprint.subtopology(core.id.subtopology).ordering},
      store_{ordering_.store ? &core.stores.at(*ordering_.store) : nullptr} {
  if (store_ != nullptr) find_first();
}

void HeldRecords::add_input(InputQueue& input) {
  if (!orders(input.node())) return;
  inputs_.push_back(&input);
  input.is_ordered = true;
  if (store_ != nullptr) input.lose_offset_order();
}

void HeldRecords::update() {
  Timestamp lowest = Timestamp::max();
  for (const InputQueue* input : inputs_) lowest = std::min(lowest, input->watermark().time());
  frontier_ = std::max(frontier_, lowest - ordering_.delay);
}

bool HeldRecords::must_wait(const InputQueue& input) {
  // What goes round a cycle still belongs to the input that has ended.
  has_ended_ = has_ended_ && input.watermark().source().closes_cycle;
  if (input.head().time < frontier_) ++out_of_order_;
  // A rule may well be dated ahead.
  return store_ != nullptr && input.head().time > frontier_ &&
         (input.credit() != Credit::stray || input.source().is_broadcast);
}

void HeldRecords::add(InputQueue& input) {
  const InputRecord& record = input.front();
  const Timestamp time = input.head().time;
  std::string key =
      HeldKey{time, input.topic(), input.origin().offset, record.key, input.source().is_broadcast}
          .bytes();
  const StoreCore::Slot slot = store_->overwrite({key});
  *slot.time = time;
  std::string& value = *static_cast<std::string*>(slot.value);
  value.clear();
  record.compact != nullptr ? pack(record.plain_value(), value) : pack(record.value, value);
  pack_headers(record.headers, value);
  if (!first_.empty() && first_ < key) return;
  first_ = std::move(key);
  earliest_ = time;
}

std::pair<InputQueue&, Timestamp> HeldRecords::take() {
  const auto entry = std::make_shared<std::pair<std::string, std::string>>(first_, "");
  store_->read({first_}, &entry->second);
  const HeldKey key = HeldKey::parse(entry->first);
  InputQueue& queue = queue_for(std::string{key.topic});
  Unpacker value{entry->second};
  InputBatch batch{{}, entry};
  batch.records.push_back({key.key, value.bytes(), key.time, std::max<std::int64_t>(key.offset, -1),
                           true, value.headers()});
  queue.add(std::move(batch));
  core_.stores.environment().call_time = key.time;
  store_->erase({first_});
  find_first();
  return {queue, key.time};
}

void HeldRecords::find_first() {
  const auto scan = store_->scan_keys(std::exchange(first_, {}), std::nullopt, false);
  if (scan->next()) first_ = scan->key().bytes;
  earliest_ = first_.empty() ? Timestamp::max() : HeldKey::parse(first_).time;
}

InputQueue& HeldRecords::queue_for(const std::string& topic) {
  if (const auto known = released_.find(topic); known != released_.end()) return known->second;
  const Blueprint& blueprint = core_.environment.blueprint;
  const auto source = std::ranges::find_if(
      ordering_.sources, [&](std::size_t each) { return blueprint.reads(each, topic); });
  if (source == ordering_.sources.end()) {
    throw StoredDataError{fmt::format(
        "store '{}' holds records of {}, which this build does not read. Run the earlier build "
        "with --input-complete first",
        store_->spec().name, topic)};
  }
  InputQueue& queue =
      released_
          .try_emplace(topic, *source, blueprint.nodes()[*source], topic, core_.id.partition,
                       InputPosition{},
                       InputWatermark{blueprint.time_graph().source(*source), no_time})
          .first->second;
  queue.lose_offset_order();
  for (const InputQueue* input : inputs_) {
    if (input->topic() == topic) queue.key_guard = input->key_guard;
  }
  return queue;
}

}  // namespace weir::detail
