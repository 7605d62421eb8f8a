#include "quantization/equalize.h"

#include <array>
#include <cmath>

#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "quantization/channel_classes.h"
#include "quantization/channel_noise.h"
#include "quantization/integer_plan.h"

namespace quench::quantization {
namespace {

// A class's factor is its room to the power 0, 1/4, 1/2, 3/4 or 1.
constexpr int kStrengths = 5;
// The room counted for a channel that is all but silent.
constexpr float kMaxRoom = 256;
// Unseen data takes a channel this many standard deviations beyond the samples' extremes. With 15
// photos, less lets detectors clip on the objects that those lacked, and more gives up the gain.
constexpr float kOvershootDeviations = 8;
// The shorter side of a lopsided range, as after SiLU, may grow to this share of the longer one.
constexpr float kShortSideShare = 0.25F;
// A table rounds its input as well as its result, which adds about half as much noise again.
constexpr double kTableNoise = 1.5;
// Time is counted in int8 multiply-adds. Beyond those, storing an element costs about this many,
// and a float activation this many more than a table.
constexpr double kElementTime = 60;
constexpr double kFloatActivationTime = 80;
// Below this noise in all (-30 dB), less of it is not worth much time.
constexpr double kAmpleAccuracy = 1e-3;

double sizeOf(mlir::Value value) {
  return static_cast<double>(ops::elementCount(ops::extentsOf(nn::shapeOf(value))));
}

/// Of an op with weights.
double timeOf(mlir::Operation* op) {
  const double depth = sizeOf(op->getOperand(1)) / sizeOf(op->getOperand(2));
  return sizeOf(op->getResult(0)) * (depth + kElementTime);
}

/// Classes that share a tensor. They get one strength.
struct Family {
  /// For each strength, summed over the ops that read the family.
  std::array<Noise, kStrengths> noise;
  /// What any strength above zero costs, by taking curved activations out of their tables.
  double extraTime = 0;
  int strength = 0;

  double noiseAt(int candidate) const {
    const bool hasTables = candidate == 0 && extraTime > 0;
    return noise[candidate].fromWeights +
           noise[candidate].fromInput * (hasTables ? kTableNoise : 1);
  }

  double gain() const { return noiseAt(0) - noiseAt(strength); }
};

/// Gives each family its least noisy strength, and then takes it back from those that cost too much
/// time. The aim is the least noise times squared time: a decibel is worth about a tenth of the
/// time.
void chooseStrengths(std::span<Family> families, double time) {
  double noise = kAmpleAccuracy;
  std::vector<Family*> costly;
  for (Family& family : families) {
    for (int candidate = 1; candidate < kStrengths; ++candidate) {
      if (family.noiseAt(candidate) < family.noiseAt(family.strength)) {
        family.strength = candidate;
      }
    }
    const bool costsTime = family.strength > 0 && family.extraTime > 0;
    noise += family.noiseAt(costsTime ? 0 : family.strength);
    if (costsTime) {
      costly.push_back(&family);
    }
  }
  std::ranges::sort(costly, {}, [](const Family* family) {
    return std::pair(-family->gain() / family->extraTime, family);
  });
  size_t worthwhile = 0;
  double least = noise * time * time;
  for (size_t count = 1; count <= costly.size(); ++count) {
    noise -= costly[count - 1]->gain();
    time += costly[count - 1]->extraTime;
    if (noise * time * time < least) {
      least = noise * time * time;
      worthwhile = count;
    }
  }
  for (Family* family : std::span(costly).subspan(worthwhile)) {
    family->strength = 0;
  }
}

class Equalizer {
 public:
  explicit Equalizer(mlir::func::FuncOp function)
      : function_(function),
        classes_(function),
        familyOf_(classes_.count()),
        room_(classes_.count(), kMaxRoom) {}

  Status run(SampleRunner& runner) {
    QUENCH_TRY(gather(runner));
    measureRoom();
    predictAllNoise();
    chooseStrengths(families_, time_);
    const auto ops = llvm::to_vector(function_.getOps<nn::CoreOp>());
    for (const nn::CoreOp op : ops) {
      scaleWeights(op);
    }
    for (const auto& entry : classes_.values()) {
      scaleValue(entry.first);
    }
    nn::releaseDeadBlobs(function_->getParentOp());
    return {};
  }

