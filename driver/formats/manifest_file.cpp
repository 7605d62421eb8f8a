#include "driver/formats/manifest_file.h"

#include "artifact/region_rules.h"
#include "data/files.h"
#include "driver/formats/json_input.h"
#include "driver/text/spelling.h"
#include "targets/target.h"

namespace quench::driver {
namespace {

using targets::Limit;
using targets::Manifest;
using targets::Quantity;

constexpr int64_t kManifestVersion = 1;

/// Sets the field if the object has that key.
template <class Field>
Status readField(const JsonValue& object, std::string_view key, Field& field) {
  const JsonValue* json = object.find(key);
  if (!json) {
    return {};
  }
  if constexpr (std::is_same_v<Field, bool>) {
    QUENCH_ASSIGN(field, json->boolean());
  } else if constexpr (std::is_same_v<Field, std::string>) {
    QUENCH_ASSIGN(field, json->string());
  } else if constexpr (NamedEnum<Field>) {
    QUENCH_ASSIGN(field, json->enumerator<Field>());
  } else {
    QUENCH_ASSIGN(field, json->integer());
  }
  return {};
}

template <class Field>
Status readCount(const JsonValue& object, std::string_view key, Field& field, int64_t least = 0) {
  QUENCH_TRY(readField(object, key, field));
  if (object.find(key) && field < least) {
    return object.find(key)->refuse("must be at least ", least);
  }
  return {};
}

/// One value, or a list of at least one.
Result<std::span<const JsonValue>> oneOrMore(const JsonValue& json) {
  if (!json.isList()) {
    return std::span(&json, 1);
  }
  QUENCH_ASSIGN(const std::span<const JsonValue> elements, json.elements());
  if (elements.empty()) {
    return json.refuse("an empty list allows nothing");
  }
  return elements;
}

//===-- Limits --------------------------------------------------------------------------------===//

Result<int64_t> parseValue(const JsonValue& json, Quantity quantity) {
  const std::span<const std::string_view> words = wordsOf(quantity);
  if (words.empty()) {
    return json.integer();
  }
  if (words[0] == "false") {
    QUENCH_ASSIGN(const bool truth, json.boolean());
    return truth ? 1 : 0;
  }
  QUENCH_ASSIGN(const std::string word, json.string());
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) {
    return json.refuse("'", word, "' is not one of ", join(words, ", "));
  }
  return found - words.begin();
}

Result<Limit> parseLimit(const JsonValue& json) {
  const Result<Quantity> quantity = parseEnum<Quantity>(json.key());
  if (!quantity.ok()) {
    const std::span<const std::string_view> names = enumNames(Quantity{});
    return json.refuse("unknown quantity; the nearest is ",
                       quoteNearest(json.key(), {names.begin(), names.end()}, 1));
  }
  Limit limit{*quantity};
  if (!json.isObject() || !wordsOf(*quantity).empty()) {
    QUENCH_ASSIGN(const std::span<const JsonValue> values, oneOrMore(json));
    for (const JsonValue& value : values) {
      QUENCH_ASSIGN(limit.values.emplace_back(), parseValue(value, *quantity));
    }
    return limit;
  }
  QUENCH_TRY(json.checkKeys({"min", "max", "multiple_of"}));
  if (!json.find("min") && !json.find("max") && !json.find("multiple_of")) {
    return json.refuse("has no effect without 'min', 'max' or 'multiple_of'");
  }
  QUENCH_TRY(readField(json, "min", limit.least));
  QUENCH_TRY(readField(json, "max", limit.most));
  QUENCH_TRY(readCount(json, "multiple_of", limit.multipleOf, 1));
  if (json.find("min") && json.find("max") &&
      ceilDiv(limit.least, limit.multipleOf) > floorDiv(limit.most, limit.multipleOf)) {
    return json.refuse("no value is ", limit);
  }
  return limit;
}

/// Adds the object's `limits` to those of the entries that they apply to. An entry keeps a limit
/// that it has already.
Status addLimits(const JsonValue& object, std::span<targets::OpEntry> entries) {
  const JsonValue* limits = object.find("limits");
  if (!limits) {
    return {};
  }
  QUENCH_ASSIGN(const std::span<const JsonValue> members, limits->members());
  for (const JsonValue& json : members) {
    QUENCH_ASSIGN(const Limit limit, parseLimit(json));
    bool applies = false;
    for (targets::OpEntry& entry : entries) {
      if (!appliesTo(limit.quantity, targets::sampleOp(entry.op))) {
        continue;
      }
      applies = true;
      if (std::ranges::count(entry.limits, limit.quantity, &Limit::quantity) == 0) {
        entry.limits.push_back(limit);
      }
    }
    if (!applies) {
      return json.refuse("has no effect, since none of the ops has this quantity");
    }
  }
  return {};
}

//===-- Ops -----------------------------------------------------------------------------------===//

Result<std::string> parseOpName(const JsonValue& json) {
  QUENCH_ASSIGN(std::string name, json.string());
  const std::vector<std::string>& names = targets::opNames();
  if (name == "relu" || name == "relu6" || name == "clip") {
    return json.refuse("'", name, "' goes by 'clamp'");
  }
  if (std::ranges::count(names, name) == 0) {
    return json.refuse("a target cannot take an op called '", name, "'; the nearest are ",
                       quoteNearest(name, {names.begin(), names.end()}));
  }
  return name;
}

Result<std::vector<targets::OpEntry>> parseEntry(const JsonValue& json) {
  QUENCH_TRY(json.checkKeys({"op", "types", "limits", "fixed_order"}));
  QUENCH_ASSIGN(const JsonValue* op, json.require("op"));
  QUENCH_ASSIGN(const std::span<const JsonValue> names, oneOrMore(*op));
  QUENCH_ASSIGN(const JsonValue* typeList, json.require("types"));
  QUENCH_ASSIGN(const std::span<const JsonValue> types, oneOrMore(*typeList));
  std::vector<targets::OpEntry> entries;
  for (const JsonValue& name : names) {
    targets::OpEntry& entry = entries.emplace_back();
    QUENCH_ASSIGN(entry.op, parseOpName(name));
    const std::vector<ops::ElementType> possible = targets::typesOf(entry.op);
    for (const JsonValue& type : types) {
      QUENCH_ASSIGN(const std::string word, type.string());
      const Result<ops::ElementType> element = parseEnum<ops::ElementType>(word);
      if (!element.ok() || std::ranges::count(possible, *element) == 0) {
        const bool isTable = word == "i8" && ops::isOneOf<ops::Unary>(targets::sampleOp(entry.op));
        return type.refuse(entry.op, " comes in ", join(possible, " or "), ", not in '", word, "'",
                           isTable ? "; on i8 it is a 'lookup'" : "");
      }
      entry.types.push_back(*element);
    }
    QUENCH_TRY(readField(json, "fixed_order", entry.fixedOrder));
    if (entry.fixedOrder && std::ranges::count(entry.types, ops::ElementType::f32) == 0) {
      return json.find("fixed_order")->refuse("has no effect without the type f32");
    }
  }
  QUENCH_TRY(addLimits(json, entries));
  return entries;
}

Status readOps(const JsonValue& root, Manifest& manifest) {
  QUENCH_ASSIGN(const JsonValue* list, root.require("ops"));
  QUENCH_ASSIGN(const std::span<const JsonValue> elements, list->elements());
  for (const JsonValue& json : elements) {
    QUENCH_ASSIGN(const std::vector<targets::OpEntry> entries, parseEntry(json));
    manifest.ops.insert(manifest.ops.end(), entries.begin(), entries.end());
  }
  return addLimits(root, manifest.ops);
}

//===-- Options -------------------------------------------------------------------------------===//

Result<std::string> parseDefault(const JsonValue& json, ops::OptionType type) {
  if (type == ops::OptionType::boolean) {
    QUENCH_ASSIGN(const bool truth, json.boolean());
    return truth ? "true" : "false";
  }
  if (type == ops::OptionType::integer) {
    QUENCH_ASSIGN(const int64_t number, json.integer());
    return text(number);
  }
  return json.string();
}

Status readOption(const JsonValue& json, Manifest& manifest) {
  ops::TargetOption& option = manifest.options.emplace_back(json.key());
  if (!artifact::checkTargetName(option.name).ok()) {
    return json.refuse("an option's name has only lower-case letters, digits, '-' and '_'");
  }
  QUENCH_TRY(json.checkKeys({"type", "default", "phase", "min", "max", "choices", "help"}));
  QUENCH_TRY(json.require("type"));
  QUENCH_TRY(readField(json, "type", option.type));
  using enum ops::OptionType;
  for (const auto& [key, type] :
       {std::pair("min", integer), {"max", integer}, {"choices", choice}}) {
    if (json.find(key) && option.type != type) {
      return json.find(key)->refuse("has no effect unless the type is ", type);
    }
  }
  QUENCH_TRY(readField(json, "phase", option.phase));
  QUENCH_TRY(readField(json, "min", option.least));
  QUENCH_TRY(readField(json, "max", option.most));
  QUENCH_TRY(readField(json, "help", manifest.optionHelp[option.name]));
  if (option.type == choice) {
    QUENCH_ASSIGN(const JsonValue* choices, json.require("choices"));
    QUENCH_TRY(oneOrMore(*choices));
    QUENCH_ASSIGN(option.choices, choices->strings());
  }
  QUENCH_ASSIGN(const JsonValue* value, json.require("default"));
  QUENCH_ASSIGN(option.defaultValue, parseDefault(*value, option.type));
  QUENCH_TRY(
      within(ops::checkTargetOption(manifest.name, {&option, 1}, option.name, option.defaultValue),
             value->place()));
  return {};
}

//===-- The rest ------------------------------------------------------------------------------===//

Status readQuantization(const JsonValue& json, targets::QuantizationConstraints& constraints) {
  QUENCH_TRY(
      json.checkKeys({"activations", "weights", "power_of_two", "rescale", "float_results"}));
  QUENCH_TRY(readField(json, "activations", constraints.activations));
  QUENCH_TRY(readField(json, "weights", constraints.weights));
  QUENCH_TRY(readField(json, "power_of_two", constraints.powerOfTwo));
  QUENCH_TRY(readField(json, "rescale", constraints.rescale));
  QUENCH_TRY(readField(json, "float_results", constraints.floatResults));
  if (constraints.floatResults && constraints.rescale == targets::RescaleMode::fixed_point) {
    return json.find("float_results")->refuse("a fixed-point rescale cannot give f32");
  }
  return {};
}

/// Comes first, since a manifest of a later version, or for another ABI, may have other keys.
Status readVersions(const JsonValue& root, Manifest& manifest) {
  int64_t version = 1;
  QUENCH_TRY(readCount(root, "quench_manifest", version, 1));
  if (version > kManifestVersion) {
    return root.find("quench_manifest")
        ->refuse("the manifest has version ", version, ", but this Quench reads versions up to ",
                 kManifestVersion, "; upgrade Quench");
  }
  QUENCH_TRY(readField(root, "abi", manifest.abi));
  if (root.find("abi") && manifest.abi != QUENCH_PLUGIN_ABI) {
    return root.find("abi")->refuse("the plugin is for ABI ", manifest.abi,
                                    ", but this Quench has ABI ", QUENCH_PLUGIN_ABI, "; ",
                                    manifest.abi > QUENCH_PLUGIN_ABI ? "upgrade Quench, or " : "",
                                    "get a build of the plugin for ABI ", QUENCH_PLUGIN_ABI);
  }
  return {};
}

Status readIdentity(const JsonValue& root, Manifest& manifest) {
  for (const std::string_view key : {"name", "version", "abi"}) {
    QUENCH_TRY(root.require(key));
  }
  QUENCH_TRY(readField(root, "name", manifest.name));
  QUENCH_TRY(within(artifact::checkTargetName(manifest.name), root.find("name")->place()));
  if (manifest.name == "cpu") {
    return root.find("name")->refuse("'cpu' is the name of the host");
  }
  QUENCH_TRY(readField(root, "version", manifest.version));
  QUENCH_TRY(readField(root, "description", manifest.description));
  return readField(root, "simulated", manifest.isSimulated);
}

}  // namespace

