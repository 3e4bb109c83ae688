#include "registry/client.hpp"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include "avro/types.hpp"
#include "base/trial_encoding.hpp"
#include "registry/json_schema.hpp"
#include "registry/transport.hpp"

namespace weir {
namespace detail::registry {
namespace {

class SilentErrors final : public google::protobuf::io::ErrorCollector {
  void AddError(int /*line*/, int /*column*/, const std::string& /*message*/) override {}
};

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

const WriterSchema& Client::fetch(std::string_view id) {
  return writers_.get(id, [&] {
    try {
      return understand(id.size() == 4 ? ask(path_of(load_big_endian<std::uint32_t>(id)))
                                       : ask_by_guid(id));
    } catch (const Refusal& refusal) {
      if (refusal.is_missing) throw SerdeError{refusal.what()};
      throw;
    }
  });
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
  try {
    static_cast<void>(ask(path_of(INT32_MAX)));
  } catch (const Refusal& refusal) {
    if (!refusal.is_missing) throw;
  }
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
    add_avro(ask(fmt::format("/subjects/{}/versions/{}", escape(subject), version)), types, seen);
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
  url.erase(url.find_last_not_of('/') + 1);
  inner_ = std::make_shared<detail::registry::Client>(std::move(options));
}

}  // namespace weir
