// The geometry of the report's charts, as data for the SVG in page.html.
#pragma once

#include <optional>
#include <span>

#include "llvm/Support/JSON.h"

#include "driver/compare/histogram_pair.h"

namespace quench::driver::report {

/// A chart is one unit wide for each value and this many high, and the page stretches it.
inline constexpr double kChartHeight = 100;

/// Null if it holds nothing. Heights are logarithmic, so that the tails show.
llvm::json::Value drawHistogram(const HistogramPair& histogram);

/// A bar for each value, where `top` is the whole height.
std::string drawBars(std::span<const double> values, double top);

/// Maps decibels to heights. Values beyond its ends are drawn at them.
class DecibelAxis {
 public:
  explicit DecibelAxis(std::span<const double> values);

  /// From the top.
  double depthOf(double decibels) const;
  /// Each with its `depth` and `label`.
  llvm::json::Array ticks() const;
  /// Through the middle of each value's place.
  std::string drawLine(std::span<const double> values) const;
  std::string drawDots(std::span<const std::optional<double>> values) const;

 private:
  double low_ = 0;
  double high_ = 0;
};

}  // namespace quench::driver::report
