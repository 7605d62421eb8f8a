#include "driver/input_shapes.h"

#include "data/data_set.h"

namespace quench::driver {
namespace {

using frontend::DeclaredDim;
using frontend::DeclaredInput;

std::string describe(const DeclaredInput& input) {
  std::vector<std::string> dims;
  for (const DeclaredDim& dim : input.shape.value_or(std::vector<DeclaredDim>())) {
    dims.push_back(dim.value >= 0 ? text(dim.value) : dim.symbol.empty() ? "?" : dim.symbol);
  }
  return text("input '", input.name, "' ", input.shape ? text(dims) : "of unknown rank");
}

Result<int64_t> singleSize(ops::Interval size) {
  QUENCH_REQUIRE(size.low == size.high, "the range ", size.low, "..", size.high,
                 " needs dynamic shapes, which Quench does not compile yet; give one size");
  return size.low;
}

class Resolver {
 public:
  Resolver(std::span<const DeclaredInput> inputs, const CompileOptions& options, Reporter& reporter)
      : options_(options), reporter_(reporter) {
    std::ranges::copy_if(inputs, std::back_inserter(inputs_), [&](const DeclaredInput& input) {
      return !options.constants.contains(input.name);
    });
  }

  Result<std::map<std::string, ops::Shape>> run() {
    QUENCH_TRY(applyDims());
    for (const auto& [name, shape] : options_.shapes) {
      QUENCH_TRY(within(applyShape(name, shape), "--shape ", name));
    }
    for (DeclaredInput& input : inputs_) {
      QUENCH_REQUIRE(input.shape, describe(input), " needs its shape; add --shape ", input.name,
                     "=1x3x224x224");
      QUENCH_REQUIRE(input.shape->size() <= ops::kMaxRank, describe(input),
                     " has a rank above the limit of ", ops::kMaxRank);
      if (!input.shape->empty() && input.shape->front().value < 0) {
        reporter_.note(text("the leading dimension of ", describe(input), " is set to 1"));
        settle(input.shape->front(), 1);
      }
    }
    if (options_.calibration && std::ranges::any_of(inputs_, isOpen)) {
      QUENCH_TRY(applyFirstSample());
    }
    std::map<std::string, ops::Shape> shapes;
    for (const DeclaredInput& input : inputs_) {
      QUENCH_REQUIRE(!isOpen(input), describe(input), " has open dimensions; add --shape ",
                     input.name, "=", shapeHint(input),
                     " with a size for each N, or give samples with --calib");
      shapes[input.name] = ops::shapeOf(specOf(input).shape);
    }
    return shapes;
  }

 private:
  static bool isOpen(const DeclaredInput& input) {
    return std::ranges::any_of(*input.shape, [](const DeclaredDim& dim) { return dim.value < 0; });
  }

  static std::string shapeHint(const DeclaredInput& input) {
    std::vector<std::string> sizes;
    for (const DeclaredDim& dim : *input.shape) {
      sizes.push_back(dim.value < 0 ? "N" : text(dim.value));
    }
    return join(sizes, "x");
  }

  static data::InputSpec specOf(const DeclaredInput& input) {
    data::InputSpec spec{input.name, input.element};
    for (const DeclaredDim& dim : *input.shape) {
      spec.shape.push_back(dim.value < 0 ? data::kOpenExtent : dim.value);
    }
    return spec;
  }

  /// Gives the size to each dimension of that name that is still open. Returns how many there were.
  int settleSymbol(const std::string& symbol, int64_t size) {
    int count = 0;
    for (DeclaredInput& input : inputs_) {
      for (DeclaredDim& dim : input.shape ? std::span(*input.shape) : std::span<DeclaredDim>()) {
        if (dim.value < 0 && !symbol.empty() && dim.symbol == symbol) {
          dim.value = size;
          ++count;
        }
      }
    }
    return count;
  }

  void settle(DeclaredDim& dim, int64_t size) {
    dim.value = size;
    settleSymbol(dim.symbol, size);
  }

  std::string listInputs() const {
    std::vector<std::string> descriptions;
    std::ranges::transform(inputs_, std::back_inserter(descriptions), describe);
    return descriptions.empty() ? "no inputs" : join(descriptions, ", ");
  }

  Status applyDims() {
    const std::string declared = listInputs();
    for (const auto& [symbol, range] : options_.dims) {
      QUENCH_ASSIGN(const int64_t size, within(singleSize(range), "--dim ", symbol));
      QUENCH_REQUIRE(settleSymbol(symbol, size) > 0, "--dim ", symbol,
                     ": no open dimension has that name; the model has ", declared);
    }
    return {};
  }

  Status applyShape(const std::string& name, const std::vector<ops::Interval>& shape) {
    const auto input = std::ranges::find(inputs_, name, &DeclaredInput::name);
    QUENCH_REQUIRE(input != inputs_.end(), "there is no such input; the model has ", listInputs());
    if (!input->shape) {
      input->shape.emplace(shape.size());
    }
    QUENCH_REQUIRE(input->shape->size() == shape.size(), shape.size(), " dimensions do not suit ",
                   describe(*input));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      DeclaredDim& dim = (*input->shape)[axis];
      QUENCH_ASSIGN(const int64_t size, singleSize(shape[axis]));
      // Exporters reuse a name for dimensions that need not be equal, so only --dim and the model's
      // own numbers bind.
      const bool isBound =
          dim.value >= 0 && (dim.symbol.empty() || options_.dims.contains(dim.symbol));
      QUENCH_REQUIRE(!isBound || dim.value == size, "dimension ", axis, " of ", describe(*input),
                     " is fixed, so it cannot be ", size);
      settle(dim, size);
    }
    return {};
  }

  Status applyFirstSample() {
    std::vector<data::InputSpec> specs;
    std::ranges::transform(inputs_, std::back_inserter(specs), specOf);
    QUENCH_ASSIGN(const auto samples,
                  data::DataSet::open(*options_.calibration, specs, options_.image));
    QUENCH_ASSIGN(const data::Sample sample, samples.load(0));
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const ops::Extents& shape = sample.inputs[index].shape();
      if (isOpen(inputs_[index])) {
        reporter_.note(text(describe(inputs_[index]), " takes the shape ", shape, " from ",
                            sample.source, "; choose another with --shape"));
      }
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        (*inputs_[index].shape)[axis].value = shape[axis];
      }
    }
    return {};
  }

  std::vector<DeclaredInput> inputs_;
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
