#include "weir/detail/fluent_support.hpp"

#include "weir/detail/named_grace.hpp"

namespace weir::detail {

void throw_no_serde(std::string_view part, const std::string& name) {
  throw UsageError{"'" + name + "' needs a serde for its " + std::string{part} + "s; call with_" +
                   std::string{part} + "_serde before it"};
}

void require(bool is_met, const std::string& name, std::string_view rule) {
  if (!is_met) throw UsageError{"'" + name + "': " + std::string{rule}};
}

void check_spans(const std::string& name, std::initializer_list<Duration> spans) {
  for (const Duration span : spans) {
    require(span.count() >= 0, name, "a duration cannot be negative");
    require(span <= Duration::max() / 4, name, "a duration is too long");
  }
}

void check_windows(const std::string& name, std::initializer_list<Duration> spans, Duration grace) {
  check_spans(name, spans);
  check_grace("'" + name + "'", grace);
  check_spans(name, {grace});
}

void check_window_serde(ByteForm own, ByteForm given) {
  if (!own.has_uneven_windows || given.has_uneven_windows || given.window_size != 8) return;
  throw UsageError{
      "these windows differ in length, so serde::windowed with a size would read wrong ends. Give "
      "it their Calendar, or their kind, in place of the size"};
}

void repartition_by_key(Topology& topology, const std::string& name,
                        const std::shared_ptr<const Codec>& key,
                        const std::shared_ptr<const Codec>& value, Outlets& flow) {
  flow = Access::inner(topology)->add_repartition({NodeKind::sink, name, {key, value}}, flow);
}

Partitions partition_by(const Codec& codec, const void* key, const std::string& topic,
                        std::int32_t count) {
  Headers headers;
  std::string scratch;
  return partition_of(codec.encode(key, scratch, {topic, true, &headers}).value_or(""), count);
}

}  // namespace weir::detail
