#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/task_id.hpp"
#include "time/heartbeat.hpp"

// The in-memory form of proto/coordination.proto, which explains the fields.

namespace weir::detail::cluster {

/// One never-reused id of one process.
enum class Incarnation : std::int64_t { none };
enum class Epoch : std::int64_t { none };
using TaskSet = std::set<TaskId>;
using Tags = std::map<std::string, std::string>;

struct Shape {
  struct Part {
    std::int32_t tasks = 0;
    bool has_changelogs = false;
    std::set<std::string> sources = {};
    std::set<std::string> changelogs = {};

    friend bool operator==(const Part&, const Part&) = default;
  };

  [[nodiscard]] std::size_t tasks() const {
    std::size_t count = 0;
    for (const Part& part : parts) count += static_cast<std::size_t>(part.tasks);
    return count;
  }

  std::uint64_t hash = 0;
  std::vector<Part> parts;

  friend bool operator==(const Shape&, const Shape&) = default;
};

struct Process {
  std::string name;
  std::int64_t state_directory = 0;
  std::string endpoint = {};

  friend bool operator==(const Process&, const Process&) = default;
};

struct Copy {
  std::int64_t position = 0;
  bool is_warm = false;
  std::uint64_t key_fits = 0;
  std::int32_t fit_partitions = 0;

  friend bool operator==(const Copy&, const Copy&) = default;
};

enum class Presence { staying, leaving, left };

struct Status {
  Incarnation incarnation = {};
  Process process;
  Shape shape;
  std::int64_t sequence = 0;
  Epoch epoch = {};
  TaskSet held = {};
  std::map<TaskId, Copy> copies = {};
  Presence presence = Presence::staying;
  Incarnation predecessor = {};
  Duration silence_limit{0};
  Tags tags = {};

  friend bool operator==(const Status&, const Status&) = default;
};

struct Assignment {
  Process process;
  TaskSet active = {};
  TaskSet standby = {};

  friend bool operator==(const Assignment&, const Assignment&) = default;
};

struct Revocation {
  Incarnation holder = {};
  Epoch epoch = {};

  friend bool operator==(const Revocation&, const Revocation&) = default;
};

struct TopologyVersion {
  std::uint64_t hash = 0;
  std::set<Incarnation> incarnations = {};

  friend bool operator==(const TopologyVersion&, const TopologyVersion&) = default;
};

struct Plan {
  std::int64_t log_id = 0;
  Epoch epoch = {};
  Shape shape;
  std::map<Incarnation, Assignment> assignments;
  std::map<TaskId, Revocation> revocations;
  std::map<TaskId, Incarnation> moves;
  std::vector<TopologyVersion> versions = {};

  friend bool operator==(const Plan&, const Plan&) = default;
};

struct Halt {
  std::string reason;
};

struct Pause {
  static constexpr Duration longest{1500};

  Duration length{0};
};

struct SentHeartbeat {
  Incarnation sender = {};
  Heartbeat heartbeat;

  friend bool operator==(const SentHeartbeat&, const SentHeartbeat&) = default;
};

struct Pulse {
  Incarnation sender = {};
  std::int64_t state_directory = 0;
  std::int64_t sequence = 0;
};

struct Digest {
  Incarnation sender = {};
  std::uint64_t coverage = 0;
  std::vector<SentHeartbeat> parts = {};

  friend bool operator==(const Digest&, const Digest&) = default;
};

using SharedStatus = std::shared_ptr<const Status>;
using SharedPlan = std::shared_ptr<const Plan>;
using LogRecord = std::variant<SharedStatus, SharedPlan, Halt, Pause, SentHeartbeat, Pulse, Digest>;

/// Such as "[0_1 1_0]".
std::string names_of(const TaskSet& tasks);

/// Whether the other processes must hear of the difference at once.
bool differs_materially(const Status& a, const Status& b);

/// Of heartbeats that together speak for every task.
std::vector<SentHeartbeat> condense(std::vector<SentHeartbeat> heartbeats);

std::string encode(const LogRecord& record);

/// Empty if the bytes are no such record. Throws Error for a newer format.
std::optional<LogRecord> decode_log_record(std::string_view bytes);

}  // namespace weir::detail::cluster
