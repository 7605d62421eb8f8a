// Runs the parts of a split model one after the other, as if they were one artifact. Its program
// is the model's outline.
#pragma once

#include <map>

#include "driver/execution/engine.h"
#include "driver/split/split_model.h"
#include "ops/sizes.h"

namespace quench::driver {

class Chain : public Engine {
 public:
  /// Of the last run.
  struct PartTimes {
    /// What its last loading took, which may have been before that run.
    double loadMs = 0;
    double runMs = 0;
  };

  /// With `oneAtATime`, each run loads a part when its turn comes and unloads it after, and frees
  /// each tensor after its last use. Otherwise all are loaded now, and share a workspace and their
  /// threads.
  static Result<std::unique_ptr<Chain>> create(std::shared_ptr<const SplitModel> model,
                                               const EngineOptions& options, bool oneAtATime);
  ~Chain() override;

  std::span<const artifact::Region> deviceRegions() const override;
  /// The observer sees the values of the outline.
  Result<std::vector<ops::Tensor>> run(std::span<const ops::Tensor> inputs,
                                       const TensorObserver& observer) override;
  /// Copies neither the inputs nor the outputs, which stay in the chain.
  Status runInPlace(std::span<const ops::TensorView> inputs, const TensorObserver& observer = {});

  std::span<const PartTimes> times() const { return times_; }
  /// With its own model, for figures that need one.
  Result<std::shared_ptr<const runtime::Model>> modelOfPart(size_t index) const;

 private:
  struct Link;

  /// A tensor at a port.
  struct Slot {
    /// With its actual shape.
    ops::TensorView view;
    /// With its largest shape. An input of the model has none.
    std::optional<ops::Tensor> memory;
    /// The last part that needs it, or the number of parts for an output of the model.
    size_t lastPart = 0;
  };

  Chain(std::shared_ptr<const SplitModel> model, const EngineOptions& options, bool oneAtATime);
  Status load(size_t index);
  Status runPart(size_t index, const TensorObserver& observer);
  Status runSession(const SplitModel::Part& part, runtime::Session& session,
                    const TensorObserver& observer);
  Status simulate(const SplitModel::Part& part, Engine& simulator, const TensorObserver& observer);
  void unload(size_t index);

  std::shared_ptr<const SplitModel> model_;
  EngineOptions options_;
  bool oneAtATime_;
  std::vector<runtime::DeviceChoice> devices_;
  std::shared_ptr<runtime::SharedWorkspace> workspace_;
  /// No one part sees all the inputs, whose sizes must agree.
  ops::Sizes sizes_;
  std::vector<std::unique_ptr<Link>> links_;
  std::vector<PartTimes> times_;
  std::map<ops::ValueId, Slot> slots_;
};

}  // namespace quench::driver
