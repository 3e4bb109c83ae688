#pragma once

#include <google/protobuf/message.h>

#include <concepts>
#include <string>
#include <string_view>

#include "weir/serde.hpp"

namespace weir {

namespace serde {

/// One bare message a record. An all-default message is zero bytes, which is not null. `--input`
/// reads and prints Protobuf's JSON form.
template <std::derived_from<google::protobuf::Message> Message>
constexpr auto protobuf();

}  // namespace serde
}  // namespace weir

#include "weir/detail/protobuf_impl.hpp"
