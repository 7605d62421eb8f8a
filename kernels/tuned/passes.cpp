#include "kernels/tuned/passes.h"

#include <map>

namespace quench::kernels::tuned {
namespace {

using Home = Access::Home;
using Role = Mapping::Role;

/// A pass that later ops may yet join.
struct Draft {
  Pass pass;
  /// Of its first op and of its last.
  const Mapping* first;
  Role role;
};

class Planner {
 public:
  Planner(Stages stages, size_t given) {
    for (const Stage& stage : stages) {
      for (const ops::ValueId input : stage.node->inputs) {
        ++readers_[input];
      }
    }
    uint32_t operand = 0;
    for (size_t index = 0; index < stages.size(); ++index) {
      const Stage& stage = stages[index];
      const uint32_t result = operand + stage.node->inputs.size();
      const Home home = index < given ? Home::given : (stage.isKept ? Home::memory : Home::slot);
      results_[stage.node->outputs[0]] = {home, 0, result};
      if (index >= given) {
        add(stage, operand);
      }
      operand = result + 1;
    }
  }

  Passes finish() {
    Passes passes;
    for (const Draft& draft : drafts_) {
      passes.list.push_back(draft.pass);
    }
    assignSlots(passes);
    return passes;
  }

 private:
  void add(const Stage& stage, uint32_t firstOperand) {
    const Mapping& mapping = *stage.mapping;
    const std::vector<ops::ValueId>& ids = stage.node->inputs;
    Draft draft{{mapping.function, {}, mapping.parameters}, &mapping, mapping.role};
    for (uint32_t input = 0; input < mapping.arity; ++input) {
      const auto found = results_.find(ids[input]);
      draft.pass.accesses[input] =
          found != results_.end() ? found->second : Access{Home::memory, 0, firstOperand + input};
    }
    if (mapping.role == Role::multiply || mapping.role == Role::add) {
      joinArithmetic(draft, ids);
    } else if (mapping.role == Role::clamp || mapping.role == Role::encode ||
               mapping.role == Role::limit) {
      joinEnding(draft, ids[0]);
    }
    draft.pass.accesses[Pass::kResult] = results_[stage.node->outputs[0]];
    drafts_.push_back(draft);
  }

  /// The draft that computes `id`, if nothing else needs that and its formula is short of `role`.
  Draft* findOpen(ops::ValueId id, Role role) {
    const auto result = results_.find(id);
    if (result == results_.end() || result->second.home != Home::slot || readers_[id] != 1) {
      return nullptr;
    }
    const auto draft = std::ranges::find(drafts_, result->second.operand, [](const Draft& each) {
      return each.pass.accesses[Pass::kResult].operand;
    });
    return draft->role < role ? &*draft : nullptr;
  }

  Draft take(Draft* draft) {
    const Draft taken = *draft;
    drafts_.erase(drafts_.begin() + (draft - drafts_.data()));
    return taken;
  }

  /// Has the draft's formula compute it, if it is one op that had a function of its own.
  static void toFormula(Draft& draft) {
    Pass& pass = draft.pass;
    if (std::exchange(pass.function, draft.first->formula) != draft.first->formula &&
        draft.first->arity == 2) {
      setOperand(pass, draft.role, std::exchange(pass.accesses[1], {}));
    }
  }

  static void setOperand(Pass& pass, Role role, const Access& operand) {
    Formula& formula = pass.parameters.formula;
    (role == Role::add ? formula.adds : formula.multiplies) = true;
    pass.accesses[role == Role::add ? Formula::kAddend : Formula::kFactor] = operand;
  }

  /// Both ops commute, so the formula goes on from the operand that has come further.
  void joinArithmetic(Draft& draft, const std::vector<ops::ValueId>& ids) {
    const Role role = draft.role;
    const std::array open{findOpen(ids[0], role), findOpen(ids[1], role)};
    const size_t side = open[1] && (!open[0] || open[1]->role > open[0]->role) ? 1 : 0;
    if (!open[side]) {
      return;
    }
    Access other = draft.pass.accesses[1 - side];
    draft = take(open[side]);
    toFormula(draft);
    Draft* decoder = findOpen(ids[1 - side], Role::activate);
    if (decoder && role == Role::add && draft.first->role != Role::activate) {
      const Pass decoding = take(decoder).pass;
      draft.pass.parameters.formula.addend = decoding.parameters.formula.input;
      other = decoding.accesses[0];
    }
    setOperand(draft.pass, role, other);
    draft.role = role;
  }

  void joinEnding(Draft& draft, ops::ValueId input) {
    const Role role = draft.role;
    Draft* open = findOpen(input, role);
    if (!open) {
      return;
    }
    const MapParameters own = draft.pass.parameters;
    draft = take(open);
    toFormula(draft);
    draft.role = role;
    Formula& formula = draft.pass.parameters.formula;
    Finish& finish = draft.pass.parameters.finish;
    if (role == Role::limit) {
      finish.low = own.finish.low;
      finish.high = own.finish.high;
      return;
    }
    if (own.formula.clamps) {
      formula.clamps = true;
      formula.low = std::max(formula.low, own.formula.low);
      formula.high = std::min(formula.high, own.formula.high);
    }
    formula.result = own.formula.result;
    formula.divides = own.formula.divides;
    formula.reciprocal = own.formula.reciprocal;
    finish = own.finish;
  }

  /// A result never shares a slot with an input of its pass, as their elements may differ in size.
  static void assignSlots(Passes& passes) {
    // Going backwards, a slot is taken at its last use and given back at its definition.
    std::map<uint32_t, uint32_t> slotOf;
    std::vector<uint32_t> free;
    const auto place = [&](Access& access) {
      if (access.home != Home::slot) {
        return;
      }
      if (!slotOf.contains(access.operand)) {
        if (free.empty()) {
          free.push_back(passes.slots++);
        }
        slotOf[access.operand] = free.back();
        free.pop_back();
      }
      access.slot = slotOf[access.operand];
    };
    for (auto pass = passes.list.rbegin(); pass != passes.list.rend(); ++pass) {
      std::ranges::for_each(pass->accesses, place);
      if (const Access& result = pass->accesses[Pass::kResult]; result.home == Home::slot) {
        free.push_back(result.slot);
      }
    }
  }

  std::map<ops::ValueId, int> readers_;
  std::map<ops::ValueId, Access> results_;
  std::vector<Draft> drafts_;
};

}  // namespace

Passes planPasses(Stages stages, size_t given) { return Planner(stages, given).finish(); }

}  // namespace quench::kernels::tuned
