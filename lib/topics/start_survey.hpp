#pragma once

#include "broker/sampling.hpp"
#include "manifest/build_check.hpp"
#include "partitioning/key_census.hpp"
#include "replica/store_history.hpp"
#include "topics/topic_admin.hpp"

namespace weir::detail {

/// Finds out what earlier runs have left on the brokers, before a build writes anything there. It
/// blocks, and throws as TopicAdmin does.
class StartSurvey {
 public:
  /// Reads the manifest's topic into `manifest`.
  StartSurvey(const Config& config, const Blueprint& blueprint, broker::Clients& clients,
              TopicAdmin& topics, Manifest& manifest);

  /// `earlier_inputs` are known from elsewhere to have been read.
  BuildReport check_build(const std::set<TopicPartition>& earlier_inputs);

  // Call these after that.
  [[nodiscard]] const Traces& traces() const { return traces_; }
  [[nodiscard]] StartFacts facts();
  /// Gives it keys from the unread records of the inputs that stores rely on, and returns those.
  /// Throws Error if a new table would be filled with misplaced rows.
  std::vector<KeyCensus::Input> sample_keys(KeyCensus& census);

 private:
  using Spans = std::map<TopicPartition, broker::OffsetSpan>;

  broker::Consumer& logs();
  [[nodiscard]] std::vector<TopicPartition> places_in(const std::string& topic,
                                                      std::int32_t most = INT32_MAX) const;
  Spans extents(broker::Consumer& consumer, const std::vector<TopicPartition>& places);
  void find_traces(const std::set<TopicPartition>& earlier_inputs);
  [[nodiscard]] bool fills_new_table(std::size_t source) const;
  Spans unread_spans(std::size_t source, const std::string& topic);
  /// Keys that all lie in one partition fit every hash, so only they themselves can show that the
  /// topic has grown since. Empty unless it may have.
  std::vector<std::string> founding_keys(const KeyCensus::Input& input, KeyCensus& census);

  const Config& config_;
  const Blueprint& blueprint_;
  broker::Clients& clients_;
  TopicAdmin& topics_;
  Manifest& manifest_;
  std::unique_ptr<broker::Consumer> logs_;
  Traces traces_;
};

/// Whether a repartition has records past the group's offsets. It blocks, and throws KafkaError.
bool has_unread_records(broker::Clients& clients, const std::string& topic);

}  // namespace weir::detail