Result<Manifest> parseManifest(std::string_view bytes) {
  QUENCH_ASSIGN(const JsonValue root, JsonValue::parse(bytes));
  Manifest manifest;
  QUENCH_TRY(readVersions(root, manifest));
  QUENCH_TRY(
      root.checkKeys({"quench_manifest", "name", "version", "abi", "description", "simulated",
                      "layout", "memory", "min_work", "quantization", "limits", "ops", "options"}));
  QUENCH_TRY(readIdentity(root, manifest));
  QUENCH_TRY(readField(root, "layout", manifest.layout));
  if (const JsonValue* memory = root.find("memory")) {
    QUENCH_TRY(memory->checkKeys({"fast_bytes", "scratch_bytes"}));
    QUENCH_TRY(readCount(*memory, "fast_bytes", manifest.fastBytes));
    QUENCH_TRY(readCount(*memory, "scratch_bytes", manifest.scratchBytes));
  }
  if (const JsonValue* work = root.find("min_work")) {
    QUENCH_TRY(work->checkKeys({"per_region", "per_byte"}));
    QUENCH_TRY(readCount(*work, "per_region", manifest.leastWork.perRegion));
    QUENCH_TRY(readCount(*work, "per_byte", manifest.leastWork.perByte));
  }
  if (const JsonValue* quantization = root.find("quantization")) {
    QUENCH_TRY(readQuantization(*quantization, manifest.quantization));
  }
  QUENCH_TRY(readOps(root, manifest));
  if (const JsonValue* options = root.find("options")) {
    QUENCH_ASSIGN(const std::span<const JsonValue> members, options->members());
    for (const JsonValue& option : members) {
      QUENCH_TRY(readOption(option, manifest));
    }
  }
  return manifest;
}

Result<Manifest> readManifest(const std::filesystem::path& path) {
  std::error_code ignored;
  QUENCH_REQUIRE(exists(path, ignored), path.string(),
                 ": the target's manifest is missing; install it beside the library");
  QUENCH_ASSIGN(const std::string bytes, data::readFile(path));
  QUENCH_ASSIGN(Manifest manifest, within(parseManifest(bytes), path.string()));
  const std::string expected = text("quench_", manifest.name, ".json");
  QUENCH_REQUIRE(path.filename() == expected, path.string(), ": names the target '", manifest.name,
                 "'; change that, or call the file ", expected);
  return manifest;
}

}  // namespace quench::driver
