#include "driver/provenance.h"

#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"

#include "data/npy.h"

namespace quench::driver {
namespace {

// Shapes, flags and sample rates fit. Anything larger is in the artifact already, as weights.
constexpr int64_t kMaxRecordedBytes = 1024;

Result<ops::Tensor> decodeNpy(const std::string& bytes) {
  const auto readBytes = [&](int64_t offset, std::span<std::byte> into) -> Status {
    std::copy_n(reinterpret_cast<const std::byte*>(bytes.data()) + offset, into.size(),
                into.begin());
    return {};
  };
  QUENCH_ASSIGN(const data::StoredArray array, data::openNpy(readBytes, std::ssize(bytes)));
  return array.read();
}

}  // namespace

std::string recordOptions(const CompileOptions& options, size_t calibrationSamples) {
  nlohmann::json record{{"precision", toString(options.effectivePrecision())}};
  if (options.effectivePrecision() != Precision::f32) {
    record["method"] = toString(options.effectiveMethod());
    record["calibration_samples"] = calibrationSamples;
  }
  for (const auto& [name, value] : options.constants) {
    const bool fits = value.view().byteSize() <= kMaxRecordedBytes;
    record["const"][name] = fits ? nlohmann::json(llvm::toHex(data::encodeNpy(value))) : nullptr;
  }
  return record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::map<std::string, ops::Tensor> recordedConstants(std::string_view record) {
  const auto options = nlohmann::json::parse(record, nullptr, /*allow_exceptions=*/false);
  std::map<std::string, ops::Tensor> constants;
  if (!options.contains("const")) {
    return constants;
  }
  for (const auto& [name, hex] : options["const"].items()) {
    std::string bytes;
    if (hex.is_string() && llvm::tryGetFromHex(hex.get<std::string>(), bytes)) {
      if (Result<ops::Tensor> value = decodeNpy(bytes); value.ok()) {
        constants[name] = *std::move(value);
      }
    }
  }
  return constants;
}

}  // namespace quench::driver
