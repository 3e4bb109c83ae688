#include "task/sink.hpp"

#include <span>

#include "base/text.hpp"
#include "base/topic_name.hpp"
#include "topology/reach.hpp"

namespace weir::detail {

Sink::Sink(TaskCore& core, std::size_t node)
    : core_{core},
      spec_{core.environment.blueprint.nodes()[node]},
      topic_{core.environment.blueprint.topic(node)},
      is_early_{core.environment.is_early(topic_)},
      may_leave_out_{core.environment.config.may_leave_out(Stage::producing)},
      limits_{core.environment.limits_of(topic_)} {
  if (!spec_.is_repartition || !core.environment.packs_repartitions) return;
  compact_ = spec_.codecs.value->compact_form();
  repeats_ = repeats_at(core.environment.blueprint, node);
}

void Sink::pick(std::string topic) {
  if (topic == picked_topic_ && !topic.empty()) return;
  if (!is_topic_name(topic))
    throw Error{fmt::format("the topic {} must be {}", concealed(topic), topic_name_rule)};
  is_early_ = core_.environment.is_early(topic);
  picked_topic_ = std::move(topic);
}

void Sink::write(const ErasedRecord& record) {
  if (spec_.pick_topic) pick(spec_.pick_topic(record));
  const std::string& topic = spec_.pick_topic ? picked_topic_ : topic_;
  if (!headers_.empty() || !record.headers->empty()) headers_ = *record.headers;
  if (core_.strays.contains(record.time) && core_.environment.blueprint.is_input(topic))
      [[unlikely]]
    headers_.push_back({std::string{stray_header}, std::nullopt});
  is_compact_ = compact_.encode != nullptr && encode_compact(record.value);
  const RecordBuffer::View encoded{
      spec_.codecs.key->encode(record.key, key_, {topic, true, &headers_}),
      is_compact_ ? value_
                  : spec_.codecs.value->encode(record.value, value_, {topic, false, &headers_}),
      record.time};

  const std::size_t size =
      size_of(encoded.key) + size_of(encoded.value) + (headers_.empty() ? 0 : size_of(headers_));
  const std::size_t limit = core_.environment.config.max_record_bytes;
  if (size + record_overhead > limit) {
    throw Error{fmt::format("a record of {} bytes for {} is over producer.message.max.bytes ({})",
                            size, topic, limit)};
  }
  // A record that the broker refuses ends its transaction, so it can be left out only before then.
  if (may_leave_out_ && !is_early_) check_limits(topic, encoded, size);
  if (spec_.partitioner) {
    add_to_chosen(topic, record, encoded);
  } else if (repeats_ == Repeats::matter || !joins_earlier(encoded)) {
    add(topic, any_partition, encoded);
  }
}

/// Not where the error policy may take the record back, or leave the earlier one out.
bool Sink::joins_earlier(const RecordBuffer::View& record) {
  if (core_.is_undoable || core_.strays.contains(record.time)) return false;
  OutputBatch& output = core_.output.batch(is_early_);
  return repeats_ == Repeats::are_counted ? output.count_with_earlier(topic_, record)
                                          : output.repeats_earlier(topic_, record);
}

/// A large value may have to travel outside a pack, so the limits must be checked on its JSON.
bool Sink::encode_compact(const void* value) {
  constexpr std::size_t largest = 4096;
  if (compact_.unless_null != nullptr) value = compact_.unless_null(value);
  value_.clear();
  return value != nullptr && compact_.encode(value, value_) && value_.size() <= largest;
}

void Sink::check_limits(const std::string& topic, const RecordBuffer::View& record,
                        std::size_t size) {
  if (!spec_.pick_topic && !objection(record, size)) return;
  // They may have been raised meanwhile.
  limits_ = core_.environment.limits_of(topic);
  if (const auto why = objection(record, size)) {
    throw Error{fmt::format("the topic {} would refuse a record {}", topic, *why)};
  }
}

std::optional<std::string> Sink::objection(const RecordBuffer::View& record,
                                           std::size_t size) const {
  if (limits_.needs_key && !record.key) return "with no key, since it is compacted";
  constexpr std::size_t least_record_overhead = 7;
  if (size + least_record_overhead + batch_overhead > limits_.bytes &&
      !core_.environment.config.compresses) {
    return fmt::format("of {} bytes: its limit is max.message.bytes={}", size, limits_.bytes);
  }
  const Duration ahead = record.time - core_.environment.wall_clock();
  if (ahead <= limits_.ahead && -ahead <= limits_.behind) return std::nullopt;
  const bool is_ahead = ahead > limits_.ahead;
  return fmt::format("dated {}: its limit is message.timestamp.{}.max.ms={}",
                     format_time(record.time), is_ahead ? "after" : "before",
                     (is_ahead ? limits_.ahead : limits_.behind).count());
}

void Sink::add_to_chosen(const std::string& topic, const ErasedRecord& record,
                         const RecordBuffer::View& encoded) {
  const std::int32_t count = core_.environment.partition_count(topic);
  const Partitions chosen = spec_.partitioner(record, count);
  const auto* one = std::get_if<std::int32_t>(&chosen);
  const auto partitions = one != nullptr ? std::span{one, 1} : std::span{std::get<1>(chosen)};
  if (partitions.empty()) core_.drop(name(), "no partition");
  for (const std::int32_t partition : partitions) {
    if (partition < 0 || partition >= count) {
      throw Error{fmt::format("the partitioner chose partition {}, but {} has {}", partition, topic,
                              count)};
    }
    add(topic, partition, encoded);
  }
}

void Sink::add(const std::string& topic, std::int32_t partition, const RecordBuffer::View& record) {
  OutputBatch& output = core_.output.batch(is_early_);
  if (output.bytes_in_memory() > core_.spill_bytes) {
    const Config& config = core_.environment.config;
    output.spill(config.state_dir / config.application_id);
  }
  output.add(topic, partition, record, headers_, is_compact_);
  if (!spec_.is_repartition) ++core_.totals.written;
}

}  // namespace weir::detail
