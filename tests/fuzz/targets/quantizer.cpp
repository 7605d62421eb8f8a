// Reads the files that steer the quantizer, for one small model. An input that starts with `stats`
// or `fit` is a list of changes to a good file, whose checksum would stop any change of its bytes.
// Any other is a scheme, or else rules.
#include "llvm/Support/Base64.h"
#include "llvm/Support/Compression.h"
#include "mlir/Parser/Parser.h"

#include "data/npz.h"
#include "driver/compile/apply_rules.h"
#include "driver/formats/fitted_weights.h"
#include "driver/formats/scheme_file.h"
#include "driver/formats/statistics_file.h"
#include "ir/to_graph.h"
#include "quantization/check_scheme.h"
#include "quantization/choose_scheme.h"
#include "tests/fuzz/support/scratch.h"

namespace quench::testing {
namespace {

const Scratch scratch;

using namespace driver;
using mlir::func::FuncOp;

constexpr std::string_view kModel = R"mlir(
!image = tensor<1x1x2x2xf32>
func.func @main(%x: !image {nn.name = "x"} loc(fused<"x">["x"])) -> (!image {nn.name = "y"}) {
  %w = nn.constant dense<[[[[0.9, 0.6]]], [[[-0.4, -0.8]]]]> : tensor<2x1x1x2xf32> loc("w")
  %b = nn.constant dense<[-0.1, 0.2]> : tensor<2xf32> loc("b")
  %0 = nn.conv %x, %w, %b {dilations = array<i64: 1, 1>, strides = array<i64: 1, 1>,
      pads_after = array<i64: 0, 0>, pads_before = array<i64: 0, 0>}
      : (!image, tensor<2x1x1x2xf32>, tensor<2xf32>) -> !image loc(fused<"a">["first"("Conv")])
  %1 = nn.unary "clamp" %0 {beta = 0x7F800000 : f32}
      : (!image) -> !image loc(fused<"r">["relu"("Relu")])
  %2 = nn.conv %1, %w, %b {dilations = array<i64: 1, 1>, strides = array<i64: 1, 1>,
      pads_after = array<i64: 0, 0>, pads_before = array<i64: 0, 0>}
      : (!image, tensor<2x1x1x2xf32>, tensor<2xf32>) -> !image loc(fused<"c">["second"("Conv")])
  %3 = nn.unary "sigmoid" %2 : (!image) -> !image loc(fused<"y">["gate"("Sigmoid")])
  return %3 : !image
}
)mlir";

/// Each is three bytes that say where, and the four bytes to put there.
void change(std::string_view changes, std::span<const std::span<std::byte>> arrays) {
  constexpr size_t kWhere = 3;
  constexpr size_t kWord = 4;
  for (; changes.size() >= kWhere + kWord; changes.remove_prefix(kWhere + kWord)) {
    const auto byte = [&](size_t index) -> size_t { return static_cast<uint8_t>(changes[index]); };
    const std::span<std::byte> array = arrays[byte(0) % arrays.size()];
    if (array.size() >= kWord) {
      std::memcpy(&array[(byte(1) << 8 | byte(2)) % (array.size() / kWord) * kWord],
                  &changes[kWhere], kWord);
    }
  }
}

/// As after one sample.
Measurements measure(FuncOp function) {
  Measurements measurements{quantization::Statistics::forModel(function, Effort::full, 1)};
  for (auto& tensor : measurements.statistics.tensors) {
    if (tensor) {
      tensor->add(std::array{-1.0F, 0.0F, 0.5F, 3.0F});
    }
  }
  return measurements;
}

Status readStatistics(FuncOp function, std::string_view changes) {
  const std::filesystem::path path = scratch.folder() + "/statistics.npz";
  Measurements good = measure(function);
  QUENCH_TRY(writeMeasurements(path, good, function, {}));
  QUENCH_ASSIGN(std::vector<ops::NamedTensor> arrays, data::readNpz(path));
  change(changes, llvm::map_to_vector(
                      arrays, [](auto& array) { return array.tensor.mutableView().bytes(); }));
  QUENCH_TRY(data::writeNpz(path, arrays));
  QUENCH_ASSIGN(Measurements read, readMeasurements(path, function, {}));
  if (changes.size() % 2 == 1) {
    read.merge(std::move(good));
  }
  QUENCH_TRY(quantization::chooseScheme(
      function, read.statistics, quantization::requestedLayers(function, Precision::int8), {}));
  return {};
}

Status readFit(std::string_view changes) {
  const quantization::FloatWeights real{ops::Tensor::of<float>({2, 2}, {1, -2, 0.5, 3}), {0, 1}};
  // The scales, the bias, and no difference from the nearest integers.
  std::array plain{0.1F, 0.1F, 0.0F, 1.0F, 0.0F};
  change(changes, std::array{std::span<std::byte>(std::as_writable_bytes(std::span(plain)))});
  llvm::SmallVector<uint8_t> packed;
  llvm::compression::zlib::compress({reinterpret_cast<uint8_t*>(plain.data()), sizeof(plain)},
                                    packed);
  QUENCH_ASSIGN(const auto fitted, decodeFitted(llvm::encodeBase64(packed), 8, real));
  const auto copy = decodeFitted(encodeFitted(fitted, real), 8, real);
  require(copy.ok() && copy->values == fitted.values && copy->scales == fitted.scales,
          "fitted weights come back");
  return {};
}

Status readScheme(FuncOp function, std::string_view source) {
  QUENCH_ASSIGN(const SchemeFile file, SchemeFile::open(scratch.write("scheme.json", source)));
  Reporter silent;
  Checkpoint checkpoint;
  QUENCH_TRY(file.restore(checkpoint, silent));
  QUENCH_ASSIGN(const auto scheme, file.read(function, checkpoint.precision, silent));
  const Result<SchemeFile> copy =
      SchemeFile::open(scratch.write("copy.json", writeScheme(scheme, function, checkpoint)));
  require(copy.ok() && copy->read(function, checkpoint.precision, silent).ok(),
          "a scheme that was read can be saved and read again");
  return quantization::checkRanges(function, scheme);
}

Status readRules(FuncOp function, std::string_view source, RuleUse use) {
  QUENCH_ASSIGN(const Rules rules, parseRules(source, "rules", use));
  const frontend::ListedNode folded{"/cast[0]", "Cast", {"half"}, {"w"}};
  return applyRules(rules, function, {&folded, 1});
}

}  // namespace

bool fuzz(std::span<const std::byte> input) {
  static const auto context = nn::makeContext();
  static const auto model = mlir::parseSourceString<mlir::ModuleOp>(kModel, context.get());
  const mlir::OwningOpRef<mlir::ModuleOp> module = model.get().clone();
  const FuncOp function = *nn::mainFunction(*module);
  llvm::StringRef source = asText(input);
  if (source.consume_front("stats")) {
    return readStatistics(function, source).ok();
  }
  if (source.consume_front("fit")) {
    return readFit(source).ok();
  }
  if (source.contains("quench_scheme")) {
    return readScheme(function, source).ok();
  }
  const bool places = readRules(function, source, RuleUse::placement).ok();
  return readRules(function, source, RuleUse::quantization).ok() || places;
}

}  // namespace quench::testing
