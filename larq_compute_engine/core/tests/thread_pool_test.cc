#include "larq_compute_engine/core/threads/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <thread>
#include <vector>

namespace compute_engine {
namespace {

bool RunsEachTaskOnce(ThreadPool& pool) {
  ThreadPool::Lease lease(pool);
  for (const size_t count : {0, 1, 2, 3, 5, 64, 1000}) {
    std::vector<int> runs(count);
    lease.ParallelFor(count, [&](size_t task, int thread) {
      runs[task] += thread >= 0 && thread < pool.threads() ? 1 : 100;
    });
    if (!std::all_of(runs.begin(), runs.end(), [](int n) { return n == 1; })) return false;
  }
  return true;
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 3, 8}) {
    ThreadPool pool(threads);
    for (int run = 0; run < 50; ++run) ASSERT_TRUE(RunsEachTaskOnce(pool));
  }
}

// It would hang if one thread took both tasks.
TEST(ThreadPool, RunsTasksAtTheSameTime) {
  ThreadPool pool(2);
  std::atomic<int> arrived = 0;
  int threads[2] = {};
  ThreadPool::Lease(pool).ParallelFor(2, [&](size_t task, int thread) {
    threads[task] = thread;
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  EXPECT_NE(threads[0], threads[1]);
}

TEST(ThreadPool, ServesSeveralCallers) {
  ThreadPool pool(3);
  std::atomic<int> successes = 0;
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int run = 0; run < 25; ++run) successes += RunsEachTaskOnce(pool) ? 1 : 0;
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(successes, 100);
}

TEST(ThreadPool, WorksInAForkedChild) {
  auto pool = std::make_unique<ThreadPool>(3);
  ASSERT_TRUE(RunsEachTaskOnce(*pool));
  const pid_t child = fork();
  if (child == 0) {
    const bool ran = RunsEachTaskOnce(*pool);
    pool.reset();
    _exit(ran ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace compute_engine
