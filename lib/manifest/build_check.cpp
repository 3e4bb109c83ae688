#include "manifest/build_check.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <ranges>

#include "manifest/changelog_sample.hpp"
#include "manifest/definitions.hpp"
#include "replica/store_history.hpp"
#include "topology/reach.hpp"

namespace weir::detail {
namespace {

/// The user's name within that of an internal topic.
std::string name_in(const Config& config, const std::string& topic) {
  const std::size_t start = config.application_id.size() + 1;
  return topic.substr(start, topic.rfind('-') - start);
}

std::string how_to_retire(const std::string& name) {
  return fmt::format("call topology.retire(\"{0}\") or set retired.names={0}", name);
}

class BuildCheck {
 public:
  BuildCheck(const Blueprint& blueprint, const Config& config, const Manifest::Contents& manifest,
             const Traces& traces)
      : blueprint_{blueprint}, config_{config}, manifest_{manifest}, traces_{traces} {}

  BuildReport run() {
    if (const auto job = manifest_.unfinished_job()) return {{{true, *job}}};
    for (std::size_t store = 0; store < blueprint_.stores().size(); ++store) {
      const StoreSpec& spec = blueprint_.stores()[store];
      const bool is_kept = spec.global_topic ? spec.feed && !spec.options.in_memory
                                             : spec.options.logged || !spec.options.in_memory;
      if (is_kept) check_store(store);
    }
    for (const std::size_t source : blueprint_.time_graph().sources_in_order()) {
      if (blueprint_.nodes()[source].is_repartition) check_repartition(source);
    }
    const std::string names = fmt::to_string(fmt::join(own_, " "));
    const std::uint64_t build = XXH64(names.data(), names.size(), 0);
    has_run_before_ = manifest_.builds.contains(build);
    if (!has_run_before_) report_.news.push_back(Manifest::Record::of_build(build));
    for (const auto& [topic, history] : earlier_topics()) {
      if (!own_.contains(topic) && !history.is_retired()) check_departed(history);
    }
    check_offsets_exist();
    return std::move(report_);
  }

 private:
  using Definition = format::Definition;

  void report(bool is_problem, std::string text) {
    report_.findings.push_back({is_problem, std::move(text)});
  }
  void report_loss(bool is_accepted, const std::string& text, std::string_view way_on) {
    if (is_accepted) report_.accepted_losses.push_back(text);
    report(!is_accepted, is_accepted ? text : fmt::format("{}. {}", text, way_on));
  }
  void report_lost_state(const std::string& text) {
    report_loss(config_.lost_state == LostStateAction::skip, text,
                "To go on as it is, set lost.state.action=skip");
  }

  [[nodiscard]] format::History history_of(const std::string& topic) const {
    if (manifest_.histories.contains(topic)) return manifest_.histories.at(topic);
    format::History history;
    history.set_topic(topic);
    return history;
  }

  /// Makes `now` the latest definition.
  void record(format::History history, const Definition& now, bool keeps_earlier) {
    own_.insert(history.topic());
    const std::string before = history.SerializeAsString();
    auto& all = *history.mutable_definitions();
    all.erase(
        std::remove_if(all.begin(), all.end(),
                       [&](const Definition& old) { return !keeps_earlier || is_same(old, now); }),
        all.end());
    *all.Add() = now;
    history.set_is_retired(false);
    if (history.SerializeAsString() != before)
      report_.news.push_back(Manifest::Record::of(history));
  }

  void check_store(std::size_t store) {
    const StoreSpec& spec = blueprint_.stores()[store];
    const std::string& topic = blueprint_.serde_topic(store);
    const format::History history = history_of(topic);
    const auto& earlier = history.definitions();
    const Definition now = define_store(blueprint_, store);
    const bool is_filled = traces_.filled.contains(topic);
    // Of local files nothing can be seen from here.
    const bool may_hold_data =
        is_filled || traces_.is_running || !std::ranges::all_of(earlier, &Definition::is_logged);
    record(history, now, may_hold_data);
    if (earlier.empty() && !traces_.topics.contains(topic)) return check_new_store(store);

    const std::size_t known = report_.findings.size();
    const bool is_known =
        std::ranges::any_of(earlier, [&](const Definition& old) { return is_same(old, now); });
    for (const Definition& old : earlier) {
      if (may_hold_data && !is_known && report_.findings.size() == known)
        compare_stores(spec, old, now);
    }
    if (report_.findings.size() == known) check_commits(store, is_filled);
    if (traces_.is_running && report_.findings.size() > known && is_known) {
      report_.findings_of_tasks.push_back(std::move(report_.findings.back()));
      return report_.findings.pop_back();
    }
    const bool is_unchanged = !earlier.empty() && is_same(*earlier.rbegin(), now);
    if (is_filled && now.is_logged() && report_.findings.size() == known &&
        (!is_unchanged || has_unknown_part(now.key()) || has_unknown_part(now.value())))
      check_sample(store);
  }

