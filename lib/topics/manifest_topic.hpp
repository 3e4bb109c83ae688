#pragma once

#include "base/pace.hpp"
#include "broker/async_calls.hpp"
#include "broker/clients.hpp"
#include "manifest/manifest.hpp"

namespace weir::detail {

/// Outside any transaction. It blocks, and throws KafkaError.
void append_to_manifest(broker::Clients& clients, const std::string& topic,
                        const std::vector<Manifest::Record>& records);

/// The part of the coordinator that keeps the Manifest up with its topic.
class ManifestFollower {
 public:
  ManifestFollower(Manifest& manifest, broker::Clients& clients, std::function<void()> wake)
      : manifest_{manifest}, clients_{clients}, wake_{std::move(wake)} {}

  void step(const broker::AsyncCalls& calls);

 private:
  Manifest& manifest_;
  broker::Clients& clients_;
  std::function<void()> wake_;
  Pace pace_;
  std::unique_ptr<broker::Reader> reader_;
  std::int64_t end_ = 0;
};

}  // namespace weir::detail
