#include "config/key_stores.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/ssl.h>
#include <sys/mman.h>

#include <memory>
#include <mutex>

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

bool is_pem(std::string_view bytes) { return bytes.find("-----BEGIN ") != std::string_view::npos; }

std::string conversion_of(const std::string& path) {
  return fmt::format(
      "keytool -importkeystore -srckeystore {} -destkeystore new.p12 -deststoretype PKCS12", path);
}

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Pkcs12 = std::unique_ptr<PKCS12, decltype(&PKCS12_free)>;

Pkcs12 as_pkcs12(const std::string& bytes, const std::string& path) {
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  Pkcs12 store{d2i_PKCS12(nullptr, &start, std::ssize(bytes)), PKCS12_free};
  ERR_clear_error();
  if (!store) throw Error{"it is neither PEM nor PKCS12. Convert it: " + conversion_of(path)};
  return store;
}

Pem contents_of(PKCS12& store, const std::string& password, const std::string& path) {
  // Java can leave it out, and OpenSSL insists on one.
  const bool has_mac = PKCS12_mac_present(&store) == 1;
  if (!has_mac) PKCS12_set_mac(&store, password.c_str(), -1, nullptr, 0, 1, nullptr);
  EVP_PKEY* key = nullptr;
  STACK_OF(X509)* certificates = nullptr;
  // With no place for the key's own certificate, OpenSSL lists it among the others.
  if (PKCS12_parse(&store, password.c_str(), &key, nullptr, &certificates) != 1) {
    const bool is_wrong_password =
        ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE;
    ERR_clear_error();
    if (is_wrong_password) throw Error{"its password is wrong"};
    if (!has_mac) throw Error{"its password is wrong, or OpenSSL lacks its cipher"};
    throw Error{"OpenSSL cannot decrypt it. Write it anew with Java 17: " + conversion_of(path)};
  }
  const Bio text{BIO_new(BIO_s_mem()), BIO_free};
  if (key != nullptr)
    PEM_write_bio_PrivateKey(text.get(), key, nullptr, nullptr, 0, nullptr, nullptr);
  EVP_PKEY_free(key);
  while (X509* certificate = sk_X509_shift(certificates)) {
    PEM_write_bio_X509(text.get(), certificate);
    X509_free(certificate);
  }
  sk_X509_free(certificates);
  char* start = nullptr;
  const auto size =
      static_cast<std::size_t>(BIO_ctrl(text.get(), BIO_CTRL_INFO, 0, static_cast<void*>(&start)));
  return split_pem({start, size});
}

[[noreturn]] void refuse_store(std::string_view store, const std::string& path, const Error& why) {
  throw UsageError{fmt::format("cannot use the {} in {}: {}", store,
                               path.empty() ? "the settings" : in_quotes(path), why.what())};
}

/// Java trusts each authority of a trust store, whether it is a root or not. OpenSSL does so only
/// if it is marked, and librdkafka reads marks only from a file. That lasts as long as the process.
std::string file_of_anchors(const std::string& certificates) {
  static std::mutex mutex;
  static std::map<std::string, std::string> files;
  const std::scoped_lock lock{mutex};
  if (const auto known = files.find(certificates); known != files.end()) return known->second;
  const int file = memfd_create("trust store", MFD_CLOEXEC);
  if (file < 0) throw Error{"no file can be opened for it"};
  const Bio in{BIO_new_mem_buf(certificates.c_str(), -1), BIO_free};
  const Bio out{BIO_new_fd(file, BIO_NOCLOSE), BIO_free};
  while (X509* certificate = PEM_read_bio_X509_AUX(in.get(), nullptr, nullptr, nullptr)) {
    X509_add1_trust_object(certificate, OBJ_nid2obj(NID_server_auth));
    PEM_write_bio_X509_AUX(out.get(), certificate);
    X509_free(certificate);
  }
  ERR_clear_error();
  return files[certificates] = fmt::format("/proc/self/fd/{}", file);
}

// A store's content tells its type, since Java too reads PKCS #12 under the name of JKS.

void open_trust_store(Properties& properties) {
  const std::string path = take(properties, "ssl.truststore.location");
  std::string bytes = take(properties, "ssl.truststore.certificates");
  if (path.empty() && bytes.empty()) return;
  try {
    if (!path.empty()) bytes = read_small_file(path);
    const std::string certificates =
        path.empty() || is_pem(bytes)
            ? split_pem(bytes).certificates
            : contents_of(*as_pkcs12(bytes, path), take(properties, "ssl.truststore.password"),
                          path)
                  .certificates;
    if (certificates.empty()) throw Error{"it holds no certificate"};
    if (!properties.contains("ssl.ca.pem"))
      properties.try_emplace("ssl.ca.location", file_of_anchors(certificates));
  } catch (const Error& error) {
    refuse_store("ssl.truststore", path, error);
  }
}

void open_key_store(Properties& properties) {
  const std::string path = take(properties, "ssl.keystore.location");
  std::string bytes =
      take(properties, "ssl.keystore.key") + take(properties, "ssl.keystore.certificate.chain");
  if (path.empty() && bytes.empty()) return;
  try {
    if (!path.empty()) bytes = read_small_file(path);
    const auto store =
        path.empty() || is_pem(bytes) ? Pkcs12{nullptr, PKCS12_free} : as_pkcs12(bytes, path);
    // librdkafka reads the others.
    if (store && PKCS12_mac_present(store.get()) == 1) {
      properties["ssl.keystore.location"] = path;
      properties.try_emplace("ssl.keystore.password");
      return;
    }
    const Pem pem = store ? contents_of(*store, take(properties, "ssl.keystore.password"), path)
                          : split_pem(bytes);
    if (pem.certificates.empty()) throw Error{"it holds no certificate"};
    if (pem.key.empty()) throw Error{"it holds no private key"};
    properties["ssl.key.pem"] = pem.key;
    properties["ssl.certificate.pem"] = pem.certificates;
  } catch (const Error& error) {
    refuse_store("ssl.keystore", path, error);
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

ClientProperties open_key_stores(ClientProperties clients, const Log& log) {
  for (Properties* client :
       {&clients.producer, &clients.main_consumer, &clients.restore_consumer, &clients.admin}) {
    const auto protocol = client->find("security.protocol");
    if (protocol != client->end() && absl::AsciiStrToLower(protocol->second).ends_with("ssl")) {
      translate_cipher_suites(*client, log);
      open_trust_store(*client);
      open_key_store(*client);
    }
    std::erase_if(*client, [](const auto& each) { return is_key_store_setting(each.first); });
  }
  return clients;
}

}  // namespace weir::detail
