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

/// The byte-level store under the typed handles.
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
  virtual std::optional<Timestamp> read(const StoreKey& key, void* value) = 0;
  /// For a caller that overwrites all of the value, so nothing is loaded.
  virtual Slot overwrite(const StoreKey& key) = 0;
  virtual Slot modify(const StoreKey& key) = 0;
  virtual bool erase(const StoreKey& key) = 0;

  /// From `from` up to but not including `to`.
  virtual std::unique_ptr<Scan> scan_keys(std::string from, std::optional<std::string> to,
                                          bool reverse) = 0;
  virtual std::unique_ptr<Scan> scan_windows(const WindowQuery& query) = 0;
  virtual std::unique_ptr<Scan> scan_changed() = 0;

  /// As `read`, for the version that was in force at `time`.
  virtual std::optional<Timestamp> read_as_of(std::string_view key, Timestamp time,
                                              void* value) = 0;
  /// A null value erases.
  virtual Version write_version(std::string_view key, const void* value,
                                std::optional<Timestamp> time) = 0;

  /// `value` is null in a store whose timers have none.
  virtual void set_timer(const StoreKey& timer, const void* value, bool replaces_others) = 0;
  virtual std::vector<Timestamp> timers_of(std::string_view key) = 0;

  using Callback = std::function<void(const StoreKey&, const void* value)>;
  virtual void on_timer(Callback callback) = 0;
  virtual void on_expiry(Callback callback) = 0;
  [[nodiscard]] virtual std::optional<Duration> time_to_live() const = 0;

  /// The view lasts until the next key is encoded.
  template <class Key, class Argument>
  std::string_view encode_key(const Argument& key) {
    if constexpr (std::is_same_v<Key, Argument>) {
      return key_codec_->encode(&key, key_scratch_, key_context_).value_or("");
    } else {
      if (key_codec_->traits().is_verbatim) return key;
      return encode_key<Key>(Key{key});
    }
  }

  virtual void decode_key(std::string_view bytes, void* key) const = 0;

  /// The UnsentChanges of the stock table that writes this store, if one does.
  const void* unsent_changes = nullptr;

 protected:
  StoreCore(const Codec& key_codec, std::string_view changelog)
      : key_codec_{&key_codec}, key_context_{changelog, true, nullptr} {}

  [[nodiscard]] const SerdeContext& key_context() const { return key_context_; }

 private:
  const Codec* key_codec_;
  SerdeContext key_context_;
  std::string key_scratch_;
};

/// The least byte string above all that start with `prefix`; empty if there is none.
std::optional<std::string> prefix_end(std::string_view prefix);

/// String keys are looked up by view, so a lookup allocates nothing.
template <class Key>
using KeyArgument =
    std::conditional_t<std::is_same_v<Key, std::string>, std::string_view, const Key&>;

}  // namespace weir::detail
