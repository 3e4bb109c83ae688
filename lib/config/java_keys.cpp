#include "config/java_keys.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

namespace weir::detail {
namespace {

/// The keys are separated by blanks, and one that ends in a dot stands for all that start so.
struct Verdict {
  std::string_view keys;
  std::string_view text;
};

constexpr auto ignored = std::to_array<Verdict>({
    {"default.key.serde default.value.serde default.list. key.serializer key.deserializer "
     "value.serializer value.deserializer window.size.ms windowed.inner.class.serde "
     "default.windowed. spring.json. json.value.type json.key.type",
     "each source, sink and store is given its serdes in code"},
    {"default.timestamp.extractor",
     "a source goes by the record's time unless SourceOptions::time says otherwise"},
    {"partitioner.", "keys are placed as by Java's default; a sink can be given a partitioner"},
    {"schema.registry. basic.auth. bearer.auth. auto.register.schemas use.latest.version "
     "latest.compatibility.strict normalize.schemas use.schema.id id.compatibility.strict "
     "key.subject.name.strategy value.subject.name.strategy specific.avro. specific.protobuf. "
     "avro. json.fail.invalid.schema apicurio.registry.",
     "a schema registry is set up in code, with RegistryOptions and Framing"},
    {"default.dsl.store dsl.store. rocksdb.config.setter enable.transactional.statestores "
     "statestore.uncommitted.max.bytes",
     "stores are in LMDB, which holds only what is committed; see StoreOptions"},
    {"default.interactive.query.isolation.level", "queries always see what is committed"},
    {"windowstore.changelog.additional.retention.ms",
     "a changelog is trimmed as its windows expire by event time"},
    {"state.cleanup.dir.max.age.ms allow.os.group.write.access",
     "state.dir is private to its user, and state.cleanup.delay.ms tidies it"},
    {"built.in.metrics.version enable.metrics.push metric.reporters metrics.num.samples "
     "metrics.recording.level metrics.sample.window.ms auto.include.jmx.reporter "
     "log.summary.interval.ms "
     "topology.description.push.enabled confluent.monitoring.",
     "metrics are served over HTTP, and given to Handlers::on_metrics"},
    {"default.client.supplier interceptor.classes processor.wrapper.class security.providers "
     "ssl.provider ssl.secure.random.implementation ssl.keymanager.algorithm "
     "ssl.trustmanager.algorithm sasl.oauthbearer.jwt.validator.class",
     "Weir cannot load Java classes"},
    {"group.protocol group.remote.assignor probing.rebalance.interval.ms task.assignor.class "
     "rack.aware.assignment.non_overlap_cost rack.aware.assignment.strategy "
     "rack.aware.assignment.traffic_cost upgrade.from client.tag.",
     "Weir places tasks by a protocol of its own"},
    {"buffered.records.per.partition max.poll.records poll.ms buffer.memory.allocation.strategy "
     "receive.buffer.bytes send.buffer.bytes",
     "input and output are buffered by size; see memory.max.bytes"},
    {"default.api.timeout.ms max.block.ms max.poll.interval.ms retries",
     "Weir waits and retries for up to task.timeout.ms"},
    {"bootstrap.resolve.timeout.ms", "the first contact may take startup.timeout.ms"},
    {"ensure.explicit.internal.resource.naming", "every store and repartition is named in code"},
    {"processing.exception.handler.global.enabled",
     "a global store's feed has the error policy of any processor"},
    {"auto.offset.reset isolation.level", "it applies to inputs alone, so it takes no such prefix"},
    {"exclude.internal.topics", "a pattern never matches Kafka's own topics"},
    {"share. internal.throw.on.fetch.stable.offset.unsupported internal.leave.group.on.close "
     "transaction.two.phase.commit.enable bootstrap.controllers",
     "it is for a kind of client that Weir does not use"},
    {"metadata.recovery. metadata.cluster.check.enable metadata.max.idle.ms "
     "socket.connection.setup.timeout.max.ms",
     "librdkafka manages its connections and metadata by itself"},
    {"ssl.protocol ssl.enabled.protocols", "OpenSSL agrees on the newest version of TLS"},
    {"sasl.login.refresh. sasl.login.retry. sasl.login.connect.timeout.ms "
     "sasl.login.read.timeout.ms sasl.kerberos.ticket.",
     "librdkafka renews a login by itself"},
    {"sasl.oauthbearer.jwks. sasl.oauthbearer.expected. sasl.oauthbearer.allow.unverified. "
     "sasl.oauthbearer.clock.skew.seconds sasl.oauthbearer.scope.claim.name",
     "it is the broker that checks a token"},
});

constexpr auto refused = std::to_array<Verdict>({
    {"acks request.required.acks",
     "Weir's guarantees rest on every replica's answer; write all, or remove it"},
    {"enable.idempotence", "Weir's guarantees rest on it; write true, or remove it"},
    {"enable.auto.commit", "offsets are committed with their output; write false, or remove it"},
    {"enable.auto.offset.store enable.partition.eof delivery.report.only.error partitioner",
     "Weir's guarantees rest on its own choice; remove it"},
    {"group.id", "the group is named by application.id; remove it"},
    {"group.instance.id",
     "a process that restarts gets its tasks back by its state.dir; remove it"},
    {"partition.assignment.strategy", "Weir places tasks by a protocol of its own; remove it"},
    {"transactional.id", "each process has its own; remove it"},
    {"ssl.engine.factory.class",
     "Weir cannot load Java classes; remove it, and write ssl.truststore.location"},
});

std::vector<std::string> words(std::string_view list) {
  return absl::StrSplit(std::string{list}, ' ');
}

bool covers(std::string_view keys, std::string_view key) {
  return std::ranges::any_of(words(keys), [&](const std::string& each) {
    return each.ends_with('.') ? key.starts_with(each) : key == each;
  });
}

std::optional<std::string_view> verdict_on(std::string_view key, const auto& verdicts) {
  for (const Verdict& verdict : verdicts) {
    if (covers(verdict.keys, key)) return verdict.text;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> why_ignored(std::string_view key) {
  return verdict_on(key, ignored);
}

bool changes_nothing(std::string_view key, std::string_view value) {
  const std::string text = absl::AsciiStrToLower(std::string{value});
  if (covers("acks request.required.acks", key)) return text == "all" || text == "-1";
  return (key == "enable.idempotence" && text == "true") ||
         (key == "enable.auto.commit" && text == "false") ||
         (text.empty() && verdict_on(key, refused));
}

std::optional<std::string_view> cure_for(std::string_view key, std::string_view value) {
  return changes_nothing(key, value) ? std::nullopt : verdict_on(key, refused);
}

bool has_wider_range(std::string_view key) {
  return covers(
      "auto.commit.interval.ms batch.size compression.level connections.max.idle.ms "
      "fetch.max.bytes fetch.min.bytes fetch.wait.max.ms max.partition.fetch.bytes "
      "message.max.bytes metadata.max.age.ms reconnect.backoff. request.timeout.ms retry.backoff. "
      "sasl.kerberos.min.time.before.relogin socket.connection.setup.timeout.ms "
      "transaction.timeout.ms",
      key);
}

std::vector<std::string> topic_keys() {
  return words(
      "cleanup.policy compression.type delete.retention.ms file.delete.delay.ms flush.messages "
      "flush.ms index.interval.bytes local.retention.bytes local.retention.ms "
      "max.compaction.lag.ms max.message.bytes message.timestamp.after.max.ms "
      "message.timestamp.before.max.ms message.timestamp.type min.cleanable.dirty.ratio "
      "min.compaction.lag.ms min.insync.replicas retention.bytes retention.ms segment.bytes "
      "segment.index.bytes segment.jitter.ms segment.ms unclean.leader.election.enable");
}

}  // namespace weir::detail
