#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "weir/detail/codec.hpp"
#include "weir/time.hpp"

namespace weir::detail {

/// An entry's identity in any kind of store. A timer's time is the window's start.
struct StoreKey {
  std::string_view bytes;
  Window window{};
  /// Of an element in a collection.
  std::string_view subkey{};
};

/// A walk over a store. The views last until the next step.
class Scan {
 public:
  Scan() = default;
  Scan(const Scan&) = delete;
  Scan& operator=(const Scan&) = delete;
  virtual ~Scan() = default;

  virtual bool next() = 0;
  [[nodiscard]] virtual StoreKey key() = 0;
  [[nodiscard]] virtual const void* value() = 0;
  [[nodiscard]] virtual Timestamp time() const = 0;
};

/// The byte-level store under the typed handles. What its kind does not have throws Error.
class StoreCore {
 public:
  struct Slot {
    void* value = nullptr;      ///< Null if the window has expired.
    Timestamp* time = nullptr;  ///< Preset to the time of the present call.
    /// Not an optional: copying one that was just written stalls the processor.
    Timestamp previous_time;
    bool is_new = true;
  };

  struct WindowQuery {
    std::optional<std::string_view> key;
    Timestamp from;  ///< Bounds the start of a time window, and the end of a session.
    Timestamp to;
    Timestamp latest_start = Timestamp::max();
    bool reverse = false;
  };

  StoreCore(const StoreCore&) = delete;
  StoreCore& operator=(const StoreCore&) = delete;
  virtual ~StoreCore() = default;

  /// Copies the value into `value`, if that is not null, and gives the entry's time.
  virtual std::optional<Timestamp> read(const StoreKey& /*key*/, void* /*value*/) { refuse(); }
  /// For a caller that overwrites all of the value, so nothing is loaded.
  virtual Slot overwrite(const StoreKey& /*key*/) { refuse(); }
  virtual Slot modify(const StoreKey& /*key*/) { refuse(); }
  virtual bool erase(const StoreKey& /*key*/) { refuse(); }

  using Bound = std::optional<std::string>;
  /// From `from` up to but not including `to`.
  virtual std::unique_ptr<Scan> scan_keys(const std::string& /*from*/, const Bound& /*to*/,
                                          bool /*reverse*/) {
    refuse();
  }
  virtual std::unique_ptr<Scan> scan_windows(const WindowQuery& /*query*/) { refuse(); }
  virtual std::unique_ptr<Scan> scan_changed() = 0;

  /// As `read`, for the version that was in force at `time`.
  virtual std::optional<Timestamp> read_as_of(std::string_view /*key*/, Timestamp /*time*/,
                                              void* /*value*/) {
    refuse();
  }
  /// A null value erases.
  virtual Version write_version(std::string_view /*key*/, const void* /*value*/,
                                std::optional<Timestamp> /*time*/) {
    refuse();
  }

  /// `value` is null in a store whose timers have none.
  virtual void set_timer(const StoreKey& /*timer*/, const void* /*value*/,
                         bool /*replaces_others*/) {
    refuse();
  }
  virtual std::vector<Timestamp> timers_of(std::string_view /*key*/) { refuse(); }

  /// As `scan_keys`, over the subkeys of one collection. In a store of them, `scan_keys` gives the
  /// size of each.
  virtual std::unique_ptr<Scan> scan_elements(std::string_view /*key*/, const std::string& /*from*/,
                                              const Bound& /*to*/, bool /*reverse*/) {
    refuse();
  }
  virtual std::int64_t size(std::string_view /*key*/) { refuse(); }
  virtual void clear(std::string_view /*key*/) { refuse(); }
  /// As `overwrite`, at a list's next position.
  virtual Slot append(std::string_view /*key*/) { refuse(); }

  using Callback = std::function<void(const StoreKey&, const void* value)>;
  virtual void on_timer(const Callback& /*callback*/) { refuse(); }
  virtual void on_expiry(const Callback& /*callback*/) { refuse(); }
  [[nodiscard]] virtual std::optional<Duration> time_to_live() const = 0;

  /// Each view lasts until the next key, or the next subkey, is encoded.
  template <class Key, class Argument>
  std::string_view encode_key(const Argument& key) {
    return encode<Key>(*key_codec_, key, key_scratch_);
  }
  template <class Subkey, class Argument>
  std::string_view encode_subkey(const Argument& subkey) {
    return encode<Subkey>(*subkey_codec_, subkey, subkey_scratch_);
  }
  void decode_key(std::string_view bytes, void* key) const { decode(*key_codec_, bytes, key); }
  void decode_subkey(std::string_view bytes, void* subkey) const {
    decode(*subkey_codec_, bytes, subkey);
  }

  /// The UnsentChanges of the stock table that writes this store, if one does.
  const void* unsent_changes = nullptr;

 protected:
  StoreCore(std::string_view name, const Codec& key_codec, const Codec* subkey_codec,
            std::string_view changelog)
      : name_{name},
        key_codec_{&key_codec},
        subkey_codec_{subkey_codec},
        key_context_{changelog, true, nullptr} {}

 private:
  [[noreturn]] void refuse() const;
  void decode(const Codec& codec, std::string_view bytes, void* key) const;

  template <class Key, class Argument>
  std::string_view encode(const Codec& codec, const Argument& key, std::string& scratch) const {
    if constexpr (std::is_same_v<Key, Argument>) {
      return codec.encode(&key, scratch, key_context_).value_or("");
    } else {
      if (codec.traits().is_verbatim) return key;
      return encode<Key>(codec, Key{key}, scratch);
    }
  }

  std::string_view name_;
  const Codec* key_codec_;
  const Codec* subkey_codec_;
  SerdeContext key_context_;
  std::string key_scratch_;
  std::string subkey_scratch_;
};

/// The least byte string above all that start with `prefix`; empty if there is none.
std::optional<std::string> prefix_end(std::string_view prefix);

/// String keys are looked up by view, so a lookup allocates nothing.
template <class Key>
using KeyArgument =
    std::conditional_t<std::is_same_v<Key, std::string>, std::string_view, const Key&>;

/// What the entries of a StoreRange have as their keys.
enum class ScannedBy { key, window, subkey };

}  // namespace weir::detail
