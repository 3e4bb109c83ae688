#include "config/key_stores.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/ssl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <system_error>

#include "base/text.hpp"
#include "config/properties.hpp"

namespace weir::detail {
namespace {

struct Pem {
  std::string key;
  std::string certificates;
};

std::string take(Properties& properties, const std::string& name) {
  auto node = properties.extract(name);
  return node ? std::move(node.mapped()) : "";
}

/// In a properties file, continued lines lose the line breaks that OpenSSL needs.
Pem split_pem(std::string_view text) {
  constexpr std::string_view begin = "-----BEGIN ";
  constexpr std::string_view dashes = "-----";
  Pem pem;
  for (std::size_t at = 0; (at = text.find(begin)) != std::string_view::npos;) {
    text.remove_prefix(at + begin.size());
    const std::string_view label = text.substr(0, text.find(dashes));
    const std::size_t end = text.find("-----END ");
    if (end == std::string_view::npos || end < label.size() + dashes.size())
      throw Error{"a PEM block has no end"};
    std::string body{trim(text.substr(0, end).substr(label.size() + dashes.size()))};
    // Only an encrypted key of the old kind has headers, and it needs its lines as they are.
    if (body.find(':') == std::string::npos) {
      std::erase_if(body, absl::ascii_isspace);
      body = fmt::to_string(
          fmt::join(std::vector<std::string>(absl::StrSplit(body, absl::ByLength(64))), "\n"));
    }
    (label.ends_with("PRIVATE KEY") ? pem.key : pem.certificates) +=
        fmt::format("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n", label, body);
  }
  return pem;
}

std::string written_by(const auto& write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text{BIO_new(BIO_s_mem()), BIO_free};
  if (!text || write(text.get()) != 1) throw std::bad_alloc{};
  char* start = nullptr;
  const auto size =
      static_cast<std::size_t>(BIO_ctrl(text.get(), BIO_CTRL_INFO, 0, static_cast<void*>(&start)));
  return {start, size};
}

std::string conversion_of(const std::string& path) {
  return fmt::format(
      "keytool -importkeystore -srckeystore {} -destkeystore new.p12 -deststoretype PKCS12", path);
}

Pem from_pkcs12(const std::string& bytes, const std::string& password, const std::string& path) {
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  const std::unique_ptr<PKCS12, decltype(&PKCS12_free)> store{
      d2i_PKCS12(nullptr, &start, std::ssize(bytes)), PKCS12_free};
  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  if (!store || PKCS12_parse(store.get(), password.c_str(), &key, &own, &others) != 1) {
    const bool is_wrong_password =
        ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE;
    ERR_clear_error();
    if (!store) throw Error{"it is neither PEM nor PKCS12. Convert it: " + conversion_of(path)};
    if (is_wrong_password) throw Error{"its password is wrong"};
    throw Error{"OpenSSL cannot decrypt it. Write it anew with Java 17: " + conversion_of(path)};
  }
  Pem pem;
  const auto add = [&](X509* certificate) {
    pem.certificates += written_by([&](BIO* out) { return PEM_write_bio_X509(out, certificate); });
    X509_free(certificate);
  };
  if (own != nullptr) add(own);
  while (X509* certificate = sk_X509_shift(others)) add(certificate);
  sk_X509_free(others);
  if (key == nullptr) return pem;
  pem.key = written_by([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key, nullptr, nullptr, 0, nullptr, nullptr);
  });
  EVP_PKEY_free(key);
  return pem;
}

/// `store` is "ssl.keystore" or "ssl.truststore". Its content tells its type, since Java too reads
/// PKCS #12 under the name of JKS.
Pem take_store(Properties& properties, const std::string& store, const std::string& inline_pem) {
  const std::string path = take(properties, store + ".location");
  const std::string password = take(properties, store + ".password");
  properties.erase(store + ".type");
  try {
    if (path.empty() && inline_pem.empty()) return {};
    const std::string bytes = path.empty() ? inline_pem : read_small_file(path);
    const bool is_pem = path.empty() || bytes.find("-----BEGIN ") != std::string::npos;
    Pem pem = is_pem ? split_pem(bytes) : from_pkcs12(bytes, password, path);
    if (pem.certificates.empty()) throw Error{"it holds no certificate"};
    if (store == "ssl.keystore" && pem.key.empty()) throw Error{"it holds no private key"};
    return pem;
  } catch (const Error& error) {
    throw UsageError{fmt::format("cannot use the {} in {}: {}", store,
                                 path.empty() ? "the settings" : in_quotes(path), error.what())};
  }
}

/// Java has the standard's names. Those of TLS 1.3 are always on, as librdkafka cannot set them.
void translate_cipher_suites(Properties& properties, const Log& log) {
  const std::string name = "ssl.cipher.suites";
  const std::string list = take(properties, name);
  if (!list.empty() && !list.starts_with("TLS_")) properties[name] = list;
  if (!list.starts_with("TLS_")) return;
  std::vector<std::string> known;
  for (const std::string& suite :
       std::vector<std::string>(absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty()))) {
    const std::string own = OPENSSL_cipher_name(suite.c_str());
    if (own == "(NONE)") log.warn_once(fmt::format("OpenSSL lacks {}, of {}", suite, name));
    if (own != "(NONE)" && own != suite) known.push_back(own);
  }
  if (!known.empty()) properties[name] = fmt::to_string(fmt::join(known, ":"));
}

}  // namespace

