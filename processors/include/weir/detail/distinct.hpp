#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "weir/detail/key_bytes.hpp"
#include "weir/detail/nulls.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/processor.hpp"
#include "weir/stores.hpp"

namespace weir::detail {

/// An id, and a bit for each of the counts that it belongs in.
struct Sighting {
  std::string id;
  std::int64_t counts = 0;
};

struct SightingSerde {
  using Value = Sighting;

  static void encode(const Sighting& sighting, std::string& out) {
    append_big_endian(sighting.counts, out);
    out += sighting.id;
  }
  static void decode(std::string_view bytes, Sighting& sighting) {
    Unpacker in{bytes};
    sighting.counts = in.number<std::int64_t>();
    sighting.id = in.rest();
  }
};

/// Forwards the bits of the counts in which an id is new for its key. Each id is an entry of its
/// own, so a commit writes the new ones and not the whole set.
template <class Key>
class FirstSightings final : public Processor<Key, Sighting> {
 public:
  Output<Key, std::int64_t> out;

  FirstSightings(KeyValueStore<std::string, std::int64_t> seen, Serde<Bare<Key>> key)
      : seen_{seen}, keys_{std::move(key)} {}

  void init(Context& context) override {
    context_ = &context;
    keys_.init(changelog_of(context));
  }

  void process(const Record<Key, Sighting>& record) override {
    const auto* key = unless_null(record.key());
    if (key == nullptr) return context_->drop("null key");
    const std::string& place = keys_.of(*key) += record.value().id;
    const std::int64_t known = seen_.get(place).value_or(0);
    const std::int64_t fresh = record.value().counts & ~known;
    if (fresh == 0) return;
    seen_.put(place, known | fresh);
    out.forward(record.key(), fresh);
  }

 private:
  KeyValueStore<std::string, std::int64_t> seen_;
  KeyBytes<Bare<Key>> keys_;
  Context* context_ = nullptr;
};

}  // namespace weir::detail
