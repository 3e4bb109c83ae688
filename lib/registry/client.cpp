#include "registry/client.hpp"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include "avro/types.hpp"
#include "base/text.hpp"
#include "base/trial_encoding.hpp"
#include "registry/json_schema.hpp"
#include "registry/transport.hpp"

namespace weir {
namespace detail::registry {
namespace {

class SilentErrors final : public google::protobuf::io::ErrorCollector {
  void AddError(int /*line*/, int /*column*/, const std::string& /*message*/) override {}
};

/// The parser makes up a message for each `map<>`, which a frame's indexes do not count. One that
/// the text spells out has its option still uninterpreted.
void drop_map_entries(
    google::protobuf::RepeatedPtrField<google::protobuf::DescriptorProto>& messages) {
  for (auto message = messages.begin(); message != messages.end();) {
    drop_map_entries(*message->mutable_nested_type());
    message = message->options().map_entry() ? messages.erase(message) : message + 1;
  }
}

void refuse_rule(const Entry& entry, std::string_view owner, bool is_writing) {
  if (!entry.rules) return;
  for (const auto* rules : {&entry.rules->domain, &entry.rules->encoding}) {
    for (const Rule& rule : *rules) {
      const bool applies =
          is_writing ? rule.mode != "READ" : rule.mode != "WRITE" && rule.kind == "TRANSFORM";
      if (rule.is_disabled || !applies) continue;
      throw EnvironmentError{fmt::format(
          "{} has the rule {}, and Weir applies no rules, such as those that encrypt fields", owner,
          in_quotes(rule.name))};
    }
  }
}

/// A registry gives it back as it was given: as source, or as a descriptor in Base64.
google::protobuf::FileDescriptorProto parse_protobuf(const std::string& text) {
  google::protobuf::FileDescriptorProto file;
  if (std::string bytes; absl::Base64Unescape(text, &bytes) && file.ParseFromString(bytes))
    return file;
  file.Clear();
  google::protobuf::io::ArrayInputStream input{text.data(), static_cast<int>(text.size())};
  SilentErrors errors;
  google::protobuf::io::Tokenizer tokens{&input, &errors};
  if (!google::protobuf::compiler::Parser{}.Parse(&tokens, &file)) {
    throw SerdeError{"the record's Protobuf schema cannot be parsed"};
  }
  drop_map_entries(*file.mutable_message_type());
  return file;
}

std::string path_of(std::uint32_t id) {
  // A registry refuses to parse it, in words that could as well mean a wrong URL.
  if (id > INT32_MAX) throw SerdeError{fmt::format("no schema can have the id {}", id)};
  return fmt::format("/schemas/ids/{}", id);
}

}  // namespace

Entry Client::ask(const std::string& path, const std::optional<Entry>& body) const {
  const Serde json{serde::json<Entry>()};
  const std::string reply = call(options_, path, body ? json.to_bytes(*body) : std::nullopt);
  try {
    return json.from_bytes(reply);
  } catch (const SerdeError& error) {
    throw EnvironmentError{
        fmt::format("{} does not answer as a schema registry: {}", options_.url, error.what())};
  }
}

Entry Client::publish(const std::string& subject, const OwnSchema& schema,
                      bool may_register) const {
  Entry request{schema.text, schema.type, std::vector<Reference>{}};
  for (const OwnSchema& imported : schema.imports) {
    const Entry entry = publish(imported.subject, imported, may_register);
    request.references->push_back({imported.name, imported.subject, entry.version.value_or(0)});
  }
  const std::string path = "/subjects/" + escape(subject);
  try {
    return ask(path, request);
  } catch (const Refusal& refusal) {
    if (refusal.is_missing && TrialEncoding::is_under_way()) throw TrialEncoding::NewSchema{};
    if (!refusal.is_missing || !may_register) throw;
  }
  const Entry added = ask(path + "/versions", request);
  // Older registries tell only the id.
  return added.version ? added : ask(path, request);
}

Entry Client::latest(const std::string& subject) const {
  return ask(fmt::format("/subjects/{}/versions/latest", escape(subject)));
}

void Client::refuse_rules(const std::string& subject, const Entry& entry) const {
  const std::string owner = "the subject " + in_quotes(subject);
  refuse_rule(entry, owner, true);
  // An older version may be from before the rule.
  if (const auto newest =
          ask_if_there(fmt::format("/subjects/{}/versions/latest", escape(subject))))
    refuse_rule(*newest, owner, true);
}

const WriterSchema& Client::fetch(std::string_view id, std::string_view topic, bool is_key) {
  Writers& writers =
      *writers_.at(is_key ? 1 : 0).get(topic, [] { return std::make_unique<Writers>(); });
  return writers.get(id, [&] {
    const std::string subject =
        topic.empty() ? "" : fmt::format("{}-{}", topic, is_key ? "key" : "value");
    const std::string name = fmt::format("{} {}", subject, id);
    refuse_if_missed(name);
    try {
      const Entry entry = id.size() == 4 ? ask_by_id(id, subject) : ask_by_guid(id);
      refuse_rule(entry, "the record's schema", false);
      return understand(entry);
    } catch (const Refusal& refusal) {
      if (!refusal.is_missing) throw;
      const std::scoped_lock lock{misses_mutex_};
      misses_[name] = {steady_now() + Duration{50}, refusal.what()};
      throw SerdeError{refusal.what()};
    }
  });
}

void Client::refuse_if_missed(const std::string& name) {
  const std::scoped_lock lock{misses_mutex_};
  std::erase_if(misses_,
                [now = steady_now()](const auto& each) { return each.second.until <= now; });
  if (const auto miss = misses_.find(name); miss != misses_.end())
    throw SerdeError{miss->second.message};
}

std::optional<Entry> Client::ask_if_there(const std::string& path) const try {
  return ask(path);
} catch (const Refusal& refusal) {
  if (!refusal.is_missing) throw;
  return std::nullopt;
}

Entry Client::ask_by_id(std::string_view bytes, const std::string& subject) const {
  const std::string path = path_of(load_big_endian<std::uint32_t>(bytes));
  // Its writer may name subjects in another way.
  const auto entry =
      subject.empty() ? std::nullopt : ask_if_there(path + "?subject=" + escape(subject));
  return entry ? *entry : ask(path);
}

Entry Client::ask_by_guid(std::string_view bytes) const {
  Uuid guid;
  std::ranges::copy(bytes, guid.bytes.begin());
  const std::string name = Serde{serde::uuid}.to_text(guid);
  const auto find = [&]() -> std::optional<Entry> {
    try {
      return ask("/schemas/guids/" + name);
    } catch (const Refusal& refusal) {
      if (refusal.is_missing || refusal.status != 404) throw;
      return std::nullopt;
    }
  };
  if (auto entry = find()) return *entry;
  // A registry without GUIDs gives the same bare 404 as a wrong URL, or as a proxy with nothing
  // behind it. Only a registry can answer about an id.
  static_cast<void>(ask_if_there(path_of(INT32_MAX)));
  // It may have come back only just now.
  if (auto entry = find()) return *entry;
  throw SerdeError{
      fmt::format("the frame names the GUID {}, and this schema registry has no GUIDs", name)};
}

WriterSchema Client::understand(const Entry& entry) const {
  if (!entry.schema) throw EnvironmentError{options_.url + " does not answer as a schema registry"};
  WriterSchema writer{entry.type.value_or("AVRO")};
  if (writer.type == "PROTOBUF") writer.protobuf = parse_protobuf(*entry.schema);
  if (writer.type == "JSON") {
    writer.name = title_of(*entry.schema);
  }
  if (writer.type == "AVRO") {
    auto types = std::make_shared<avro::Types>();
    std::set<std::string> seen;
    add_avro(entry, *types, seen);
    writer.name = types->root->label();
    writer.avro = Access::make<weir::avro::Schema>(std::shared_ptr<const avro::Types>{types});
  }
  return writer;
}

void Client::add_avro(const Entry& entry, avro::Types& types, std::set<std::string>& seen) const {
  for (const auto& [name, subject, version] : entry.references.value_or(std::vector<Reference>{})) {
    if (!seen.insert(name).second) continue;
    // Old records outlive a version that is deleted softly.
    add_avro(ask(fmt::format("/subjects/{}/versions/{}?deleted=true", escape(subject), version)),
             types, seen);
  }
  types.add(entry.schema.value_or(""), avro::Author::other);
}

}  // namespace detail::registry

Registry::Registry(RegistryOptions options) {
  std::string& url = options.url;
  // Not shown, because it may hold a password.
  if ((!url.starts_with("http://") && !url.starts_with("https://")) ||
      url.find('@') != std::string::npos) {
    throw UsageError{
        "a registry's URL must start with http:// or https://, and hold no user or password"};
  }
  if (options.bearer_token && !options.user.empty())
    throw UsageError{"a registry takes a user or a bearer_token, and not both"};
  for (const auto& [name, value] : options.headers) {
    if ((name + value).find_first_of("\r\n") != std::string::npos)
      throw UsageError{"a header for a registry cannot hold a line break"};
  }
  url.erase(url.find_last_not_of('/') + 1);
  inner_ = std::make_shared<detail::registry::Client>(std::move(options));
}

}  // namespace weir
