#include "state/kinds/collection_kind.hpp"

#include "state/packed_elements.hpp"
#include "weir/serde.hpp"

namespace weir::detail {
namespace {

/// Up to this size, a collection is cleared by erasing its elements at once.
constexpr std::int64_t most_erased_at_once = 64;
constexpr std::size_t least_erased_a_seal = 16'384;
constexpr std::size_t most_bytes_moved_a_seal = 8U << 20U;

StoreSpec for_heads(StoreSpec spec) {
  spec.codecs.value = codec_of(CollectionHeadSerde{});
  return spec;
}

std::int64_t position_in(std::string_view subkey) {
  return Serde{serde::ordered<std::int64_t>()}.from_bytes(subkey);
}

/// Another scan's entries, for as long as they pass a test.
class FilteredScan final : public Scan {
 public:
  enum class Verdict { take, pass_over, stop };

  FilteredScan(std::unique_ptr<Scan> all, std::function<Verdict(Scan&)> judge)
      : all_{std::move(all)}, judge_{std::move(judge)} {}

  bool next() override {
    Verdict verdict = Verdict::pass_over;
    while (verdict == Verdict::pass_over && all_->next()) verdict = judge_(*all_);
    return verdict == Verdict::take;
  }
  [[nodiscard]] StoreKey key() override { return all_->key(); }
  [[nodiscard]] const void* value() override { return all_->value(); }
  [[nodiscard]] Timestamp time() const override { return all_->time(); }

