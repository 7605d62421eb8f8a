#include "driver/formats/tuning_file.h"

#include "data/files.h"
#include "driver/formats/json_input.h"

namespace quench::driver {
namespace {

constexpr int64_t kVersion = 1;

Result<ops::KernelHint> hintOf(const JsonValue& choice) {
  QUENCH_TRY(choice.checkKeys({"algorithm", "chunks"}));
  ops::KernelHint hint;
  if (const JsonValue* algorithm = choice.find("algorithm")) {
    QUENCH_ASSIGN(hint.algorithm, algorithm->enumerator<ops::Algorithm>());
  }
  if (const JsonValue* chunks = choice.find("chunks")) {
    QUENCH_ASSIGN(hint.chunks, chunks->enumerator<ops::Chunks>());
  }
  return hint;
}

Result<TuningFile> contentsOf(const JsonValue& root) {
  QUENCH_TRY(root.checkVersion("quench_tuning", "a tuning file", kVersion));
  QUENCH_TRY(root.checkKeys({"quench_tuning", "processors"}));
  QUENCH_ASSIGN(const JsonValue* all, root.require("processors"));
  QUENCH_ASSIGN(const auto processors, all->members());
  TuningFile file;
  for (const JsonValue& processor : processors) {
    QUENCH_ASSIGN(const auto choices, processor.members());
    for (const JsonValue& choice : choices) {
      QUENCH_ASSIGN(file.processors[processor.key()][choice.key()], hintOf(choice));
    }
  }
  return file;
}

}  // namespace

Result<TuningFile> TuningFile::read(const std::filesystem::path& path) {
  QUENCH_ASSIGN(const JsonValue root, JsonValue::read(path));
  return within(contentsOf(root), path.string());
}

Status TuningFile::write(const std::filesystem::path& path) const {
  std::vector<std::string> sections;
  for (const auto& [processor, choices] : processors) {
    std::vector<std::string> lines;
    for (const auto& [op, hint] : choices) {
      lines.push_back(text("\n      ", quoteJson(op), R"(: {"algorithm": ")", hint.algorithm,
                           R"(", "chunks": ")", hint.chunks, "\"}"));
    }
    sections.push_back(text("\n    ", quoteJson(processor), ": {", join(lines, ","), "\n    }"));
  }
  return data::writeFile(path, text("{\n  \"quench_tuning\": ", kVersion, ",\n  \"processors\": {",
                                    join(sections, ","), "\n  }\n}\n"));
}

}  // namespace quench::driver
