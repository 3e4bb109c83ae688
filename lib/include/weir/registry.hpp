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

/// Write this with designated initializers: it may grow at the end.
struct RegistryOptions {
  std::string url;  ///< Such as "https://registry:8081", with no user or password in it.
  /// For basic authentication.
  std::string user = {};
  std::string password = {};  ///< It is never logged.
  /// PEM files: whom to trust in place of the system's list, and this client's own identity.
  std::string ca_file = {};
  std::string certificate_file = {};  ///< The client's certificate.
  std::string key_file = {};          ///< Its private key.
  /// How long a task waits out an outage before it fails. No record is skipped for one.
  Duration patience = std::chrono::minutes{4};
  /// Told of an outage now and then, in one line, in place of standard error.
  std::function<void(std::string_view)> on_warning = {};
  /// In place of `user` and `password`. It is asked before each request, from any thread, so it
  /// can renew a token. If it throws, that counts as an outage.
  std::function<std::string()> bearer_token = {};
  /// For each request, such as Confluent Cloud's `target-sr-cluster` and
  /// `Confluent-Identity-Pool-Id`.
  std::map<std::string, std::string> headers = {};
};

/// Copies share a cache. It connects when a serde first needs something.
class Registry {
 public:
  /// Throws UsageError.
  explicit Registry(RegistryOptions options);

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::registry::Client> inner_;
};

/// The name under which a schema is registered.
enum class Subject {
  topic,         ///< `<topic>-key` or `<topic>-value`
  record,        ///< The type's full name; for JSON, the schema's title.
  topic_record,  ///< `<topic>-<full name>`
};

/// How a serde writes. Each reads both forms. Write this with designated initializers.
struct Framing {
  Subject subject = Subject::topic;  ///< Confluent's subject name strategy.
  /// Otherwise the schema must be in the registry already.
  bool may_register = true;
  /// A GUID in a header, in place of an id before the bytes. Stores always use the id.
  bool in_header = false;
  /// Writes under the subject's latest schema as of the first record, and registers nothing there:
  /// Confluent's `use.latest.version`. Changelogs and repartitions still get the serde's own.
  bool use_latest_version = false;
  /// For JSON: refuses what breaks the serde's own schema, both ways.
  bool validates = false;
};

namespace serde {

/// Frames `serde::protobuf<Message>()`. Its file's imports are registered as references. A record
/// whose frame names a message of another name is refused.
template <class Message>
auto registered(const Registry& registry, detail::ProtobufSerde<Message> inner,
                Framing framing = {});

/// Frames `serde::avro<T>(schema)`. Each record is resolved from its writer's schema to that one.
template <class T>
auto registered(const Registry& registry, const detail::avro::AvroSerde<T>& inner,
                Framing framing = {});

/// Frames `serde::json<T>()`, under a JSON Schema. See also `Framing::validates`.
template <class T>
auto registered(const Registry& registry, detail::json::JsonSerde<T> inner, std::string_view schema,
                Framing framing = {});

/// A `std::variant` of several registered types that share a topic, told apart by their names.
/// Their subject should be `record` or `topic_record`.
template <class... Inner>
auto one_of(detail::registry::FramedSerde<Inner>... serdes);

}  // namespace serde
}  // namespace weir

#include "weir/detail/registry_impl.hpp"
