#include "driver/compile/input_shapes.h"

#include <set>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

#include "driver/execution/samples.h"

namespace quench::driver {
namespace {

using frontend::DeclaredDim;
using frontend::DeclaredInput;

struct Axis {
  /// The name that the model gives to an open dimension, if any.
  std::string name;
  /// Absent while it is open.
  std::optional<ops::Dim> size;
  /// By the model's own number or by --dim.
  bool isFixed = false;
};

struct Input {
  std::string name;
  ops::ElementType element;
  bool hasRank;
  std::vector<Axis> axes;

  bool isOpen() const {
    return std::ranges::any_of(axes, [](const Axis& axis) { return !axis.size; });
  }
};

std::string describe(ops::Interval range) {
  return range.low == range.high ? text(range.low) : text(range.low, "..", range.high);
}

/// The sizes that are settled, with `open(axis)` for each of the others.
template <class Open>
std::vector<std::string> sizesOf(const Input& input, Open open) {
  std::vector<std::string> sizes;
  sizes.reserve(input.axes.size());
  for (const Axis& axis : input.axes) {
    sizes.push_back(axis.size ? describe(axis.size->bounds()) : open(axis));
  }
  return sizes;
}

std::string describe(const Input& input) {
  const auto sizes =
      sizesOf(input, [](const Axis& axis) { return axis.name.empty() ? "?" : axis.name; });
  return text("input '", input.name, "' ", input.hasRank ? text(sizes) : "of unknown rank");
}

data::InputSpec specOf(const Input& input) {
  const ops::Dim anySize(ops::Symbol{"any", {0, ops::kMaxElements}});
  ops::TensorType type{input.element};
  for (const Axis& axis : input.axes) {
    type.shape.push_back(axis.size.value_or(anySize));
  }
  return data::specOf(input.name, type);
}

class Resolver {
 public:
  Resolver(std::span<const DeclaredInput> inputs, const CompileOptions& options, Reporter& reporter)
      : options_(options), reporter_(reporter) {
    for (const DeclaredInput& declared : inputs) {
      if (options.constants.contains(declared.name)) {
        continue;
      }
      inputs_.push_back({declared.name, declared.element, declared.shape.has_value()});
      for (const DeclaredDim& dim : declared.shape.value_or(std::vector<DeclaredDim>())) {
        inputs_.back().axes.push_back(dim.value < 0 ? Axis{dim.symbol} : Axis{"", dim.value, true});
      }
    }
  }

  Result<std::map<std::string, ops::Shape>> run() {
    for (const artifact::StatePair& pair : options_.states) {
      QUENCH_REQUIRE(hasInput(pair.input), "--state ", pair, ": there is no input '", pair.input,
                     hasInput(pair.output) ? text("'; the output comes first, as in --state ",
                                                  pair.input, "=", pair.output)
                                           : text("'; the model has ", listInputs()));
    }
    QUENCH_TRY(applyDims());
    for (const auto& [name, shape] : options_.shapes) {
      QUENCH_TRY(within(applyShape(name, shape), "--shape ", name));
    }
    for (Input& input : inputs_) {
      QUENCH_REQUIRE(input.hasRank, describe(input), " needs its shape; add --shape ", input.name,
                     "=1x3x224x224");
      QUENCH_REQUIRE(input.axes.size() <= ops::kMaxRank, describe(input),
                     " has a rank above the limit of ", ops::kMaxRank);
      if (!input.axes.empty() && !input.axes[0].size) {
        reporter_.note(text("the leading dimension of ", describe(input), " is set to 1"));
        settle(input, 0, {1, 1});
      }
    }
    // Frames say nothing about the size that they are scaled to.
    if (options_.calibration && !options_.image.frame &&
        std::ranges::any_of(inputs_, &Input::isOpen)) {
      QUENCH_TRY(applySamples());
    }
    QUENCH_TRY(checkSettled());
    std::map<std::string, ops::Shape> shapes;
    for (const Input& input : inputs_) {
      ops::Shape& shape = shapes[input.name];
      for (const Axis& axis : input.axes) {
        shape.push_back(*axis.size);
      }
    }
    return shapes;
  }

 private:
  bool hasInput(const std::string& name) const {
    return std::ranges::count(inputs_, name, &Input::name) > 0;
  }

  /// The error shows all the flags to add.
  Status checkSettled() const {
    std::vector<std::string> open;
    std::string shapeFlags;
    std::set<std::string> names;
    for (const Input& input : llvm::make_filter_range(inputs_, std::mem_fn(&Input::isOpen))) {
      const auto sizes = sizesOf(input, [&](const Axis& axis) {
        names.insert(axis.name);
        return "N";
      });
      open.push_back(describe(input));
      shapeFlags += text(" --shape ", input.name, "=", join(sizes, "x"));
    }
    const bool isShorter = names.size() < open.size() && !names.contains("");
    QUENCH_REQUIRE(open.empty(), quench::join(open, " and "), open.size() == 1 ? " has" : " have",
                   " open dimensions; add",
                   isShorter ? text(" --dim ", quench::join(names, "=N --dim "), "=N, or") : "",
                   shapeFlags, " with a size for each N, or a range such as 1..512, or give ",
                   "samples with --calib");
    return {};
  }