 private:
  std::span<const unsigned> classesOf(mlir::Value value) const {
    const auto* found = classes_.values().find(value);
    return found == classes_.values().end() ? std::span<const unsigned>() : found->second;
  }

  /// The value must have a channel that is not pinned.
  Family& familyOf(mlir::Value value) {
    return families_[familyOf_[std::ranges::max(classesOf(value))]];
  }

  Status gather(SampleRunner& runner) {
    const IntegerPlan plan(function_);
    const auto watch = [&](mlir::Value value) {
      statistics_.try_emplace(value, ops::extentsOf(nn::shapeOf(value)).back());
    };
    for (const mlir::OpOperand* use : plan.quantizedUses()) {
      if (!classesOf(use->get()).empty()) {
        bounded_.insert(use->get());
      }
    }
    for (nn::CoreOp op : function_.getOps<nn::CoreOp>()) {
      if (mlir::isa<nn::UnaryOp>(*op) && !classesOf(op->getResult(0)).empty()) {
        bounded_.insert(op->getResult(0));
      } else if (ops::hasWeights(nn::specOf(op))) {
        watch(op->getResult(0));
        time_ += timeOf(op);
      }
    }
    llvm::for_each(bounded_, watch);
    const auto observe = [&](mlir::Value value, const ops::TensorView& tensor) {
      if (auto* found = statistics_.find(value); found != statistics_.end()) {
        found->second.add(tensor.as<float>());
      }
      return Status();
    };
    return bounded_.empty() ? Status() : runner.run(function_, "Equalizing", observe);
  }

  /// By class. Values before an activation count too, since there even a channel that ReLU has
  /// silenced so far shows how much it varies.
  std::vector<float> estimateOvershoot() const {
    std::vector<float> overshoot(classes_.count());
    for (const auto& [value, statistics] : statistics_) {
      for (const auto [channel, id] : llvm::enumerate(classesOf(value))) {
        const auto deviation = static_cast<float>(std::sqrt(statistics.variance(channel)));
        overshoot[id] = std::max(overshoot[id], kOvershootDeviations * deviation);
      }
    }
    return overshoot;
  }

  void measureRoom() {
    const std::vector<float> overshoot = estimateOvershoot();
    for (const mlir::Value value : bounded_) {
      const ChannelStatistics& statistics = statistics_.find(value)->second;
      const float longer =
          std::max(-std::ranges::min(statistics.lowest()), std::ranges::max(statistics.highest()));
      // A clamp's limits stay where they are, so its range must.
      const bool mayGrow = !value.getDefiningOp<nn::UnaryOp>() || isCurvedActivation(value);
      const unsigned unpinned = std::ranges::max(classesOf(value));
      for (const std::span<const float> extremes : {statistics.lowest(), statistics.highest()}) {
        const float side =
            std::fabs(std::ranges::max(extremes, {}, [](float x) { return std::fabs(x); }));
        const float allowed = std::max(side, mayGrow ? kShortSideShare * longer : 0);
        for (const auto [extreme, id] : llvm::zip(extremes, classesOf(value))) {
          const float expected = std::min(std::fabs(extreme) + overshoot[id], side);
          room_[id] = expected > 0 ? std::min(room_[id], allowed / expected) : room_[id];
          familyOf_.join(unpinned, id == ChannelClasses::kPinned ? unpinned : id);
        }
      }
    }
    room_[ChannelClasses::kPinned] = 1;
    familyOf_.compress();
    families_.resize(familyOf_.getNumClasses());
  }

  std::vector<float> factorsOf(mlir::Value value, std::optional<int> strength = {}) const {
    std::vector<float> factors(ops::extentsOf(nn::shapeOf(value)).back(), 1);
    for (const auto [factor, id] : llvm::zip(factors, classesOf(value))) {
      // IEEE 754 fixes the result of a square root, but not of pow.
      const float fourthRoot = std::sqrt(std::sqrt(std::max(1.0F, room_[id])));
      for (int power = strength.value_or(families_[familyOf_[id]].strength); power > 0; --power) {
        factor *= fourthRoot;
      }
    }
    return factors;
  }

