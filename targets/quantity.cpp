#include "targets/quantity.h"

#include "targets/op_names.h"

namespace quench::targets {
namespace {

using Values = std::vector<int64_t>;

const ops::Window* windowOf(const ops::Op& op) {
  return std::visit(
      [](const auto& specific) -> const ops::Window* {
        if constexpr (requires { specific.window; }) {
          return &specific.window;
        }
        return nullptr;
      },
      op);
}

template <class List>
Values valuesOf(const List& list) {
  return {list.begin(), list.end()};
}

/// The quantities of one node.
class Gauge {
 public:
  Gauge(const ops::Graph& graph, const ops::Node& node)
      : graph_(graph), node_(node), result_(extentsOf(node.outputs[0])) {
    for (const ops::ValueId operand : dataOperands(node)) {
      operands_.push_back(extentsOf(operand));
    }
  }

  Values measure(Quantity quantity) const {
    using enum Quantity;
    switch (quantity) {
      case rank:
      case extent:
      case elements:
        return sizes(quantity);
      case batch:
        return {result_[0]};
      case input_channels:
        return channelsOf(operands_);
      case output_channels:
        return channelsOf({&result_, 1});
      case spatial_rank:
        return {std::ssize(result_) - 2};
      case kernel:
        return valuesOf(kernelSize());
      case stride:
        return valuesOf(windowOf(node_.op)->strides);
      case dilation:
        return valuesOf(windowOf(node_.op)->dilations);
      case pad:
        return pads();
      case groups:
        return {is<ops::Conv>() ? as<ops::Conv>().groups : as<ops::ConvTranspose>().groups};
      case ceil_mode:
        return {as<ops::Pool>().ceilMode};
      case count_padding:
        return {as<ops::Pool>().countPadding};
      case broadcasts:
        return {operandsDiffer()};
      case constant_operands:
        return {std::ranges::count_if(dataOperands(node_), [&](ops::ValueId id) {
          return graph_.values[id].constant.has_value();
        })};
      case operands:
        return {std::ssize(operands_)};
      case axis:
        return axesFromEnd();
      case step:
        return valuesOf(as<ops::Slice>().steps);
      case interpolation:
        return {static_cast<int64_t>(as<ops::Resize>().interpolation)};
      case coordinates:
        return {static_cast<int64_t>(as<ops::Resize>().coordinates)};
      case rounding:
        return as<ops::Resize>().interpolation == ops::Interpolation::nearest
                   ? Values{static_cast<int64_t>(as<ops::Resize>().rounding)}
                   : Values{};
      case antialias:
        return {as<ops::Resize>().antialias};
      case mode:
        break;
    }
    return {static_cast<int64_t>(as<ops::Pad>().mode)};
  }

 private:
  template <class Op>
  bool is() const {
    return std::holds_alternative<Op>(node_.op);
  }
  template <class Op>
  const Op& as() const {
    return std::get<Op>(node_.op);
  }
  ops::Extents extentsOf(ops::ValueId id) const { return ops::extentsOf(graph_.typeOf(id).shape); }

  Values sizes(Quantity quantity) const {
    Values values;
    for (size_t index = 0; index <= operands_.size(); ++index) {
      const ops::Extents& shape = index < operands_.size() ? operands_[index] : result_;
      if (quantity == Quantity::extent) {
        values.insert(values.end(), shape.begin(), shape.end());
      } else {
        values.push_back(quantity == Quantity::rank ? std::ssize(shape) : ops::elementCount(shape));
      }
    }
    return values;
  }

  static Values channelsOf(std::span<const ops::Extents> shapes) {
    Values values;
    for (const ops::Extents& shape : shapes) {
      values.push_back(shape.empty() ? 1 : shape.back());
    }
    return values;
  }

  ops::Ints kernelSize() const {
    if (is<ops::Pool>()) {
      return as<ops::Pool>().size;
    }
    const ops::Extents weights = extentsOf(node_.inputs[1]);
    return {weights.begin() + 1, weights.end() - 1};
  }

