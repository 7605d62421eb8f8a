// The runtime and the simulator behind one interface.
#pragma once

#include <functional>
#include <memory>

#include "ops/graph.h"
#include "ops/tensor.h"
#include "runtime/session.h"

namespace quench::driver {

QUENCH_NAMED_ENUM(EngineKind, runtime, simulator);

/// Where the runtime's work goes: the cores of a session, and the devices of a model.
struct Deployment {
  std::string affinity;
  runtime::Waiting waiting = runtime::Waiting::spin;
  runtime::ModelOptions devices;
};

struct EngineOptions {
  EngineKind kind = EngineKind::runtime;
  /// For the runtime. 0 takes every core.
  int threads = 1;
  /// For the runtime. The intermediate results of a fused group cannot be observed.
  bool fuse = true;
  Deployment deployment;
};

/// The simulator gets a model that opens no device.
runtime::ModelOptions modelOptionsOf(const EngineOptions& options);
runtime::SessionOptions sessionOptionsOf(const EngineOptions& options);

/// Sees each input and each result that the engine computes. The view lasts only for the call.
using TensorObserver = std::function<void(ops::ValueId, const ops::TensorView&)>;

/// Shows the results of a session's steps to a `TensorObserver`.
class StepResults : public runtime::Observer {
 public:
  explicit StepResults(const TensorObserver& observer) : observer_(observer) {}
  void stepDone(const runtime::Step& step) override;

 private:
  const TensorObserver& observer_;
};

class Engine {
 public:
  static Result<std::unique_ptr<Engine>> create(const std::shared_ptr<const runtime::Model>& model,
                                                const EngineOptions& options);
  virtual ~Engine() = default;

  const artifact::Program& program() const { return *program_; }
  const ops::Graph& graph() const { return program().graph; }
  /// The regions that run on devices. An observer sees only what leaves them.
  virtual std::span<const artifact::Region> deviceRegions() const { return {}; }

  /// Takes and gives tensors in the order of the graph's ports.
  virtual Result<std::vector<ops::Tensor>> run(std::span<const ops::Tensor> inputs,
                                               const TensorObserver& observer = {}) = 0;

 protected:
  /// Keeps the owner of the program alive.
  Engine(const std::shared_ptr<const void>& owner, const artifact::Program& program)
      : program_(owner, &program) {}

 private:
  std::shared_ptr<const artifact::Program> program_;
};

/// Zeroed tensors for these ports of the graph, at their largest.
std::vector<ops::Tensor> allocate(const ops::Graph& graph, std::span<const ops::Port> ports);

/// Runs in `largest`, which `allocate` gave for the outputs, and gives copies of the actual size.
Result<std::vector<ops::Tensor>> runSession(runtime::Session& session,
                                            std::span<const ops::Tensor> inputs,
                                            std::span<ops::Tensor> largest,
                                            runtime::Observer* observer);

/// Maps an artifact. An error names the file, and says what it is if it is something else.
Result<std::shared_ptr<const runtime::Model>> loadArtifact(
    const std::string& path, const runtime::ModelOptions& options = {});

}  // namespace quench::driver