  /// A number, or a new symbol with a name as close to `hint` as the grammar allows.
  ops::Dim sizeFor(std::string hint, ops::Interval range) {
    if (range.low == range.high) {
      return range.low;
    }
    std::ranges::replace_if(hint, std::not_fn(llvm::isAlnum), '_');
    if (hint.empty() || llvm::isDigit(hint[0])) {
      hint.insert(0, "_");
    }
    std::string name = hint;
    for (int copy = 2; !symbolNames_.insert(name).second; ++copy) {
      name = text(hint, '_', copy);
    }
    return ops::Dim(ops::Symbol{name, range});
  }

  /// The dimensions of that name that are still open.
  std::vector<Axis*> openAxesNamed(const std::string& name) {
    std::vector<Axis*> axes;
    for (Input& input : inputs_) {
      for (Axis& axis : input.axes) {
        if (!axis.size && !name.empty() && axis.name == name) {
          axes.push_back(&axis);
        }
      }
    }
    return axes;
  }

  /// Other dimensions of the same name follow, until they are given a size of their own.
  void settle(Input& input, size_t index, ops::Interval range) {
    Axis& axis = input.axes[index];
    // Exporters reuse a name for a height and a width, so only different inputs share a symbol.
    const bool isShared =
        axis.size && axis.size->bounds() == range &&
        std::ranges::count(std::span(input.axes).first(index), axis.size, &Axis::size) == 0;
    if (!isShared) {
      axis.size = sizeFor(axis.name.empty() ? text(input.name, '_', index) : axis.name, range);
    }
    for (Axis* namesake : openAxesNamed(axis.name)) {
      namesake->size = axis.size;
    }
  }

  std::string listInputs() const {
    const auto descriptions =
        llvm::map_to_vector(inputs_, [](const Input& input) { return describe(input); });
    return descriptions.empty() ? "no inputs" : quench::join(descriptions, ", ");
  }

  Status applyDims() {
    const std::string declared = listInputs();
    for (const auto& [name, range] : options_.dims) {
      const std::vector<Axis*> axes = openAxesNamed(name);
      QUENCH_REQUIRE(!axes.empty(), "--dim ", name,
                     ": no open dimension has that name; the model has ", declared);
      const Axis fixed{name, sizeFor(name, range), true};
      for (Axis* axis : axes) {
        *axis = fixed;
      }
    }
    return {};
  }

  Status applyShape(const std::string& name, const std::vector<ops::Interval>& shape) {
    const auto input = std::ranges::find(inputs_, name, &Input::name);
    QUENCH_REQUIRE(input != inputs_.end(), "there is no such input; the model has ", listInputs());
    if (!std::exchange(input->hasRank, true)) {
      input->axes.resize(shape.size());
    }
    QUENCH_REQUIRE(input->axes.size() == shape.size(), shape.size(), " dimensions do not suit ",
                   describe(*input));
    for (size_t index = 0; index < shape.size(); ++index) {
      const Axis& axis = input->axes[index];
      if (!axis.isFixed) {
        settle(*input, index, shape[index]);
      }
      QUENCH_REQUIRE(axis.size->bounds() == shape[index], "dimension ", index, " of ",
                     describe(*input), " is fixed by the model or by --dim, so it cannot be ",
                     describe(shape[index]));
    }
    return {};
  }

  /// By input and axis, the range that the extents of the first `count` samples span.
  static Result<std::vector<std::vector<ops::Interval>>> spanOf(const data::DataSet& samples,
                                                                size_t count) {
    std::vector<std::vector<ops::Interval>> spans;
    for (size_t index = 0; index < count; ++index) {
      QUENCH_ASSIGN(const data::Sample sample, samples.load(index));
      spans.resize(sample.inputs.size());
      for (auto [ranges, tensor] : llvm::zip(spans, sample.inputs)) {
        ranges.resize(tensor.shape().size(), {kSaturated, 0});
        for (auto [range, extent] : llvm::zip(ranges, tensor.shape())) {
          range = {std::min(range.low, extent), std::max(range.high, extent)};
        }
      }
    }
    return spans;
  }

  /// Photos come in any size and are scaled to fit, so there the first one decides.
  Status applySamples() {
    std::vector<data::InputSpec> specs;
    std::ranges::transform(inputs_, std::back_inserter(specs), specOf);
    markStates(specs, options_.states);
    QUENCH_ASSIGN(const auto samples,
                  data::DataSet::open(*options_.calibration, specs, options_.image));
    QUENCH_ASSIGN(const data::Sample first, samples.load(0));
    QUENCH_ASSIGN(const auto spans, spanOf(samples, samples.holdsImages() ? 1 : samples.size()));
    const std::vector<Input> before = inputs_;
    for (auto [input, declared, ranges] : llvm::zip(inputs_, before, spans)) {
      bool varies = false;
      for (size_t index = 0; index < ranges.size(); ++index) {
        if (!declared.axes[index].size) {
          settle(input, index, ranges[index]);
          varies = varies || ranges[index].low < ranges[index].high;
        }
      }
      if (declared.isOpen()) {
        const auto sizes = sizesOf(input, [](const Axis&) { return "?"; });
        reporter_.note(text(describe(declared), " takes the shape ", sizes, " from ",
                            varies ? "the samples, which differ in size" : first.source,
                            "; choose another with --shape"));
      }
    }
    return {};
  }

  std::vector<Input> inputs_;
  std::set<std::string> symbolNames_;
  const CompileOptions& options_;
  Reporter& reporter_;
};

}  // namespace

Result<std::map<std::string, ops::Shape>> resolveInputShapes(std::span<const DeclaredInput> inputs,
                                                             const CompileOptions& options,
                                                             Reporter& reporter) {
  return Resolver(inputs, options, reporter).run();
}

}  // namespace quench::driver
