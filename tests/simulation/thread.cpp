#include "thread.hpp"

#include <cxxabi.h>

#include <boost/context/protected_fixedsize_stack.hpp>
#include <stdexcept>
#include <utility>
#include <vector>

#ifdef WEIR_ADDRESS_SANITIZER
#include <sanitizer/common_interface_defs.h>
#endif

namespace weir::simulation {
namespace {

Thread* running_thread = nullptr;

std::vector<Thread*>& idle_threads() {
  static auto* const threads = new std::vector<Thread*>;
  return *threads;
}

#ifdef WEIR_ADDRESS_SANITIZER
constexpr auto leave_stack = __sanitizer_start_switch_fiber;
constexpr auto enter_stack = __sanitizer_finish_switch_fiber;
#else
void leave_stack(void** /*saved*/, const void* /*bottom*/, std::size_t /*size*/) {}
void enter_stack(void* /*saved*/, const void** /*bottom*/, std::size_t* /*size*/) {}
#endif

}  // namespace

Thread::Thread() {
  namespace context = boost::context;
  context::protected_fixedsize_stack allocator{1U << 20U};
  const context::stack_context stack = allocator.allocate();
  stack_ = {static_cast<char*>(stack.sp) - stack.size, stack.size};
  self_ = context::fiber{std::allocator_arg, context::preallocated{stack.sp, stack.size, stack},
                         allocator, [this](context::fiber&& caller) -> context::fiber {
                           caller_ = std::move(caller);
                           serve();
                         }};
}

void Thread::serve() {
  enter_stack(nullptr, &caller_stack_.bottom, &caller_stack_.size);
  for (;; suspend()) {
    std::exchange(job_, {})();
    idle_threads().push_back(this);
  }
}

void Thread::start(std::function<void()> job) {
  if (idle_threads().empty()) idle_threads().push_back(new Thread);
  Thread* thread = idle_threads().back();
  idle_threads().pop_back();
  thread->job_ = std::move(job);
  thread->resume();
}

Thread& Thread::current() {
  if (running_thread == nullptr) throw std::logic_error{"an actor on a shared thread has blocked"};
  return *running_thread;
}

void Thread::resume() {
  auto& exceptions = *reinterpret_cast<Exceptions*>(abi::__cxa_get_globals());
  Thread* const outer = std::exchange(running_thread, this);
  std::swap(exceptions, exceptions_);
  void* saved = nullptr;
  leave_stack(&saved, stack_.bottom, stack_.size);
  self_ = std::move(self_).resume();
  enter_stack(saved, nullptr, nullptr);
  std::swap(exceptions, exceptions_);
  running_thread = outer;
}

void Thread::suspend() {
  void* saved = nullptr;
  leave_stack(&saved, caller_stack_.bottom, caller_stack_.size);
  caller_ = std::move(caller_).resume();
  enter_stack(saved, &caller_stack_.bottom, &caller_stack_.size);
}

}  // namespace weir::simulation