  void compare_stores(const StoreSpec& spec, const Definition& old, const Definition& now) {
    const std::string new_name = "a new name, and " + how_to_retire(spec.name);
    const auto refuse = [&](std::string_view why) {
      report(true, fmt::format("store '{}' {}. Give it {}", spec.name, why, new_name));
    };
    if (old.layout() != now.layout())
      return refuse(fmt::format("has its data as {}, but is now {}", old.layout(), now.layout()));
    if (!old.is_logged() && now.is_logged())
      return refuse("has had no changelog, so a new one would lack its entries");
    const bool has_moved =
        std::ranges::find_first_of(old.inputs(), now.inputs()) == old.inputs().end();
    if (has_moved && (spec.options.source_topic || has_changed_places(old, now))) {
      return report_lost_state(fmt::format(
          "store '{}' holds what came from {}, but is now fed from {}. Give it {}", spec.name,
          fmt::join(old.inputs(), " and "), fmt::join(now.inputs(), " and "), new_name));
    }
    if (has_moved && spec.expires()) {
      return refuse(
          fmt::format("has been fed from {}, whose time has closed its windows or expired its "
                      "entries. {} would open them again",
                      fmt::join(old.inputs(), " and "), fmt::join(now.inputs(), " and ")));
    }
    if (const auto why = why_misread(old.value(), now.value())) {
      return report(true, fmt::format("store '{}' cannot read the values that it holds: {}. Say "
                                      "how to with serde::upgraded, or give it {}",
                                      spec.name, *why, new_name));
    }
    if (const auto why = why_other_bytes(old.key(), now.key())) {
      report_lost_state(
          fmt::format("store '{}' would not find its entries, since its keys would have other "
                      "bytes: {}. Give it {}",
                      spec.name, *why, new_name));
    }
  }

  /// Whether another store has moved the other way, as when two names are mixed up.
  [[nodiscard]] bool has_changed_places(const Definition& old, const Definition& now) const {
    for (std::size_t store = 0; store < blueprint_.stores().size(); ++store) {
      const format::History history = history_of(blueprint_.serde_topic(store));
      if (!history.definitions().empty() &&
          std::ranges::equal(history.definitions().rbegin()->inputs(), now.inputs()) &&
          std::ranges::equal(define_store(blueprint_, store).inputs(), old.inputs()))
        return true;
    }
    return false;
  }

  void check_commits(std::size_t store, bool is_filled) {
    for (const auto& [id, task] : tasks_) {
      if (const auto why = why_unreadable(blueprint_, store, task)) return report(true, *why);
      if (!is_filled || !task.has_missed(blueprint_.changelog(store))) continue;
      // An input that the store has left goes on without it.
      const auto& part = blueprint_.subtopologies()[static_cast<std::size_t>(id.subtopology)];
      if (stores_fed_by(blueprint_, part).contains(store))
        return report_lost_state(missed_input(blueprint_.stores()[store]));
    }
  }

  void check_sample(std::size_t store) {
    const std::string& name = blueprint_.stores()[store].name;
    const ChangelogSample sample{blueprint_, store, traces_};
    if (sample.undecodable > 0) {
      return report(
          true,
          fmt::format(
              "store '{}' cannot decode {} of a sample of {} records, such as {}. Give the store a "
              "serde that also reads what was stored before, or give it a new name, and {}",
              name, sample.undecodable, sample.records, sample.first_failure, how_to_retire(name)));
    }
    if (sample.unfindable > 0) {
      return report_lost_state(fmt::format(
          "store '{}' would not find {} of a sample of {} records, since this build writes their "
          "keys as other bytes",
          name, sample.unfindable, sample.records));
    }
    if (sample.unhashed > 0 && is_behind_new_repartition(store)) {
      report_lost_state(
          fmt::format("store '{}' is behind a new repartition, which would send the keys of {} of "
                      "a sample of {} records away from their entries. Give it a new name, and {}",
                      name, sample.unhashed, sample.records, how_to_retire(name)));
    }
  }

