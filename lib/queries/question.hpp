#pragma once

#include "queries/local_read.hpp"
#include "weir/queries.hpp"

namespace weir::detail {

/// Where a store's keys are looked for.
struct KeyHomes {
  /// Throws TryAgain.
  KeyHomes(Services& services, const StoreSite& store);

  std::shared_ptr<const cluster::Routes> routes;
  /// Null for a global store.
  const cluster::Routes::Part* part = nullptr;
  Partitioner partitioner;
  /// Every key is known to lie where that puts it.
  bool is_certain = true;
};

/// A query as its processes are asked it, and the way from their rows to its page.
class Question {
 public:
  /// Throws UsageError and TryAgain.
  Question(Services& services, const Query& query);

  [[nodiscard]] const StoreSite& store() const { return store_; }
  [[nodiscard]] const KeyHomes& homes() const { return homes_; }
  /// With every key, and every partition that may have rows.
  [[nodiscard]] const format::PeerQuery& whole() const { return whole_; }
  [[nodiscard]] RawPage page_of(format::PeerAnswer answer) const;

 private:
  void add_keys(const Query& query, std::size_t first, std::optional<std::int32_t> only);

  const StoreSpec& spec_;
  Query::Kind kind_;
  StoreSite store_;
  KeyHomes homes_;
  format::PeerQuery whole_;
};

}  // namespace weir::detail
