#include "weir/detail/pending_calls.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "calls/call_schedule.hpp"
#include "task/dataflow.hpp"
#include "weir/detail/packing.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/detail/undo.hpp"

namespace weir::detail {
namespace {

/// About what the lists here take for a record, besides its bytes.
constexpr std::size_t bytes_of_bookkeeping = 400;

/// A record as the store has it; docs/formats.md gives the layout.
struct StoredCall {
  [[nodiscard]] NullableBytes key() const {
    return Unpacker{std::string_view{place}.substr(sizeof(std::int64_t))}.bytes();
  }
  [[nodiscard]] std::size_t size() const {
    return place.size() + bytes.size() + bytes_of_bookkeeping;
  }
  /// Both point into this.
  [[nodiscard]] std::pair<InputRecord, Origin> unpack() const {
    Unpacker in{std::string_view{bytes}.substr(sizeof(Timestamp))};
    const Timestamp time = in.time();
    const Origin origin{in.bytes().value_or(""), in.number<std::int32_t>(),
                        in.number<std::int64_t>()};
    return {InputRecord{key(), in.bytes(), time, origin.offset, false, in.headers()}, origin};
  }

  std::string place;
  std::string bytes;
};

class StoredCalls final : public PendingCalls {
 public:
  StoredCalls(Context& context, ByteStore store, const CallOptions& options, Step step)
      : context_{context}, store_{store}, options_{options}, step_{std::move(step)} {
    sequence_ = &saved_sequence(context);
    for (const auto& [place, bytes] : store_.all()) {
      *sequence_ = std::max(*sequence_, Unpacker{place}.number<std::int64_t>());
      remember({place, bytes}, Unpacker{bytes}.time());
    }
    // A reshard mixes the records of several tasks.
    Timestamp lowest = Timestamp::max();
    for (Call& call : calls_ | std::views::values | std::views::reverse)
      call.watermark = lowest = std::min(lowest, call.watermark);
    alarm_ =
        context.schedule(std::chrono::hours{1}, Clock::wall, [this](const Tick&) { advance(); });
    alarm_.reschedule(Timestamp::max());
    report();
    if (!calls_.empty()) advance_soon();
  }
  StoredCalls(const StoredCalls&) = delete;
  StoredCalls& operator=(const StoredCalls&) = delete;
  ~StoredCalls() override {
    for (const auto& [number, call] : calls_) {
      if (call.attempt) call.attempt->abandon();
    }
  }

  void add(NullableBytes key, NullableBytes value, Timestamp time, const Headers& headers,
           const Origin& origin) override {
    const Timestamp watermark = context_.watermark();
    StoredCall stored;
    append_big_endian(++*sequence_, stored.place);
    pack(key, stored.place);
    pack(watermark, stored.bytes);
    pack(time, stored.bytes);
    pack(origin.topic, stored.bytes);
    append_big_endian(origin.partition, stored.bytes);
    append_big_endian(origin.offset, stored.bytes);
    pack(value, stored.bytes);
    pack_headers(headers, stored.bytes);
    store_.put(stored.place, stored.bytes);
    remember(std::move(stored), watermark);
    if (is_undoable(context_)) on_undo(context_, [this] { forget(--next_number_); });
    report();
    // Not at once, since the error policy may yet take this record back.
    advance_soon();
  }

 private:
  using Number = CallSchedule::Number;

  struct Call {
    StoredCall stored;
    /// When the record came. Holding that, and not the record's time, makes it exactly as late
    /// downstream as it would have been with no wait.
    Timestamp watermark;
    std::shared_ptr<CallAttempt> attempt = {};
    /// Final, while it waits for earlier records.
    std::optional<CallOutcome> outcome = {};
  };

  void remember(StoredCall stored, Timestamp watermark) {
    bytes_ += stored.size();
    calls_.emplace_hint(calls_.end(), next_number_++, Call{std::move(stored), watermark});
  }

  void forget(Number number) { bytes_ -= calls_.extract(number).mapped().stored.size(); }

  void report() {
    context_.hold_watermark(calls_.empty() ? Timestamp::max() : calls_.begin()->second.watermark);
    context_.set_pending(calls_.empty()                ? Pending::none
                         : bytes_ < options_.max_bytes ? Pending::some
                                                       : Pending::full);
  }

  void advance_soon() {
    if (std::exchange(is_advance_due_, true)) return;
    executor_.execute([this] {
      is_advance_due_ = false;
      advance();
    });
  }

