// Gathers what page.html shows. That is a Mustache template, which escapes everything put into it.
#include "driver/report/page.h"

#include "llvm/Support/Base64.h"
#include "llvm/Support/Mustache.h"

#include "driver/compare/blame.h"
#include "driver/report/charts.h"
#include "driver/text/formatting.h"

namespace quench::driver::report {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using llvm::json::Value;

constexpr std::string_view kTemplate =
#include "driver/report/page.html.inc"
    ;

constexpr std::string_view kHistogramTemplate =
    R"(<svg class="histogram" viewBox="0 0 {{bins}} 100" preserveAspectRatio="none">)"
    R"(<path class="float" d="{{float}}"/><path class="artifact" d="{{artifact}}"/></svg>)";

// From here up, an output is as good as int8 usually makes it.
constexpr double kGoodDb = 30;
// A longer chart of channels would have several to a pixel.
constexpr size_t kMaxChannelsDrawn = 1024;

/// Any bytes, as text that a page can hold.
std::string shown(std::string_view name) {
  const std::string words = printable(name);
  return llvm::json::isUTF8(words) ? words : llvm::json::fixUTF8(words);
}

std::string gradeOf(double sqnr) {
  return sqnr < kPoorDb ? "poor" : (sqnr < kGoodDb ? "fair" : "good");
}

Value describeChannels(const ChannelMeter& channels) {
  const std::vector<ChannelError> all = channels.all();
  if (all.size() < 2) {
    return nullptr;
  }
  // Neighbours that share a place are drawn as the worst of them.
  const size_t places = std::min<size_t>(channels.count(), kMaxChannelsDrawn);
  std::vector<std::optional<double>> dots(places);
  std::vector<double> values;
  for (const auto& [channel, sqnr] : all) {
    std::optional<double>& dot = dots[channel * places / channels.count()];
    dot = std::min(dot.value_or(sqnr), sqnr);
    values.push_back(sqnr);
  }
  Array worst;
  for (const auto& [channel, sqnr] : channels.worst()) {
    worst.push_back(
        Object{{"channel", text(channel)}, {"sqnr", fixed(sqnr, 1)}, {"grade", gradeOf(sqnr)}});
  }
  const DecibelAxis axis(values);
  return Object{{"axis", text(*channels.axis())}, {"last", text(channels.count() - 1)},
                {"places", text(places)},         {"ticks", axis.ticks()},
                {"dots", axis.drawDots(dots)},    {"worst", std::move(worst)}};
}

Object describeError(const TensorError& error) {
  return Object{{"name", shown(error.name)},
                {"kind", error.kind},
                {"sqnr", decibels(error.meter)},
                {"grade", gradeOf(error.meter.sqnrDb())},
                {"histogram", drawHistogram(error.histogram)}};
}

Value describeClasses(const Comparison& comparison) {
  if (!comparison.agreements) {
    return nullptr;
  }
  const auto share = [&](size_t count) {
    return percent(static_cast<double>(count), static_cast<double>(comparison.samples));
  };
  Array hits;
  for (const auto& [k, count] : {std::pair(size_t{1}, &Hits::top1), {comparison.k, &Hits::topK}}) {
    if (comparison.floatHits) {
      hits.push_back(Object{{"title", text("Top-", k)},
                            {"float", share(*comparison.floatHits.*count)},
                            {"artifact", share(*comparison.artifactHits.*count)}});
    }
  }
  return Object{{"agreement", share(*comparison.agreements)}, {"hits", std::move(hits)}};
}

std::string whyNoneIsBlamed(const Comparison& comparison) {
  if (comparison.soughtBlame) {
    return "No single layer stands out as a source of the outputs' error.";
  }
  return comparison.isolatedSamples == 0
             ? "None was looked for: that needs the portable copy, which was stripped."
             : "None was looked for, since the model came quantized.";
}

class Page {
 public:
  explicit Page(const Contents& contents)
      : contents_(contents),
        layers_(contents.comparison.layers),
        blamed_(blamedLayers(layers_)),
        milliseconds_(layers_.size()),
        weightBytes_(layers_.size()) {
    if (layers_.empty()) {
      return;
    }
    for (const StepTime& step : contents.benchmark.profile) {
      milliseconds_[layerOf(step.firstNode)] += step.medianMs;
      totalMs_ += step.medianMs;
    }
    for (const auto& [index, node] : llvm::enumerate(contents.graph.nodes)) {
      for (const ops::ValueId input : node.inputs) {
        const std::optional<ops::Constant>& constant = contents.graph.values[input].constant;
        weightBytes_[layerOf(index)] += constant ? std::ssize(constant->bytes) : 0;
      }
    }
  }

