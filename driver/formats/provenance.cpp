#include "driver/formats/provenance.h"

#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"

#include "data/npy.h"

namespace quench::driver {
namespace {

// Shapes, flags and sample rates fit. Anything larger is in the artifact already, as weights.
constexpr int64_t kMaxRecordedBytes = 1024;
// What a damaged record has below this is dropped, since the library copies and prints by
// recursion.
constexpr int kMaxDepth = 16;

Result<ops::Tensor> decodeNpy(const std::string& bytes) {
  const auto readBytes = [&](int64_t offset, std::span<std::byte> into) -> Status {
    std::copy_n(reinterpret_cast<const std::byte*>(bytes.data()) + offset, into.size(),
                into.begin());
    return {};
  };
  QUENCH_ASSIGN(const data::StoredArray array, data::openNpy(readBytes, std::ssize(bytes)));
  return array.read();
}

nlohmann::json parse(std::string_view record) {
  const auto isShallow = [](int depth, nlohmann::json::parse_event_t, const nlohmann::json&) {
    return depth <= kMaxDepth;
  };
  auto options = nlohmann::json::parse(record, isShallow, /*allow_exceptions=*/false);
  return options.is_object() ? options : nlohmann::json::object();
}

std::string render(const nlohmann::json& record) {
  return record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string wellFormedRecord(std::string_view record) { return render(parse(record)); }

std::string recordImport(const CompileOptions& options) {
  auto record = nlohmann::json::object();
  if (options.maxPasses) {
    record["max_passes"] = *options.maxPasses;
  }
  for (const auto& [name, value] : options.constants) {
    const bool fits = value.view().byteSize() <= kMaxRecordedBytes;
    record["const"][name] = fits ? nlohmann::json(llvm::toHex(data::encodeNpy(value))) : nullptr;
  }
  return render(record);
}

std::string recordCalibration(std::string_view earlier, const CompileOptions& options,
                              Precision precision, size_t calibrationSamples) {
  nlohmann::json record = parse(earlier);
  record["precision"] = toString(precision);
  if (calibrationSamples > 0) {
    const quantization::RangeChoice choice = options.effectiveRangeChoice();
    record["method"] = toString(choice.method);
    if (choice.method == quantization::RangeMethod::percentile) {
      record["percentile"] = choice.percentile;
    }
    record["effort"] = toString(options.effectiveEffort());
    record["calibration_samples"] = calibrationSamples;
  }
  for (const auto& [key, limit] :
       {std::pair("min_sqnr", options.minSqnrDb), std::pair("max_drop", options.maxDrop)}) {
    if (limit) {
      record[key] = *limit;
    }
  }
  for (const auto& [key, path] :
       {std::pair("rules", options.rules), std::pair("scheme", options.scheme)}) {
    if (path) {
      record[key] = true;
    }
  }
  return render(record);
}

std::string recordOwnScales(std::string_view earlier, Precision precision) {
  nlohmann::json record = parse(earlier);
  record.update({{"precision", toString(precision)}, {"already_quantized", true}});
  return render(record);
}

std::string recordImageShape(std::string_view earlier, const ops::Extents& shape) {
  nlohmann::json record = parse(earlier);
  record["image_shape"] = std::vector(shape.begin(), shape.end());
  return render(record);
}

std::optional<ops::Extents> recordedImageShape(std::string_view record) {
  const nlohmann::json sizes = parse(record).value("image_shape", nlohmann::json());
  const auto isSize = [](const nlohmann::json& size) {
    return size.is_number_unsigned() && size <= ops::kMaxElements;
  };
  if (!sizes.is_array() || sizes.size() > ops::kMaxRank || !llvm::all_of(sizes, isSize)) {
    return std::nullopt;
  }
  const auto list = sizes.get<std::vector<int64_t>>();
  return ops::Extents(list.begin(), list.end());
}

std::string recordTargets(std::string_view earlier, const TargetOptions& options) {
  nlohmann::json record = parse(earlier);
  record["target"] = options.names;
  if (!options.settings.empty()) {
    record["target_option"] = options.settings;
  }
  for (const auto& [key, limit] :
       {std::pair("fast_memory", options.fastMemory), {"max_scratch", options.maxScratch}}) {
    if (limit) {
      record[key] = *limit;
    }
  }
  for (const auto& [key, isGiven] : {std::pair("placement", options.placement.has_value()),
                                     {"require_target", options.isRequired},
                                     {"strip_portable", options.stripsPortableCopy}}) {
    if (isGiven) {
      record[key] = true;
    }
  }
  return render(record);
}

std::map<std::string, ops::Tensor> recordedConstants(std::string_view record) {
  const nlohmann::json options = parse(record);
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

std::optional<int64_t> recordedMaxPasses(std::string_view record) {
  const nlohmann::json options = parse(record);
  const auto found = options.find("max_passes");
  return found != options.end() && found->is_number_integer() ? std::optional(found->get<int64_t>())
                                                              : std::nullopt;
}

}  // namespace quench::driver
