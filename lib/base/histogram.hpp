#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace weir::detail {

/// Its bounds are fixed, so that those of all processes can be added up.
struct Histogram {
  static constexpr std::array seconds{0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1,  0.15,
                                      0.2,   0.5,   1.0,   2.0,  5.0,  10.0, 20.0, 60.0};
  /// For values of which nothing is known.
  static constexpr std::array any_size{
      0.0, 1e-6, 2e-6, 5e-6, 1e-5, 2e-5, 5e-5, 1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05,
      0.1, 0.2,  0.5,  1.0,  2.0,  5.0,  10.0, 20.0, 50.0, 1e2,  2e2,  5e2,  1e3,  2e3,  5e3,  1e4,
      2e4, 5e4,  1e5,  2e5,  5e5,  1e6,  2e6,  5e6,  1e7,  2e7,  5e7,  1e8,  2e8,  5e8,  1e9};

  void add(double value, std::int64_t times = 1) {
    counts[static_cast<std::size_t>(std::ranges::lower_bound(bounds, value) - bounds.begin())] +=
        times;
    sum += value * static_cast<double>(times);
  }

  std::span<const double> bounds = any_size;
  /// The last is of those above all bounds.
  std::vector<std::int64_t> counts = std::vector<std::int64_t>(bounds.size() + 1);
  double sum = 0;
};

}  // namespace weir::detail
