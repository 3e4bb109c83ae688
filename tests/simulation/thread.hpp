#pragma once

#include <boost/context/fiber.hpp>
#include <cstddef>
#include <functional>

namespace weir::simulation {

/// A stack of its own, on the one real thread. It runs only from `resume` to `suspend`.
class Thread {
 public:
  /// Runs a job until it first suspends. Threads are used again, and never destroyed.
  static void start(std::function<void()> job);
  /// Throws outside any.
  static Thread& current();

  void resume();
  void suspend();

 private:
  /// What the C++ runtime keeps for each real thread. Weir waits inside catch blocks too.
  struct Exceptions {
    void* caught = nullptr;
    unsigned int uncaught = 0;
  };
  struct Stack {
    const void* bottom = nullptr;
    std::size_t size = 0;
  };

  Thread();
  [[noreturn]] void serve();

  std::function<void()> job_;
  boost::context::fiber self_;
  boost::context::fiber caller_;
  Exceptions exceptions_;
  Stack stack_;
  Stack caller_stack_;
};

}  // namespace weir::simulation
