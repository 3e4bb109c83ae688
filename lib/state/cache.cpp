#include "state/cache.hpp"

#include <algorithm>

#include "base/stored_data_error.hpp"
#include "state/key_layout.hpp"

namespace weir::detail {
namespace {

/// The allocator's header, and the entry's places in the hash set and the lists.
constexpr std::size_t bookkeeping_bytes = 40;
constexpr std::size_t stretch = 64;

}  // namespace

Cache::Cache(const StoreSpec& store, std::string_view changelog, StorageReader& reader,
             std::size_t table, CacheLedger& ledger)
    : store_{store},
      codec_{*store.codecs.value},
      context_{changelog, false, nullptr},
      reader_{reader},
      table_{table},
      ledger_{ledger},
      alignment_{std::max(codec_.traits().alignment, alignof(Entry))} {}

Cache::~Cache() {
  for (std::size_t place = 0; place < entries_.places(); ++place) {
    if (const Entry* soon = entries_.at(place + look_ahead)) soon->prefetch();
    if (Entry* entry = entries_.at(place)) free(entry);
  }
}

Cache::Entry* Cache::peek(std::string_view key) const {
  return entries_.find(key, EntryTable::hash(key));
}

void Cache::expect(std::span<const EntryTable::Hash> hashes) const {
  for (const EntryTable::Hash hash : hashes) entries_.prefetch_slot(hash);
  for (const EntryTable::Hash hash : hashes) {
    if (const Entry* entry = entries_.guess(hash)) entry->prefetch();
  }
  if (!codec_.traits().is_verbatim) return;
  std::string unused;
  for (const EntryTable::Hash hash : hashes) {
    Entry* entry = entries_.guess(hash);
    if (entry == nullptr) continue;
    const std::string_view text = codec_.encode(value(*entry), unused, context_).value_or("");
    prefetch(text.data());
    prefetch(text.data() + std::min<std::size_t>(text.size(), 63));
  }
}

Cache::Entry& Cache::touch(std::string_view key) {
  const EntryTable::Hash hash = EntryTable::hash(key);
  Entry* entry = entries_.find(key, hash);
  if (entry == nullptr) return create(key, hash);
  // A needless write of this byte would stall the next read of the seal, which shares its word.
  if (!entry->is_referenced) entry->is_referenced = true;
  return *entry;
}

Cache::Entry& Cache::load(std::string_view key) {
  Entry& entry = touch(key);
  if (entry.state != Entry::State::unknown) return entry;
  const auto stored = reader_.get(table_, key);
  if (stored) {
    decode(key, stored->value, value(entry));
    weigh(entry, stored->value.size());
    entry.time = stored->time;
  }
  entry.state = stored ? Entry::State::present : Entry::State::absent;
  return entry;
}

Cache::Entry& Cache::create(std::string_view key, EntryTable::Hash hash) {
  const std::align_val_t alignment{alignment_};
  void* place = ::operator new(value_offset(key.size()) + codec_.traits().size, alignment);
  auto* entry = ::new (place) Entry{};
  entry->key_size = static_cast<std::uint32_t>(key.size());
  key.copy(reinterpret_cast<char*>(entry + 1), key.size());
  try {
    codec_.construct(value(*entry));
  } catch (...) {
    ::operator delete(place, alignment);
    throw;
  }
  entries_.insert(entry, hash);
  weigh(*entry, typical_size_);
  return *entry;
}

void Cache::free(Entry* entry) const {
  codec_.destroy(value(*entry));
  ::operator delete(entry, std::align_val_t{alignment_});
}

std::size_t Cache::charge_for(std::size_t key_size, std::size_t encoded_size) const {
  const Codec::Traits& traits = codec_.traits();
  // Containers and nested strings take more room decoded than encoded.
  const std::size_t owned = traits.is_verbatim ? encoded_size : 2 * encoded_size;
  return bookkeeping_bytes + value_offset(key_size) + traits.size +
         (traits.owns_memory ? owned : 0);
}

void Cache::weigh(Entry& entry, std::size_t encoded_size) {
  const std::size_t charge =
      std::min<std::size_t>(charge_for(entry.key_size, encoded_size), UINT32_MAX);
  // Wraps around when the entry has shrunk, and so still gives the right sums.
  const std::size_t growth =
      charge - std::exchange(entry.charge, static_cast<std::uint32_t>(charge));
  bytes_ += growth;
  ledger_.bytes += growth;
  if (is_pending(entry)) ledger_.pending_bytes += growth;
}

std::string_view Cache::encode(const void* value) {
  const NullableBytes bytes = codec_.encode(value, scratch_, context_);
  if (!bytes) throw SerdeError{"a store's serde wrote null"};
  return *bytes;
}

void Cache::throw_undecodable_value(std::string_view key) const {
  std::string scratch;
  throw_undecodable(store_.name, "value", KeyLayout{store_}.parse_local(key, scratch).key);
}

void Cache::decode(std::string_view key, std::string_view bytes, void* value) const {
  try {
    codec_.decode(bytes, value, context_);
  } catch (...) {
    throw_undecodable_value(key);
  }
}

void Cache::round_trip(std::string_view key, const void* from, void* to) {
  const std::string bytes{encode(from)};
  codec_.reset(to);
  decode(key, bytes, to);
}

void Cache::will_write(Entry& entry) {
  if (ledger_.is_undoable && entry.undo_depth < ledger_.depth) journal(entry);
  if (ledger_.writes != nullptr) [[unlikely]]
    ledger_.writes->push_back({this, std::string{entry.key()}});
  last_written_ = &entry;
  --writes_until_sample_;
  ++writes_;
  if (has_index_ && !entry.is_present()) will_appear(entry);
  if (entry.seal == ledger_.open_seal) return;
  entry.replaces_stored = !is_pending(entry);
  if (entry.replaces_stored) begin_pending(entry);
  entry.seal = ledger_.open_seal;
  dirty_.push_back(&entry);
}

void Cache::will_appear(const Entry& entry) {
  erased_runs_.split_at(entry.key());
  time_orders_.add(entry.key());
  session_lists_.will_appear(entry.key());
}

bool Cache::has_come_and_gone(const Entry& entry) const {
  return !entry.is_present() && entry.replaces_stored && !reader_.get(table_, entry.key());
}

void Cache::begin_pending(Entry& entry) {
  ledger_.pending_bytes += entry.charge;
  if (!has_index_) return;
  index_.insert(&entry);
  ++index_version_;
}

void Cache::end_pending(Entry& entry) {
  ledger_.pending_bytes -= entry.charge;
  if (!has_index_) return;
  index_.erase(&entry);
  ++index_version_;
}

const Cache::Index& Cache::pending_index() {
  is_index_used_ = true;
  if (std::exchange(has_index_, true)) return index_;
  index_.insert(dirty_.begin(), dirty_.end());
  for (const Sealed& sealed : sealed_) index_.insert(sealed.entries.begin(), sealed.entries.end());
  return index_;
}

/// With all that writes have kept true through it.
void Cache::drop_index() {
  has_index_ = false;
  index_.clear();
  ++index_version_;
  time_orders_ = {};
  session_lists_.clear();
}

void Cache::journal(Entry& entry) {
  constexpr std::size_t cheap_to_copy = 320;
  if (ledger_.may_skip_copies && ledger_.depth == 1 && entry.is_present() &&
      entry.charge > cheap_to_copy + entry.key_size) {
    ledger_.has_skipped_copy = true;
    return;
  }
  if (saved_values_.size() == journal_.size()) saved_values_.emplace_back(codec_);
  if (entry.is_present()) codec_.copy(value(entry), saved_values_[journal_.size()].get());
  journal_.push_back({&entry, entry, dirty_.size(), ledger_.depth});
  entry.undo_depth = ledger_.depth;
}

std::size_t Cache::start_of_unit() const {
  std::size_t start = journal_.size();
  while (start > 0 && journal_[start - 1].depth == ledger_.depth) --start;
  return start;
}

void Cache::undo() {
  for (const std::size_t start = start_of_unit(); journal_.size() > start; journal_.pop_back()) {
    const auto& [entry, header, dirty_count, depth] = journal_.back();
    if (header.is_present()) codec_.copy(saved_values_[journal_.size() - 1].get(), value(*entry));
    // One whose state was unknown may be in storage.
    if (has_index_ && header.state != Entry::State::absent) will_appear(*entry);
    entry->time = header.time;
    entry->seal = header.seal;
    entry->state = header.state;
    entry->undo_depth = header.undo_depth;
    if (!is_pending(*entry)) end_pending(*entry);
    dirty_.resize(dirty_count);
  }
}

void Cache::merge_unit() {
  const auto outer = static_cast<std::uint16_t>(ledger_.depth - 1);
  std::size_t kept = start_of_unit();
  for (std::size_t i = kept; i < journal_.size(); ++i) {
    Before& before = journal_[i];
    before.entry->undo_depth = before.depth = outer;
    // One copy of an entry is enough, however many rows change it.
    if (before.header.undo_depth == outer) continue;
    std::swap(saved_values_[kept], saved_values_[i]);
    journal_[kept++] = before;
  }
  journal_.resize(kept);
}

void Cache::keep() {
  for (const Before& before : journal_) before.entry->undo_depth = 0;
  journal_.clear();
  constexpr std::size_t spare_values = 64;
  while (saved_values_.size() > spare_values) saved_values_.pop_back();
  if (writes_until_sample_ < 0 && last_written_ != nullptr) sample();
  last_written_ = nullptr;
}

/// Values are not encoded until the seal, so their sizes are sampled to keep the limit meanwhile.
/// Samples are rarer for large values, which bounds the cost of a write, and while they find little
/// growth.
void Cache::sample() {
  constexpr std::int64_t usual_gap = 64;
  constexpr int most_doublings = 3;
  writes_until_sample_ = usual_gap;
  if (!codec_.traits().owns_memory || !last_written_->is_present()) return;
  try {
    const std::size_t size = encode(value(*last_written_)).size();
    const std::size_t expected = last_written_->charge;
    weigh(*last_written_, size);
    const bool has_grown = last_written_->charge > expected + (expected / 4);
    calm_samples_ = has_grown ? 0 : std::min(calm_samples_ + 1, most_doublings);
    typical_size_ = typical_size_ == 0 ? size : (3 * typical_size_ + size) / 4;
    if (codec_.traits().is_verbatim) {
      writes_until_sample_ = 0;
    } else {
      writes_until_sample_ = (usual_gap + static_cast<std::int64_t>(size / 64)) << calm_samples_;
    }
  } catch (const std::exception&) {
    // The value may change before the seal, which reports it if it is still bad.
    writes_until_sample_ = usual_gap;
  }
}

void Cache::on_sealed() {
  if (dirty_.empty()) return;
  const std::size_t count = dirty_.size();
  sealed_.push_back({ledger_.open_seal - 1, std::exchange(dirty_, {})});
  dirty_.reserve(count);
}

void Cache::on_durable() {
  erased_runs_.clear();
  if (!std::exchange(is_index_used_, false) && has_index_) drop_index();
  for (; !sealed_.empty() && sealed_.front().seal <= ledger_.durable_seal; sealed_.pop_front()) {
    const auto& [seal, entries] = sealed_.front();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i + look_ahead < entries.size()) entries[i + look_ahead]->prefetch();
      if (entries[i]->seal == seal) end_pending(*entries[i]);
    }
  }
}

