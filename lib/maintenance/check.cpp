#include "maintenance/check.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "cluster/versions.hpp"
#include "replica/changelog_records.hpp"
#include "replica/store_history.hpp"
#include "state/key_layout.hpp"
#include "state/timers.hpp"
#include "state/value_box.hpp"
#include "topics/shape.hpp"

namespace weir::detail::maintenance {
namespace {

/// Of the newest offsets in each partition of a changelog. The oldest batch is read too.
constexpr std::int64_t sample_size = 200;

/// Whether the build would look for the record's key under the same bytes. Throws what the store's
/// serdes throw.
bool is_found_again(const StoreSpec& store, const std::string& topic, const InputRecord& record) {
  const auto parts = KeyLayout{store}.parse_changelog(record.key.value_or(""), record.time);
  if (!parts) throw SerdeError{"its key is that of another kind of store"};
  const bool is_timer = store.kind == StoreKind::timer;
  if (!record.value || (is_timer && parts->time == millis(Timers::never))) return true;
  const SerdeContext of_keys{topic, true};
  const ValueBox key{*store.codecs.key};
  store.codecs.key->decode(parts->key, key.get(), of_keys);
  RecordBuffer stored;
  add_change(store, record, stored);
  if (!is_timer)
    store.codecs.value->decode(stored[0].value, ValueBox{*store.codecs.value}.get(), {topic});
  std::string scratch;
  return !is_internal_topic(of_keys) ||
         store.codecs.key->encode(key.get(), scratch, of_keys) == parts->key;
}

class Check {
 public:
  explicit Check(Deployment& deployment) : deployment_{deployment} {}

  std::vector<Finding> run() {
    check_start();
    deployment_.expand_patterns();
    deployment_.clients->open_consumers(1, places_of(deployment_.all_topics).size());
    const Checkpoints all = deployment_.checkpoints(committed_);
    for (std::int32_t index = 0; const Subtopology& part : blueprint_.subtopologies()) {
      const Checkpoints tasks = tasks_in(all, index++);
      for (const std::size_t store : part.stores) check_store(store, tasks);
    }
    if (std::ranges::any_of(all | std::views::values, is_resharding))
      report(true, std::string{unfinished_reshard});
    check_commits();
    check_dropped_inputs();
    return std::move(findings_);
  }

 private:
  void report(bool is_problem, std::string text) {
    findings_.push_back({is_problem, std::move(text)});
  }

  void report_loss(bool is_accepted, const std::string& text, std::string_view setting) {
    report(!is_accepted,
           is_accepted ? text : fmt::format("{}. To accept that, set {}=skip", text, setting));
  }

  void check_start() {
    Partitioning partitioning;
    try {
      partitioning = deployment_.topics.set_up(TopicAdmin::Purpose::check);
    } catch (const Error& error) {
      return report(true, error.what());
    }
    std::set<std::string> seen;
    for (std::size_t node = 0; node < blueprint_.nodes().size(); ++node) {
      const NodeSpec& spec = blueprint_.nodes()[node];
      const std::string& topic = blueprint_.topic(node);
      if (spec.kind != NodeKind::sink || spec.pick_topic || !seen.insert(topic).second) continue;
      if (!deployment_.all_topics.contains(topic)) {
        report(false, spec.is_repartition ? fmt::format("the repartition {} is new", topic)
                                          : fmt::format("the output {} does not exist yet", topic));
      }
    }
    check_running(shape_of(blueprint_, partitioning));
  }

  void check_running(const cluster::Shape& shape) {
    std::set<std::string> members = deployment_.members();
    if (members.empty()) return;
    const cluster::LogView log = deployment_.coordination_log();
    const bool are_weirs = std::ranges::any_of(log.statuses(), [&](const auto& each) {
      return members.contains(each.second.status->process.name);
    });
    const auto why = !are_weirs   ? "they run an earlier release, or are not Weir's"
                     : log.plan() ? cluster::why_kept_out(log, shape)
                                  : std::nullopt;
    will_roll_ = !why;
    if (why)
      report(true, "the running processes must all stop before this build gets a task: " + *why);
  }

  void check_store(std::size_t store, const Checkpoints& checkpoints) {
    const auto tasks = checkpoints | std::views::values;
    const StoreSpec& spec = blueprint_.stores()[store];
    const std::string& topic = blueprint_.changelog(store);
    for (const Checkpoint& task : tasks) {
      if (const auto why = why_unreadable(blueprint_, store, task)) return report(true, *why);
    }
    if (!spec.options.logged) return;
    if (!deployment_.all_topics.contains(topic)) {
      const bool is_lost = std::ranges::any_of(tasks, [&](const auto& task) {
        return task.end_of(topic).value_or(ChangelogEnd{}).offset > 0;
      });
      if (!is_lost)
        return report(false, fmt::format("store '{}' is new, and starts empty", spec.name));
      return report_loss(config_.lost_state != LostStateAction::fail,
                         fmt::format("the changelog of store '{}' has been deleted", spec.name),
                         "lost.state.action");
    }
    const std::int64_t sampled = decode_sample(spec, topic);
    if (sampled != 0 &&
        std::ranges::any_of(tasks, [&](const auto& task) { return lacks(task, topic); }))
      report(false, missed_input(spec));
  }

