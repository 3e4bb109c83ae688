#include <fmt/format.h>

#include <algorithm>
#include "base/text.hpp"
#include "commands.hpp"
#include "maintenance/reading.hpp"
#include "manifest/traces.hpp"
#include "serde/dates.hpp"
#include "session.hpp"
#include "topics/internal_topics.hpp"
#include "topics/manifest_topic.hpp"

namespace weir::detail::tool {
namespace {

struct InternalTopics {
  std::vector<std::string> own;
  /// Each with the id of the other application whose topic it may be.
  std::map<std::string, std::string> disputed;
};

/// The topics of "shop-eu" also start with "shop-". So where a longer id is known, a topic is this
/// application's only if its commits name it.
InternalTopics internal_topics(Session& session, const broker::CommittedOffsets& committed) {
  std::set<std::string> ids =
      retrying([&] { return kafka::list_groups(session.admin(), timeout); });
  constexpr std::string_view coordination = "-coordination";
  for (const auto& [topic, count] : session.topics()) {
    if (topic.ends_with(coordination))
      ids.insert(topic.substr(0, topic.size() - coordination.size()));
  }
  const auto is_in_commits = [&](const std::string& topic) {
    if (topic.ends_with("-changelog")) return committed_end(committed, topic).has_value();
    return std::ranges::any_of(committed,
                               [&](const auto& commit) { return commit.first.topic == topic; });
  };
  InternalTopics found;
  for (const auto& entry : session.topics()) {
    const std::string& topic = entry.first;
    const bool fits = topic.starts_with(session.id() + "-") &&
                      (topic.ends_with("-changelog") || topic.ends_with("-repartition"));
    const auto other = std::ranges::find_if(ids, [&](const std::string& id) {
      return id.size() > session.id().size() && topic.starts_with(id + "-");
    });
    if (fits && other != ids.end() && !is_in_commits(topic)) {
      found.disputed[topic] = *other;
    } else if (fits || topic == session.coordination_topic() ||
               topic == session.heartbeat_topic()) {
      found.own.push_back(topic);
    }
  }
  return found;
}

Timestamp parse_time(const std::string& text) {
  try {
    return std::max(parse_date(text, Duration{0}), Timestamp{});
  } catch (const SerdeError& error) {
    throw UsageError{fmt::format("--to takes start, end or a time, and not {}: {}", in_quotes(text),
                                 error.what())};
  }
}

broker::Offsets targets(Session& session, const std::set<std::string>& inputs,
                        const std::string& to) {
  std::vector<TopicPartition> places;
  for (const std::string& topic : inputs) {
    if (!session.topics().contains(topic)) throw Error{"there is no topic " + in_quotes(topic)};
    for (std::int32_t i = 0; i < session.topics().at(topic); ++i) places.push_back({topic, i});
  }
  return retrying([&] {
    if (to != "start" && to != "end") {
      return session.admin().offsets_at(places, parse_time(to), timeout);
    }
    return session.admin().list_offsets(
        places, to == "start" ? broker::Edge::start : broker::Edge::end, timeout);
  });
}

}  // namespace

void reset(const Config& config, const ResetRequest& request) {
  if (request.to != "start" && request.to != "end") parse_time(request.to);
  Session session{config};
  if (const auto members = session.members(); !members.empty()) {
    throw Error{fmt::format(
        "'{}' is still running in {}; stop it first. A process that was killed counts until its "
        "session times out",
        session.id(), fmt::join(members, ", "))};
  }
  const broker::CommittedOffsets committed = session.committed();
  const InternalTopics topics = internal_topics(session, committed);
  const std::vector<std::string>& internal = topics.own;
  for (const auto& [topic, other] : topics.disputed)
    fmt::print("keep {}, which may belong to '{}'\n", topic, printable(other));
  std::set<std::string> inputs{request.inputs.begin(), request.inputs.end()};
  for (const auto& [place, offset] : committed) {
    if (std::ranges::count(internal, place.topic) == 0) inputs.insert(place.topic);
  }
  if (inputs.empty() && internal.empty()) {
    throw Error{fmt::format("no application '{}' has run on this cluster", session.id())};
  }

  // With no metadata the lineage is gone, which tells every local store to start afresh.
  broker::CommittedOffsets offsets;
  for (const auto& [place, offset] : targets(session, inputs, request.to)) {
    offsets[place] = {offset, ""};
    fmt::print("move {} from {} to offset {}\n", place.name(),
               committed.contains(place) ? std::to_string(committed.at(place).offset) : "none",
               offset);
  }
  for (const std::string& topic : internal) fmt::print("delete {}\n", topic);
  if (!request.execute) return fmt::print("Nothing was changed. Add --execute to do this.\n");

  // The broker refuses this if a process has joined meanwhile, so it goes first.
  if (!offsets.empty()) {
    retrying([&] { session.clients().group().commit(offsets, timeout); }, 5 * timeout);
  }
  maintenance::delete_topics(session.admin(), internal);
  // This mark tells a start that its local files are meant to be thrown away.
  retrying([&] {
    if (!session.topics().contains(session.manifest_topic()))
      session.admin().create_topics({control_topics(config).back()}, 5 * timeout);
    append_to_manifest(session.clients(), session.manifest_topic(), {Manifest::Record::of_reset()});
  });
  fmt::print("Done. Output topics are as they were.\n");
  if (!topics.disputed.empty())
    fmt::print("If a topic that was kept is this application's, delete it before a start.\n");
}

}  // namespace weir::detail::tool
