#pragma once

#include <map>
#include <string>
#include <string_view>

#include "config/config.hpp"

namespace weir::detail {

/// Whether `KeyStores` reads it, and librdkafka never sees it.
bool is_key_store_setting(std::string_view name);

/// Gives librdkafka, as PEM, what Java's settings for TLS name: PEM or PKCS #12, in a file or in
/// the settings. It must outlast the clients, which read its certificates when they are made.
class KeyStores {
 public:
  KeyStores() = default;
  KeyStores(const KeyStores&) = delete;
  KeyStores& operator=(const KeyStores&) = delete;
  ~KeyStores();

  /// Throws UsageError, which holds no secret.
  [[nodiscard]] ClientProperties open(ClientProperties clients, const Log& log);

 private:
  void open_trust_store(Properties& properties);
  void open_key_store(Properties& properties);
  /// Old versions of librdkafka take more than one certificate only from a file.
  std::string as_file(const std::string& certificates);

  /// By content.
  std::map<std::string, int> files_;
};

}  // namespace weir::detail
