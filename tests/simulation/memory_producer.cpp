#include <charconv>

#include "memory_clients.hpp"
#include "weir/serde.hpp"

namespace weir::simulation {
namespace {

using Verdict = MemoryBroker::Verdict;

/// What sends for one producer, in the background: a request at a time, each until it is answered.
struct Dispatcher : Signal, std::enable_shared_from_this<Dispatcher> {
  struct Outgoing {
    Message message;
    Sender sender;
    Instant deadline;
    std::int64_t* end;
    std::int64_t offset = -1;
  };
  using Batches = std::map<TopicPartition, std::deque<Outgoing>>;

  struct Request {
    std::function<Verdict()> serve;
    Batches batches = {};
    /// The broker recognizes a request that is repeated.
    Verdict verdict = Verdict::later;
    bool is_repeated = false;
    bool is_answered = false;
  };

  Dispatcher(MemoryBroker& server, Host& host) : server{server}, link{host, server.host()} {}

  void submit(const std::shared_ptr<Request>& request) {
    is_busy = true;
    link.exchange(
        [self = shared_from_this(), request, has_arrived = false]() mutable {
          // It is the client that tries again, and so only while it is there.
          if (std::exchange(has_arrived, true) && (self->is_closed || self->link.host().is_dead))
            return true;
          if (request->verdict == Verdict::later) request->verdict = request->serve();
          return request->verdict != Verdict::later;
        },
        [self = shared_from_this(), request](bool has_reply) {
          self->on_outcome(request, has_reply);
        });
  }

  void on_outcome(const std::shared_ptr<Request>& request, bool has_reply) {
    if (is_closed) return;
    const Batches& batches = request->batches;
    const bool has_expired =
        !batches.empty() && scheduler().now() > batches.begin()->second.front().deadline;
    if (!has_reply && !has_expired) {
      request->is_repeated = true;
      return submit(request);
    }
    request->is_answered = true;
    if (!has_reply || request->verdict == Verdict::refused) {
      has_failed = true;
      refused = batches.empty() ? refused : batches.begin()->first.topic;
      queued.clear();
    } else if (!request->is_repeated || scheduler().percent(70)) {
      acknowledged.push_back(request);
    }
    send_batches();
    notify();
  }

  /// Some partitions' records go ahead of others', so that a kill can tear a commit anywhere.
  void send_batches() {
    is_busy = !queued.empty() && !is_closed;
    if (!is_busy) return;
    const auto request = std::make_shared<Request>();
    for (auto& [place, records] : queued) {
      if (!request->batches.empty() && scheduler().percent(25)) continue;
      const auto last =
          records.begin() + (scheduler().percent(15) ? scheduler().between(1, std::ssize(records))
                                                     : std::ssize(records));
      request->batches[place].assign(std::make_move_iterator(records.begin()),
                                     std::make_move_iterator(last));
      records.erase(records.begin(), last);
    }
    std::erase_if(queued, [](const auto& each) { return each.second.empty(); });
    request->serve = [&server = server, session = session, &batches = request->batches] {
      const auto is_missing = [&](const auto& each) { return server.find(each.first) == nullptr; };
      if (std::ranges::any_of(batches, is_missing)) return Verdict::refused;
      const Verdict verdict =
          session ? server.admit(*session, batches.begin()->second.front().sender) : Verdict::done;
      if (verdict != Verdict::done) return verdict;
      for (auto& [place, records] : batches) {
        for (Outgoing& each : records)
          each.offset =
              server.append(place, each.message, each.sender, session ? &*session : nullptr);
      }
      return verdict;
    };
    submit(request);
  }

  MemoryBroker& server;
  Link link;
  std::optional<MemoryBroker::Session> session;
  Batches queued;
  bool is_busy = false;
  bool is_closed = false;
  bool has_failed = false;
  std::vector<std::shared_ptr<Request>> acknowledged;
  /// The topic of records that have failed.
  std::optional<std::string> refused;
};

Duration time_in(const broker::Properties& properties, const std::string& name,
                 Duration otherwise) {
  return properties.contains(name) ? Duration{std::stoll(properties.at(name))} : otherwise;
}

/// A transaction is that of the incarnation in its id, whatever its process has become since.
Sender sender_of(const std::string& transactional_id) {
  if (transactional_id.ends_with("-reshard")) return resharder;
  const std::string_view digits =
      std::string_view{transactional_id}.substr(transactional_id.rfind('-') + 1);
  Sender sender = 0;
  std::from_chars(digits.begin(), digits.end(), sender, 16);
  return sender;
}

class MemoryProducer final : public broker::Producer {
 public:
  MemoryProducer(MemoryBroker& server, Host& host, const broker::ProducerOptions& options)
      : server_{server},
        host_{host},
        dispatcher_{std::make_shared<Dispatcher>(server, host)},
        id_{options.transactional_id},
        transaction_timeout_{time_in(options.defaults, "transaction.timeout.ms", 10s)},
        message_timeout_{
            time_in(options.defaults, "message.timeout.ms", id_ ? transaction_timeout_ : 300s)} {}
  ~MemoryProducer() override { dispatcher_->is_closed = true; }

  std::optional<std::int32_t> partition_count(const std::string& topic) override {
    return ask_partition_count(server_, dispatcher_->link, topic);
  }

  Topic topic(const std::string& name) override {
    return &topics_.try_emplace(name, name).first->second;
  }

