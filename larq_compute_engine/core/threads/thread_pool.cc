#include "larq_compute_engine/core/threads/thread_pool.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "larq_compute_engine/core/base/aligned_buffer.h"

namespace compute_engine {
namespace {

struct Loop {
  const void* closure;
  void (*call)(const void*, size_t, int);
};

// Spins briefly, then lets whatever it waits for have the CPU.
template <typename Condition>
void SpinUntil(const Condition& condition) {
  constexpr int kSpinsBeforeYield = 256;
  for (int spins = 0; !condition();) {
    if (spins == kSpinsBeforeYield) {
      std::this_thread::yield();
      continue;
    }
    ++spins;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
  }
}

}  // namespace

class ThreadPool::Workers {
 public:
  explicit Workers(int threads) : shares_(threads) {
    threads_.reserve(threads);
    try {
      for (int thread = 1; thread < threads; ++thread) {
        threads_.emplace_back([this, thread] { Serve(thread); });
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // The system has no more threads to give. Those that started take over the others' shares.
    }
  }

  ~Workers() {
    Set(Mode::kExit);
    for (std::thread& thread : threads_) thread.join();
  }

  bool InOwnProcess() const { return getpid() == process_; }
  bool TryAcquire() { return InOwnProcess() && !leased_.exchange(true); }
  void Wake() { Set(Mode::kSpin); }
  void Release() {
    mode_ = Mode::kSleep;
    leased_ = false;
  }

  void Run(size_t count, const Loop& loop) {
    for (size_t i = 0; i < shares_.size(); ++i) {
      shares_[i].next.store(count * i / shares_.size(), std::memory_order_relaxed);
      shares_[i].end = count * (i + 1) / shares_.size();
    }
    loop_ = &loop;
    ++loops_started_;
    Work(loop, 0);
    // Every task is taken, so only workers that are inside the loop matter, not late ones.
    loop_ = nullptr;
    SpinUntil([&] { return inside_ == 0; });
  }

 private:
  enum class Mode : uint8_t { kSleep, kSpin, kExit };
  struct alignas(kCacheLineBytes) Share {
    std::atomic<size_t> next{0};
    size_t end = 0;
  };

  void Set(Mode mode) {
    {
      const std::scoped_lock lock(mutex_);
      mode_ = mode;
    }
    wake_.notify_all();
  }

  void Work(const Loop& loop, int thread) {
    for (size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(thread + i) % shares_.size()];
      for (size_t task = share.next++; task < share.end; task = share.next++) {
        loop.call(loop.closure, task, thread);
      }
    }
  }

  void Serve(int thread) {
    for (size_t seen = 0; mode_ != Mode::kExit;) {
      SpinUntil([&] { return loops_started_ != seen || mode_ != Mode::kSpin; });
      if (mode_ != Mode::kSpin) {
        std::unique_lock lock(mutex_);
        wake_.wait(lock, [&] { return mode_ != Mode::kSleep; });
        continue;
      }
      seen = loops_started_;
      ++inside_;
      if (const Loop* loop = loop_) Work(*loop, thread);
      --inside_;
    }
  }

  const pid_t process_ = getpid();
  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<Mode> mode_{Mode::kSleep};
  std::atomic<bool> leased_{false};
  std::atomic<const Loop*> loop_{nullptr};
  std::atomic<size_t> loops_started_{0};
  std::atomic<int> inside_{0};
};

int AvailableCpus() {
#if defined(__linux__)
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

ThreadPool::ThreadPool(int threads)
    : threads_(std::clamp(threads, 1, kMaxThreads)),
      workers_(threads_ > 1 ? std::make_unique<Workers>(threads_) : nullptr) {}

ThreadPool::~ThreadPool() {
  // A forked child has the workers' records but not the workers, and would wait for them for ever.
  if (workers_ && !workers_->InOwnProcess()) {
    [[maybe_unused]] const Workers* abandoned = workers_.release();
  }
}

ThreadPool::Lease::Lease(ThreadPool& pool)
    : pool_(pool), held_(pool.workers_ && pool.workers_->TryAcquire()) {}

ThreadPool::Lease::~Lease() {
  if (held_) pool_.workers_->Release();
}

void ThreadPool::Lease::Run(size_t count, const void* closure,
                            void (*call)(const void*, size_t, int)) {
  if (!held_ || count <= 1) {
    for (size_t task = 0; task < count; ++task) call(closure, task, 0);
    return;
  }
  if (!woken_) pool_.workers_->Wake();
  woken_ = true;
  pool_.workers_->Run(count, {closure, call});
}

}  // namespace compute_engine
