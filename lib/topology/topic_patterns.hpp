#pragma once

#include <functional>
#include <string>

namespace weir::detail {

using TopicTest = std::function<bool(const std::string& topic)>;

/// The test is safe to call from several threads. Throws UsageError.
TopicTest compile_pattern(const std::string& pattern);

}  // namespace weir::detail