void Cache::remove(std::size_t position) {
  Entry* entry = entries_.at(position);
  entries_.erase_at(position);
  bytes_ -= entry->charge;
  ledger_.bytes -= entry->charge;
  free(entry);
}

/// Evicts what is under the hand, if it may and should go, and moves on.
template <class Predicate>
void Cache::step_hand(Predicate is_dead) {
  if (const Entry* soon = entries_.at(hand_ + look_ahead)) soon->prefetch();
  for (Entry* entry = nullptr;
       (entry = entries_.at(hand_)) != nullptr && !is_pending(*entry) && is_dead(*entry);) {
    remove(hand_);
  }
  ++hand_;
}

void Cache::evict(std::size_t bytes) {
  session_lists_.clear();
  const std::size_t target = bytes_ - std::min(bytes, bytes_);
  // Two turns of the clock: the first may only take away second chances.
  for (std::size_t steps = 2 * entries_.places(); steps > 0 && bytes_ > target; --steps) {
    step_hand([](Entry& entry) {
      const bool is_unused = !entry.is_referenced;
      entry.is_referenced = false;
      return is_unused;
    });
    // Short stretches far apart: emptying one end of the table would crowd the other.
    if (hand_ % stretch == 0) hand_ += stretch * 40'502;
  }
}

template <class Predicate>
void Cache::remove_if(Predicate is_dead) {
  session_lists_.clear();
  for (std::size_t steps = entries_.places(); steps > 0 && entries_.size() > 0; --steps)
    step_hand(is_dead);
}

void Cache::sweep(std::string_view expired_below) {
  time_orders_.drop_below(expired_below);
  if (entries_.size() < sweep_at_) return;
  remove_if([&](const Entry& entry) { return !entry.is_present() || entry.key() < expired_below; });
  constexpr std::size_t not_worth_sweeping = 4096;
  sweep_at_ = std::max(2 * entries_.size(), not_worth_sweeping);
}

void Cache::forget() {
  remove_if([](const Entry&) { return true; });
}

}  // namespace weir::detail
