#include "cluster/supervisor.hpp"

#include <doctest/doctest.h>

#include "base/task_errors.hpp"

namespace weir::detail::cluster {
namespace {

using namespace std::chrono_literals;
using enum Supervisor::Action;
using Commands = std::vector<Supervisor::Command>;

/// It starts with one task running, as generation 1.
struct Supervised {
  Supervised() {
    supervisor.begin_incarnation(Incarnation{1});
    REQUIRE(step() == Commands{{open_writer}});
    REQUIRE(supervisor.on_writer_ready());
    supervisor.assign({task}, {});
    REQUIRE(step() == Commands{{share_memory}, {open_copy, task}, {promote, task, 1}});
    REQUIRE(supervisor.held().empty());
    REQUIRE(supervisor.on_restored(task, 1));
    REQUIRE(supervisor.is_all_running());
  }

  Commands step(Duration later = {}) { return supervisor.step(now += later); }

  Instant now{1h};
  TaskId task{0, 1};
  Supervisor supervisor{false, 10min};
};

TEST_CASE("no task is restored before the writer and the global stores are ready") {
  Supervisor supervisor{true, 10min};
  supervisor.begin_incarnation(Incarnation{1});
  supervisor.assign({TaskId{}}, {});
  CHECK(supervisor.step({}) == Commands{{share_memory}, {open_copy}, {follow}, {open_writer}});
  supervisor.on_writer_ready();
  CHECK(supervisor.step({}).empty());
  supervisor.on_globals_ready();
  CHECK(supervisor.step({}) == Commands{{promote, {}, 1}});
}

TEST_CASE_FIXTURE(Supervised, "a task that is taken away is held until it has stopped") {
  supervisor.assign({}, {task});
  CHECK(step() == Commands{{close_task, task}, {share_memory}});
  CHECK(supervisor.held() == TaskSet{task});
  supervisor.on_task_stopped(task, false, now);
  CHECK(supervisor.held().empty());
  CHECK(step() == Commands{{follow, task}});
}

TEST_CASE_FIXTURE(Supervised, "a restore that ends after its task was taken away starts nothing") {
  const TaskId other{0, 2};
  supervisor.assign({task, other}, {});
  step();
  supervisor.assign({task}, {});
  CHECK(!supervisor.on_restored(other, 2));
  supervisor.assign({task, other}, {});
  CHECK(step().back() == Supervisor::Command{promote, other, 3});
  CHECK(!supervisor.on_restored(other, 2));
  CHECK(supervisor.on_restored(other, 3));
}

TEST_CASE_FIXTURE(Supervised,
                  "a new incarnation abandons all work, and its writer waits for the last") {
  supervisor.begin_incarnation(Incarnation{2});
  CHECK(step() == Commands{{close_writer}, {abandon_task, task}});
  CHECK(!supervisor.is_clean());
  CHECK(!supervisor.on_writer_closed(false, now));
  CHECK(step() == Commands{{open_writer}});
}

TEST_CASE_FIXTURE(Supervised, "the incarnation of a writer that has failed is never opened again") {
  CHECK(supervisor.on_writer_closed(false, now));
  CHECK(step(1min) == Commands{{abandon_task, task}});
  supervisor.begin_incarnation(Incarnation{2});
  CHECK(step().back().action == open_writer);
}

TEST_CASE_FIXTURE(Supervised, "a task that keeps failing waits twice as long each time") {
  for (Generation generation = 2; const Duration pause : {100ms, 200ms, 400ms}) {
    supervisor.on_task_stopped(task, true, now);
    CHECK(step(pause - 1ms).empty());
    CHECK(step(1ms) == Commands{{promote, task, generation}});
    CHECK(supervisor.on_restored(task, generation++));
  }
}

TEST_CASE_FIXTURE(Supervised, "closing ends the task first, and then its copy and the writer") {
  supervisor.close();
  CHECK(step() == Commands{{close_task, task}});
  supervisor.on_task_stopped(task, false, now);
  CHECK(step() == Commands{{close_copy, task}, {close_writer}});
  supervisor.on_copy_closed(task, false, now);
  supervisor.on_writer_closed(false, now);
  CHECK(step(1h).empty());
  CHECK(supervisor.is_closed());
  CHECK(supervisor.is_clean());
}

TEST_CASE_FIXTURE(Supervised, "unused files are deleted after the delay, once all tasks run") {
  const TaskId unused{0, 5};
  supervisor.on_files_found(unused, now);
  CHECK(step(9min).empty());
  supervisor.on_task_stopped(task, false, now);
  CHECK(step(2min) == Commands{{promote, task, 2}});
  supervisor.on_restored(task, 2);
  CHECK(step() == Commands{{delete_files, unused}});
}

TEST_CASE_FIXTURE(Supervised, "no files are deleted after an outage, until a plan has come") {
  supervisor.on_writer_closed(false, now);
  supervisor.begin_incarnation(Incarnation{2});
  supervisor.on_task_stopped(task, false, now);
  step();
  supervisor.on_copy_closed(task, false, now);
  CHECK(step(1h).empty());
  supervisor.on_writer_ready();
  CHECK(step().empty());
  supervisor.assign({}, {});
  CHECK(step() == Commands{{delete_files, task}});
}

TEST_CASE("a broken invariant stops the process, whatever the user has chosen") {
  Config config;
  const auto choose = [&](const auto& error) {
    return choose_failure_action(config, std::make_exception_ptr(error));
  };
  CHECK(choose(Superseded{"zombie"}) == TaskFailureAction::restart_task);
  config.handlers.on_task_failure = [](const auto&) { return TaskFailureAction::restart_task; };
  CHECK(choose(Error{"bad"}) == TaskFailureAction::restart_task);
  CHECK(choose(BrokenInvariant{"two owners"}) == TaskFailureAction::stop_process);
}

}  // namespace
}  // namespace weir::detail::cluster
