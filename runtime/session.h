// Runs a model. A session holds the memory and threads of one run at a time.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ops/tensor.h"
#include "runtime/model.h"

namespace quench::runtime {

class Schedule;
class ThreadPool;

/// Far more than one inference can use. It keeps a mistyped count from exhausting the system.
inline constexpr int kMaxThreads = 1024;

struct SessionOptions {
  /// The caller's thread is one of them. 0 takes all that the affinity mask and cgroup quota allow.
  int threads = 1;
  /// When false, every op runs alone, so an observer sees every tensor. The workspace then grows
  /// by the tensors that fusion would have kept out of memory.
  bool fuse = true;
  /// Memory to run in, which outlives the session, is aligned to `artifact::kAlignment` and has at
  /// least `Session::workspaceBytes`. It keeps nothing between runs. If null, it is allocated.
  std::span<std::byte> workspace;

  /// Refuses what would be wrong for any model.
  Status check() const;
};

/// One op, or several fused, that has just run.
struct Step {
  uint32_t firstNode = 0;
  uint32_t nodeCount = 0;
  /// Such as `avx512 conv` or `reference`, or `view` when there was nothing to do.
  std::string_view kernel;
  int64_t nanoseconds = 0;

  /// A result of the step's last op, dense, and valid until the observer returns. One that is a
  /// view of some channels is copied for this.
  ops::TensorView result(size_t index) const;

  /// Where a result lies.
  struct Location {
    ops::TensorView first;
    int64_t pitch = 0;
    mutable std::vector<std::byte> denseCopy;
  };
  std::vector<Location> locations;
};

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void stepDone(const Step& step) = 0;
};

class Session {
 public:
  static Result<std::unique_ptr<Session>> create(std::shared_ptr<const Model> model,
                                                 const SessionOptions& options);
  /// The arena plus the kernels' scratch, which depends on the instruction set and thread count.
  static int64_t workspaceBytes(const Model& model, const SessionOptions& options);

  ~Session();

  const Model& model() const { return *model_; }
  int threads() const { return threads_; }

  /// Takes tensors in the order of the graph's inputs and outputs, checks their types, and works in
  /// their memory. Each output comes with its largest shape, and may overlap no other tensor.
  /// Allocates nothing unless it is observed.
  Status run(std::span<const ops::TensorView> inputs,
             std::span<const ops::MutableTensorView> outputs, Observer* observer = nullptr);
  /// The shape that the last run gave an output, which is dense at the start of its memory.
  ops::Extents outputShape(size_t index) const;

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  Session(std::shared_ptr<const Model> model, const SessionOptions& options);
  Status acquireWorkspace(std::span<std::byte> offered);

  std::shared_ptr<const Model> model_;
  int threads_;
  std::unique_ptr<Schedule> schedule_;
  std::unique_ptr<void, Free> ownWorkspace_;
  /// Null if no step has work for a second thread.
  std::unique_ptr<ThreadPool> pool_;
};

}  // namespace quench::runtime
