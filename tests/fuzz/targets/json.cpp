// Reads JSON as a manifest, a tuning file and a split.json, or as the options that an artifact
// records.
#include "driver/formats/json_input.h"
#include "driver/formats/manifest_file.h"
#include "driver/formats/provenance.h"
#include "driver/formats/tuning_file.h"
#include "driver/split/split_file.h"
#include "tests/fuzz/support/scratch.h"

namespace quench::testing {

bool fuzz(std::span<const std::byte> input) {
  using namespace driver;
  static const Scratch scratch;
  require(JsonValue::parse(quoteJson(asText(input))).ok(), "any text can be quoted");
  if (const std::string_view record = asText(input); record.starts_with("{\"const")) {
    recordedMaxPasses(record);
    recordedImageShape(wellFormedRecord(record));
    return !recordedConstants(record).empty();
  }
  const Result<JsonValue> json = JsonValue::parse(asText(input));
  if (!json.ok()) {
    return false;
  }
  if (json->find("quench_split")) {
    return SplitFile::read(scratch.write("split.json", asText(input))).ok();
  }
  if (!json->find("quench_tuning")) {
    return parseManifest(asText(input)).ok();
  }
  const std::filesystem::path path = scratch.write("tuning.json", asText(input));
  const Result<TuningFile> tuning = TuningFile::read(path);
  if (tuning.ok()) {
    require(tuning->write(path).ok(), "a tuning file can be written");
    const Result<TuningFile> copy = TuningFile::read(path);
    require(copy.ok() && copy->processors == tuning->processors, "a tuning file comes back");
  }
  return tuning.ok();
}

}  // namespace quench::testing
