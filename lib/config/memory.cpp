#include "config/memory.hpp"

#include <algorithm>
#include <fstream>
#include <string>

namespace weir::detail {

std::optional<std::size_t> container_memory(const std::filesystem::path& root) {
  // Version 1 writes a huge number for "none", and version 2 "max".
  constexpr std::size_t none = std::size_t{1} << 60U;
  std::size_t lowest = none;
  const auto consider = [&](const std::filesystem::path& file) {
    if (std::size_t bytes = 0; std::ifstream{file} >> bytes) lowest = std::min(lowest, bytes);
  };
  std::filesystem::path group = root / "sys/fs/cgroup";
  consider(group / "memory/memory.limit_in_bytes");
  consider(group / "memory.max");
  std::ifstream memberships{root / "proc/self/cgroup"};
  for (std::string line; std::getline(memberships, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const auto& part : std::filesystem::path{line.substr(4)})
      consider((group /= part) / "memory.max");
  }
  return lowest < none ? std::optional{lowest} : std::nullopt;
}

void share_memory(std::size_t total, const Settings& given, Config& config) {
  if (!given.get("input.buffer.max.bytes"))
    config.input_bytes = std::min(config.input_bytes, total / 16);
  if (!given.get("buffer.memory") && !given.get("producer.buffer.memory"))
    config.output_bytes = std::min(config.output_bytes, total / 16);
  if (given.get("statestore.cache.max.bytes") || given.get("cache.max.bytes.buffering")) return;
  // The program, its threads and its clients. Inputs and changelogs each have a buffer, and output
  // waits both in tasks and in the producer.
  constexpr std::size_t overhead = 24U << 20U;
  const std::size_t taken = overhead + (2 * config.input_bytes) + (2 * config.output_bytes);
  // A changed entry is also there encoded, in order for LMDB, and in LMDB's pages.
  config.cache_bytes = (total - std::min(total, taken)) * 2 / 5;
  // Its files' pages, its reader's queue and its stores' tables, at the same rate.
  config.task_overhead_bytes = 512U << 10U;
}

}  // namespace weir::detail