  Sent send(Topic topic, std::int32_t partition, const detail::RecordBuffer::View& record,
            const Headers& headers, std::int64_t* end) override {
    const std::string& name = *static_cast<std::string*>(topic);
    if (id_ && !is_in_transaction_) throw std::logic_error{"a record outside a transaction"};
    if (dispatcher_->has_failed) {
      refusals_.push_back({broker::Refusal::Cause::other, "cannot write to " + name, name});
      return Sent::taken;
    }
    if (dispatcher_->is_busy && !host_.is_dead && scheduler().percent(1))
      return Sent::queue_is_full;
    if (partition == detail::any_partition)
      partition = partition_of(record.key.value(),
                               static_cast<std::int32_t>(server_.find(name)->partitions.size()));
    if (is_for_coordination(name)) {
      host_.traffic.add(name.ends_with("-heartbeats") ? "heartbeats" : "log",
                        Traffic::record_bytes + detail::size_of(record.value));
    }
    dispatcher_->queued[{name, partition}].push_back(
        {{std::optional<std::string>{record.key}, std::optional<std::string>{record.value},
          record.time, headers},
         id_ ? sender_of(*id_) : host_.incarnation(),
         scheduler().now() + message_timeout_,
         end});
    if (std::exchange(dispatcher_->is_busy, true)) return Sent::taken;
    // So that a commit could overtake early output.
    const bool lingers = !id_ && !is_for_coordination(name) && scheduler().percent(15);
    scheduler().after(scheduler().between(0ms, lingers ? 300ms : 1ms), host_,
                      [each = dispatcher_] { each->send_batches(); });
    return Sent::taken;
  }

  void poll(Duration timeout) override {
    if (timeout > 0ms) scheduler().wait(dispatcher_, scheduler().now() + timeout);
    for (const auto& request : std::exchange(dispatcher_->acknowledged, {})) {
      for (const auto& [place, records] : request->batches) {
        for (const auto& each : records) {
          ++acknowledged_;
          if (each.end != nullptr) *each.end = std::max(*each.end, each.offset + 1);
        }
      }
    }
    if (const auto topic = std::exchange(dispatcher_->refused, std::nullopt))
      refusals_.push_back({broker::Refusal::Cause::other, "cannot write to " + *topic, *topic});
  }

  bool flush(Duration timeout) override {
    const Instant deadline = scheduler().now() + timeout;
    while (dispatcher_->is_busy && !host_.is_dead && scheduler().now() < deadline)
      scheduler().wait(dispatcher_, deadline);
    poll(0ms);
    return !dispatcher_->is_busy || host_.is_dead;
  }

  void init_transactions(Duration timeout) override {
    call("initialize transactions", timeout,
         [&server = server_, id = id_.value(), life = transaction_timeout_, epoch = epoch_] {
           *epoch = server.init_transactions(id, life);
           return *epoch ? Verdict::done : Verdict::later;
         });
    dispatcher_->session = {*id_, **epoch_};
  }

  void begin_transaction() override {
    if (dispatcher_->has_failed)
      throw broker::KafkaError{"cannot begin a transaction: fenced", false};
    if (std::exchange(is_in_transaction_, true)) throw std::logic_error{"a transaction is open"};
  }

  void send_offsets(const broker::CommittedOffsets& offsets, const std::string& group,
                    Duration timeout) override {
    // With the requests that begin and end the transaction.
    host_.traffic.add("commits", Traffic::bytes_of(offsets), 4);
    call("add offsets to the transaction", timeout,
         [&server = server_, session = dispatcher_->session.value(), sender = sender_of(*id_),
          group, offsets] {
           const Verdict verdict = server.admit(session, sender);
           return verdict == Verdict::done ? server.add_offsets(session, group, offsets) : verdict;
         });
  }

  void commit_transaction(Duration timeout) override {
    call("commit the transaction", timeout,
         [&server = server_, session = dispatcher_->session.value()] {
           return server.commit_transaction(session);
         });
    is_in_transaction_ = false;
  }

  void check_transaction_failure(std::string_view /*action*/) override {}

 private:
  /// As with librdkafka, a call that has timed out goes on, and calling again waits for it.
  void call(std::string_view action, Duration timeout, const std::function<Verdict()>& serve) {
    const Instant deadline = scheduler().now() + timeout;
    while (!dispatcher_->has_failed && !(pending_ && pending_->is_answered)) {
      dispatcher_->link.check_in_time(action, deadline);
      if (!pending_ && !dispatcher_->is_busy) {
        pending_ = std::make_shared<Dispatcher::Request>(Dispatcher::Request{serve});
        dispatcher_->submit(pending_);
      }
      scheduler().wait(dispatcher_, deadline);
    }
    pending_.reset();
    if (dispatcher_->has_failed)
      throw broker::KafkaError{fmt::format("cannot {}: fenced", action), false};
  }

  MemoryBroker& server_;
  Host& host_;
  std::shared_ptr<Dispatcher> dispatcher_;
  std::optional<std::string> id_;
  Duration transaction_timeout_;
  Duration message_timeout_;
  std::map<std::string, std::string> topics_;
  std::shared_ptr<std::optional<std::int64_t>> epoch_ =
      std::make_shared<std::optional<std::int64_t>>();
  std::shared_ptr<Dispatcher::Request> pending_;
  bool is_in_transaction_ = false;
};

}  // namespace

std::unique_ptr<broker::Producer> make_producer(MemoryBroker& server, Host& host,
                                                const broker::ProducerOptions& options) {
  return std::make_unique<MemoryProducer>(server, host, options);
}

}  // namespace weir::simulation