  bool isScaled(mlir::Value value) const {
    return !classesOf(value).empty() && std::ranges::max(factorsOf(value)) > 1;
  }

  void predictAllNoise() {
    for (const mlir::Value value : bounded_) {
      Family& family = familyOf(value);
      family.extraTime += isCurvedActivation(value) ? kFloatActivationTime * sizeOf(value) : 0;
      for (mlir::Operation* user : value.getUsers()) {
        for (int strength = 0; strength < kStrengths && ops::hasWeights(nn::specOf(user));
             ++strength) {
          const Noise noise = predictNoise(user, statistics_.find(value)->second,
                                           statistics_.find(user->getResult(0))->second,
                                           factorsOf(value, strength));
          family.noise[strength].fromInput += noise.fromInput;
          family.noise[strength].fromWeights += noise.fromWeights;
        }
      }
    }
  }

  void scaleWeights(nn::CoreOp op) const {
    if (!ops::hasWeights(nn::specOf(op)) ||
        (!isScaled(op->getResult(0)) && !isScaled(op->getOperand(0)))) {
      return;
    }
    const std::vector<float> inputFactors = factorsOf(op->getOperand(0));
    const std::vector<float> outputFactors = factorsOf(op->getResult(0));
    ops::Tensor weights(*nn::constantOf(op->getOperand(1)));
    ops::Tensor bias(*nn::constantOf(op->getOperand(2)));
    const std::span<float> values = weights.as<float>();
    forEachWeight(op, [&](int64_t output, int64_t input, int64_t index) {
      values[index] *= outputFactors[output] / inputFactors[input];
    });
    std::ranges::transform(bias.as<float>(), outputFactors, bias.as<float>().begin(),
                           std::multiplies());
    nn::replaceConstantOperand(op->getOpOperand(1), std::move(weights));
    nn::replaceConstantOperand(op->getOpOperand(2), std::move(bias));
  }

  /// Records a value's factors, and after a curved activation applies them.
  void scaleValue(mlir::Value value) const {
    if (!isScaled(value)) {
      return;
    }
    mlir::Operation* op = value.getDefiningOp();
    const std::vector<float> factors = factorsOf(value);
    const mlir::Location location = nn::withChannelFactors(op->getLoc(), factors);
    if (!isCurvedActivation(value)) {
      op->setLoc(location);
      return;
    }
    mlir::OpBuilder builder(op->getContext());
    builder.setInsertionPointAfter(op);
    ops::Extents shape(nn::shapeOf(value).size(), 1);
    shape.back() = std::ssize(factors);
    const mlir::Value product =
        nn::emit(builder, location, ops::Binary{ops::BinaryKind::mul},
                 {value, nn::constant(builder, location, ops::Tensor::of(shape, factors))});
    value.replaceAllUsesExcept(product, product.getDefiningOp());
    op->setLoc(nn::withoutTensorName(op->getLoc()));
    op->setAttr(kKeepFloatAttribute, builder.getUnitAttr());
    product.getDefiningOp()->setAttr(kKeepFloatAttribute, builder.getUnitAttr());
  }

  mlir::func::FuncOp function_;
  ChannelClasses classes_;
  /// The values with classes whose range matters: those that are quantized or clamped.
  llvm::SetVector<mlir::Value> bounded_;
  /// Of those, and of the results of ops with weights.
  llvm::MapVector<mlir::Value, ChannelStatistics> statistics_;
  /// Of the whole model, roughly.
  double time_ = 1;
  llvm::IntEqClasses familyOf_;
  std::vector<Family> families_;
  /// By class: the largest factor that leaves room in every tensor's range.
  std::vector<float> room_;
};

}  // namespace

Status equalize(mlir::func::FuncOp function, SampleRunner& runner) {
  return Equalizer(function).run(runner);
}

}  // namespace quench::quantization
