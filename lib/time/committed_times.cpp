#include "time/committed_times.hpp"

#include <xxhash.h>

namespace weir::detail {
namespace {

Timestamp default_of(CommittedTimes::Kind kind, Timestamp stream_time) {
  using enum CommittedTimes::Kind;
  if (kind == hold) return Timestamp::max();
  return kind == watermark || kind == expiry ? stream_time : no_time;
}

}  // namespace

NameHash hash_of(std::string_view name) { return NameHash{XXH32(name.data(), name.size(), 0)}; }

Timestamp CommittedTimes::get(Kind kind, std::string_view name) const {
  const auto found = named.find({kind, hash_of(name)});
  return found == named.end() ? default_of(kind, stream_time) : found->second;
}

void CommittedTimes::set(Kind kind, std::string_view name, Timestamp time) {
  if (time != default_of(kind, stream_time)) named[{kind, hash_of(name)}] = time;
}

}  // namespace weir::detail
