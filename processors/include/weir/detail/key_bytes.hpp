#pragma once

#include <string>
#include <utility>

#include "weir/detail/packing.hpp"
#include "weir/serde.hpp"

namespace weir::detail {

/// Begins the keys under which a step files several things for one key of its input.
template <class Key>
class KeyBytes {
 public:
  explicit KeyBytes(Serde<Key> serde) : serde_{std::move(serde)} {}

  /// `topic` is what the serde is told.
  void init(std::string topic) { topic_ = std::move(topic); }

  /// The key as `pack` writes it, for the caller to append to. It lasts until the next call.
  std::string& of(const Key& key) {
    bytes_.clear();
    pack(serde_.view_bytes(key, scratch_, {topic_, true}), bytes_);
    return bytes_;
  }

 private:
  Serde<Key> serde_;
  std::string topic_;
  std::string scratch_;
  std::string bytes_;
};

}  // namespace weir::detail
