#pragma once

#include <memory>
#include <new>

#include "weir/detail/codec.hpp"

namespace weir::detail {

/// Owns one value of a codec's type.
class ValueBox {
 public:
  explicit ValueBox(const Codec& codec)
      : value_{::operator new(codec.traits().size, std::align_val_t{codec.traits().alignment}),
               Deleter{&codec}} {
    codec.construct(value_.get());
    value_.get_deleter().is_constructed = true;
  }

  [[nodiscard]] void* get() const { return value_.get(); }

 private:
  struct Deleter {
    void operator()(void* value) const {
      if (is_constructed) codec->destroy(value);
      ::operator delete(value, std::align_val_t{codec->traits().alignment});
    }

    const Codec* codec;
    bool is_constructed = false;
  };

  std::unique_ptr<void, Deleter> value_;
};

}  // namespace weir::detail
