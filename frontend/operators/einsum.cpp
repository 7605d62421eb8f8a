// Einsum, as transposes, sums and matrix products, from left to right.
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

/// A tensor with a letter for each axis. The axes under an ellipsis get digits, counted from the
/// right so that they line up for broadcasting.
struct Term {
  Value value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int64_t axisOf(char label) const { return static_cast<int64_t>(labels.find(label)); }
  const Dim& sizeOf(char label) const { return value.dim(axisOf(label)); }

  /// `order` must hold the same labels.
  Value arranged(const std::string& order) const {
    Integers permutation;
    for (const char label : order) {
      permutation.push_back(axisOf(label));
    }
    return transpose(value, permutation);
  }
};

constexpr std::string_view kEllipsisLabels = "76543210";

std::string parseLabels(llvm::StringRef spelled, size_t ellipsisRank) {
  const auto [before, after] = spelled.split("...");
  require(llvm::all_of(before, llvm::isAlpha) && llvm::all_of(after, llvm::isAlpha), "'",
          spelled.str(), "' is not a list of axes");
  const size_t count = spelled.contains("...") ? std::min(ellipsisRank, ops::kMaxRank) : 0;
  return text(before.str(), kEllipsisLabels.substr(ops::kMaxRank - count), after.str());
}

/// Keeps only the diagonal of each pair of axes with one label.
Term takeDiagonals(Term term) {
  for (size_t second = 0; second < term.labels.size(); ++second) {
    const char label = term.labels[second];
    const size_t first = term.labels.find(label);
    if (first == second) {
      continue;
    }
    const int64_t size = term.value.extent(first);
    require(term.value.dim(second) == size, "the axes labelled '", label, "' differ in size");
    const Value square = moveAxis(moveAxis(term.value, second, -1), first, -1);
    Dims shape(square.shape().begin(), square.shape().end() - 1);
    shape.back() = Dim(size) * size;
    return takeDiagonals({slice(reshape(square, shape), -1, 0, size, size + 1),
                          term.labels.erase(second, 1).erase(first, 1) + label});
  }
  return term;
}

Term sumAllBut(const Term& term, const std::string& needed) {
  Integers axes;
  std::string kept;
  for (const char label : term.labels) {
    needed.find(label) == std::string::npos ? axes.push_back(term.axisOf(label))
                                            : kept.push_back(label);
  }
  return {squeeze(reduce(ops::ReduceKind::sum, term.value, axes), axes), kept};
}

/// Multiplies two terms, and sums over the labels that they share and that are not `needed`.
Term contract(const Term& left, const Term& right, const std::string& needed) {
  std::string batch;
  std::string rows;
  std::string depth;
  std::string columns;
  for (const char label : left.labels) {
    const bool isNeeded = needed.find(label) != std::string::npos;
    (!right.has(label) ? rows : (isNeeded ? batch : depth)).push_back(label);
  }
  llvm::copy_if(right.labels, std::back_inserter(columns),
                [&](char label) { return !left.has(label); });

  const auto sizes = [&](const std::string& labels) {
    Dims shape;
    for (const char label : labels) {
      const bool fromLeft = left.has(label) && (!right.has(label) || left.sizeOf(label) != 1);
      shape.push_back((fromLeft ? left : right).sizeOf(label));
    }
    return shape;
  };
  const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
    const std::string order = batch + down + across;
    return reshape(broadcast(term.arranged(order), sizes(order)),
                   {ops::elementCount(sizes(batch)), ops::elementCount(sizes(down)),
                    ops::elementCount(sizes(across))});
  };
  const std::string labels = batch + rows + columns;
  return {
      reshape(matmul(matrices(left, rows, depth), matrices(right, depth, columns)), sizes(labels)),
      labels};
}

/// Without `->`, the result has the ellipsis and then the letters that occur once, in order.
std::string impliedOutput(std::string labels) {
  std::string output = "...";
  std::ranges::sort(labels);
  llvm::copy_if(labels, std::back_inserter(output), [&](char label) {
    return llvm::isAlpha(label) && llvm::count(labels, label) == 1;
  });
  return output;
}

Values importEinsum(const Node& node) {
  std::string equation = node.string("equation");
  std::erase(equation, ' ');
  const auto [operands, result] = llvm::StringRef(equation).split("->");
  std::vector<Term> terms;
  std::string all;
  size_t ellipsisRank = 0;
  for (const llvm::StringRef spelled : llvm::split(operands, ',')) {
    const Value input = node.input(terms.size());
    const size_t rest = input.rank() - parseLabels(spelled, 0).size();
    const std::string labels = parseLabels(spelled, rest);
    require(std::ssize(labels) == input.rank(), "'", spelled.str(), "' does not match the shape ",
            input.shape());
    ellipsisRank = std::max(ellipsisRank, rest);
    all += labels;
    terms.push_back(takeDiagonals({input, labels}));
  }
  require(terms.size() == node.inputs().size(), "the equation has ", terms.size(),
          " operands, but the node has ", node.inputs().size());
  const std::string output = parseLabels(
      llvm::StringRef(equation).contains("->") ? result.str() : impliedOutput(all), ellipsisRank);

  Term product = terms.front();
  for (size_t index = 1; index < terms.size(); ++index) {
    std::string needed = output;
    for (const Term& later : std::span(terms).subspan(index + 1)) {
      needed += later.labels;
    }
    const Term& next = terms[index];
    product = contract(sumAllBut(product, needed + next.labels),
                       sumAllBut(next, needed + product.labels), needed);
  }
  product = sumAllBut(product, output);
  require(std::ranges::is_permutation(product.labels, output), "the result of '", equation,
          "' repeats a label or has one that no operand has");
  return {product.arranged(output)};
}

}  // namespace

Operators einsumOperators() {
  return {
      {"Einsum", importEinsum},
  };
}

}  // namespace quench::frontend
