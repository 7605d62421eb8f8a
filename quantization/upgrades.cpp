#include "quantization/upgrades.h"

#include <array>
#include <cmath>
#include <numeric>

#include "ir/constants.h"
#include "quantization/costs.h"
#include "quantization/float_weights.h"

namespace quench::quantization {
namespace {

// What rounding a table of embeddings to 8 bits leaves in its rows. It is not measured.
constexpr double kTableNoise = 1e-4;
constexpr size_t kPrecisionCount = static_cast<size_t>(Precision::int4_weights) + 1;

/// An upgrade never lowers it.
int rankOf(Precision precision) {
  using enum Precision;
  constexpr std::array kAscending{int4, int4_weights, int8, int16, int8_weights, f16, f32};
  return static_cast<int>(std::ranges::find(kAscending, precision) - kAscending.begin());
}

bool takesEightBits(Precision precision) {
  return precision == Precision::int8 || precision == Precision::int4;
}

bool asksForFourBits(Precision precision) { return rankOf(precision) < rankOf(Precision::int8); }

/// The outputs' predicted noise and the cost, for one precision of each op.
class Forecast {
 public:
  Forecast(const Numbering& numbering, std::span<const LayerScheme> layers,
           std::vector<NoiseSource> sources, std::span<const CostlyFamily> families)
      : layers_(layers), sources_(std::move(sources)), affected_(layers.size()) {
    for (const auto [op, layer] : llvm::zip_equal(numbering.ops(), layers)) {
      precisions_.push_back(layer.precision);
      hasFourBits_.push_back(hasFloatWeights(op) && weightBitsOf(op, layer.precision) == 4);
      for (const auto [index, cost] : llvm::enumerate(costs_.emplace_back())) {
        cost = costOf(op, static_cast<Precision>(index));
      }
    }
    for (const CostlyFamily& family : families) {
      for (const size_t tensor : family.tensors) {
        families_[tensor] = &family;
      }
    }
    for (const auto [index, source] : llvm::enumerate(sources_)) {
      const CostlyFamily* family = familyOf(source);
      for (const size_t op : llvm::concat<const size_t>(
               source.readers, family ? family->activations : std::vector<size_t>())) {
        affected_[op].push_back(index);
      }
      shares_.push_back(shareOf(source));
    }
    sumNoise();
  }

  std::span<const NoiseSource> sources() const { return sources_; }
  const CostlyFamily* familyOf(const NoiseSource& source) const {
    return source.tensor ? families_.lookup(*source.tensor) : nullptr;
  }

  /// The part of an upgrade that would change something.
  Upgrade effectOf(Upgrade upgrade) const {
    std::erase_if(upgrade, [&](const auto& change) {
      return layers_[change.first].isPinned ||
             rankOf(change.second) <= rankOf(precisions_[change.first]);
    });
    return upgrade;
  }

  /// How far the noise would fall for each unit of cost. The worst outputs count most.
  double worthOf(const Upgrade& effect) {
    double cost = 1;
    Upgrade former;
    llvm::SmallSetVector<size_t, 8> changed;
    for (const auto [op, precision] : effect) {
      cost += std::fabs(costs_[op][static_cast<size_t>(precision)] -
                        costs_[op][static_cast<size_t>(precisions_[op])]);
      former.emplace_back(op, std::exchange(precisions_[op], precision));
      changed.insert_range(affected_[op]);
    }
    std::vector<double> removed(noise_.size());
    for (const size_t index : changed) {
      const double fall = shares_[index] - shareOf(sources_[index]);
      for (const auto [sum, noise] : llvm::zip_equal(removed, sources_[index].noise)) {
        sum += fall * noise;
      }
    }
    for (const auto [op, precision] : llvm::reverse(former)) {
      precisions_[op] = precision;
    }
    return std::inner_product(removed.begin(), removed.end(), noise_.begin(), 0.0) / cost;
  }

  void make(const Upgrade& effect) {
    for (const auto [op, precision] : effect) {
      precisions_[op] = precision;
    }
    for (const auto [op, precision] : effect) {
      for (const size_t index : affected_[op]) {
        shares_[index] = shareOf(sources_[index]);
      }
    }
    sumNoise();
  }

