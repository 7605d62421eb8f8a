// Rules that set the precision, the range method or the target of chosen layers. docs/rules.md
// describes them.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "quantization/precision.h"
#include "quantization/range.h"

namespace quench::driver {

/// The names of an op that a rule can go by. `tensor` is those that it reads and `result` those
/// that it writes. `paddle_op` is `op` with Paddle's names for op types.
QUENCH_NAMED_ENUM(RuleKey, node, op, tensor, result, paddle_op);

/// It holds if any of the patterns matches.
struct Condition {
  RuleKey key = RuleKey::node;
  std::vector<std::string> patterns;
};

struct Rule {
  /// For messages, such as `rules.json: line 3`.
  std::string place;
  /// All must hold.
  std::vector<Condition> conditions;
  std::optional<quantization::Precision> precision;
  std::optional<quantization::RangeChoice> range;
  std::optional<std::string> target;
};

/// What rules are for. A Paddle Lite list keeps its ops in f32, or on the CPU.
enum class RuleUse : uint8_t { quantization, placement };

/// Later ones win.
using Rules = std::vector<Rule>;

/// Takes JSON or a Paddle Lite list. `source` names the text in messages.
Result<Rules> parseRules(std::string_view bytes, std::string_view source, RuleUse use);
Result<Rules> readRules(const std::filesystem::path& path, RuleUse use);

}  // namespace quench::driver
