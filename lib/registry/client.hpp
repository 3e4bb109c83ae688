#pragma once

#include <google/protobuf/descriptor.pb.h>

#include <map>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "weir/registry.hpp"

namespace weir::detail::registry {

/// A schema of this program's.
struct OwnSchema {
  std::string type;
  std::string text;
  /// As others refer to it, and its subject then.
  std::string name = {};
  std::string subject = {};
  std::vector<OwnSchema> imports = {};
};

/// A schema that a record names.
struct WriterSchema {
  std::string type;
  std::optional<weir::avro::Schema> avro = {};
  google::protobuf::FileDescriptorProto protobuf = {};
  /// Of an Avro type, or a JSON Schema's title.
  std::string name = {};
};

struct Reference {
  std::string name;
  std::string subject;
  std::int64_t version = 0;
  static auto fields() {
    return weir::fields("name", &Reference::name, "subject", &Reference::subject, "version",
                        &Reference::version);
  }
};

/// Of Confluent's data contracts.
struct Rule {
  std::string name;
  std::string kind;
  std::string mode;
  bool is_disabled = false;
  static auto fields() {
    return weir::fields("name", defaulted(&Rule::name), "kind", defaulted(&Rule::kind), "mode",
                        defaulted(&Rule::mode), "disabled", defaulted(&Rule::is_disabled));
  }
};

struct RuleSet {
  std::vector<Rule> domain;
  std::vector<Rule> encoding;
  static auto fields() {
    return weir::fields("domainRules", defaulted(&RuleSet::domain), "encodingRules",
                        defaulted(&RuleSet::encoding));
  }
};

/// What the registry takes and gives about a schema.
struct Entry {
  std::optional<std::string> schema = {};
  std::optional<std::string> type = {};
  std::optional<std::vector<Reference>> references = {};
  std::optional<std::int32_t> id = {};
  std::optional<std::string> guid = {};
  std::optional<std::int64_t> version = {};
  std::optional<RuleSet> rules = {};
  static auto fields() {
    return weir::fields("schema", &Entry::schema, "schemaType", &Entry::type, "references",
                        &Entry::references, "id", &Entry::id, "guid", &Entry::guid, "version",
                        &Entry::version, "ruleSet", &Entry::rules);
  }
};

/// A map for several threads whose entries, once made, stay where they are.
template <class Key, class Value>
class Memo {
 public:
  /// `make` runs unlocked, since it may wait for the network.
  const Value& get(const auto& key, const auto& make) {
    if (const std::shared_lock lock{mutex_}; true) {
      if (const auto known = entries_.find(key); known != entries_.end()) return known->second;
    }
    Value made = make();
    const std::scoped_lock lock{mutex_};
    return entries_.try_emplace(Key{key}, std::move(made)).first->second;
  }

 private:
  std::shared_mutex mutex_;
  std::map<Key, Value, std::less<>> entries_;
};

class Client {
 public:
  explicit Client(RegistryOptions options) : options_{std::move(options)} {}

  /// Registers it or looks it up, with its imports. Throws EnvironmentError.
  [[nodiscard]] Entry publish(const std::string& subject, const OwnSchema& schema,
                              bool may_register) const;
  /// Throws EnvironmentError.
  [[nodiscard]] Entry latest(const std::string& subject) const;
  [[nodiscard]] WriterSchema understand(const Entry& entry) const;
  /// Throws EnvironmentError if the subject's writers must apply a rule, such as encryption.
  void refuse_rules(const std::string& subject, const Entry& entry) const;
  /// By the 4 bytes of an id, or the 16 of a GUID. Throws SerdeError if there is none such.
  /// Contexts may each use an id, so the subject of the topic, unless that is empty, tells which.
  const WriterSchema& fetch(std::string_view id, std::string_view topic, bool is_key);

 private:
  [[nodiscard]] Entry ask(const std::string& path, const std::optional<Entry>& body = {}) const;
  [[nodiscard]] std::optional<Entry> ask_if_there(const std::string& path) const;
  [[nodiscard]] Entry ask_by_id(std::string_view bytes, const std::string& subject) const;
  [[nodiscard]] Entry ask_by_guid(std::string_view bytes) const;
  void refuse_if_missed(const std::string& name);
  void add_avro(const Entry& entry, avro::Types& types, std::set<std::string>& seen) const;

  RegistryOptions options_;
  using Writers = Memo<std::string, WriterSchema>;
  /// For values and for keys, by topic.
  std::array<Memo<std::string, std::unique_ptr<Writers>>, 2> writers_;

  struct Miss {
    Instant until;
    std::string message;
  };
  /// By subject and id. A run of such records then costs few requests, and yet a schema that a
  /// lagging registry learns of is missed for only a moment longer.
  std::map<std::string, Miss> misses_;
  std::mutex misses_mutex_;
};

}  // namespace weir::detail::registry
