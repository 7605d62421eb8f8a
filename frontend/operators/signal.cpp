// Fourier transforms, as products with constant matrices, and other features of signals and text.
#include <complex>
#include <numbers>

#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

/// The largest matrix of a transform takes 128 MiB in f32, which is enough for 4,096 real samples.
constexpr int64_t kMaxMatrixElements = int64_t{1} << 25;

/// `exp(2 pi i * numerator / length)`, exact at the quarter turns.
std::complex<double> rootOfUnity(int64_t numerator, int64_t length) {
  const int64_t turn = floorMod(numerator, length);
  const std::complex<double> root = std::polar(
      1.0, 2 * std::numbers::pi * static_cast<double>(turn) / static_cast<double>(length));
  return 4 * turn % length == 0 ? std::complex(std::round(root.real()), std::round(root.imag()))
                                : root;
}

/// Transforms [..., samples, 1 or 2], where the last axis has the real and imaginary parts. A
/// one-sided transform gives only the first half of the spectrum, or if inverse takes only that.
Value fourier(Value x, int64_t length, bool inverse, bool onesided) {
  const int64_t parts = x.extent(-1);
  require((parts == 1 || parts == 2) && length >= 1 && length <= kMaxMatrixElements,
          "cannot take a transform of length ", length, " of ", x.shape());
  const bool givesReals = inverse && onesided;
  const int64_t samples = std::min(x.extent(-2), givesReals ? length / 2 + 1 : length);
  const int64_t bins = onesided && !inverse ? length / 2 + 1 : length;
  const int64_t resultParts = givesReals ? 1 : 2;
  const ops::Extents size{samples * parts, bins * resultParts};
  require(ops::elementCount(size) <= kMaxMatrixElements, "a transform of length ", length,
          " is too long");

  ops::Tensor matrix(ElementType::f64, size);
  double* next = matrix.as<double>().data();
  for (int64_t row = 0; row < size[0]; ++row) {
    const int64_t sample = row / parts;
    // The half of the spectrum that is left out mirrors the bins between the two ends.
    const double copies = givesReals && 2 * sample % length != 0 ? 2 : 1;
    const std::complex<double> unit =
        (row % parts == 0 ? std::complex(copies, 0.0) : std::complex(0.0, copies)) /
        static_cast<double>(inverse ? length : 1);
    for (int64_t bin = 0; bin < bins; ++bin) {
      const std::complex<double> factor =
          unit * rootOfUnity((inverse ? 1 : -1) * sample * bin, length);
      next = std::copy_n(std::array{factor.real(), factor.imag()}.begin(), resultParts, next);
    }
  }
  Dims shape(x.shape().begin(), x.shape().end() - 2);
  shape.insert(shape.end(), {bins, resultParts});
  const Value rows = toMatrix(slice(x, -2, 0, samples), -2);
  return reshape(matmul(rows, cast(constant(x.builder(), std::move(matrix)), x.element())), shape);
}

Values importDft(const Node& node) {
  const int64_t axis = node.optionalInput(2) ? node.knownInteger(2) : node.integer("axis", -2);
  require(node.input(0).axis(axis) != node.input(0).rank() - 1, "'axis' must not be the last one");
  const Value x = moveAxis(node.input(0), axis, -2);
  const bool inverse = node.flag("inverse");
  const bool onesided = node.flag("onesided");
  const int64_t usual = inverse && onesided ? 2 * (x.extent(-2) - 1) : x.extent(-2);
  return {
      moveAxis(fourier(x, node.optionalInput(1) ? node.knownInteger(1) : usual, inverse, onesided),
               -2, axis)};
}

Values importStft(const Node& node) {
  const Value signal = node.input(0).rank() == 2 ? unsqueeze(node.input(0), {2}) : node.input(0);
  const Value window = node.optionalInput(2);
  const int64_t step = node.knownInteger(1);
  const int64_t length = window ? window.extent(0) : node.knownInteger(3);
  require(signal.rank() == 3 && step >= 1 && length >= 1 && mayBeAtMost(length, signal.dim(1)),
          "cannot cut ", signal.shape(), " into frames of ", length, " at steps of ", step);
  const Value starts =
      iota(node.builder(), floorDiv(signal.dim(1) - length, step) + 1) * static_cast<double>(step);
  const Value frames = gather(signal, unsqueeze(starts, {1}) + iota(node.builder(), length), 1);
  return {fourier(window ? frames * unsqueeze(window, {1}) : frames, length, false,
                  node.flag("onesided"))};
}

