// A program made ready for this CPU. It is immutable, so any number of sessions share one.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/program.h"
#include "runtime/mapped_file.h"

namespace quench::kernels {
class Kernel;
struct Microkernels;
}  // namespace quench::kernels

namespace quench::runtime {

class Model {
 public:
  /// Maps and validates an artifact. Errors name the file.
  static Result<std::shared_ptr<const Model>> load(const std::string& path);
  /// The program must be valid. Its constants stay borrowed, and must outlive the model.
  static Result<std::shared_ptr<const Model>> create(artifact::Program program);

  ~Model();

  const artifact::Program& program() const { return program_; }
  /// The widest one that the CPU has and the environment variable QUENCH_ISA allows.
  std::string_view instructionSet() const { return instructionSet_; }
  const kernels::Microkernels& microkernels() const { return *microkernels_; }
  const kernels::Kernel& kernelOf(size_t node) const { return *kernels_[node]; }
  /// As a profile shows it.
  std::string_view kernelName(size_t node) const;

 private:
  Model(artifact::Program program, MappedFile file);
  static Result<std::shared_ptr<const Model>> prepare(artifact::Program program, MappedFile file);

  MappedFile file_;
  artifact::Program program_;
  std::string_view instructionSet_;
  const kernels::Microkernels* microkernels_ = nullptr;
  std::vector<std::unique_ptr<kernels::Kernel>> kernels_;
};

}  // namespace quench::runtime
