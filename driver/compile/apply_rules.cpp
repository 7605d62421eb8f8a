#include "driver/compile/apply_rules.h"

#include "llvm/Support/GlobPattern.h"

#include "driver/compile/layer_names.h"
#include "driver/text/spelling.h"
#include "ir/placement.h"
#include "quantization/requests.h"

namespace quench::driver {
namespace {

using Names = std::set<std::string_view>;

Names matchGlob(const std::string& pattern, const std::set<std::string>& names) {
  Names matches;
  if (const auto glob = llvm::expectedToOptional(llvm::GlobPattern::create(pattern))) {
    std::ranges::copy_if(names, std::inserter(matches, matches.end()),
                         [&](const std::string& name) { return glob->match(name); });
  }
  return matches;
}

/// Names hold the characters that globs use, so the most literal reading that matches is taken: the
/// name itself, then a glob with only `*` and `?`, then one with `[a-z]` too.
Names match(const std::string& pattern, const std::set<std::string>& names) {
  if (const auto exact = names.find(pattern); exact != names.end()) {
    return {*exact};
  }
  std::string escaped;
  for (const char character : pattern) {
    escaped += character == '[' || character == '\\' ? text('\\', character) : text(character);
  }
  const Names matches = matchGlob(escaped, names);
  return matches.empty() ? matchGlob(pattern, names) : matches;
}

std::string_view nounOf(RuleKey key) {
  if (key == RuleKey::op || key == RuleKey::paddle_op) {
    return "op type";
  }
  return key == RuleKey::node ? "node" : "tensor";
}

class Matcher {
 public:
  Matcher(mlir::func::FuncOp function, std::span<const frontend::ListedNode> nodes)
      : layers_(nameLayers(function, nodes)), original_(namesOf(nodes)) {
    for (const NamedLayer& layer : layers_) {
      for (const auto& [key, names] : layer.names) {
        present_[key].insert(names.begin(), names.end());
      }
    }
  }

  Result<std::vector<NamedLayer*>> select(const Rule& rule) {
    std::vector<NamedLayer*> selected;
    std::ranges::transform(layers_, std::back_inserter(selected),
                           [](NamedLayer& layer) { return &layer; });
    for (const Condition& condition : rule.conditions) {
      QUENCH_ASSIGN(const Names wanted, resolve(condition));
      std::erase_if(selected, [&](NamedLayer* layer) {
        return llvm::none_of(layer->names[condition.key],
                             [&](const std::string& name) { return wanted.contains(name); });
      });
      QUENCH_REQUIRE(!selected.empty(),
                     "each part of the rule matches something, but no op with the ",
                     nounOf(condition.key), " '", join(condition.patterns, "' or '"),
                     "' matches the others too");
    }
    return selected;
  }

 private:
  /// Every pattern must match, or a slip in one entry of a list would go unnoticed.
  Result<Names> resolve(const Condition& condition) {
    Names wanted;
    for (const std::string& pattern : condition.patterns) {
      Names matches = match(pattern, present_[condition.key]);
      QUENCH_REQUIRE(!matches.empty(),
                     "the rule matches nothing: ", explainMiss(condition.key, pattern));
      wanted.merge(matches);
    }
    return wanted;
  }

  std::string explainMiss(RuleKey key, const std::string& pattern) {
    const std::string subject = text("the ", nounOf(key), " '", pattern, "'");
    const auto matchesIn = [&](NamesByKey& names, RuleKey among) {
      return !match(pattern, names[among]).empty();
    };
    std::string cause = text("the model lacks ", subject);
    if (matchesIn(original_, key)) {
      cause = text(subject, " is in the model, but was folded away or is not needed");
    } else if (key == RuleKey::tensor && matchesIn(present_, RuleKey::result)) {
      cause = text("no op reads ", subject, R"(; give the op that writes it with "node")");
    } else if (key == RuleKey::node && matchesIn(present_, RuleKey::tensor)) {
      cause = text("'", pattern, R"(' is not a node; to match the ops that read it, use "tensor")");
    }
    const std::set<std::string>& names = present_[key];
    return text(cause, names.empty() ? "" : "; the nearest are ",
                quoteNearest(pattern, {names.begin(), names.end()}));
  }

  std::vector<NamedLayer> layers_;
  NamesByKey present_;
  NamesByKey original_;
};

}  // namespace

Status applyRules(const Rules& rules, mlir::func::FuncOp function,
                  std::span<const frontend::ListedNode> nodes) {
  Matcher matcher(function, nodes);
  for (const Rule& rule : rules) {
    QUENCH_ASSIGN(const std::vector<NamedLayer*> layers, within(matcher.select(rule), rule.place));
    for (const NamedLayer* layer : layers) {
      if (rule.precision) {
        quantization::setPrecision(layer->op, *rule.precision);
      }
      if (rule.range) {
        quantization::setRangeChoice(layer->op, *rule.range);
      }
      if (rule.target) {
        nn::requestTarget(layer->op, *rule.target);
      }
    }
  }
  return {};
}

}  // namespace quench::driver
