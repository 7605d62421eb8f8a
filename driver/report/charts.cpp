#include "driver/report/charts.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "driver/text/formatting.h"

namespace quench::driver::report {
namespace {

constexpr double kTickDb = 10;
// Errors below this are those of float arithmetic, and would squeeze the ones that matter.
constexpr double kTopDb = 70;
constexpr double kBottomDb = -10;

/// The outline of bars that stand side by side.
template <class Values, class Height>
std::string outline(const Values& values, Height heightOf) {
  std::string path = text("M0 ", kChartHeight);
  for (const auto& value : values) {
    path += text('V', std::lround(kChartHeight * (1 - heightOf(value))), "h1");
  }
  return text(path, 'V', kChartHeight);
}

}  // namespace

llvm::json::Value drawHistogram(const HistogramPair& histogram) {
  using Bin = HistogramPair::Bin;
  const std::span<const Bin> bins = histogram.bins();
  if (bins.empty()) {
    return nullptr;
  }
  int64_t most = 0;
  for (const Bin& bin : bins) {
    most = std::max({most, bin.reference, bin.candidate});
  }
  const auto draw = [&](int64_t Bin::* counter) {
    return outline(bins,
                   [&](const Bin& bin) { return std::log1p(bin.*counter) / std::log1p(most); });
  };
  return llvm::json::Object{{"bins", text(bins.size())},
                            {"float", draw(&Bin::reference)},
                            {"artifact", draw(&Bin::candidate)},
                            {"low", significant(histogram.low())},
                            {"high", significant(histogram.high())}};
}

std::string drawBars(std::span<const double> values, double top) {
  return outline(values, [&](double value) { return top > 0 ? value / top : 0; });
}

DecibelAxis::DecibelAxis(std::span<const double> values) {
  const auto [least, most] =
      values.empty() ? std::ranges::minmax_result<double>{0, 0} : std::ranges::minmax(values);
  high_ = std::clamp(kTickDb * std::ceil(most / kTickDb), 3 * kTickDb, kTopDb);
  low_ = std::clamp(kTickDb * std::floor(least / kTickDb), kBottomDb, kTickDb);
}

double DecibelAxis::depthOf(double decibels) const {
  return kChartHeight * (high_ - std::clamp(decibels, low_, high_)) / (high_ - low_);
}

llvm::json::Array DecibelAxis::ticks() const {
  llvm::json::Array ticks;
  for (auto tick = std::lround(low_ / kTickDb); tick <= std::lround(high_ / kTickDb); ++tick) {
    const double decibels = kTickDb * static_cast<double>(tick);
    ticks.push_back(llvm::json::Object{
        {"depth", fixed(depthOf(decibels), 1)},
        {"label", text(decibels == kTopDb ? "≥ " : "", fixed(decibels, 0), " dB")}});
  }
  return ticks;
}

std::string DecibelAxis::drawLine(std::span<const double> values) const {
  std::string path;
  for (size_t index = 0; index < values.size(); ++index) {
    path += text(index == 0 ? 'M' : 'L', index, ".5 ", fixed(depthOf(values[index]), 1));
  }
  return path;
}

std::string DecibelAxis::drawDots(std::span<const std::optional<double>> values) const {
  std::string path;
  for (size_t index = 0; index < values.size(); ++index) {
    // A line of no length with round caps is a dot that stretching leaves round.
    path += values[index] ? text('M', index, ".5 ", fixed(depthOf(*values[index]), 1), "h0") : "";
  }
  return path;
}

}  // namespace quench::driver::report
