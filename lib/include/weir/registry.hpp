#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

#include "weir/avro.hpp"
#include "weir/protobuf.hpp"

// Serdes in the framing of Confluent's Schema Registry. Needs the library weir-registry.

namespace weir {

namespace detail::registry {
class Client;
template <class Inner>
struct FramedSerde;
}  // namespace detail::registry

/// How to reach a Schema Registry. Write this with designated initializers: it may grow at the end.
struct RegistryOptions {
  /// The address, such as "https://registry:8081", with no user or password in it.
  std::string url;
  /// The user for basic authentication.
  std::string user = {};
  std::string password = {};  ///< That user's password. It is never logged.
  /// A PEM file of the authorities to trust, in place of the system's list.
  std::string ca_file = {};
  std::string certificate_file = {};  ///< A PEM file with this client's certificate.
  std::string key_file = {};          ///< A PEM file with that certificate's private key.
  /// How long a task waits out an outage before it fails. No record is skipped for one.
  Duration patience = std::chrono::minutes{4};
  /// Told of an outage now and then, in one line, in place of standard error.
  std::function<void(std::string_view)> on_warning = {};
  /// Gives a token to use in place of `user` and `password`. It is called before each request, from
  /// any thread, so it can renew the token. If it throws, that counts as an outage.
  std::function<std::string()> bearer_token = {};
  /// Further HTTP headers for each request, such as Confluent Cloud's `target-sr-cluster` and
  /// `Confluent-Identity-Pool-Id`.
  std::map<std::string, std::string> headers = {};
};

/// A client of a Schema Registry, for `serde::registered`. It needs the library weir-registry. It
/// connects when a serde first needs something, and copies share a cache of schemas.
///
/// A wrong URL or a refused login fails the task. Where the writer's schema is needed, a frame that
/// names none is a decoding error. Weir applies none of Confluent's data contract rules: a task
/// fails if it would write to a subject that has rules, or read what a rule has transformed.
class Registry {
 public:
  /// Makes no connection yet. Throws UsageError for wrong options.
  explicit Registry(RegistryOptions options);

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::registry::Client> inner_;
};

/// The name under which a schema is registered. For a changelog or a repartition, `<topic>` is the
/// name of that internal topic.
enum class Subject {
  topic,         ///< `<topic>-key` or `<topic>-value`
  record,        ///< The type's full name; for JSON, the schema's title.
  topic_record,  ///< `<topic>-<full name>`
};

/// How a registered serde writes. Write this with designated initializers.
struct Framing {
  Subject subject = Subject::topic;  ///< Confluent's subject name strategy.
  /// Register the schema if it is new. Otherwise it must be in the registry already.
  bool may_register = true;
  /// Write a GUID in a header, in place of an id before the bytes. Stores always use the id, and
  /// both forms are always read.
  bool in_header = false;
  /// Writes under the subject's latest schema as of the first record, and registers nothing there:
  /// Confluent's `use.latest.version`. Changelogs and repartitions still get the serde's own.
  bool use_latest_version = false;
  /// Refuse JSON that breaks the serde's own schema, both in reading and in writing.
  bool validates = false;
};

namespace serde {

/// Frames `serde::protobuf<Message>()`. Its file's imports are registered as references. A record
/// whose frame names a message of another name is refused.
template <class Message>
auto registered(const Registry& registry, detail::ProtobufSerde<Message> inner,
                Framing framing = {});

/// Frames `serde::avro<T>(schema)`. Each record is resolved from its writer's schema to that one.
/// The schema's references are registered under their subjects.
template <class T>
auto registered(const Registry& registry, const detail::avro::AvroSerde<T>& inner,
                Framing framing = {});

/// Frames `serde::json<T>()`, under a JSON Schema; see also `Framing::validates`. The schema is of
/// draft 7, unless its `$schema` names draft 4, 6, 2019-09 or 2020-12. In the last two, a `format`
/// is only a remark. A `$ref` must lead to a place in the same schema.
template <class T>
auto registered(const Registry& registry, detail::json::JsonSerde<T> inner, std::string_view schema,
                Framing framing = {});

/// Returns a serde of a `std::variant` of several registered types that share a topic. It tells
/// them apart by their names, so their subject should be `record` or `topic_record`.
template <class... Inner>
auto one_of(detail::registry::FramedSerde<Inner>... serdes);

}  // namespace serde
}  // namespace weir

#include "weir/detail/registry_impl.hpp"