  [[nodiscard]] bool is_behind_new_repartition(std::size_t store) const {
    const StoreSpec& spec = blueprint_.stores()[store];
    return !spec.options.partition_key &&
           std::ranges::any_of(
               blueprint_.sources_of(writer_of(blueprint_, store)), [&](std::size_t source) {
                 const NodeSpec& node = blueprint_.nodes()[source];
                 return node.is_hashed && !traces_.topics.contains(blueprint_.topic(source)) &&
                        node.codecs.key->traits().bare_type ==
                            spec.codecs.key->traits().bare_type &&
                        stores_relying_on(blueprint_, source).contains(store);
               });
  }

  /// Whether Weir has processed records of the topic.
  [[nodiscard]] bool has_read(const std::string& topic) const {
    return std::ranges::any_of(tasks_ | std::views::values, [&](const Checkpoint& task) {
      return task.lineage != Lineage::none && task.inputs.contains(topic) &&
             task.inputs.at(topic).partition_time != no_time;
    });
  }

  void check_new_store(std::size_t store) {
    const StoreSpec& spec = blueprint_.stores()[store];
    if (spec.options.source_topic && has_read(*spec.options.source_topic)) {
      return report(false, fmt::format("store '{}' is new, and will be filled from {}", spec.name,
                                       *spec.options.source_topic));
    }
    if (spec.follows_tables) {
      for (std::size_t table = 0; table < store; ++table) {
        const StoreSpec& other = blueprint_.stores()[table];
        const bool has_rows = traces_.filled.contains(blueprint_.changelog(table)) ||
                              (other.options.source_topic && has_read(*other.options.source_topic));
        if (!has_rows || other.global_topic || other.options.partition_key ||
            !feeds(blueprint_, writer_of(blueprint_, table), writer_of(blueprint_, store)))
          continue;
        return report_lost_state(
            fmt::format("store '{}' is new, and would lack the rows that '{}' already has. Compute "
                        "both again, with `weir reset` or under a new application.id",
                        spec.name, other.name));
      }
    }
    report(false, fmt::format("store '{}' is new, and starts empty", spec.name));
  }

  void check_repartition(std::size_t source) {
    const std::string& topic = blueprint_.topic(source);
    const std::string& name = blueprint_.nodes()[source].name;
    const format::History history = history_of(topic);
    const Definition now = define_repartition(blueprint_, source);
    const auto& earlier = history.definitions();
    const bool is_unchanged = earlier.empty() || is_same(*earlier.rbegin(), now);
    const bool is_in_use = is_unchanged || traces_.is_running || traces_.has_unread(topic);
    record(history, now, is_in_use);
    if (is_unchanged) return;
    const auto is_filled = [&](const std::string& each) { return traces_.filled.contains(each); };
    if (earlier.rbegin()->layout() != now.layout() &&
        std::ranges::any_of(now.destinations(), is_filled)) {
      return report_lost_state(
          fmt::format("'{}' was {} and is now {}, so it would send keys away from their entries. "
                      "Give the stores behind it new names",
                      name, earlier.rbegin()->layout(), now.layout()));
    }
    if (!is_in_use ||
        std::ranges::any_of(earlier, [&](const Definition& old) { return is_same(old, now); }))
      return;
    for (const Definition& old : earlier) {
      auto why = why_misread(old.key(), now.key());
      if (!why) why = why_misread(old.value(), now.value());
      if (!why) continue;
      return report(
          true,
          fmt::format(
              "the repartition '{}' cannot read the records that an earlier build writes to it: "
              "{}. Give it a new name, or stop that build and run it with --until-end first",
              name, *why));
    }
  }

  /// Until a build is on record, the commits tell which internal topics there are.
  [[nodiscard]] std::map<std::string, format::History> earlier_topics() const {
    std::map<std::string, format::History> all = manifest_.histories;
    if (!manifest_.builds.empty()) return all;
    for (const std::string& topic : traces_.filled) {
      if (committed_end(traces_.committed, topic).value_or(0) > 0)
        all.emplace(topic, history_of(topic));
    }
    for (const auto& [place, offset] : traces_.committed) {
      if (place.topic.starts_with(config_.application_id + "-") &&
          place.topic.ends_with("-repartition") && !blueprint_.is_input(place.topic))
        all.emplace(place.topic, history_of(place.topic));
    }
    return all;
  }

