// What an artifact holds and needs.
#pragma once

#include "runtime/model.h"

namespace quench::driver {

struct PortSummary {
  std::string name;
  ops::TensorType type;
  /// For a port that is quantized integers.
  std::optional<ops::Quantization> quantization;
};

struct OpSummary {
  std::string name;
  std::string kind;
  /// Of its input activations: `f32`, `f16`, `int16`, `int8`, or the name of another type.
  std::string precision;
  /// How its weights are stored: `f32`, `f16`, `int8` or `int4`. Empty if it has none.
  std::string weights;
  std::string target;
  ops::TensorType result;
  int64_t multiplyAdds = 0;
  /// It does float arithmetic, as against moving or quantizing floats.
  bool computesInFloat = false;
  /// It is in one fused group with the op before it.
  bool fused = false;
  /// An index into `Inspection::regions`, or else why no target that was asked for took it.
  std::optional<size_t> region;
  std::string reason;
  bool fixedPoint = false;
};

struct RegionSummary {
  std::string target;
  /// An index into `Inspection::ops`.
  size_t firstOp = 0;
  size_t ops = 0;
  /// All are in bytes. The first two are of the tensors that enter and leave it in a run.
  int64_t inputBytes = 0;
  int64_t outputBytes = 0;
  int64_t blobBytes = 0;
  int64_t fastBytes = 0;
  int64_t spilledBytes = 0;
  int64_t scratchBytes = 0;
};

struct Inspection {
  int64_t fileBytes = 0;
  int64_t weightBytes = 0;
  int64_t arenaBytes = 0;
  /// The most that the arena's tensors hold at one time.
  int64_t liveBytes = 0;
  /// For one thread, with the kernels of `instructionSet`.
  int64_t scratchBytes = 0;
  std::string instructionSet;
  /// What the weights are packed for. Empty if no CPU was named.
  std::string cpu;
  /// Every integer tensor is the same on every CPU, instruction set and thread count.
  bool exact = false;
  std::vector<PortSummary> inputs;
  std::vector<PortSummary> outputs;
  std::vector<OpSummary> ops;
  ops::ImageOptions image;
  artifact::Provenance provenance;
  std::vector<artifact::StatePair> states;
  std::vector<artifact::Target> targets;
  std::vector<RegionSummary> regions;
  /// The regions have no portable copy.
  bool stripped = false;
};

Inspection inspect(const runtime::Model& model, int64_t fileBytes);

int64_t countWeightBytes(const ops::Graph& graph);

OpSummary summarize(const ops::Graph& graph, const ops::Node& node);

}  // namespace quench::driver