bool is_key_store_setting(std::string_view name) {
  for (const std::string_view part : {"location", "password", "type", "certificates"}) {
    if (name == fmt::format("ssl.truststore.{}", part)) return true;
  }
  return name == "ssl.keystore.type" || name == "ssl.keystore.key" ||
         name == "ssl.keystore.certificate.chain";
}

KeyStores::~KeyStores() {
  for (const auto& [content, file] : files_) close(file);
}

ClientProperties KeyStores::open(ClientProperties clients, const Log& log) {
  for (Properties* client :
       {&clients.producer, &clients.main_consumer, &clients.restore_consumer, &clients.admin}) {
    const auto protocol = client->find("security.protocol");
    if (protocol == client->end() || !absl::AsciiStrToLower(protocol->second).ends_with("ssl"))
      continue;
    translate_cipher_suites(*client, log);
    open_trust_store(*client);
    open_key_store(*client);
  }
  return clients;
}

void KeyStores::open_trust_store(Properties& properties) {
  const Pem pem =
      take_store(properties, "ssl.truststore", take(properties, "ssl.truststore.certificates"));
  if (!pem.certificates.empty())
    properties.try_emplace("ssl.ca.location", as_file(pem.certificates));
}

void KeyStores::open_key_store(Properties& properties) {
  // librdkafka can then read what was encrypted with ciphers that OpenSSL has retired.
  if (properties.contains("ssl.providers") && !properties.contains("ssl.keystore.type")) return;
  const Pem pem = take_store(
      properties, "ssl.keystore",
      take(properties, "ssl.keystore.key") + take(properties, "ssl.keystore.certificate.chain"));
  if (pem.key.empty()) return;
  properties["ssl.key.pem"] = pem.key;
  properties["ssl.certificate.location"] = as_file(pem.certificates);
}

std::string KeyStores::as_file(const std::string& certificates) {
  const auto [entry, is_new] = files_.try_emplace(certificates);
  int& file = entry->second;
  if (is_new) file = memfd_create("certificates", MFD_CLOEXEC);
  if (is_new && ::write(file, certificates.data(), certificates.size()) != std::ssize(certificates))
    throw EnvironmentError{"cannot keep certificates: " + std::generic_category().message(errno)};
  return fmt::format("/proc/self/fd/{}", file);
}

}  // namespace weir::detail
