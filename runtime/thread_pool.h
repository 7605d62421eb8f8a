// Worker threads for the parts of one step at a time.
//
// Steps last microseconds, far less than waking a thread, so workers spin for the length of a run
// and park between runs. Part `n` always goes to thread `n`, so each core keeps the same rows from
// layer to layer. The caller is thread 0, and also takes any part whose worker has not started it:
// a run makes progress even when the workers get no processor.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include <pthread.h>

#include "base/result.h"

namespace quench::runtime {

class ThreadPool {
 public:
  /// Starts `threads - 1` workers, parked.
  static Result<std::unique_ptr<ThreadPool>> create(int threads);
  ~ThreadPool();

  /// The workers stay ready from `wake` to `rest`.
  void wake();
  void rest();

  /// Calls `body(part)` for each part, of which there is at most one for each thread, and waits.
  template <class Body>
  void run(int parts, const Body& body) {
    body_ = &body;
    invoke_ = [](const void* erased, int part) { (*static_cast<const Body*>(erased))(part); };
    dispatch(parts);
  }

 private:
  enum class Phase : int { resting, running, stopping };
  enum class Mail : int { none, posted, taken };

  /// On a cache line of its own, since its worker polls it.
  struct alignas(64) Worker {
    std::atomic<Mail> mail = Mail::none;
    ThreadPool* pool = nullptr;
    int part = 0;
    pthread_t thread{};
  };

  explicit ThreadPool(int threads) : workers_(threads - 1) {}
  void dispatch(int parts);
  void serve(Worker& worker);

  std::vector<Worker> workers_;
  std::atomic<Phase> phase_ = Phase::resting;
  const void* body_ = nullptr;
  void (*invoke_)(const void*, int) = nullptr;
};

}  // namespace quench::runtime
