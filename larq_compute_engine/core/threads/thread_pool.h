// Workers that spin while a model runs and sleep at all other times.
#ifndef LARQ_COMPUTE_ENGINE_CORE_THREADS_THREAD_POOL_H_
#define LARQ_COMPUTE_ENGINE_CORE_THREADS_THREAD_POOL_H_

#include <cstddef>
#include <memory>

namespace compute_engine {

constexpr int kMaxThreads = 256;

// How many CPUs this process may use. More threads than that only get in each other's way.
int AvailableCpus();

class ThreadPool {
 public:
  // `threads` counts the calling thread, so 1 starts none.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return threads_; }

  // The use of the pool for a series of loops. Waking a worker takes as long as a small layer, so
  // workers stay awake until the lease ends, and no longer: the host has a pool of its own.
  // If another thread holds the pool, or in a forked child, the loops run on the caller alone.
  class Lease {
   public:
    explicit Lease(ThreadPool& pool);
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    // Calls `body(task, thread)` once for each task below `count`, with `thread` below threads().
    // Each thread starts on its own share of the tasks, whose data its cache is likely to hold,
    // and then helps the others. Allocates nothing.
    template <typename Body>
    void ParallelFor(size_t count, const Body& body) {
      Run(count, &body, [](const void* closure, size_t task, int thread) {
        (*static_cast<const Body*>(closure))(task, thread);
      });
    }

   private:
    void Run(size_t count, const void* closure, void (*call)(const void*, size_t, int));

    ThreadPool& pool_;
    bool held_;
    bool woken_ = false;
  };

 private:
  class Workers;

  int threads_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_THREADS_THREAD_POOL_H_
