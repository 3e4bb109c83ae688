#pragma once

#include <memory>
#include <type_traits>
#include <utility>

// A program makes dozens of functions as it builds its topology. Each std::function would cost its
// compiler some twenty instantiations, and each of these costs three.

namespace weir::detail {

/// Owns an object of any type together with its copies.
class SharedObject {
 public:
  SharedObject();
  SharedObject(const void* object, void (*destroy)(const void*));
  SharedObject(const SharedObject& other);
  SharedObject& operator=(const SharedObject& other);
  ~SharedObject();

  [[nodiscard]] const void* get() const { return object_.get(); }

 private:
  std::shared_ptr<const void> object_;
};

template <class Signature>
class SharedFunction;

/// Copies share what they call, which is called as const.
template <class Result, class... Arguments>
class SharedFunction<Result(Arguments...)> {
 public:
  SharedFunction() = default;

  template <class Target>
    requires(!std::is_same_v<Target, SharedFunction>)
  SharedFunction(Target target)
      : target_{static_cast<void*>(new Target(std::move(target))), &destroy<Target>},
        call_{&call<Target>} {}

  Result operator()(Arguments... arguments) const { return call_(target_.get(), arguments...); }
  explicit operator bool() const { return call_ != nullptr; }

 private:
  template <class Target>
  static Result call(const void* target, Arguments... arguments) {
    return (*static_cast<const Target*>(target))(arguments...);
  }
  template <class Target>
  static void destroy(const void* target) {
    delete static_cast<const Target*>(target);
  }

  SharedObject target_;
  Result (*call_)(const void*, Arguments...) = nullptr;
};

}  // namespace weir::detail