 private:
  std::unique_ptr<Scan> all_;
  std::function<Verdict(Scan&)> judge_;
};

}  // namespace

CollectionKind::CollectionKind(const StoreMaterials& materials)
    : KeyValueKind{materials},
      heads_spec_{for_heads(materials.spec)},
      heads_{heads_spec_, materials.changelog, materials.reader, materials.base.table,
             environment_.ledger},
      may_have_packed_{packed_elements::may_be_in(materials.spec)} {
  caches_.push_back(&heads_);
  // An element that merely went out of sight would still count in its collection's size.
  if (time_to_live()) expire_by_timers(KeyLayout::all_elements());
}

CollectionHead CollectionKind::value_of(CacheEntry& head) const {
  return head.is_present() ? *static_cast<const CollectionHead*>(heads_.value(head))
                           : CollectionHead{};
}

void CollectionKind::write_head(CacheEntry& entry, const CollectionHead& head, Timestamp time) {
  if (head.size == 0 && !head.has_cleared_elements) return remove(heads_, entry, time);
  heads_.will_write(entry);
  entry.state = CacheEntry::State::present;
  entry.time = time;
  *static_cast<CollectionHead*>(heads_.value(entry)) = head;
}

void CollectionKind::count(CacheEntry& head, std::int64_t added, Timestamp time) {
  CollectionHead next = value_of(head);
  next.size += added;
  write_head(head, next, time);
}

/// With no gaps, so that its elements are found by their positions, at less cost than by a scan.
bool CollectionKind::is_short_list(const CollectionHead& head) const {
  constexpr std::int64_t longest = 1024;
  return spec_.kind == StoreKind::list && head.size == head.next && head.size <= longest;
}

std::int64_t CollectionKind::size(std::string_view key) {
  watch(key);
  return value_of(find_head(key)).size;
}

std::optional<Timestamp> CollectionKind::read(const StoreKey& key, void* value) {
  watch(key.bytes);
  return read_entry(element_key(key.bytes, find_head(key.bytes), key.subkey), value);
}

CacheEntry& CollectionKind::element_to_write(const StoreKey& key) {
  check_writable();
  watch(key.bytes);
  CacheEntry& head = find_head(key.bytes);
  CacheEntry& element = cache_.load(element_key(key.bytes, head, key.subkey));
  if (element.is_present()) return note(element);
  CollectionHead grown = value_of(head);
  ++grown.size;
  // Only an import writes a list at a position that it does not have.
  if (spec_.kind == StoreKind::list) grown.next = std::max(grown.next, position_in(key.subkey) + 1);
  write_head(head, grown, environment_.call_time);
  return note(element);
}

StoreCore::Slot CollectionKind::append(std::string_view key) {
  check_writable();
  watch(key);
  CacheEntry& entry = find_head(key);
  CollectionHead head = value_of(entry);
  std::string position;
  OrderedForm::append(head.next, position);
  CacheEntry& element = cache_.touch(element_key(key, entry, position));
  ++head.size;
  ++head.next;
  write_head(entry, head, environment_.call_time);
  return overwrite_entry(note(element));
}

bool CollectionKind::erase(const StoreKey& key) {
  check_writable();
  watch(key.bytes);
  CacheEntry& head = find_head(key.bytes);
  const bool was_there = erase_entry(element_key(key.bytes, head, key.subkey));
  if (was_there) count(head, -1, environment_.call_time);
  return was_there;
}

bool CollectionKind::on_expired(const KeyLayout::Parts& entry, Timestamp time) {
  CacheEntry& head = find_head(entry.key);
  const bool was_cleared = value_of(head).generation != entry.extra;
  if (!was_cleared) count(head, -1, time);
  return !was_cleared;
}

std::unique_ptr<Scan> CollectionKind::scan_keys(const std::string& from, const Bound& to,
                                                bool reverse) {
  KeyRange heads{std::string{local_key({from, 0, KeyLayout::head})},
                 prefix_end(local_key({"", 0, KeyLayout::head})), reverse};
  if (to) heads.to = local_key({*to, 0, KeyLayout::head});
  static_assert(offsetof(CollectionHead, size) == 0, "a head is shown as its size");
  return std::make_unique<FilteredScan>(
      make_key_scan({heads_, layout_, false}, heads), [](Scan& head) {
        const bool is_empty = static_cast<const CollectionHead*>(head.value())->size == 0;
        return is_empty ? FilteredScan::Verdict::pass_over : FilteredScan::Verdict::take;
      });
}

std::unique_ptr<Scan> CollectionKind::scan_elements(std::string_view key, const std::string& from,
                                                    const Bound& to, bool reverse) {
  watch(key);
  CacheEntry& head = find_head(key);
  const std::string all{element_key(key, head, "")};
  auto elements =
      is_short_list(value_of(head)) && from.empty() && !to && !reverse
          ? make_list_scan(scan_source(), all, value_of(head).size)
          : make_key_scan(scan_source(), {all + from, to ? all + *to : prefix_end(all), reverse});
  // The collection may be cleared meanwhile.
  return std::make_unique<FilteredScan>(
      std::move(elements), [this, &head, generation = value_of(head).generation](Scan& /*at*/) {
        return value_of(head).generation == generation ? FilteredScan::Verdict::take
                                                       : FilteredScan::Verdict::stop;
      });
}

void CollectionKind::clear(std::string_view key) {
  check_writable();
  watch(key);
  const Timestamp now = environment_.call_time;
  CacheEntry& entry = find_head(key);
  CollectionHead head = value_of(entry);
  if (head.size == 0) return;
  const std::string all{element_key(key, entry, "")};
  if (is_short_list(head)) {
    std::string local;
    while (head.size > 0) {
      OrderedForm::append(--head.size, local = all);
      remove(cache_, cache_.touch(local), now);
    }
  } else if (std::exchange(head.size, 0) <= most_erased_at_once) {
    for (CacheScan scan{cache_, {all, prefix_end(all)}}; scan.next();)
      remove(cache_, cache_.touch(scan.key()), now);
  } else {
    ++head.generation;
    may_have_cleared_ = head.has_cleared_elements = true;
    write_head(heads_.touch(local_key({key, 0, KeyLayout::cleared})), head, now);
  }
  write_head(entry, head, now);
}

std::optional<std::string> CollectionKind::first_cleared() {
  if (!may_have_cleared_) return std::nullopt;
  const std::string marks{local_key({"", 0, KeyLayout::cleared})};
  CacheScan scan{heads_, {marks, prefix_end(marks)}};
  may_have_cleared_ = scan.next();
  return may_have_cleared_ ? std::optional{scan.key().substr(marks.size())} : std::nullopt;
}

bool CollectionKind::is_migrating() {
  may_have_packed_ = may_have_packed_ && CacheScan{cache_, packed_elements::all()}.next();
  return may_have_packed_;
}

void CollectionKind::move_packed_elements() {
  const bool was_writable = std::exchange(environment_.is_writable, true);
  const std::size_t most_pending = environment_.ledger.pending_bytes + most_bytes_moved_a_seal;
  for (CacheScan scan{cache_, packed_elements::all()};
       environment_.ledger.pending_bytes < most_pending && scan.next();) {
    CacheEntry& old = cache_.load(scan.key());
    const auto [key, suffix] = packed_elements::parse(old.key()).value();
    const Slot slot = spec_.kind == StoreKind::list ? append(key) : overwrite({key, {}, suffix});
    cache_.codec().copy(cache_.value(old), slot.value);
    *slot.time = old.time;
    remove(cache_, old, old.time);
  }
  environment_.is_writable = was_writable;
  keep();
}

/// Erases at least as much as was written, so that it keeps up.
void CollectionKind::do_chores(bool has_room) {
  if (has_room && is_migrating()) move_packed_elements();
  const Timestamp now = std::max(environment_.stream_time, Timestamp{});
  std::size_t left = cache_.dirty().size() + (has_room ? least_erased_a_seal : 0);
  for (std::optional<std::string> key; left > 0 && (key = first_cleared());) {
    CacheEntry& entry = find_head(*key);
    CollectionHead head = value_of(entry);
    KeyRange cleared{std::string{local_key({*key, 0, 0})},
                     std::string{element_key(*key, entry, "")}};
    if (cleared.contains(erased_up_to_)) cleared.from = erased_up_to_;
    for (CacheScan scan{cache_, cleared}; left > 0 && scan.next(); --left) {
      erased_up_to_ = scan.key();
      remove(cache_, cache_.touch(scan.key()), now);
    }
    if (left == 0) break;
    --left;
    erased_up_to_.clear();
    head.has_cleared_elements = false;
    write_head(entry, head, now);
    remove(heads_, heads_.touch(local_key({*key, 0, KeyLayout::cleared})), now);
  }
  keep();
}

}  // namespace weir::detail