  void check_departed(format::History history) {
    const std::string topic = history.topic();
    const std::string name = name_in(config_, topic);
    if (config_.retired_names.contains(name) ||
        std::ranges::count(blueprint_.retired(), name) > 0) {
      history.set_is_retired(true);
      return report_.news.push_back(Manifest::Record::of(history));
    }
    // So that a later start can look again.
    if (!manifest_.histories.contains(topic)) report_.news.push_back(Manifest::Record::of(history));
    if (topic.ends_with("-repartition")) return check_departed_repartition(history);
    if (!traces_.filled.contains(topic) || has_run_before_) return;
    report(
        true,
        fmt::format(
            "store '{}' holds data in {}, but this build lacks it. If it was renamed, give it its "
            "name back. If it is meant to go, {}",
            name, topic, how_to_retire(name)));
  }

  void check_departed_repartition(const format::History& history) {
    const std::string& topic = history.topic();
    if (!traces_.topics.contains(topic)) return;
    // A rollback takes back a step with all that came of it.
    if (has_run_before_ && !history.definitions().empty() &&
        std::ranges::none_of(history.definitions().rbegin()->destinations(),
                             [&](const std::string& each) { return writes(each); }))
      return;
    if (traces_.is_running) {
      report_.awaited_repartitions.insert(topic);
      report(false, fmt::format("this build does not read {}, which the last process of the "
                                "running version empties as it stops",
                                topic));
    } else if (traces_.has_unread(topic)) {
      report(true, unread_repartition(config_, topic));
    }
  }

  [[nodiscard]] bool writes(const std::string& topic) const {
    return own_.contains(topic) ||
           std::ranges::any_of(blueprint_.nodes(), [&](const NodeSpec& node) {
             return node.kind == NodeKind::sink && node.name == topic;
           });
  }

  /// With the manifest, each task can tell that it has lost its offsets.
  void check_offsets_exist() {
    if (!traces_.committed.empty() || !manifest_.inputs.empty() || traces_.is_running) return;
    const auto filled = std::ranges::find_if(own_, [&](const std::string& topic) {
      bool has_any = false;
      if (traces_.filled.contains(topic))
        traces_.sample(topic, [&](const auto&, const auto&) { has_any = true; });
      return has_any;
    });
    const auto would_be_read = [&](const std::string& topic) {
      return blueprint_.is_input(topic) && traces_.has_unread(topic);
    };
    if (filled == own_.end() ||
        std::ranges::none_of(traces_.topics | std::views::keys, would_be_read))
      return;
    const std::string loss = fmt::format(
        "store '{}' has state in its changelog, but the group has no committed offset, so the "
        "input that it came from would count again",
        name_in(config_, *filled));
    report_loss(config_.skip_lost_input, loss,
                "Commit the offsets again with Kafka's own tool, or start afresh with `weir "
                "reset`. To go on as it is, set lost.input.action=skip");
  }

  const Blueprint& blueprint_;
  const Config& config_;
  const Manifest::Contents& manifest_;
  const Traces& traces_;
  Checkpoints tasks_ = checkpoints_of(blueprint_, traces_.committed);
  /// The topics of this build's stores and repartitions.
  std::set<std::string> own_;
  /// A build with just these is on record, so this is a restart or a rollback.
  bool has_run_before_ = false;
  BuildReport report_;
};

}  // namespace

void BuildReport::refuse_problems(const Log& log) const {
  std::vector<std::string_view> problems;
  for (const auto& [is_problem, text] : findings) {
    if (is_problem) problems.emplace_back(text);
  }
  if (!problems.empty()) throw Error{fmt::to_string(fmt::join(problems, ". Besides, "))};
  for (const std::string& loss : accepted_losses) log.warning("{}", loss);
}

BuildReport check_build(const Blueprint& blueprint, const Config& config,
                        const Manifest::Contents& manifest, const Traces& traces) {
  return BuildCheck{blueprint, config, manifest, traces}.run();
}

BuildReport check_build_has_all(const Blueprint& blueprint, const Config& config,
                                Manifest::Contents manifest, Traces traces) {
  manifest.builds.clear();
  traces.is_running = false;
  return check_build(blueprint, config, manifest, traces);
}

std::string unread_repartition(const Config& config, const std::string& topic) {
  return fmt::format(
      "this build does not read {}, which has unread records. Run the earlier build with "
      "--until-end first. To lose them, {}",
      topic, how_to_retire(name_in(config, topic)));
}

}  // namespace weir::detail
