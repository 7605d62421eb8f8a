// A program made ready for this CPU and its devices. It is immutable, so any number of sessions
// share one.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/program.h"
#include "runtime/mapped_file.h"
#include "runtime/model_options.h"

namespace quench::kernels {
class Kernel;
struct Microkernels;
}  // namespace quench::kernels

namespace quench::runtime {

class LoadedRegions;

/// A device that a model has open.
struct DeviceInUse {
  std::string target;
  uint32_t index = 0;
  std::string name;
};

class Model {
 public:
  /// Maps and validates an artifact. Errors name the file.
  static Result<std::shared_ptr<const Model>> load(const std::string& path,
                                                   const ModelOptions& options = {});
  /// The program must be valid. Its constants and blobs stay borrowed, and must outlive the model.
  static Result<std::shared_ptr<const Model>> create(artifact::Program program,
                                                     const ModelOptions& options = {});
  /// For the compiler, which needs no device: the CPU runs any regions.
  static Result<std::shared_ptr<const Model>> createPortable(artifact::Program program);

  ~Model();

  const artifact::Program& program() const { return program_; }
  /// The widest one that the CPU has and the environment variable QUENCH_ISA allows.
  std::string_view instructionSet() const { return instructionSet_; }
  const kernels::Microkernels& microkernels() const { return *microkernels_; }
  /// Not for an op in one of `deviceRegions`.
  const kernels::Kernel& kernelOf(size_t node) const { return *kernels_[node]; }
  /// Of the transformed copies of weights that loading has made.
  int64_t copiedWeightBytes() const;
  /// As a profile shows it. For an op on a device, that is the target's name.
  std::string_view kernelName(size_t node) const;

  /// The program's regions, or none if the CPU runs their portable copies.
  std::span<const artifact::Region> deviceRegions() const { return deviceRegions_; }
  /// Null unless there are such regions and their devices are open.
  const LoadedRegions* loadedRegions() const { return loadedRegions_.get(); }
  /// In the order of the program's targets.
  std::vector<DeviceInUse> devices() const;
  CacheUse cacheUse() const;

 private:
  Model(artifact::Program program, MappedFile file);
  static Result<std::shared_ptr<const Model>> prepare(artifact::Program program, MappedFile file,
                                                      const ModelOptions& options);
  Status loadRegions(const ModelOptions& options);
  void prepareKernels();
  /// Tells the system that a run will not read these bytes of the artifact.
  void release(std::span<const std::byte> bytes) const;

  MappedFile file_;
  artifact::Program program_;
  std::string_view instructionSet_;
  const kernels::Microkernels* microkernels_ = nullptr;
  std::vector<std::unique_ptr<kernels::Kernel>> kernels_;
  std::span<const artifact::Region> deviceRegions_;
  std::unique_ptr<LoadedRegions> loadedRegions_;
};

}  // namespace quench::runtime
