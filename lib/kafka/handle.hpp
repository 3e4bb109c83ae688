#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <mutex>

#include "base/log.hpp"
#include "broker/clients.hpp"
#include "kafka/tokens.hpp"

struct rd_kafka_s;
struct rd_kafka_conf_s;
struct rd_kafka_topic_s;

namespace weir::detail::kafka {

using namespace broker;

/// Where a process's handles report, so that an outage is told once and not by each of them.
class Diagnostics {
 public:
  explicit Diagnostics(const Log& log) : log_{log} {
    warning_.set(Throttle{std::chrono::seconds{10}});
  }

  void report(int level, std::string_view facility, std::string_view text);
  /// The latest trouble with a connection. May be empty.
  [[nodiscard]] std::string last_problem() const { return last_problem_.get(); }
  [[nodiscard]] const Log& log() const { return log_; }

 private:
  const Log& log_;
  Locked<std::string> last_problem_;
  Locked<Throttle> warning_;
};

/// What a process's handles share.
struct HandleServices {
  Diagnostics diagnostics;
  /// Null unless the user supplies them.
  std::shared_ptr<Tokens> tokens = {};
};

/// One librdkafka client. Safe to use from several threads.
class Handle {
 public:
  enum class Kind { consumer, producer };
  struct Responses {
    std::atomic<std::uint64_t> metadata = 0;
    std::atomic<bool> has_fetched_by_name = false;
  };

  /// `owner` is for the callbacks that `configure` sets.
  Handle(Kind kind, const Properties& properties, HandleServices& services, void* owner = nullptr,
         const std::function<void(rd_kafka_conf_s*)>& configure = {});
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  [[nodiscard]] rd_kafka_s* get() const { return client_; }
  /// Lasts as long as the handle.
  rd_kafka_topic_s* topic(const std::string& name);
  [[nodiscard]] const Log& log() const { return diagnostics_.log(); }

  /// Call it before any topic is used.
  void count_responses_in(std::shared_ptr<Responses> responses) {
    listeners_->responses = std::move(responses);
  }

  /// Asked of a producer, this creates the topic where that is allowed.
  std::optional<std::int32_t> partition_count(const std::string& name,
                                              Duration timeout = call_timeout);
  /// If this reads committed records, the end is the last stable offset.
  Offsets list_offsets(const std::vector<TopicPartition>& places, Edge edge, Duration timeout);

  /// Makes a call that librdkafka may fail to end, on a thread of its own. If that takes longer
  /// than `timeout` it returns false, and the handle is of no more use. For one thread at a time.
  bool try_call(std::packaged_task<void()> call, Duration timeout);

  template <class Owner>
  static Owner& owner_of(void* opaque) {
    return *static_cast<Owner*>(static_cast<Listeners*>(opaque)->owner);
  }

 private:
  /// Whom the callbacks reach. It lasts as long as the client, which may outlast the handle.
  struct Listeners {
    Locked<Diagnostics*> diagnostics;
    std::shared_ptr<Tokens> tokens;
    std::atomic<std::shared_ptr<Responses>> responses;
    void* owner = nullptr;
  };

  void watch_responses(rd_kafka_conf_s* conf);
  std::optional<std::int32_t> look_up(const std::string& name, Duration timeout);

  Diagnostics& diagnostics_;
  std::shared_ptr<Listeners> listeners_ = std::make_shared<Listeners>();
  rd_kafka_s* client_ = nullptr;
  /// Whether a broker has answered over a connection other than the bootstrap one.
  std::atomic<bool> is_past_bootstrap_ = false;
  std::shared_future<void> stuck_call_;
  std::mutex mutex_;
  std::map<std::string, rd_kafka_topic_s*> topics_;
};

}  // namespace weir::detail::kafka
