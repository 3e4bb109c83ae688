#pragma once

#include "state/collection_head.hpp"
#include "state/kinds/key_value_kind.hpp"

namespace weir::detail {

/// An entry for each key and subkey, and a head for each key. A list's subkeys are positions.
class CollectionKind final : public KeyValueKind {
 public:
  explicit CollectionKind(const StoreMaterials& materials);

  std::optional<Timestamp> read(const StoreKey& key, void* value) override;
  Slot overwrite(const StoreKey& key) override { return overwrite_entry(element_to_write(key)); }
  Slot modify(const StoreKey& key) override { return modify_entry(element_to_write(key)); }
  bool erase(const StoreKey& key) override;
  std::unique_ptr<Scan> scan_keys(const std::string& from, const Bound& to, bool reverse) override;
  std::unique_ptr<Scan> scan_elements(std::string_view key, const std::string& from,
                                      const Bound& to, bool reverse) override;
  std::int64_t size(std::string_view key) override;
  void clear(std::string_view key) override;
  Slot append(std::string_view key) override;

  [[nodiscard]] bool has_own_timers() const override { return time_to_live().has_value(); }
  [[nodiscard]] bool has_chores() override { return is_migrating() || first_cleared(); }
  void do_chores(bool has_room) override;
  [[nodiscard]] bool is_migrating() override;

 private:
  CacheEntry& find_head(std::string_view key) {
    return heads_.load(local_key({key, 0, KeyLayout::head}));
  }
  [[nodiscard]] CollectionHead value_of(CacheEntry& head) const;
  [[nodiscard]] bool is_short_list(const CollectionHead& head) const;
  void write_head(CacheEntry& entry, const CollectionHead& head, Timestamp time);
  void count(CacheEntry& head, std::int64_t added, Timestamp time);
  std::string_view element_key(std::string_view key, CacheEntry& head, std::string_view subkey) {
    return local_key({key, 0, value_of(head).generation, subkey});
  }
  CacheEntry& element_to_write(const StoreKey& key);
  bool on_expired(const KeyLayout::Parts& entry, Timestamp time) override;
  /// The key of a collection that has cleared elements.
  std::optional<std::string> first_cleared();
  void move_packed_elements();

  StoreSpec heads_spec_;
  /// It also has a mark for each key whose cleared elements are yet to be erased.
  Cache heads_;
  bool may_have_cleared_ = true;
  bool may_have_packed_;
  /// The local key up to which cleared elements have been erased.
  std::string erased_up_to_;
};

}  // namespace weir::detail
