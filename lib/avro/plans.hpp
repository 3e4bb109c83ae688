#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "avro/types.hpp"

namespace weir::detail::avro {

/// How one field of a writer's record and a struct's member reach each other.
struct Step {
  const Type* written;
  /// Null if the reader's schema lacks the field.
  const Type* wanted = nullptr;
  /// Null if the struct lacks it.
  const ErasedMember* member = nullptr;
  const Value* fallback = nullptr;
  Direct direct = Direct::none;
  /// Of an optional member that is direct.
  std::optional<std::size_t> null_branch = {};
  std::ptrdiff_t offset = 0;
};

struct Plan {
  std::shared_ptr<const Types> writer;
  /// In the order of the writer's fields.
  std::vector<Step> steps = {};
  /// The members that no written field reaches, with the reader's default if there is one.
  std::vector<std::pair<const ErasedMember*, const Value*>> unwritten = {};
  bool can_read = false;
  bool can_write = false;
  bool keeps_logical_types = false;
};

class Plans {
 public:
  explicit Plans(std::vector<ErasedMember> members) : members_{std::move(members)} {}

  /// The reader must be the same each time.
  const Plan& of(const weir::avro::Schema& writer, const weir::avro::Schema& reader) const;

 private:
  [[nodiscard]] Plan make(std::shared_ptr<const Types> writer, const Type& reader) const;

  std::vector<ErasedMember> members_;
  mutable std::mutex mutex_;
  mutable std::list<Plan> plans_;
  mutable std::atomic<const Plan*> latest_ = nullptr;
};

/// Calls `visit` with a direct step's member, or with the optional around it.
template <class Byte>
void visit_member(const Step& step, Byte* owner, const auto& visit) {
  const auto as = [&]<class T>(T* /*type*/) {
    constexpr bool is_const = std::is_const_v<Byte>;
    using Optional = std::conditional_t<is_const, const std::optional<T>, std::optional<T>>;
    using Held = std::conditional_t<is_const, const T, T>;
    Byte* place = owner + step.offset;
    step.null_branch ? visit(*reinterpret_cast<Optional*>(place))
                     : visit(*reinterpret_cast<Held*>(place));
  };
  switch (step.direct) {
    case Direct::boolean: return as(static_cast<bool*>(nullptr));
    case Direct::int32: return as(static_cast<std::int32_t*>(nullptr));
    case Direct::int64: return as(static_cast<std::int64_t*>(nullptr));
    case Direct::float64: return as(static_cast<double*>(nullptr));
    default: return as(static_cast<std::string*>(nullptr));
  }
}

}  // namespace weir::detail::avro