  [[nodiscard]] bool is_first_done() const {
    return !calls_.empty() && calls_.begin()->second.outcome;
  }

  void advance() {
    // One in each callback, since watermarks rise only between those.
    if (is_first_done()) finish(calls_.begin()->first);
    if (is_first_done()) advance_soon();
    for (; scheduled_ < next_number_; ++scheduled_)
      schedule_.add(scheduled_, calls_.at(scheduled_).stored.key());
    const Timestamp now = context_.wall_time();
    while (const auto number = schedule_.take_timed_out(now)) {
      const Error silence{"no reply came within " + format_duration(options_.timeout)};
      calls_.at(*number).attempt->end({{}, std::make_exception_ptr(silence), Duration{0}});
    }
    while (const auto number = schedule_.start_next(now)) start(*number);
    alarm_.reschedule(schedule_.next_due());
    report();
  }

  void start(Number number) {
    Call& call = calls_.at(number);
    InputRecord record = call.stored.unpack().first;
    call.attempt = std::make_shared<CallAttempt>(
        executor_, std::move(record.headers),
        [this, number](const CallOutcome& outcome) { on_end(number, outcome); });
    try {
      step_.call(record.key, record.value, call.attempt);
    } catch (...) {
      call.attempt->end({.error = std::current_exception()});
    }
  }

  void on_end(Number number, const CallOutcome& outcome) {
    Call& call = calls_.at(number);
    call.attempt.reset();
    if (!outcome.retry_after) schedule_.on_answered(number);
    if (outcome.retry_after &&
        schedule_.on_failed(number, *outcome.retry_after, context_.wall_time())) {
      note_retry(outcome.error);
    } else {
      call.outcome = outcome;
      if (options_.order == CallOrder::by_key) finish(number);
    }
    advance();
  }

  void note_retry(const std::exception_ptr& reason) {
    context_.count("call_retries");
    if (!retry_warning_.allows(context_.wall_time())) return;
    const TaskCore& core = Access::site(context_).core;
    const LogScope scope{core.id, context_.name()};
    core.environment.config.log.warning(
        "'{}' in task {} tries a call again, and has {} records waiting: {}", context_.name(),
        core.id.name(), calls_.size(), message_of(reason));
  }

  void finish(Number number) {
    const Call& call = calls_.at(number);
    const auto kept = call.stored.unpack();
    const ProcessorSite& site = Access::site(context_);
    run_for_record(site.core, site.node, kept.first, kept.second, [&] {
      if (call.outcome->error) std::rethrow_exception(call.outcome->error);
      step_.forward(kept.first.key, call.outcome->result.get());
    });
    store_.erase(call.stored.place);
    schedule_.remove(number);
    forget(number);
  }

  Context& context_;
  ByteStore store_;
  CallOptions options_;
  Step step_;
  Executor executor_ = context_.executor();
  CallSchedule schedule_{options_};
  Schedule alarm_;
  std::int64_t* sequence_ = nullptr;
  std::map<Number, Call> calls_;
  Number next_number_ = 0;
  /// The schedule knows those before this.
  Number scheduled_ = 0;
  std::size_t bytes_ = 0;
  bool is_advance_due_ = false;
  Throttle retry_warning_{std::chrono::seconds{10}};
};

}  // namespace

void check_call_options(std::string_view name, const CallOptions& options) {
  const auto require = [&](bool is_met, std::string_view rule) {
    if (!is_met) throw UsageError{fmt::format("'{}': {}", name, rule)};
  };
  require(options.max_in_flight > 0, "max_in_flight must be at least 1");
  require(options.timeout.count() > 0, "the timeout must be positive");
  require(options.backoff.count() > 0 && options.backoff <= options.max_backoff,
          "the backoff must be positive, and at most max_backoff");
  require(options.retry_for.count() >= 0, "retry_for cannot be negative");
}

std::optional<std::string> key_of_pending_call(std::string_view place) {
  return std::optional<std::string>{Unpacker{place.substr(sizeof(std::int64_t))}.bytes()};
}

std::unique_ptr<PendingCalls> resume_calls(Context& context, ByteStore store,
                                           const CallOptions& options, PendingCalls::Step step) {
  check_call_options(context.name(), options);
  return std::make_unique<StoredCalls>(context, store, options, std::move(step));
}

}  // namespace weir::detail
