#pragma once

#include <optional>

#include "actors/messages.hpp"
#include "actors/replica.hpp"

namespace weir::detail {

/// The changelog actor of the global stores, which follow their topics for as long as it lives.
class GlobalActor final : public Actor<ChangelogMessage> {
 public:
  GlobalActor(Runtime& runtime, detail::Address<CoordinatorMessage> coordinator);

 private:
  void handle(ChangelogMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;
  void work();
  void prepare();

  Runtime& runtime_;
  detail::Address<CoordinatorMessage> coordinator_;
  std::optional<Replica> replica_;
  bool is_prepared_ = false;
  bool is_ready_ = false;
  bool is_continuing_ = false;
};

}  // namespace weir::detail
