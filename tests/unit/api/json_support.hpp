#pragma once

#include "support.hpp"
#include "weir/json.hpp"

namespace weir::api_test {

template <class T>
std::string write(const T& value) {
  return show(Serde{serde::json<T>()}.to_bytes(value));
}

template <class T>
T read(std::string_view text, JsonOptions options = {}) {
  return Serde{serde::json<T>(options)}.from_bytes(text);
}

template <class T>
std::string read_error(std::string_view text) {
  return error_of<SerdeError>([&] { read<T>(text); });
}

}  // namespace weir::api_test