Values importMelWeightMatrix(const Node& node) {
  const Dim bands = node.knownInteger(0);
  const int64_t length = node.knownInteger(1);
  const auto real = [](Value x) { return cast(x, ElementType::f64); };
  // The mel scale is this logarithm, up to a factor that drops out.
  const auto pitch = [&](size_t index) {
    return log(real(reshape(node.input(index), {})) / 700 + 1);
  };
  const Value low = pitch(3);
  const Value pitches =
      real(iota(node.builder(), bands + 2)) * ((pitch(4) - low) / sizeLike(low, bands + 2)) + low;
  const Value edges = floor((exp(pitches) - 1) * 700 * (static_cast<double>(length) + 1) /
                            real(reshape(node.input(2), {})));

  const Value bins = unsqueeze(real(iota(node.builder(), length / 2 + 1)), {1});
  const Value centre = slice(edges, 0, 1, bands);
  const auto slope = [&](Value distance, Value width) {
    return filled(width, 1) - distance / max(width, filled(width, 1));
  };
  const Value triangles = min(slope(centre - bins, centre - slice(edges, 0, 0, bands)),
                              slope(bins - centre, slice(edges, 0, 2, bands) - centre));
  return {cast(max(triangles, filled(triangles, 0)), node.elementType("output_datatype"))};
}

/// What `countGrams` makes for each item, at least.
constexpr int64_t kTensorsPerItem = 4;

/// How often each row of `grams` occurs in each row of `tokens`, with `gap` between its items.
Value countGrams(Value tokens, Value grams, int64_t gap) {
  const Dim starts = tokens.dim(1) - (grams.dim(1) - 1) * gap;
  Value matches;
  for (int64_t item = 0; item < grams.extent(1); ++item) {
    const Value same =
        equal(unsqueeze(slice(tokens, 1, item * gap, starts), {2}), entry(grams, 1, item));
    matches = matches ? both(matches, same) : same;
  }
  return squeeze(reduce(ops::ReduceKind::sum, cast(matches, ElementType::f32), {1}), {1});
}

Values importTfIdfVectorizer(const Node& node) {
  const auto listed = [&](const Integers& list) {
    return integers(node.builder(), Dims(list.begin(), list.end()));
  };
  const Value tokens = withRank(cast(node.input(0), ElementType::i64), 2);
  const Value pool = listed(node.integers("pool_int64s"));
  Integers starts = node.integers("ngram_counts");
  starts.push_back(pool.extent(0));
  const int64_t maxGap =
      std::clamp<int64_t>(node.integer("max_skip_count"), 0, tokens.extent(1)) + 1;

  Values counts;
  for (int64_t items = 1; items < std::ssize(starts); ++items) {
    const Value flat = slice(pool, 0, starts[items - 1], Dim(starts[items]) - starts[items - 1]);
    const Value grams = reshape(flat, {flat.extent(0) / items, items});
    Value total = cast(filled(tokens, 0, {tokens.dim(0), grams.dim(0)}), ElementType::f32);
    const bool counted =
        items >= node.integer("min_gram_length") && items <= node.integer("max_gram_length");
    const int64_t widest = items == 1 ? 1 : std::min(maxGap, (tokens.extent(1) - 1) / (items - 1));
    const int64_t gaps = counted && tokens.extent(1) > 0 ? widest : 0;
    node.expect({.tensors = kTensorsPerItem * items}, gaps);
    for (int64_t gap = 1; gap <= gaps; ++gap) {
      total = total + countGrams(tokens, grams, gap);
    }
    counts.push_back(total);
  }
  const Integers places = node.integers("ngram_indexes");
  require(!places.empty(), "'ngram_indexes' is empty");
  Value found = transpose(concat(counts, 1), {1, 0});
  const std::string mode = node.oneOf("mode", {"TF", "IDF", "TFIDF"});
  found = mode == "IDF" ? min(found, filled(found, 1)) : found;
  const Value zeros = filled(found, 0, {Dim(std::ranges::max(places)) + 1, tokens.dim(0)});
  Value y =
      transpose(emit(ops::Scatter{ops::ScatterKind::add}, {zeros, listed(places), found}), {1, 0});
  if (const std::vector<float> weights = node.reals("weights"); mode != "TF" && !weights.empty()) {
    y = y * constant(node.builder(), ops::Tensor::of({std::ssize(weights)}, weights));
  }
  return {node.input(0).rank() == 1 ? squeeze(y, {0}) : y};
}

}  // namespace

Operators signalOperators() {
  return {
      {"BlackmanWindow", byDefinition, "Constant `size`"},
      {"DFT", importDft,
       "Constant `dft_length` and `axis`; a matrix product, to about 4,096 points"},
      {"HammingWindow", byDefinition, "Constant `size`"},
      {"HannWindow", byDefinition, "Constant `size`"},
      {"MelWeightMatrix", importMelWeightMatrix, "Constant `num_mel_bins` and `dft_length`"},
      {"STFT", importStft, "Constant `frame_step` and `frame_length`; otherwise as DFT"},
      {"TfIdfVectorizer", importTfIdfVectorizer, "Integer tokens only"},
  };
}

}  // namespace quench::frontend