 private:
  /// What is left of the noise that was measured.
  double shareOf(const NoiseSource& source) const {
    if (!source.tensor) {
      const size_t op = source.readers[0];
      const bool gainedBits = hasFourBits_[op] && !asksForFourBits(precisions_[op]);
      return precisions_[op] == Precision::f32 ? 0 : 1 / (gainedBits ? kFourBitNoise : 1);
    }
    const auto isNarrow = [&](size_t op) { return takesEightBits(precisions_[op]); };
    const CostlyFamily* family = familyOf(source);
    const bool hasTables = family && llvm::any_of(family->activations, isNarrow);
    return static_cast<double>(llvm::count_if(source.readers, isNarrow)) /
           static_cast<double>(source.readers.size()) * (hasTables ? family->noiseRatio : 1);
  }

  void sumNoise() {
    noise_.assign(sources_.front().noise.size(), 0);
    for (const auto [source, share] : llvm::zip_equal(sources_, shares_)) {
      for (const auto [sum, noise] : llvm::zip_equal(noise_, source.noise)) {
        sum += share * noise;
      }
    }
  }

  std::span<const LayerScheme> layers_;
  std::vector<NoiseSource> sources_;
  llvm::DenseMap<size_t, const CostlyFamily*> families_;
  /// These four are by op.
  std::vector<Precision> precisions_;
  std::vector<bool> hasFourBits_;
  std::vector<std::array<double, kPrecisionCount>> costs_;
  std::vector<std::vector<size_t>> affected_;
  /// By source.
  std::vector<double> shares_;
  /// By output.
  std::vector<double> noise_;
};

std::vector<NoiseSource> withTables(std::span<const NoiseSource> measured,
                                    const Numbering& numbering) {
  std::vector<NoiseSource> sources(measured.begin(), measured.end());
  for (const auto [index, op] : llvm::enumerate(numbering.ops())) {
    if (mlir::isa<nn::GatherOp>(op) && nn::constantOf(op->getOperand(0)) &&
        numbering.contains(op->getResult(0))) {
      sources.push_back({{}, {index}, std::vector(measured.front().noise.size(), kTableNoise)});
    }
  }
  return sources;
}

std::vector<Upgrade> candidatesFor(const Forecast& forecast, const Numbering& numbering,
                                   std::span<const LayerScheme> layers) {
  std::vector<Upgrade> candidates;
  for (const NoiseSource& source : forecast.sources()) {
    if (!source.tensor) {
      const size_t op = source.readers[0];
      const bool isInteger = isCalibrated(layers[op].precision);
      candidates.push_back({{op, isInteger ? Precision::int8 : Precision::int8_weights}});
      candidates.push_back({{op, Precision::f32}});
      continue;
    }
    Upgrade upgrade;
    if (const CostlyFamily* family = forecast.familyOf(source)) {
      for (const size_t activation : family->activations) {
        upgrade.emplace_back(activation, Precision::f32);
      }
      candidates.push_back(upgrade);
    }
    for (const size_t op : source.readers) {
      upgrade.emplace_back(
          op, hasFloatWeights(numbering.ops()[op]) ? Precision::int16 : Precision::f32);
    }
    candidates.push_back(std::move(upgrade));
  }
  return candidates;
}

}  // namespace

std::vector<Upgrade> orderUpgrades(mlir::func::FuncOp function, std::span<const LayerScheme> layers,
                                   std::span<const NoiseSource> sources,
                                   std::span<const CostlyFamily> families) {
  const Numbering numbering(function);
  std::vector<Upgrade> order;
  if (!sources.empty()) {
    Forecast forecast(numbering, layers, withTables(sources, numbering), families);
    const std::vector<Upgrade> candidates = candidatesFor(forecast, numbering, layers);
    for (;;) {
      Upgrade best;
      double most = 0;
      for (const Upgrade& candidate : candidates) {
        Upgrade effect = forecast.effectOf(candidate);
        if (const double worth = effect.empty() ? 0 : forecast.worthOf(effect); worth > most) {
          most = worth;
          best = std::move(effect);
        }
      }
      if (best.empty()) {
        break;
      }
      forecast.make(order.emplace_back(std::move(best)));
    }
  }
  Upgrade& last = order.emplace_back();
  for (const auto [op, layer] : llvm::enumerate(layers)) {
    if (!layer.isPinned) {
      last.emplace_back(op, Precision::f32);
    }
  }
  return order;
}

}  // namespace quench::quantization
