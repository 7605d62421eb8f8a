// Runs a model. A session holds the memory and threads of one run at a time.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ops/tensor.h"
#include "runtime/model.h"
#include "runtime/workspace.h"

namespace quench::runtime {

class Affinity;
class Queues;
class Schedule;
class ThreadPool;

/// Far more than one inference can use. It keeps a mistyped count from exhausting the system.
inline constexpr int kMaxThreads = 1024;

/// How threads wait for each other during a run. Spinning is faster, and sleeping leaves the cores
/// to others. Between runs they sleep either way.
QUENCH_NAMED_ENUM(Waiting, spin, sleep);

struct SessionOptions {
  /// The caller's thread is one of them. 0 takes all that `affinity`, the process's mask and its
  /// cgroup's quota allow.
  int threads = 1;
  /// When false, every op runs alone, so an observer sees every tensor. The workspace then grows
  /// by the tensors that fusion would have kept out of memory.
  bool fuse = true;
  /// Memory to run in, which outlives the session, is aligned to `artifact::kAlignment` and has at
  /// least `Session::workspaceBytes`. It keeps nothing between runs. If null, it is allocated.
  std::span<std::byte> workspace;
  /// In place of a workspace of the session's or the caller's own. Its sessions with the same
  /// threads, waiting and cores also share workers, which a run that follows another finds awake.
  std::shared_ptr<SharedWorkspace> sharedWorkspace;
  /// As `Affinity::parse` takes it. The caller's thread follows it only for the length of a run.
  std::string affinity;
  Waiting waiting = Waiting::spin;

  /// Refuses what would be wrong for any model.
  Status check() const;
};

/// One op, several fused, or a region, that has just run.
struct Step {
  uint32_t firstNode = 0;
  uint32_t nodeCount = 0;
  /// Such as `avx512 conv` or `reference`, a target's name, or `view` when there was nothing
  /// to do.
  std::string_view kernel;
  int64_t nanoseconds = 0;

  /// A result of the step's last op or an output of its region, dense, and valid until the observer
  /// returns. One that is a view of some channels is copied for this.
  ops::TensorView result(size_t index) const;

  /// Where a result lies.
  struct Location {
    ops::ValueId value = 0;
    ops::TensorView first;
    int64_t pitch = 0;
    mutable std::vector<std::byte> denseCopy;
  };
  std::vector<Location> locations;
  /// For each op of a region, if the observer wants them and the plugin tells. Of ops that ran as
  /// one, the first takes all the time.
  std::vector<uint64_t> deviceNanoseconds;
};

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void stepDone(const Step& step) = 0;
  /// Asking for them may slow a device down.
  virtual bool wantsDeviceTimes() const { return false; }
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
  /// their memory. Each output comes with its largest shape, and must overlap no other tensor.
  /// Allocates nothing unless it is observed.
  Status run(std::span<const ops::TensorView> inputs,
             std::span<const ops::MutableTensorView> outputs, Observer* observer = nullptr);
  /// The shape that the last run gave an output, which is dense at the start of its memory.
  ops::Extents outputShape(size_t index) const;

 private:
  Session(std::shared_ptr<const Model> model, const SessionOptions& options,
          const Affinity& affinity);
  Status createQueues();
  Status acquireWorkspace(const SessionOptions& options);
  Status acquireWorkers(const SessionOptions& options);
  Status confineWorkers();
  Status runInWorkspace(Observer* observer);

  std::shared_ptr<const Model> model_;
  int threads_;
  std::unique_ptr<Schedule> schedule_;
  /// Null without devices.
  std::unique_ptr<Queues> queues_;
  Workspace ownWorkspace_;
  std::shared_ptr<SharedWorkspace> sharedWorkspace_;
  /// Where the shared workspace was at the last run.
  std::byte* sharedMemory_ = nullptr;
  /// Null if the system places the threads as it likes.
  std::unique_ptr<const Affinity> affinity_;
  uint64_t runs_ = 0;
  /// Null if no step has work for a second thread, and no other session shares its own.
  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace quench::runtime
