#pragma once

#include <google/protobuf/message.h>

#include <concepts>
#include <string>
#include <string_view>

#include "weir/serde.hpp"

namespace weir {

namespace serde {

/// Returns a serde of one bare message a record. An all-default message is zero bytes, which is not
/// null. Maps are written in order, so that equal keys have equal bytes. `--input` reads and prints
/// Protobuf's JSON form.
template <std::derived_from<google::protobuf::Message> Message>
constexpr auto protobuf();

}  // namespace serde
}  // namespace weir

#include "weir/detail/protobuf_impl.hpp"
