#include "driver/split/chart.h"

#include <array>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include "driver/text/formatting.h"

namespace quench::driver {
namespace {

// In pixels.
constexpr int kMargin = 16;
constexpr int kLabelWidth = 170;
constexpr int kPanelWidth = 240;
/// The rest of a panel is for the bar's value.
constexpr int kLongestBar = 150;
constexpr int kRowHeight = 24;
constexpr int kBarHeight = 16;
/// From the top of a row to the baseline of its text.
constexpr int kBaseline = 13;

// From Okabe and Ito's palette, which the colour-blind can tell apart.
constexpr std::string_view kWholeColor = "#e69f00";
constexpr std::string_view kChainColor = "#0072b2";
constexpr std::string_view kPartColor = "#56b4e9";

constexpr std::array kHeadings{"Cold: load and first run", "Hot: median run", "Memory"};
constexpr size_t kMemoryPanel = 2;

struct Row {
  std::string label;
  std::string_view color;
  std::array<double, kHeadings.size()> values;
};

Row rowOf(std::string label, std::string_view color, const Measured& measured) {
  return {std::move(label),
          color,
          {measured.timing.coldMs, measured.timing.medianMs,
           static_cast<double>(measured.memoryBytes)}};
}

std::string drawText(double x, int64_t y, std::string_view words, std::string_view style = "") {
  std::string shown = printable(words);
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(llvm::json::isUTF8(shown) ? shown : llvm::json::fixUTF8(shown), stream);
  return text("<text x=\"", fixed(x, 1), "\" y=\"", y + kBaseline, "\"", style, ">", escaped,
              "</text>\n");
}

int64_t topOf(size_t row) { return kMargin + static_cast<int64_t>(row + 1) * kRowHeight; }

std::string drawPanel(std::span<const Row> rows, size_t panel) {
  const int64_t left = kMargin + kLabelWidth + static_cast<int64_t>(panel) * kPanelWidth;
  double most = 0;
  for (const Row& row : rows) {
    most = std::max(most, row.values[panel]);
  }
  std::string svg = drawText(left, kMargin, kHeadings[panel], " font-weight=\"bold\"");
  for (size_t index = 0; index < rows.size(); ++index) {
    const double value = rows[index].values[panel];
    const double width = most > 0 ? value / most * kLongestBar : 0;
    svg += text("<rect x=\"", left, "\" y=\"", topOf(index), "\" width=\"", fixed(width, 1),
                "\" height=\"", kBarHeight, "\" fill=\"", rows[index].color, "\"/>\n");
    svg += drawText(
        left + width + kBarHeight / 4.0, topOf(index),
        panel == kMemoryPanel ? bytes(static_cast<int64_t>(value)) : fixed(value, 3) + " ms");
  }
  return svg;
}

}  // namespace

std::string drawChart(const ChainBenchmark& benchmark) {
  std::vector<Row> rows{rowOf("Whole", kWholeColor, benchmark.whole),
                        rowOf(benchmark.chainLabel(), kChainColor, benchmark.chain)};
  for (const PartBenchmark& part : benchmark.parts) {
    rows.push_back({part.file,
                    kPartColor,
                    {part.coldMs, part.medianMs, static_cast<double>(part.memoryBytes)}});
  }
  const int64_t width = 2 * kMargin + kLabelWidth + std::ssize(kHeadings) * kPanelWidth;
  const int64_t height = topOf(rows.size() + 1) + kMargin;
  std::string svg = text("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"", width,
                         "\" height=\"", height, "\" viewBox=\"0 0 ", width, ' ', height,
                         "\" font-family=\"sans-serif\" font-size=\"13\" fill=\"#222\">\n"
                         "<title>A model against the chain of its parts</title>\n"
                         "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
  for (size_t index = 0; index < rows.size(); ++index) {
    const bool isPart = rows[index].color == kPartColor;
    svg += drawText(isPart ? 2 * kMargin : kMargin, topOf(index), rows[index].label);
  }
  for (size_t panel = 0; panel < kHeadings.size(); ++panel) {
    svg += drawPanel(rows, panel);
  }
  const Benchmark& timing = benchmark.chain.timing;
  svg += drawText(kMargin, topOf(rows.size()) + kMargin / 2,
                  text(timing.instructionSet, ", ", timing.threads,
                       timing.threads == 1 ? " thread" : " threads"),
                  " fill=\"#666\"");
  return svg + "</svg>\n";
}

}  // namespace quench::driver