  /// Gives how many records it has read.
  std::int64_t decode_sample(const StoreSpec& store, const std::string& topic) {
    broker::Clients& clients = *deployment_.clients;
    const auto places = places_of({{topic, deployment_.all_topics.at(topic)}});
    const broker::Offsets starts = edges_of(clients, places, broker::Edge::start);
    const broker::Offsets ends =
        retrying([&] { return clients.logs().readable_ends(places, timeout); });
    std::int64_t sampled = 0;
    std::int64_t failed = 0;
    std::int64_t missed = 0;
    std::string first_failure;
    const auto try_to_decode = [&](const TopicPartition& place, const InputRecord& record) {
      ++sampled;
      try {
        if (!is_found_again(store, topic, record)) ++missed;
      } catch (...) {
        if (failed++ > 0) return;
        first_failure = fmt::format("offset {} of {}: {}", record.offset, place.name(),
                                    message_of(std::current_exception()));
      }
    };
    for (const TopicPartition& place : places) {
      const auto use = std::bind_front(try_to_decode, place);
      const std::int64_t end = ends.at(place);
      const std::int64_t tail = std::max(starts.at(place), end - sample_size);
      std::ranges::for_each(
          PartitionScan{clients.logs(), place, starts.at(place), tail}.next().records, use);
      PartitionScan{clients.logs(), place, tail, end}.for_each(use);
    }
    if (failed > 0) {
      report(true, fmt::format("store '{}' cannot decode {} of a sample of {} records, such as {}",
                               store.name, failed, sampled, first_failure));
    }
    if (missed > 0) {
      report_loss(config_.lost_state == LostStateAction::skip,
                  fmt::format("store '{}' would not find {} of a sample of {} records, since this "
                              "build writes their keys as other bytes",
                              store.name, missed, sampled),
                  "lost.state.action");
    }
    return sampled;
  }

  void check_commits() {
    std::set<std::string> candidates;
    for (const auto& [topic, count] : deployment_.all_topics) {
      if (topic.starts_with(config_.application_id + "-") && topic.ends_with("-changelog"))
        candidates.insert(topic);
    }
    for (std::size_t store = 0; store < blueprint_.stores().size(); ++store) {
      if (blueprint_.stores()[store].options.logged) candidates.erase(blueprint_.changelog(store));
    }
    for (const std::string& topic : candidates) {
      if (committed_end(committed_, topic).value_or(0) == 0) continue;
      report_loss(
          config_.lost_state == LostStateAction::skip,
          fmt::format("{} holds a store that this build lacks. If that was renamed, its state "
                      "is left behind; if it is gone for good, delete the topic",
                      topic),
          "lost.state.action");
    }
  }

  void check_dropped_inputs() {
    std::vector<TopicPartition> dropped;
    for (const auto& [place, offset] : committed_) {
      const auto reads = [&, &topic = place.topic](const Subtopology& part) {
        return std::ranges::any_of(
            part.sources, [&](std::size_t source) { return blueprint_.topic(source) == topic; });
      };
      if (std::ranges::none_of(blueprint_.subtopologies(), reads)) dropped.push_back(place);
    }
    std::map<std::string, std::int64_t> unread;
    for (const auto& [place, end] : edges_of(*deployment_.clients, dropped, broker::Edge::end))
      unread[place.topic] += std::max<std::int64_t>(end - committed_.at(place).offset, 0);
    for (const auto& [topic, count] : unread) {
      const std::string text = fmt::format("this build does not read {}", topic);
      if (count == 0 || !topic.ends_with("-repartition")) {
        report(false, text);
      } else if (will_roll_) {
        report(false, text + ", which the last process of the running version empties as it stops");
      } else {
        report_loss(config_.skip_lost_input,
                    fmt::format("{}, which is {} offsets from its end. Run the earlier build with "
                                "--until-end, or those records are lost",
                                text, count),
                    "lost.input.action");
      }
    }
  }

  Deployment& deployment_;
  const Config& config_ = deployment_.config;
  const Blueprint& blueprint_ = deployment_.blueprint;
  broker::CommittedOffsets committed_ = committed_in(*deployment_.clients, deployment_.all_topics);
  bool will_roll_ = false;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> check(Deployment& deployment) { return Check{deployment}.run(); }

}  // namespace weir::detail::maintenance
