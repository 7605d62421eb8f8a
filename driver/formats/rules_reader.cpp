// The two forms in which rules are written.
#include "llvm/ADT/StringExtras.h"

#include "data/failed_download.h"
#include "data/files.h"
#include "data/text_table.h"
#include "driver/formats/json_input.h"
#include "driver/formats/rules.h"
#include "ir/placement.h"

namespace quench::driver {
namespace {

using quantization::Precision;
using quantization::RangeChoice;

// At or below this, the two ends of a range would meet or cross.
constexpr double kMedianPercentile = 50;

Result<std::optional<RangeChoice>> parseRange(const JsonValue& json) {
  std::optional<RangeChoice> range;
  if (const JsonValue* method = json.find("method")) {
    QUENCH_ASSIGN(range.emplace().method, method->enumerator<quantization::RangeMethod>());
  }
  if (const JsonValue* percentile = json.find("percentile")) {
    if (!range || range->method != quantization::RangeMethod::percentile) {
      return percentile->refuse(R"(has no effect without "method": "percentile")");
    }
    QUENCH_ASSIGN(range->percentile, percentile->number());
    if (range->percentile <= kMedianPercentile || range->percentile > 100) {
      return percentile->refuse("must be above ", kMedianPercentile,
                                " and at most 100, as 99.99 is");
    }
  }
  return range;
}

Status checkKeys(const JsonValue& json, RuleUse use) {
  if (use == RuleUse::quantization) {
    if (const JsonValue* target = json.find("target")) {
      return target->refuse("rules that place ops go in --placement");
    }
    return json.checkKeys({"node", "op", "tensor", "precision", "method", "percentile"});
  }
  for (const std::string_view key : {"precision", "method"}) {
    if (const JsonValue* setting = json.find(key)) {
      return setting->refuse("rules for quantization go in --rules");
    }
  }
  return json.checkKeys({"node", "op", "tensor", "target"});
}

Result<Rule> parseRule(const JsonValue& json, RuleUse use) {
  QUENCH_TRY(checkKeys(json, use));
  Rule rule{json.place()};
  for (const RuleKey key : {RuleKey::node, RuleKey::op, RuleKey::tensor}) {
    if (const JsonValue* names = json.find(toString(key))) {
      QUENCH_ASSIGN(std::vector<std::string> patterns, names->strings());
      if (patterns.empty()) {
        return names->refuse("an empty list matches nothing");
      }
      rule.conditions.push_back({key, std::move(patterns)});
    }
  }
  if (use == RuleUse::placement) {
    QUENCH_ASSIGN(const JsonValue* target, json.require("target"));
    QUENCH_ASSIGN(rule.target, target->string());
    return rule;
  }
  if (const JsonValue* precision = json.find("precision")) {
    QUENCH_ASSIGN(rule.precision, precision->enumerator<Precision>());
  }
  QUENCH_ASSIGN(rule.range, parseRange(json));
  if (!rule.precision && !rule.range) {
    return json.refuse(R"(the rule sets nothing; add "precision" or "method")");
  }
  return rule;
}

bool isRule(const JsonValue& json) {
  constexpr std::array kKeys{"node", "op", "tensor", "precision", "method", "target"};
  return std::ranges::any_of(kKeys, [&](const char* key) { return json.find(key) != nullptr; });
}

Result<Rules> parseJson(std::string_view source, RuleUse use) {
  QUENCH_ASSIGN(const JsonValue root, JsonValue::parse(source));
  std::span<const JsonValue> list(&root, 1);
  if (root.isList()) {
    QUENCH_ASSIGN(list, root.elements());
  } else if (root.find("rules") || !isRule(root)) {
    QUENCH_TRY(root.checkKeys({"rules"}));
    QUENCH_ASSIGN(const JsonValue* member, root.require("rules"));
    QUENCH_ASSIGN(list, member->elements());
  }
  Rules rules;
  for (const JsonValue& json : list) {
    QUENCH_ASSIGN(rules.emplace_back(), parseRule(json, use));
  }
  return rules;
}

/// `op_type:in0,in1:out0` means the ops of that type that have all those tensors.
Result<Rule> parsePaddleEntry(llvm::StringRef entry, int64_t line, RuleUse use) {
  Rule rule{text("line ", line)};
  if (use == RuleUse::placement) {
    rule.target = nn::kCpu;
  } else {
    rule.precision = Precision::f32;
  }
  llvm::SmallVector<llvm::StringRef> fields;
  entry.split(fields, ':');
  const llvm::StringRef type = fields[0].trim();
  const auto isWord = [](char letter) { return llvm::isAlnum(letter) || letter == '_'; };
  QUENCH_REQUIRE(fields.size() <= 3 && !type.empty() && llvm::all_of(type, isWord), rule.place,
                 ": expected JSON, or OP_TYPE:INPUT,...:OUTPUT,... as in a Paddle Lite list");
  rule.conditions.push_back({RuleKey::paddle_op, {type.str()}});
  for (const auto& [key, names] :
       llvm::zip(std::array{RuleKey::tensor, RuleKey::result}, llvm::drop_begin(fields))) {
    for (const llvm::StringRef name : llvm::split(names, ',')) {
      if (!name.trim().empty()) {
        rule.conditions.push_back({key, {name.trim().str()}});
      }
    }
  }
  return rule;
}

Result<Rules> parseEitherForm(std::string_view bytes, RuleUse use) {
  const std::string source = data::decodeText(bytes);
  QUENCH_REQUIRE(source.find('\0') == std::string::npos && !data::isFailedDownload(source),
                 data::describeMismatch(bytes, "a file of rules"));
  const std::vector<data::TextLine> lines = data::linesWithContents(source);
  QUENCH_REQUIRE(!lines.empty(), "holds no rules");
  // A slash starts a comment in JSON, and no op type.
  if (llvm::StringRef(lines[0].contents).ltrim().find_first_of("{[/") == 0) {
    return parseJson(source, use);
  }
  Rules rules;
  for (const auto& [number, contents] : lines) {
    for (const llvm::StringRef entry : llvm::split(contents, '|')) {
      if (!entry.trim().empty()) {
        QUENCH_ASSIGN(rules.emplace_back(), parsePaddleEntry(entry, number, use));
      }
    }
  }
  return rules;
}

}  // namespace

Result<Rules> parseRules(std::string_view bytes, std::string_view source, RuleUse use) {
  QUENCH_ASSIGN(Rules rules, within(parseEitherForm(bytes, use), source));
  for (Rule& rule : rules) {
    rule.place = text(source, ": ", rule.place);
  }
  return rules;
}

Result<Rules> readRules(const std::filesystem::path& path, RuleUse use) {
  QUENCH_ASSIGN(const std::string bytes, data::readFile(path));
  return parseRules(bytes, path.string(), use);
}

}  // namespace quench::driver
