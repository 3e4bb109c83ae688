#include "maintenance/cut.hpp"

#include "base/progress_notes.hpp"
#include "base/text.hpp"
#include "broker/packs.hpp"
#include "replica/changelog_records.hpp"
#include "weir/detail/packing.hpp"

namespace weir::detail::maintenance {
namespace {

using namespace std::chrono_literals;

void append_with_offset(const InputRecord& record, std::string& block) {
  append_big_endian(record.offset, block);
  pack(record.key, block);
  pack(record.value, block);
  pack(record.time, block);
  std::string headers;
  pack_headers(record.headers, headers);
  pack(headers, block);
}

InputRecord take_with_offset(Unpacker& block) {
  const auto offset = block.number<std::int64_t>();
  return {block.bytes(), block.bytes(), block.time(),
          offset,        false,         Unpacker{block.bytes().value_or("")}.headers()};
}

}  // namespace

Cut::Cut(Deployment& deployment, ScratchCopies& copies, Rows rows)
    : deployment_{deployment}, copies_{copies} {
  find_logs(rows);
  std::vector<std::string> topics;
  for (const auto& [topic, count] : inputs_) topics.push_back(topic);
  for (const auto& [place, log] : logs_) {
    places_.push_back(place);
    if (log.store && place.partition == 0) topics.push_back(place.topic);
  }
  const auto present_ids = [&] { return clients_.admin().topic_ids(topics, timeout); };
  ids_ = retrying(present_ids);
  clients_.open_consumers(1, std::max<std::size_t>(logs_.size(), 1));
  for (const auto& [place, start] : edges_of(clients_, places_, broker::Edge::start))
    logs_.at(place).first = logs_.at(place).position = start;

  catch_up();
  const Duration patience = deployment.config.task_timeout;
  for (const Instant deadline = steady_now() + patience; !try_in_pause(); catch_up()) {
    if (steady_now() > deadline) {
      throw Error{fmt::format("found no moment without a commit under way in {} (task.timeout.ms)",
                              format_duration(patience))};
    }
    deployment.config.log.info("a commit was under way, so it tries again");
    // The application needs time to make up for the pause.
    sleep_for(2 * cluster::Pause::longest);
  }
  for (auto& [place, log] : logs_) log.reader.reset();
  if (retrying(present_ids) != ids_) throw Error{"a topic was deleted meanwhile; run this again"};
}

void Cut::find_logs(Rows rows) {
  const Blueprint& blueprint = deployment_.blueprint;
  const auto add = [&](const std::string& topic, std::optional<std::size_t> store) {
    if (!deployment_.all_topics.contains(topic)) return;
    for (const TopicPartition& place : places_of({{topic, deployment_.all_topics.at(topic)}}))
      logs_.try_emplace(place, Followed{store});
  };
  for (const std::size_t store : copies_.stores()) add(blueprint.changelog(store), store);
  for (const std::size_t source : blueprint.time_graph().sources_in_order()) {
    if (rows == Rows::copied && blueprint.is_fed_from_within(source))
      add(blueprint.topic(source), std::nullopt);
  }
}

InputPosition Cut::position_in(const TopicPartition& place) const {
  for (std::int32_t part = 0; part < std::ssize(deployment_.blueprint.subtopologies()); ++part) {
    const auto task = tasks_.find({part, place.partition});
    if (task != tasks_.end() && task->second.inputs.contains(place.topic))
      return task->second.inputs.at(place.topic);
  }
  return {logs_.at(place).first};
}

Timestamp Cut::floor(std::size_t store, std::int32_t partition) const {
  const auto task = tasks_.find(copies_.task_of(store, partition));
  if (task == tasks_.end()) return no_time;
  return task->second.times.get(CommittedTimes::Kind::floor,
                                deployment_.blueprint.stores()[store].name);
}

void Cut::measure() {
  offsets_ = committed_in(clients_, inputs_);
  ends_ = edges_of(clients_, places_, broker::Edge::end);
  tasks_ = checkpoints_of(deployment_.blueprint, offsets_);
  for (const auto& [task, checkpoint] : tasks_) {
    if (is_resharding(checkpoint)) throw Error{std::string{unfinished_reshard}};
    for (const std::size_t store : deployment_.blueprint.stores_of(task)) {
      const TopicPartition place{deployment_.blueprint.changelog(store), task.partition};
      const ChangelogEnd end = checkpoint.end_of(place.topic).value_or(ChangelogEnd{});
      if (!copies_.stores().contains(store)) continue;
      if (end.offset > 0 && (!ends_.contains(place) || end.offset > ends_.at(place) ||
                             differ(end.topic_id, ids_.at(place.topic)))) {
        throw Error{fmt::format(
            "the changelog {} was deleted, re-created or truncated. Start the application first, "
            "which names the ways on",
            place.name())};
      }
      if (end.is_void_after && logs_.contains(place)) logs_.at(place).void_from = end.offset;
    }
  }
}

void Cut::start_at(const TopicPartition& place, Followed& log, std::int64_t offset) {
  // A consumer has only one reader of a partition at a time.
  log.reader.reset();
  log.reader = clients_.logs().read(
      place, offset, [] {},
      log.store ? broker::on_damaged_changelog(deployment_.config)
                : broker::on_damaged_input(deployment_.config));
  log.first = log.position = offset;
  log.blocks.clear();
}

/// Each round has only what was written during the one before.
void Cut::catch_up() {
  constexpr int most_rounds = 10;
  for (int round = 0; round < most_rounds; ++round) {
    const Instant began = steady_now();
    measure();
    for (auto& [place, log] : logs_) {
      const std::int64_t needed = log.store ? log.position : position_in(place).offset;
      if (!log.reader || needed > log.position) start_at(place, log, needed);
    }
    read_to_ends(Instant::max());
    const auto took = std::chrono::ceil<Duration>(steady_now() - began);
    if (took < cluster::Pause::longest / 4) return;
    for (const std::size_t store : copies_.stores()) {
      const std::string& topic = deployment_.blueprint.changelog(store);
      auto settings = retrying([&] { return clients_.admin().describe_topics({topic}, timeout); });
      LogExtent log;
      if (const auto life = parse_number<std::int64_t>(settings[topic]["delete.retention.ms"]))
        log.tombstone_life = Duration{*life};
      if (took <= longest_absence(log)) continue;
      throw Error{
          fmt::format("reading {} has taken {}, in which it may have missed a deletion. Raise "
                      "its delete.retention.ms to more than twice that",
                      topic, format_duration(took))};
    }
  }
}

bool Cut::try_until(Instant deadline) {
  measure();
  return read_to_ends(deadline) && offsets_ == committed_in(clients_, inputs_);
}

void Cut::ask_for_pause(Duration length) {
  retrying([&] {
    if (!coordination_)
      coordination_.emplace(clients_, "snapshot", deployment_.config.coordination_topic());
    coordination_->add(std::nullopt, cluster::encode(cluster::Pause{length}));
    coordination_->flush();
  });
}

bool Cut::try_in_pause() {
  if (try_until(steady_now() + cluster::Pause::longest)) return true;
  if (deployment_.members().empty()) return false;
  ask_for_pause(cluster::Pause::longest);
  const Instant began = steady_now();
  const Instant deadline = began + cluster::Pause::longest;
  bool has_cut = false;
  // The commits that were under way come first.
  while (!has_cut && steady_now() < deadline) has_cut = try_until(deadline);
  ask_for_pause(0ms);
  deployment_.config.log.info("commits were paused for {}",
                              format_duration(std::chrono::ceil<Duration>(steady_now() - began)));
  return has_cut;
}

bool Cut::read_to_ends(Instant deadline) {
  const auto lag = [&] {
    std::int64_t sum = 0;
    for (const auto& [place, log] : logs_)
      sum += std::max<std::int64_t>(ends_.at(place) - log.position, 0);
    return sum;
  };
  std::int64_t left = lag();
  ProgressNotes progress{deployment_.config.log, "reading the changelogs", left};
  for (Instant moved_at = steady_now(); left > 0;) {
    if (steady_now() > deadline) return false;
    for (auto& [place, log] : logs_) {
      if (log.position < ends_.at(place)) poll(place, log);
    }
    const std::int64_t before = std::exchange(left, lag());
    progress.add(before - left);
    if (left < before) {
      moved_at = steady_now();
    } else if (steady_now() - moved_at < deployment_.config.task_timeout) {
      sleep_for(1ms);
    } else {
      throw Error{
          "cannot read the changelogs: the broker is out of reach, or a transaction stays open"};
    }
  }
  return true;
}

void Cut::poll(const TopicPartition& place, Followed& log) {
  InputBatch batch = log.reader->poll(1024);
  log.position = log.reader->position();
  std::erase_if(batch.records,
                [&](const InputRecord& each) { return each.offset >= log.void_from; });
  const StoreSpec* store = log.store ? &deployment_.blueprint.stores()[*log.store] : nullptr;
  if (log.store && !batch.records.empty()) {
    auto changes = std::make_shared<RecordBuffer>();
    for (const InputRecord& record : batch.records) {
      if (record.key) add_change(*store, record, *changes);
    }
    copies_.add(*log.store, place.partition, std::move(changes));
  } else if (!batch.records.empty()) {
    std::string block;
    for (const InputRecord& record : batch.records) append_with_offset(record, block);
    log.blocks.push_back(rows_.size());
    rows_.push(block);
  }
  if (!log.reader->is_out_of_range()) return;
  // The application purges only rows that it has processed, and windows that have expired.
  const std::int64_t start = edges_of(clients_, {place}, broker::Edge::start).at(place);
  if (start <= log.position || (store != nullptr && !store->has_windows()))
    throw Error{fmt::format("{} no longer has offset {}", place.name(), log.position)};
  start_at(place, log, start);
}

void Cut::for_each_row(const TopicPartition& place,
                       const std::function<void(const InputRecord&)>& visit) const {
  const Followed& log = logs_.at(place);
  const InputPosition from = position_in(place);
  if (from.offset < log.first || from.offset > ends_.at(place) ||
      differ(from.topic_id, ids_.at(place.topic))) {
    throw Error{
        fmt::format("{} has lost records that were not yet processed. Start the application "
                    "first, which names the ways on",
                    place.name())};
  }
  for (const std::size_t index : log.blocks) {
    const std::string block = rows_.read(index);
    for (Unpacker rest{block}; !rest.rest().empty();) {
      const InputRecord record = take_with_offset(rest);
      if (record.offset < from.offset || record.offset >= ends_.at(place)) continue;
      if (record.key != broker::pack_key || !place.topic.ends_with("-repartition")) {
        visit(record);
        continue;
      }
      const broker::RowForm as_json;
      std::vector<InputRecord> rows;
      broker::Expansions expansions;
      broker::unpack(record, as_json, rows, expansions);
      for (const InputRecord& row : rows) {
        if (std::pair{row.offset, row.index} >= from.place()) visit(row);
      }
    }
  }
}

}  // namespace weir::detail::maintenance
