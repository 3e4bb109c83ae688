#pragma once

#include <cstdint>
#include <vector>

#include "weir/time.hpp"

namespace weir {
struct Header;
struct Origin;
}  // namespace weir

namespace weir::detail {

struct ErasedRecord {
  const void* key = nullptr;
  const void* value = nullptr;
  Timestamp time;
  const std::vector<Header>* headers = nullptr;
  const Origin* origin = nullptr;
  /// How many records it stands for. Only a count that reads a repartition gets more than 1.
  std::int32_t copies = 1;
};

}  // namespace weir::detail
