#include "manifest/changelog_sample.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/trial_encoding.hpp"
#include "replica/changelog_records.hpp"
#include "state/timers.hpp"
#include "state/value_box.hpp"
#include "state/value_parts.hpp"
#include "weir/serde.hpp"

namespace weir::detail {
namespace {

/// Whether the build would look for the entry under the same bytes. Throws what the serdes throw.
bool is_found_again(const StoreSpec& store, const std::string& topic, const KeyLayout::Parts& parts,
                    const InputRecord& record) {
  const SerdeContext of_keys{topic, true};
  const ValueBox key{*store.codecs.key};
  store.codecs.key->decode(parts.key, key.get(), of_keys);
  if (store.subkey) store.subkey->decode(parts.subkey, ValueBox{*store.subkey}.get(), of_keys);
  RecordBuffer stored;
  add_change(store, record, stored);
  if (store.kind != StoreKind::timer)
    store.codecs.value->decode(stored[0].value, ValueBox{*store.codecs.value}.get(), {topic});
  try {
    const TrialEncoding trial;
    std::string scratch;
    return store.codecs.key->encode(key.get(), scratch, of_keys) == parts.key;
  } catch (const TrialEncoding::NewSchema&) {
    return false;
  }
}

}  // namespace

ChangelogSample::ChangelogSample(const Blueprint& blueprint, std::size_t store,
                                 const Traces& traces) {
  const StoreSpec& spec = blueprint.stores()[store];
  const std::string& topic = blueprint.changelog(store);
  const KeyLayout layout{spec};
  traces.sample(topic, [&](const TopicPartition& place, const InputRecord& record) {
    // Kafka Streams passes over a record with no key, and so does a restore.
    if (!record.key || is_of_parts(record.key, record.value)) return;
    ++records;
    try {
      const auto parts = layout.parse_changelog(*record.key, record.time);
      if (!parts) throw SerdeError{"its key is that of another kind of store"};
      if (!record.value || (spec.subkey && parts->extra < 0) ||
          (spec.kind == StoreKind::timer && parts->time == millis(Timers::never)))
        return;
      if (!is_found_again(spec, topic, *parts, record)) ++unfindable;
      if (partition_of(parts->key, traces.topics.at(topic)) != place.partition) ++unhashed;
    } catch (const EnvironmentError&) {
      throw;
    } catch (...) {
      if (undecodable++ > 0) return;
      first_failure =
          fmt::format("key {} at offset {} of {}: {}", in_quotes(*record.key), record.offset,
                      place.name(), message_of(std::current_exception()));
    }
  });
}

}  // namespace weir::detail
