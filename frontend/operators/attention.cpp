// Attention, in ONNX's form and in the forms that ONNX Runtime's optimizer fuses it to.
#include <cmath>

#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

/// Between ONNX's [batch, heads, steps, width] and the core op's [batch, steps, heads, width].
Value swapHeads(Value x) { return transpose(x, {0, 2, 1, 3}); }

/// From [batch, steps, heads * width] to [batch, heads, steps, width]. The latter passes through.
Value splitHeads(const Node& node, std::string_view attribute, Value x) {
  if (x.rank() == 4) {
    return x;
  }
  const int64_t heads = node.integer(attribute);
  require(x.rank() == 3 && heads >= 1, "cannot split ", x.shape(), " into ", heads, " heads");
  return swapHeads(reshape(x, {x.dim(0), x.dim(1), heads, floorDiv(x.dim(2), heads)}));
}

Value joinHeads(Value x) {
  return reshape(swapHeads(x), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

/// One attention op in the making. The tensors have their heads split.
struct Attending {
  Value query;
  Value key;
  Value value;
  Value mask;

  void remember(Value pastKey, Value pastValue) {
    require(!pastKey == !pastValue, "the past key and value must be given together");
    if (pastKey) {
      key = concat({pastKey, key}, 2);
      value = concat({pastValue, value}, 2);
    }
  }

  void addBias(Value bias) { mask = mask ? mask + bias : bias; }
  void allowOnly(Value allowed, double penalty) {
    addBias(select(allowed, filled(query, 0), penalty));
  }
  /// Query `i` sees the keys up to `i + lead`.
  void hideFuture(const Dim& lead) {
    const Value rows = positionsAlong(query, 2);
    allowOnly(lessOrEqual(iota(key.builder(), key.dim(2)), rows + sizeLike(rows, lead)), -INFINITY);
  }

  /// A scale of zero stands for the usual one.
  Value result(float scale) const {
    const ops::Attention op{scale != 0 ? scale
                                       : 1 / std::sqrt(static_cast<float>(query.extent(3)))};
    const Value q = swapHeads(query);
    const Value k = swapHeads(key);
    const Value v = swapHeads(value);
    return swapHeads(mask ? emit(op, {q, k, v, withRank(mask, 4)}) : emit(op, {q, k, v}));
  }
};

Values importAttention(const Node& node) {
  Attending heads{splitHeads(node, "q_num_heads", node.input(0)),
                  splitHeads(node, "kv_num_heads", node.input(1)),
                  splitHeads(node, "kv_num_heads", node.input(2))};
  // The core op has no place for what comes between the two products.
  if (node.real("softcap") != 0 || node.hasOutput(3) || heads.query.element() != ElementType::f32 ||
      node.real("scale", 1) == 0) {
    return node.expand();
  }
  const Dim newKeys = heads.key.dim(2);
  heads.remember(node.optionalInput(4), node.optionalInput(5));
  if (const Value given = node.optionalInput(3)) {
    given.element() == ElementType::boolean ? heads.allowOnly(given, -INFINITY)
                                            : heads.addBias(cast(given, ElementType::f32));
    // A mask that is too short hides the keys beyond it, but one of size one broadcasts.
    if (given.rank() > 0 && given.dim(-1) != 1) {
      heads.mask = pad(heads.mask, -1, 0, heads.key.dim(2) - given.dim(-1), -INFINITY);
    }
  }
  if (node.flag("is_causal")) {
    heads.hideFuture(heads.key.dim(2) - newKeys);
  }
  if (const Value lengths = node.optionalInput(6)) {
    heads.allowOnly(less(iota(node.builder(), heads.key.dim(2)), alongAxis(lengths, 0, 4)),
                    -INFINITY);
  }
  const Value y = heads.result(node.real("scale", 0));
  return {node.input(0).rank() == 3 ? joinHeads(y) : y, heads.key, heads.value};
}

/// What com.microsoft's two ops share. The mask holds each sequence's length, or is zero at keys to
/// hide.
Value attendWithPadding(const Node& node, Attending& heads, Value padding, Value bias) {
  if (bias) {
    heads.addBias(bias);
  }
  if (padding) {
    require(padding.rank() >= 1 && padding.rank() <= 3 && padding.dim(0) == heads.query.dim(0),
            "a mask of shape ", padding.shape(), " is not supported");
    padding = cast(padding, ElementType::i64);
    const Value allowed =
        padding.rank() == 1
            ? less(iota(node.builder(), heads.key.dim(2)), alongAxis(padding, 0, 4))
            : less(filled(padding, 0), unsqueeze(padding, axesBetween(1, 5 - padding.rank())));
    heads.allowOnly(allowed, node.real("mask_filter_value", -10000));
  }
  if (node.flag("unidirectional")) {
    heads.hideFuture(heads.key.dim(2) - heads.query.dim(2));
  }
  return joinHeads(heads.result(node.real("scale", 0)));
}

Values importPackedAttention(const Node& node) {
  require(!node.optionalInput(4) && !node.flag("do_rotary"),
          "'past' and 'do_rotary' are not supported");
  const Value weights = node.input(1);
  const Integers widths = node.integers("qkv_hidden_sizes", Integers(3, weights.extent(1) / 3));
  require(widths.size() == 3, "'qkv_hidden_sizes' must have three entries");
  Values parts;
  Dim start = 0;
  for (const int64_t width : widths) {
    const Value bias =
        node.optionalInput(2) ? slice(node.input(2), 0, start, width) : filled(weights, 0, {width});
    const Value rows = transpose(slice(weights, 1, start, width), {1, 0});
    parts.push_back(
        splitHeads(node, "num_heads", emit(ops::Linear{}, {node.input(0), rows, bias})));
    start = start + width;
  }
  Attending heads{parts[0], parts[1], parts[2]};
  return {attendWithPadding(node, heads, node.optionalInput(3), node.optionalInput(5))};
}

Values importMultiHeadAttention(const Node& node) {
  require(!node.optionalInput(8), "'past_sequence_length' is not supported");
  Values parts;
  Dim start = 0;
  for (size_t index = 0; index < 3; ++index) {
    Value part = node.input(index);
    if (node.optionalInput(3) && part.rank() == 3) {
      part = part + slice(node.input(3), 0, start, part.dim(2));
      start = start + part.dim(2);
    }
    parts.push_back(splitHeads(node, "num_heads", part));
  }
  Attending heads{parts[0], parts[1], parts[2]};
  heads.remember(node.optionalInput(6), node.optionalInput(7));
  return {attendWithPadding(node, heads, node.optionalInput(4), node.optionalInput(5)), heads.key,
          heads.value};
}

}  // namespace

Operators attentionOperators() {
  return {
      {"Attention", importAttention},
      {"LinearAttention", byDefinition, "Unrolled, to 4,096 steps at most", Halves::kept},
      {"RotaryEmbedding", byDefinition},
      {"com.microsoft.Attention", importPackedAttention, "No `past` or rotary embedding"},
      {"com.microsoft.MultiHeadAttention", importMultiHeadAttention,
       "Separate query, key and value"},
  };
}

}  // namespace quench::frontend
