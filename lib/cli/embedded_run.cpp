#include "cli/embedded_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "base/clock.hpp"
#include "base/stored_data_error.hpp"
#include "base/text.hpp"
#include "base/topic_name.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

std::string readable(const Codec& codec, const std::optional<std::string>& bytes,
                     const SerdeContext& context) {
  return bytes ? printable(codec.to_text(*bytes, context)) : "null";
}

/// If so, as with plain text, a line that starts with a bracket is a record like any other.
bool takes_arrays(const Codec& codec, const std::string& topic) {
  try {
    const ValueBox value{codec};
    codec.decode(codec.from_text("[]", {topic}), value.get(), {topic});
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

bool has_several_outputs(const Blueprint& blueprint) {
  std::set<std::string> topics;
  for (const NodeSpec& node : blueprint.nodes()) {
    if (node.kind != NodeKind::sink || node.is_repartition) continue;
    if (node.pick_topic) return true;
    topics.insert(node.name);
  }
  return topics.size() > 1;
}

/// The files keep their records.
Config without_late_topic(Config config) {
  if (config.late_action == LateAction::keep) config.late_action = LateAction::drop;
  return config;
}

/// Null for no folder.
std::unique_ptr<Snapshot> admitted(const std::string& folder, const Blueprint& blueprint,
                                   const Config& config) {
  if (folder.empty()) return nullptr;
  auto snapshot = std::make_unique<Snapshot>(folder, config);
  std::ignore = snapshot->admit(blueprint);
  return snapshot;
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error{"cannot write to standard output"};
  }
}

}  // namespace

EmbeddedRun::EmbeddedRun(const Topology& topology, Config config,
                         const std::vector<std::string>& inputs, const std::string& snapshot)
    : config_{without_late_topic(std::move(config))},
      blueprint_{topology, config_.application_id},
      errors_{config_},
      names_topics_{has_several_outputs(blueprint_)},
      cluster_{blueprint_,
               config_,
               {1,
                system_now,
                [this](const std::string& topic, const RawRecord& record) { print(topic, record); },
                false,
                wakeup_.callback(),
                {},
                true,
                admitted(snapshot, blueprint_, config_).get()},
               {}} {
  for (const std::string& input : inputs) open(input);
}

void EmbeddedRun::open(const std::string& input) {
  std::map<std::string, const Codecs*> readable_topics;
  std::set<std::string> sources;
  for (const Subtopology& part : blueprint_.subtopologies()) {
    for (const std::size_t source : part.sources) {
      const NodeSpec& node = blueprint_.nodes()[source];
      if (!node.is_repartition) readable_topics[node.name] = &node.codecs;
      if (!blueprint_.is_fed_from_within(source)) sources.insert(node.name);
    }
  }
  std::set<std::string> globals;
  for (const std::size_t store : blueprint_.global_stores()) {
    readable_topics[*globals.insert(blueprint_.changelog(store)).first] =
        &blueprint_.stores()[store].topic_codecs();
  }
  std::vector<std::string_view> names;
  names.reserve(readable_topics.size());
  for (const auto& entry : readable_topics) names.emplace_back(entry.first);

  const std::size_t equals = input.find('=');
  const bool has_topic = equals != std::string::npos && is_topic_name(input.substr(0, equals));
  if (!has_topic && sources.size() != 1) {
    throw UsageError{fmt::format("say which topic {} is for, with --input TOPIC=FILE; there are {}",
                                 input, fmt::join(names, ", "))};
  }
  const std::string topic = has_topic ? input.substr(0, equals) : *sources.begin();
  if (const auto source = blueprint_.pattern_for(topic))
    readable_topics[topic] = &blueprint_.nodes()[*source].codecs;
  if (!readable_topics.contains(topic)) {
    throw UsageError{
        fmt::format("the topology does not read '{}'; it reads {}", topic, fmt::join(names, ", "))};
  }
  using Form = RecordSplitter::Form;
  const Codec& values = *readable_topics.at(topic)->value;
  auto sheet = CsvSheet::of(values.structure());
  const Form form = sheet ? Form::csv : takes_arrays(values, topic) ? Form::lines : Form::unknown;
  Input& added = inputs_.emplace_back(has_topic ? input.substr(equals + 1) : input,
                                      RecordSplitter{config_.max_record_bytes, form});
  added.sheet = std::move(sheet);
  added.topic = topic;
  added.codecs = readable_topics.at(topic);
  added.is_global = globals.contains(topic);
}

void EmbeddedRun::run(const std::function<bool()>& should_stop) {
  try {
    process(should_stop);
    cluster_.finish([&] {
      await_callbacks(100ms);
      return !should_stop();
    });
  } catch (const RecordError& error) {
    for (const Input& input : inputs_) {
      for (const auto& [offset, line] : input.recent_lines) {
        if (input.topic == error.failure().topic && offset == error.failure().offset)
          throw Error{fmt::format("{}: {}", input.file.place(line), error.what())};
      }
    }
    throw;
  }
  if (cluster_.has_pending_work()) config_.log.warning("stopped before every call had its reply");
  cluster_.close();
  flush_output();
}

void EmbeddedRun::process(const std::function<bool()>& should_stop) {
  const auto has_ended = [](const Input& input) { return input.file.has_ended(); };
  while (!should_stop()) {
    const bool is_fed = feed(0ms);
    const bool has_stepped = cluster_.step();
    if (!has_stepped && read_error_) std::rethrow_exception(read_error_);
    if (!has_stepped && std::ranges::all_of(inputs_, has_ended)) return;
    cluster_.punctuate();
    cluster_.commit_if_due();
    if (has_stepped || is_fed) continue;
    cluster_.advance_idle();
    flush_output();
    // The file and the callbacks cannot be waited for at once.
    cluster_.has_pending_work() ? await_callbacks(10ms) : void(feed(until_next_wake(100ms)));
  }
}