  Object describe() const {
    const Comparison& comparison = contents_.comparison;
    const std::string rules = rulesFileFor(layers_);
    Array warnings;
    for (const std::string& warning : contents_.warnings) {
      warnings.push_back(Object{{"message", shown(warning)}});
    }
    Array blamed;
    for (const TensorError* layer : blamed_) {
      blamed.push_back(describeBlame(*layer));
    }
    return Object{
        {"modelName", shown(contents_.modelName)},
        {"artifactName", shown(contents_.artifactName)},
        {"compiler", shown(contents_.inspection.provenance.compiler)},
        {"samples", text(comparison.samples, comparison.samples == 1 ? " sample" : " samples")},
        {"hasOwnErrors", comparison.isolatedSamples > 0},
        {"ownSamples", text(comparison.isolatedSamples)},
        {"warnings", std::move(warnings)},
        {"classes", describeClasses(comparison)},
        {"time", significant(contents_.benchmark.medianMs)},
        {"machine", text(contents_.benchmark.instructionSet, ", ", contents_.benchmark.threads,
                         contents_.benchmark.threads == 1 ? " thread" : " threads")},
        {"fileBytes", bytes(contents_.inspection.fileBytes)},
        {"arenaBytes", bytes(contents_.inspection.arenaBytes)},
        {"outputs", describeOutputs()},
        {"hasBlame", !blamed_.empty()},
        {"whyNoneIsBlamed", whyNoneIsBlamed(comparison)},
        {"blamed", std::move(blamed)},
        {"rules", rules},
        {"rulesBase64", llvm::encodeBase64(rules)},
        {"layers", describeLayers()}};
  }

 private:
  /// An op that is no layer of its own counts towards the next one.
  size_t layerOf(size_t node) const {
    const auto next = std::ranges::lower_bound(layers_, node, {}, &TensorError::node);
    return std::min<size_t>(next - layers_.begin(), layers_.size() - 1);
  }

  int64_t resultBytesOf(const TensorError& layer) const {
    return contents_.inspection.ops[layer.node].result.byteSize();
  }

  /// The least accurate comes first.
  Array describeOutputs() const {
    std::vector<const TensorError*> outputs;
    outputs.reserve(contents_.comparison.outputs.size());
    for (const TensorError& output : contents_.comparison.outputs) {
      outputs.push_back(&output);
    }
    std::ranges::sort(outputs, {}, [](const TensorError* output) {
      return std::pair(output->meter.sqnrDb(), output);
    });
    Array described;
    for (const TensorError* output : outputs) {
      Object json = describeError(*output);
      json["isWorst"] = described.empty();
      json["cosine"] = fixed(output->meter.cosine(), 6);
      json["maxError"] = significant(output->meter.maxError());
      json["channels"] = describeChannels(output->channels);
      described.push_back(std::move(json));
    }
    return described;
  }

  Object describeBlame(const TensorError& layer) const {
    const Blame& blame = *layer.blame;
    Object json = describeLayer(layer);
    json["share"] = fixed(100 * blame.share, 0);
    json["alone"] = fixed(blame.outputSqnrDb, 1);
    json["cause"] = blame.weightShare > 0.5 ? "its weights" : "its inputs";
    json["rule"] = ruleFor(blame);
    // A poor range shows in what the layer reads.
    const std::vector<ops::Node>& nodes = contents_.graph.nodes;
    const auto source = std::ranges::find_if(layers_, [&](const TensorError& other) {
      return llvm::is_contained(nodes[layer.node].inputs, nodes[other.node].outputs[0]);
    });
    json["shows"] = source == layers_.end() ? "result" : "input";
    json["histogram"] = drawHistogram((source == layers_.end() ? layer : *source).histogram);
    return json;
  }

