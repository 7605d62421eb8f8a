#include "driver/split/split_file.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"

#include "data/files.h"
#include "driver/formats/json_input.h"

namespace quench::driver {
namespace {

namespace fs = std::filesystem;

Result<std::string> stringAt(const JsonValue& object, std::string_view key) {
  QUENCH_ASSIGN(const JsonValue* value, object.require(key));
  return value->string();
}

template <class Element>
Result<std::vector<Element>> listAt(const JsonValue& object, std::string_view key,
                                    Result<Element> (*read)(const JsonValue&)) {
  QUENCH_ASSIGN(const JsonValue* list, object.require(key));
  QUENCH_ASSIGN(const std::span<const JsonValue> elements, list->elements());
  std::vector<Element> results;
  for (const JsonValue& element : elements) {
    QUENCH_ASSIGN(results.emplace_back(), read(element));
  }
  return results;
}

Result<ops::Value> readPort(const JsonValue& json) {
  QUENCH_TRY(json.checkKeys({"name", "type", "shape", "scale", "zero_point", "channel_factors"}));
  ops::Value port;
  QUENCH_ASSIGN(port.name, stringAt(json, "name"));
  return port;
}

Result<artifact::StatePair> readState(const JsonValue& json) {
  QUENCH_TRY(json.checkKeys({"output", "input"}));
  artifact::StatePair pair;
  QUENCH_ASSIGN(pair.output, stringAt(json, "output"));
  QUENCH_ASSIGN(pair.input, stringAt(json, "input"));
  return pair;
}

Result<PartRecord> readPart(const JsonValue& json) {
  QUENCH_TRY(json.checkKeys({"file", "sha256", "file_bytes", "arena_bytes", "op_count", "macs",
                             "cost", "inputs", "outputs", "onnx", "mlir"}));
  PartRecord part;
  QUENCH_TRY(stringAt(json, "file"));
  for (const auto& [key, name] :
       {std::pair("file", &part.file), {"onnx", &part.onnx}, {"mlir", &part.mlir}}) {
    if (const JsonValue* value = json.find(key); value && !value->isNull()) {
      QUENCH_ASSIGN(*name, value->string());
      if (name->empty() || fs::path(*name).has_parent_path()) {
        return value->refuse("expected the name of a file in the same folder");
      }
    }
  }
  QUENCH_ASSIGN(const std::string hash, stringAt(json, "sha256"));
  part.sha256 = data::lowerCase(hash);
  return part;
}

Result<SplitFile> readRoot(const JsonValue& root) {
  QUENCH_REQUIRE(root.find("quench_split"), "is not a ", kSplitFileName, " from quench split");
  QUENCH_TRY(root.checkVersion("quench_split", "a split", kSplitVersion));
  QUENCH_TRY(root.checkKeys(
      {"quench_split", "compiler", "source_sha256", "inputs", "outputs", "states", "parts"}));
  SplitFile file;
  QUENCH_ASSIGN(file.inputs, listAt(root, "inputs", readPort));
  QUENCH_ASSIGN(file.outputs, listAt(root, "outputs", readPort));
  QUENCH_ASSIGN(file.states, listAt(root, "states", readState));
  QUENCH_ASSIGN(file.parts, listAt(root, "parts", readPart));
  QUENCH_REQUIRE(!file.parts.empty(), "lists no parts");
  return file;
}

}  // namespace

Result<SplitFile> SplitFile::read(const fs::path& path) {
  QUENCH_ASSIGN(const JsonValue root, JsonValue::read(path));
  return within(readRoot(root), path.string());
}

bool isSplitFile(const fs::path& path) {
  return data::lowerCase(path.extension().string()) == ".json";
}

Status refuseUnlessSplit(bool isGiven, std::string_view flag) {
  QUENCH_REQUIRE(!isGiven, flag, " is for the ", kSplitFileName,
                 " that quench split writes, and has no effect on one artifact");
  return {};
}

std::string sha256Of(std::span<const std::byte> bytes) {
  return llvm::toHex(
      llvm::SHA256::hash({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}),
      /*LowerCase=*/true);
}

}  // namespace quench::driver