Duration EmbeddedRun::until_next_wake(Duration longest) {
  const Timestamp now = system_now();
  return std::clamp(cluster_.next_wake(), now, now + longest) - now;
}

void EmbeddedRun::await_callbacks(Duration longest) {
  flush_output();
  cluster_.commit_if_due();
  wakeup_.wait(until_next_wake(longest));
}

/// Gives each topic its next line, so that the tasks can merge them by time. Files of one topic
/// follow each other, and global stores are filled first.
bool EmbeddedRun::feed(Duration patience) try {
  if (read_error_) return false;
  const bool is_loading = std::ranges::any_of(
      inputs_, [](const Input& input) { return input.is_global && !input.file.has_ended(); });
  bool is_fed = false;
  for (auto input = inputs_.begin(); input != inputs_.end(); ++input) {
    const bool is_next = std::none_of(inputs_.begin(), input, [&](const Input& earlier) {
      return earlier.topic == input->topic && !earlier.file.has_ended();
    });
    if (!is_next || input->is_global != is_loading) continue;
    while (!cluster_.is_stocked(input->topic) && feed_line(*input, std::exchange(patience, 0ms)))
      is_fed = true;
  }
  return is_fed || (is_loading && std::ranges::all_of(inputs_, [](const Input& input) {
                      return !input.is_global || input.file.has_ended();
                    }));
} catch (const Error&) {
  read_error_ = std::current_exception();
  return true;
}

bool EmbeddedRun::feed_line(Input& input, Duration patience) try {
  const auto line = input.file.next(patience);
  if (input.sheet) {
    write_row(input, *input.sheet, line);
  } else if (line && !trim(*line).empty()) {
    write_line(input, *line, input.file.gives_lines());
  }
  return line.has_value();
} catch (const LongLine&) {
  fail_line(input, take_offset(input), {});
  return true;
}

void EmbeddedRun::write_row(Input& input, CsvSheet& sheet, std::optional<std::string_view> line) {
  std::optional<std::string> row;
  try {
    if (line) row = sheet.convert(*line);
    if (input.file.has_ended()) sheet.check_end();
  } catch (const SerdeError&) {
    return fail_line(input, take_offset(input), line.value_or(""));
  } catch (const Error& error) {
    throw Error{fmt::format("{}: {}", input.file.place(input.file.line_number()), error.what())};
  }
  if (row) write_line(input, *row, !sheet.has_header());
}

std::int64_t EmbeddedRun::take_offset(Input& input) {
  std::int64_t& offset = offsets_[input.topic];
  offset = std::max(offset + 1, input.file.line_number());
  input.recent_lines.emplace_back(offset, input.file.line_number());
  if (input.recent_lines.size() > 2 * LeapJudge::witnesses) input.recent_lines.pop_front();
  return offset;
}

void EmbeddedRun::fail_line(const Input& input, std::int64_t offset, std::string_view line) {
  const std::exception_ptr error = std::current_exception();
  OutputBatch letters;
  errors_.handle({Stage::decoding, input.topic, input.topic, 0, offset, std::nullopt,
                  std::string{line}, message_of(error), error, system_now()},
                 {}, system_now(), letters);
  ++unparsed_.read;
  ++unparsed_.dropped[std::string{drop_reason(Stage::decoding)}];
}

void EmbeddedRun::write_line(Input& input, std::string_view line, bool may_have_key) {
  const std::size_t tab = may_have_key ? line.find('\t') : std::string_view::npos;
  const std::int64_t offset = take_offset(input);
  RawRecord record{std::nullopt, std::nullopt};
  try {
    if (tab != std::string_view::npos) {
      record.key =
          input.codecs->key->from_text(line.substr(0, tab), {input.topic, true, &record.headers});
    }
    record.value =
        input.codecs->value->from_text(line.substr(tab + 1), {input.topic, false, &record.headers});
  } catch (const std::exception&) {
    if (is_no_records_fault(std::current_exception())) throw;
    return fail_line(input, offset, line);
  }
  is_feeding_ = true;
  cluster_.write(input.topic, std::move(record), offset);
  is_feeding_ = false;
}

const NodeSpec* EmbeddedRun::sink_of(const std::string& topic) const {
  const NodeSpec* picker = nullptr;
  for (std::size_t index = 0; index < blueprint_.nodes().size(); ++index) {
    const NodeSpec& node = blueprint_.nodes()[index];
    if (node.kind != NodeKind::sink) continue;
    if (node.pick_topic) picker = &node;
    if (!node.pick_topic && blueprint_.topic(index) == topic) return &node;
  }
  return topic == config_.dead_letter_topic ? nullptr : picker;
}

void EmbeddedRun::print(const std::string& topic, const RawRecord& record) {
  if (is_feeding_) return;
  const NodeSpec* sink = sink_of(topic);
  if (sink == nullptr) {
    return config_.log.warning("dead letter: {}", concealed(record.value.value_or("")));
  }
  if (sink->is_repartition) return;
  Headers headers = record.headers;
  fmt::print("{}{}\t{}\n", names_topics_ ? topic + '\t' : "",
             readable(*sink->codecs.key, record.key, {topic, true, &headers}),
             readable(*sink->codecs.value, record.value, {topic, false, &headers}));
}

Totals EmbeddedRun::totals() {
  Tally sum;
  sum.add(cluster_.totals());
  sum.add(unparsed_);
  return sum.totals();
}

}  // namespace weir::detail
