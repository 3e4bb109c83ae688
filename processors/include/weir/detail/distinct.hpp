#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weir/collections.hpp"
#include "weir/detail/nulls.hpp"
#include "weir/detail/packing.hpp"
#include "weir/processor.hpp"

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

/// Forwards the bits of the counts in which an id is new for its key.
template <class Key>
class FirstSightings final : public Processor<Key, Sighting> {
 public:
  Output<Key, std::int64_t> out;

  explicit FirstSightings(MapStore<Bare<Key>, std::string, std::int64_t> seen) : seen_{seen} {}

  void init(Context& context) override { context_ = &context; }

  void process(const Record<Key, Sighting>& record) override {
    const auto* key = unless_null(record.key());
    if (key == nullptr) return context_->drop("null key");
    const auto& [id, counts] = record.value();
    auto ids = seen_.at(*key);
    const std::int64_t known = ids.get(id).value_or(0);
    const std::int64_t fresh = counts & ~known;
    if (fresh == 0) return;
    ids.put(id, known | fresh);
    out.forward(record.key(), fresh);
  }

 private:
  MapStore<Bare<Key>, std::string, std::int64_t> seen_;
  Context* context_ = nullptr;
};

}  // namespace weir::detail
