#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weir/errors.hpp"
#include "weir/metrics.hpp"
#include "weir/record.hpp"
#include "weir/time.hpp"

namespace weir {

/// How much a line of the log matters; see `log.level`.
enum class LogLevel { debug, info, warning, error };

/// The text of a line of the log, with what it is about. It lasts as long as the call. A field that
/// does not apply is empty, or -1.
struct LogLine : std::string_view {
  std::string_view task = {};   ///< The task's id, such as "0_3".
  std::string_view node = {};   ///< The node's name in the topology.
  std::string_view topic = {};  ///< The topic of the record in question.
  std::int32_t partition = -1;  ///< That record's partition.
  std::int64_t offset = -1;     ///< That record's offset, as Origin has it.
};

/// A record that a task is about to process. It lasts as long as the call.
struct RecordInfo {
  std::string_view task;   ///< The task's id, such as "0_3".
  Origin origin;           ///< The record's place in an input or a repartition.
  Timestamp time;          ///< The record's event time.
  const Headers& headers;  ///< The headers that the record came with.
};

/// The state of one process. It ends as `stopped` or `failed`.
enum class State {
  created,
  rebalancing,  ///< Waiting for tasks, or restoring some. Those that are ready do run.
  running,
  stopping,
  stopped,
  failed,
};

/// How far one partition of one store has been restored.
struct RestoreProgress {
  std::string store;           ///< The store's name in the topology.
  std::string topic;           ///< Its changelog, or a global store's own topic.
  std::int32_t partition = 0;  ///< The partition of that topic.
  std::int64_t start = 0;      ///< The offset at which this restore began.
  std::int64_t position = 0;   ///< The offset reached so far. The restore is done at `end`.
  std::int64_t end = 0;        ///< The offset up to which it must read.
};

/// What follows when a task ends with an error.
enum class TaskFailureAction {
  stop_process,
  stop_application,  ///< Stop every process with this `application.id`.
  /// Restart it from its last commit, after a pause that grows while it keeps failing.
  restart_task,
};

/// A token for `sasl.mechanism=OAUTHBEARER`. Write this with designated initializers.
struct LoginToken {
  std::string value;  ///< The token as the broker gets it. It is never logged.
  /// When the token expires, by the wall clock. A new one is asked for well before.
  Timestamp expires;
  /// A name for librdkafka's own messages only. The broker goes by the token.
  std::string principal = "weir";
  /// SASL extensions, such as a cloud's cluster id.
  std::map<std::string, std::string> extensions = {};
};

/// Optional callbacks. They run on Weir's threads, several at once, and must not call
/// `Application::wait`. Write this with designated initializers: it may grow at the end.
struct Handlers {
  /// Decides about a failed record, in place of the three `*.exception.handler` settings.
  std::function<ErrorAction(const Failure&)> on_record_error = {};
  /// Decides about a failed task, in place of `task.failure.action`.
  std::function<TaskFailureAction(const std::exception&)> on_task_failure = {};
  /// Called at each change of `Application::state`.
  std::function<void(State from, State to)> on_state_change = {};
  /// Called when a store's restore starts, now and then while it runs, and when it is done.
  std::function<void(const RestoreProgress&)> on_restore = {};
  /// Takes each line at or above `log.level`, in place of standard error. An exception from it is
  /// reported once on standard error, and stops nothing.
  std::function<void(LogLevel, const LogLine&)> on_log = {};
  /// Takes all metrics every `metrics.sample.window.ms`, for a reporter of your own.
  std::function<void(const std::vector<Metric>&)> on_metrics = {};
  /// Gives a fresh token to log in with, in place of `sasl.oauthbearer.token.endpoint.url`. It may
  /// block. If it throws, that is logged, and it is called again within ten seconds.
  std::function<LoginToken()> on_token_needed = {};
  /// Runs around each record that a task takes from an input or a repartition, on the task's
  /// thread, for example to open a span. It must call `process` once, with the headers that the
  /// record is to have from there on. What `process` throws goes to the error policy, even if the
  /// hook catches it. An exception of the hook's own fails the task.
  std::function<void(const RecordInfo&, const std::function<void(const Headers&)>& process)>
      around_record = {};
};

}  // namespace weir
