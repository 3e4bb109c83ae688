#pragma once

#include <fstream>
#include <memory>
#include <optional>
#include <thread>

#include "observed.hpp"
#include "weir/http.hpp"
#include "weir/json.hpp"

namespace probe {

/// Measures keys, and stores their sizes. It drops those that hold markup, and is slow with "slow".
class Measure final : public weir::Processor<std::string, weir::Unit> {
 public:
  using Sizes = weir::KeyValueStore<std::string, std::map<std::string, std::int64_t>>;

  Measure(weir::ByteStore /*unused*/, Sizes sizes) : sizes_{sizes} {}

  void init(weir::Context& context) override { context_ = &context; }

  void process(const Record& record) override {
    context_->count("key_bytes", static_cast<double>(record.key().size()));
    context_->gauge("last_key_bytes", static_cast<double>(record.key().size()));
    context_->observe("key_bytes", static_cast<double>(record.key().size()));
    sizes_.put("size of " + record.key(), {{"bytes", std::ssize(record.key())}});
    if (record.key() == "slow") std::this_thread::sleep_for(std::chrono::milliseconds{15});
    if (record.key().starts_with('<')) context_->drop(record.key());
  }

 private:
  weir::Context* context_ = nullptr;
  Sizes sizes_;
};

struct AskedStores {
  weir::Store<Numbers> counts;
  weir::Store<MinuteCount::Windows> minutes;
  weir::Store<Lookup::Entries> entries;
};
inline std::optional<AskedStores> asked_stores;

inline std::string answer(const weir::Queries& queries, const std::string& key) {
  std::string text;
  for (const auto& row : queries.get(asked_stores->counts, key).rows) {
    text += " count=" + std::to_string(row.value);
  }
  for (const auto& row : queries.fetch(asked_stores->minutes, key).rows) {
    text += " " + std::to_string(row.key.window.start.time_since_epoch().count()) + "=" +
            std::to_string(row.value);
  }
  for (const auto& row : queries.get(asked_stores->entries, key).rows)
    text += " entry=" + row.value;
  weir::QueryOptions options{.limit = 2};
  do {
    const auto page = queries.range(asked_stores->counts, key, std::nullopt, options);
    for (const auto& row : page.rows) text += " " + row.key;
    options.page = page.next;
  } while (options.page);
  text += " prefix=" +
          std::to_string(queries.prefix(asked_stores->counts, key.substr(0, 5)).rows.size());
  return text;
}

inline void announce_keys(std::future<weir::Page<std::string, std::int64_t>> page) try {
  std::string text = "many";
  const auto found = page.get();
  for (const auto& row : found.rows) text += " " + row.key;
  announce(text);
} catch (const weir::TryAgain& refusal) {
  announce(std::string{"refusal "} + refusal.what());
}

/// Serves HTTP, and announces what the C++ queries say of the key in the file "ask".
inline std::shared_ptr<void> serve_questions(weir::Application& application) {
  if (!asked_stores) return weir::serve_http(application);
  return std::make_shared<std::jthread>(
      [&application, http = weir::serve_http(application)](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds{20})) {
          std::string key;
          if (!(std::ifstream{"ask"} >> key)) continue;
          try {
            announce("answer" + answer(weir::Queries{application}, key));
            weir::AsyncQueries{application}
                .get_many(asked_stores->counts, {"key-03", "absent", key, "key-01"})
                .then([](auto page) { announce_keys(std::move(page)); });
            std::filesystem::remove("ask");
          } catch (const weir::TryAgain& refusal) {
            announce(std::string{"refusal "} + refusal.what());
          }
        }
      });
}

}  // namespace probe