  Values pads() const {
    Values values;
    if (is<ops::Pad>()) {
      for (const ops::Shape* side : {&as<ops::Pad>().before, &as<ops::Pad>().after}) {
        std::ranges::copy(ops::extentsOf(*side), std::back_inserter(values));
      }
      return values;
    }
    // A transposed convolution's window slides over its result.
    const bool isTransposed = is<ops::ConvTranspose>();
    const ops::Ints size = kernelSize();
    const ops::WindowGeometry geometry =
        ops::resolveWindow(*windowOf(node_.op), size, isTransposed ? result_ : operands_[0],
                           isTransposed ? operands_[0] : result_);
    for (const ops::WindowAxis& axis : std::span(geometry).last(size.size())) {
      values.insert(values.end(), {axis.padBefore, axis.padAfter});
    }
    return values;
  }

  bool operandsDiffer() const {
    const size_t compared = result_.size() - (is<ops::MatMul>() ? 2 : 0);
    return !std::ranges::equal(std::span(operands_[0]).first(compared),
                               std::span(operands_[1]).first(compared));
  }

  bool worksAlong(int64_t axis) const {
    if (is<ops::Concat>() || is<ops::Softmax>()) {
      return axis == (is<ops::Concat>() ? as<ops::Concat>().axis : as<ops::Softmax>().axis);
    }
    if (is<ops::Reduce>()) {
      return std::ranges::count(as<ops::Reduce>().axes, axis) > 0;
    }
    // A reversal, or a resize by a factor near one, keeps the length.
    const float factor = is<ops::Resize>() ? as<ops::Resize>().scales[axis] : 0;
    return result_[axis] != operands_[0][axis] || (factor != 0 && factor != 1) ||
           (is<ops::Slice>() && as<ops::Slice>().steps[axis] != 1);
  }

  Values axesFromEnd() const {
    Values values;
    for (int64_t axis = 0; axis < std::ssize(result_); ++axis) {
      if (worksAlong(axis)) {
        values.push_back(axis - std::ssize(result_));
      }
    }
    return values;
  }

  const ops::Graph& graph_;
  const ops::Node& node_;
  ops::Extents result_;
  std::vector<ops::Extents> operands_;
};

}  // namespace

bool appliesTo(Quantity quantity, const ops::Op& op) {
  using enum Quantity;
  switch (quantity) {
    case rank:
    case extent:
    case elements:
    case input_channels:
    case output_channels:
      return true;
    case batch:
    case spatial_rank:
    case kernel:
    case stride:
    case dilation:
      return windowOf(op) != nullptr;
    case pad:
      return windowOf(op) || ops::isOneOf<ops::Pad>(op);
    case groups:
      return ops::isOneOf<ops::Conv, ops::ConvTranspose>(op);
    case ceil_mode:
      return ops::isOneOf<ops::Pool>(op);
    case count_padding:
      return ops::isOneOf<ops::Pool>(op) && !onlySelects(op);
    case broadcasts:
      return ops::isOneOf<ops::Binary, ops::MatMul>(op);
    case constant_operands:
      return ops::isOneOf<ops::Binary, ops::MatMul, ops::Concat>(op);
    case operands:
      return ops::isOneOf<ops::Concat>(op);
    case axis:
      return ops::isOneOf<ops::Concat, ops::Softmax, ops::Reduce, ops::Slice, ops::Pad,
                          ops::Resize>(op);
    case step:
      return ops::isOneOf<ops::Slice>(op);
    case interpolation:
    case coordinates:
    case rounding:
    case antialias:
      return ops::isOneOf<ops::Resize>(op);
    case mode:
      break;
  }
  return ops::isOneOf<ops::Pad>(op);
}

std::span<const std::string_view> wordsOf(Quantity quantity) {
  static constexpr std::string_view kBooleans[] = {"false", "true"};
  using enum Quantity;
  switch (quantity) {
    case ceil_mode:
    case count_padding:
    case broadcasts:
    case antialias:
      return kBooleans;
    case interpolation:
      return enumNames(ops::Interpolation{});
    case coordinates:
      return enumNames(ops::Coordinates{});
    case rounding:
      return enumNames(ops::NearestRounding{});
    case mode:
      return enumNames(ops::PadMode{});
    default:
      return {};
  }
}

std::string spell(Quantity quantity, int64_t value) {
  const std::span<const std::string_view> words = wordsOf(quantity);
  return words.empty() ? text(value) : text(words[value]);
}

std::vector<int64_t> measure(Quantity quantity, const ops::Graph& graph, const ops::Node& node) {
  return Gauge(graph, node).measure(quantity);
}

}  // namespace quench::targets
