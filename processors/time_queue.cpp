#include "weir/detail/time_queue.hpp"

namespace weir::detail {

void TimeQueue::resume() {
  auto entries = store_.range("t", "u");
  const auto first = entries.begin();
  if (first == entries.end()) return;
  const Timestamp time = unpack((*first).key()).time();
  if (time < earliest()) set_earliest(time);
}

void TimeQueue::append(Timestamp time, std::string_view suffix, std::string_view bytes) {
  store_.update(key(time, suffix), [&](std::string& value) { value += bytes; });
  if (time < earliest()) set_earliest(time);
}

ByteStore::Range TimeQueue::scan(Timestamp from) const { return store_.range(key(from, ""), "u"); }

Timestamp TimeQueue::mark(std::string_view name) const {
  const auto bytes = store_.get(name);
  return bytes ? Unpacker{*bytes}.time() : Timestamp::max();
}

void TimeQueue::set_mark(std::string_view name, Timestamp time) {
  std::string bytes;
  pack(time, bytes);
  store_.put(name, bytes);
}

}  // namespace weir::detail
