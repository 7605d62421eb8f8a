#include "driver/text/json_output.h"

namespace quench::driver {

std::string render(const Json& json) {
  // ONNX names are meant to be UTF-8, but nothing enforces that.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json describeShape(const ops::Shape& shape) {
  return listOf(shape, [](const ops::Dim& dim) {
    return dim.isConstant() ? Json(dim.value()) : Json(toString(dim));
  });
}

Json describePort(const std::string& name, const ops::TensorType& type,
                  const std::optional<ops::Quantization>& quantization) {
  return {{"name", name},
          {"type", toString(type.element)},
          {"shape", describeShape(type.shape)},
          {"scale", orNull(quantization, &ops::Quantization::scale)},
          {"zero_point", orNull(quantization, &ops::Quantization::zeroPoint)}};
}

Json describeTensor(const ops::Value& value) {
  Json json = describePort(value.name, value.type, value.quantization);
  json["channel_factors"] = value.channelFactors.empty() ? Json() : Json(value.channelFactors);
  return json;
}

Json describeState(const artifact::StatePair& pair) {
  return {{"output", pair.output}, {"input", pair.input}};
}

Json describeFile(const std::filesystem::path& path, int64_t bytes) {
  return {{"path", path.string()}, {"file_bytes", bytes}};
}

}  // namespace quench::driver
