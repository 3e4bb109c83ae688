#include "config/java_login.hpp"

#include <fmt/format.h>

#include <charconv>
#include <vector>

#include "base/text.hpp"
#include "base/text_decoder.hpp"
#include "weir/errors.hpp"

namespace weir::detail {
namespace {

struct LoginModule {
  /// Without its package.
  std::string name;
  std::map<std::string, std::string> options;
};

std::string simple_name(std::string_view java_class) {
  return std::string{trim(java_class.substr(java_class.rfind('.') + 1))};
}

/// Passes over blanks and comments.
std::string_view past_comments(std::string_view text) {
  for (text = trim(text); text.starts_with("//") || text.starts_with("/*"); text = trim(text)) {
    const std::string_view end = text.starts_with("//") ? "\n" : "*/";
    const std::size_t at = text.find(end, 2);
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
  }
  return text;
}

/// What follows a backslash, as java.io.StreamTokenizer reads it.
void take_escape(std::string_view& text, std::string& word) {
  constexpr std::string_view names = "abfnrtv";
  constexpr std::string_view named = "\a\b\f\n\r\t\v";
  const std::string_view digits = text.substr(0, text.front() <= '3' ? 3 : 2);
  std::uint8_t code = 0;
  const char* end = std::from_chars(digits.begin(), digits.end(), code, 8).ptr;
  if (end != digits.begin()) {
    word += to_utf8(std::u16string(1, code));
    return text.remove_prefix(static_cast<std::size_t>(end - digits.begin()));
  }
  const std::size_t place = names.find(text.front());
  word += place != std::string_view::npos ? named[place] : text.front();
  text.remove_prefix(1);
}

std::string take_word(std::string_view& text, const std::string& key) {
  text = past_comments(text);
  std::string word;
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    word = text.substr(0, text.find_first_of(" \t\r\n=;"));
    word = word.substr(0, word.find("/*"));
    text = past_comments(text.substr(word.size()));
    return word;
  }
  const char quote = text.front();
  for (text.remove_prefix(1); !text.starts_with(quote);) {
    if (text.size() < 2) throw UsageError{key + " lacks a closing quote"};
    const char next = text.front();
    text.remove_prefix(1);
    next == '\\' ? take_escape(text, word) : void(word += next);
  }
  text = past_comments(text.substr(1));
  return word;
}

/// Such as: a.b.Module required name="value" other=value;
LoginModule parse_jaas(const GivenSetting& jaas) {
  std::string_view text = jaas.value;
  LoginModule module{simple_name(take_word(text, jaas.key))};
  while (!text.empty() && !text.starts_with(';')) {
    const std::string name = take_word(text, jaas.key);
    if (!text.starts_with('=')) continue;
    text.remove_prefix(1);
    module.options[name] = take_word(text, jaas.key);
  }
  return module;
}

class JaasTranslator {
 public:
  JaasTranslator(const GivenSetting& jaas, GivenSettings& settings)
      : key_{jaas.key}, module_{parse_jaas(jaas)}, settings_{settings} {}

  void translate(bool has_token_handler) {
    if (module_.name == "OAuthBearerLoginModule") return translate_oauth();
    if (module_.name == "Krb5LoginModule") {
      copy("keyTab", "sasl.kerberos.keytab");
      copy("principal", "sasl.kerberos.principal");
      copy("serviceName", "sasl.kerberos.service.name");
    } else if (!(copy("username", "sasl.username") && copy("password", "sasl.password")) &&
               !has_token_handler) {
      throw UsageError{key_ +
                       " has no username and password; write sasl.username and sasl.password, or "
                       "sasl.mechanism=OAUTHBEARER and fetch tokens in Handlers::on_token_needed"};
    }
  }

 private:
  void set(const std::string& name, std::string value) {
    settings_.try_emplace(name, GivenSetting{key_, std::move(value)});
  }

  bool copy(const std::string& option, const std::string& name) {
    if (!module_.options.contains(option)) return false;
    set(name, module_.options.at(option));
    return true;
  }

  void translate_oauth() {
    copy("clientId", "sasl.oauthbearer.client.id");
    copy("clientSecret", "sasl.oauthbearer.client.secret");
    copy("scope", "sasl.oauthbearer.scope");
    constexpr std::string_view prefix = "extension_";
    std::vector<std::string> extensions;
    for (const auto& [name, value] : module_.options) {
      if (name.starts_with(prefix)) extensions.push_back(name.substr(prefix.size()) + "=" + value);
    }
    if (!extensions.empty())
      set("sasl.oauthbearer.extensions", fmt::to_string(fmt::join(extensions, ",")));
    const auto subject = module_.options.find("unsecuredLoginStringClaim_sub");
    if (subject == module_.options.end()) return;
    set("enable.sasl.oauthbearer.unsecure.jwt", "true");
    set("sasl.oauthbearer.config", "principal=" + subject->second);
  }

  std::string key_;
  LoginModule module_;
  GivenSettings& settings_;
};

/// Kafka's own classes do what librdkafka does.
void drop_classes(GivenSettings& settings, bool has_token_handler) {
  for (const char* name :
       {"sasl.login.class", "sasl.login.callback.handler.class",
        "sasl.client.callback.handler.class", "sasl.oauthbearer.jwt.retriever.class"}) {
    const auto given = take(settings, name);
    const std::string_view value = given ? trim(given->value) : "";
    if (value.empty() || has_token_handler) continue;
    if (!value.starts_with("org.apache.kafka.") || value.ends_with("FileJwtRetriever")) {
      throw UsageError{fmt::format(
          "{} names a Java class, which Weir cannot load; remove it, and fetch tokens in "
          "Handlers::on_token_needed",
          given->key)};
    }
    if (value.ends_with("JwtBearerJwtRetriever")) {
      settings.try_emplace("sasl.oauthbearer.grant.type",
                           GivenSetting{given->key, "urn:ietf:params:oauth:grant-type:jwt-bearer"});
    }
  }
}

}  // namespace

void translate_login(GivenSettings& settings, bool has_token_handler) {
  drop_classes(settings, has_token_handler);
  for (const std::string part : {"id", "secret"}) {
    rename(settings, "sasl.oauthbearer.client.credentials.client." + part,
           "sasl.oauthbearer.client." + part);
  }
  rename(settings, "sasl.oauthbearer.assertion.template.file",
         "sasl.oauthbearer.assertion.jwt.template.file");
  if (const auto jaas = take(settings, "sasl.jaas.config"); jaas && !trim(jaas->value).empty())
    JaasTranslator{*jaas, settings}.translate(has_token_handler);
  // Java takes the program's path, and librdkafka a whole command, whose default finds it.
  const auto kinit = settings.find("sasl.kerberos.kinit.cmd");
  if (kinit != settings.end() && trim(kinit->second.value).ends_with("/kinit"))
    settings.erase(kinit);

  const auto url = settings.find("sasl.oauthbearer.token.endpoint.url");
  if (url == settings.end() || has_token_handler || trim(url->second.value).empty()) return;
  if (!trim(url->second.value).starts_with("http")) {
    throw UsageError{url->second.key +
                     " must start with https:// or http://; to read a token from a file, remove "
                     "it, and do that in Handlers::on_token_needed"};
  }
  settings.try_emplace("sasl.oauthbearer.method", GivenSetting{url->second.key, "oidc"});
}

}  // namespace weir::detail