  Object describeLayer(const TensorError& layer) const {
    const size_t index = &layer - layers_.data();
    const OpSummary& op = contents_.inspection.ops[layer.node];
    const std::vector<ChannelError> worst = layer.channels.worst();
    Object json = describeError(layer);
    json["index"] = text(index);
    json["tensor"] = shown(layer.tensor);
    json["precision"] = op.weights.empty() || op.weights == op.precision
                            ? op.precision
                            : text(op.precision, " × ", op.weights);
    json["own"] = layer.own ? decibels(*layer.own) : "";
    json["ownGrade"] = layer.own ? gradeOf(layer.own->sqnrDb()) : "";
    json["worstChannel"] =
        worst.empty() || layer.meter.maxError() == 0
            ? Value(nullptr)
            : Object{{"channel", text(worst[0].channel)}, {"sqnr", fixed(worst[0].sqnrDb, 1)}};
    const bool isFused = op.fused && milliseconds_[index] == 0;
    json["ms"] = isFused ? "fused" : fixed(milliseconds_[index], 3);
    json["timeShare"] = isFused ? "fused with the op before it"
                                : percent(milliseconds_[index], totalMs_) + " of the time";
    json["resultBytes"] = bytes(resultBytesOf(layer));
    json["weightBytes"] = weightBytes_[index] > 0 ? bytes(weightBytes_[index]) : "";
    json["isBlamed"] = layer.blame.has_value();
    json["rank"] = text(std::ranges::find(blamed_, &layer) - blamed_.begin() + 1);
    return json;
  }

  Value describeLayers() const {
    if (layers_.empty()) {
      return nullptr;
    }
    std::vector<double> accumulated;
    std::vector<std::optional<double>> own;
    std::vector<double> both;
    std::vector<double> resultBytes;
    std::vector<double> allBytes;
    for (const auto& [layer, weights] : llvm::zip(layers_, weightBytes_)) {
      accumulated.push_back(layer.meter.sqnrDb());
      own.push_back(layer.own ? std::optional(layer.own->sqnrDb()) : std::nullopt);
      both.insert(both.end(), {accumulated.back(), own.back().value_or(accumulated.back())});
      resultBytes.push_back(static_cast<double>(resultBytesOf(layer)));
      allBytes.push_back(resultBytes.back() + static_cast<double>(weights));
    }
    const DecibelAxis axis(both);
    Array rows;
    for (const auto& [index, layer] : llvm::enumerate(layers_)) {
      Object json = describeLayer(layer);
      json["left"] = percent(static_cast<double>(index) + 0.5, static_cast<double>(layers_.size()));
      json["depth"] = fixed(axis.depthOf(own[index].value_or(0)), 1);
      rows.push_back(std::move(json));
    }
    const double mostMs = std::ranges::max(milliseconds_);
    const double mostBytes = std::ranges::max(allBytes);
    return Object{{"count", text(layers_.size())},
                  {"last", text(layers_.size() - 1)},
                  {"ticks", axis.ticks()},
                  {"accumulatedLine", axis.drawLine(accumulated)},
                  {"ownDots", axis.drawDots(own)},
                  {"timeBars", drawBars(milliseconds_, mostMs)},
                  {"mostMs", significant(mostMs)},
                  {"resultBars", drawBars(resultBytes, mostBytes)},
                  {"memoryBars", drawBars(allBytes, mostBytes)},
                  {"mostBytes", bytes(static_cast<int64_t>(mostBytes))},
                  {"rows", std::move(rows)}};
  }

  const Contents& contents_;
  std::span<const TensorError> layers_;
  std::vector<const TensorError*> blamed_;
  // These two are by layer.
  std::vector<double> milliseconds_;
  std::vector<int64_t> weightBytes_;
  double totalMs_ = 0;
};

}  // namespace

std::string render(const Contents& contents) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::mustache::MustacheContext context(allocator, saver);
  llvm::mustache::Template page(kTemplate, context);
  page.registerPartial("histogram", std::string(kHistogramTemplate));
  std::string html;
  llvm::raw_string_ostream stream(html);
  page.render(Page(contents).describe(), stream);
  return html;
}

}  // namespace quench::driver::report
