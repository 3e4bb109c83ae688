#include "config/memory.hpp"

#include <absl/strings/str_split.h>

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
  // A parent's limit counts too. A container may see its own group as the top.
  const auto consider_down_to = [&](std::filesystem::path group, const std::string& own) {
    for (const auto& part : std::filesystem::path{"." + own}) {
      group /= part;
      for (const char* name : {"memory.limit_in_bytes", "memory.max", "memory.high"})
        consider(group / name);
    }
  };
  const std::filesystem::path top = root / "sys/fs/cgroup";
  consider_down_to(top, "");
  consider_down_to(top / "memory", "");
  std::ifstream memberships{root / "proc/self/cgroup"};
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    if (parts[1].empty()) consider_down_to(top, parts[2]);
    if (parts[1].find("memory") != std::string::npos) consider_down_to(top / parts[1], parts[2]);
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
