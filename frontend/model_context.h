// What all scopes of one model share: its functions and constants, and how near it is to a limit.
#pragma once

#include <array>
#include <map>

#include "llvm/ADT/StringMap.h"
#include "onnx/onnx_pb.h"

#include "frontend/model_size.h"
#include "frontend/onnx_model.h"
#include "frontend/value.h"
#include "frontend/weights.h"

namespace quench::frontend {

/// ONNX's own domain has two names. This gives the empty one.
inline std::string canonicalDomain(const std::string& domain) {
  return domain == "ai.onnx" ? "" : domain;
}

struct ModelContext {
  ModelContext(Builder& builder, OnnxModel& model);

  /// Each of these reads a tensor only once, however many passes of a loop ask for it.
  Value constantOf(const onnx::TensorProto& tensor);
  Value constantOf(const onnx::SparseTensorProto& tensor);

  Growth growth() const;
  /// Refuses now if that much more would be too much.
  void expect(Growth more);
  void addNodes(int64_t count);
  /// Refuses for good, so that no branch or late pass can leave the failure to a run.
  void enforce(const Status& limit);
  bool isPastLimit() const;

  Builder& builder;
  WeightReader weights;
  /// The model's own functions, by domain, name and overload.
  std::map<std::array<std::string, 3>, const onnx::FunctionProto*> functions;
  /// What a call of each function inlines, with the calls that it makes.
  std::map<const onnx::FunctionProto*, int64_t> callSizes;
  /// By the address of the tensor's message.
  std::map<const void*, Value> constants;
  /// How often each tensor of a subgraph or function has been defined, by its full name.
  llvm::StringMap<int64_t> innerTensors;
  int64_t nodesInlined = 0;
  std::optional<int64_t> maxPasses;
  bool usedMaxPasses = false;
  /// Something has failed that no choice of inputs excuses, such as an unsupported op.
  bool isRefused = false;
  bool hasBrokenLimit = false;
  /// A `Scope::preview` is under way.
  bool isPreview = false;
  std::vector<std::string> warnings;
};

}  // namespace quench::frontend
