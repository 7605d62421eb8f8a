#include "driver/compile/ports.h"

#include "data/images/image_input.h"
#include "driver/execution/samples.h"
#include "driver/formats/provenance.h"
#include "ir/to_graph.h"
#include "quantization/integer_ports.h"
#include "quantization/passes.h"
#include "transforms/passes.h"
#include "transforms/take_frames.h"

namespace quench::driver {
namespace {

using quantization::kIntegerPortAttribute;

struct ImagePort {
  unsigned index = 0;
  data::InputSpec spec;
  ops::ImageLayout layout;
};

Result<ImagePort> findImagePort(mlir::func::FuncOp function, ops::ImageOptions image,
                                std::span<const artifact::StatePair> states) {
  QUENCH_ASSIGN(const nn::ConvertedFunction converted, nn::toGraph(function));
  const std::vector<data::InputSpec> specs = inputSpecsOf(converted.graph, states);
  const data::InputSpec* lone = data::loneInputOf(specs);
  QUENCH_REQUIRE(lone, "--frame needs a model with one input, but this one has ", specs.size());
  QUENCH_REQUIRE(!llvm::is_contained(lone->shape, data::kOpenExtent),
                 "--frame needs a fixed shape, ", "but ", *lone,
                 " has a range; give it one size with --shape");
  image.frame.reset();
  QUENCH_ASSIGN(const auto input,
                within(data::ImageInput::create(*lone, image), "--frame cannot apply"));
  return ImagePort{static_cast<unsigned>(lone - specs.data()), *lone, input.layout()};
}

/// The names of the marked inputs, and of the marked outputs.
std::array<std::vector<std::string>, 2> markedPorts(mlir::func::FuncOp function) {
  std::array<std::vector<std::string>, 2> names;
  for (auto [ports, found] :
       llvm::zip(std::array{function.getArgAttrsAttr(), function.getResAttrsAttr()}, names)) {
    for (const mlir::Attribute port :
         ports ? ports.getValue() : llvm::ArrayRef<mlir::Attribute>()) {
      const auto attributes = mlir::cast<mlir::DictionaryAttr>(port);
      if (attributes.contains(kIntegerPortAttribute)) {
        found.push_back(attributes.getAs<mlir::StringAttr>(nn::kNameAttribute).str());
      }
    }
  }
  return names;
}

}  // namespace

Status prepareForFrames(mlir::func::FuncOp function, const CompileOptions& options,
                        Checkpoint& checkpoint) {
  if (!checkpoint.image.frame) {
    return {};
  }
  QUENCH_ASSIGN(const ImagePort port, findImagePort(function, checkpoint.image, checkpoint.states));
  const bool isGray = !port.layout.channelAxis || port.spec.shape[*port.layout.channelAxis] == 1;
  const auto isColor = [](const OptionSpec* option) { return option->name == "frame-color"; };
  if (isGray && llvm::none_of(options.given, isColor)) {
    checkpoint.image.frameColor = ops::ColorOrder::gray;
  }
  checkpoint.provenance.options = recordImageShape(checkpoint.provenance.options, port.spec.shape);
  return {};
}

Status takeFrames(Pipeline& pipeline, const ops::ImageOptions& image,
                  std::span<const artifact::StatePair> states) {
  if (!image.frame) {
    return {};
  }
  QUENCH_ASSIGN(const ImagePort port, findImagePort(pipeline.function(), image, states));
  QUENCH_TRY(pipeline.run(transforms::createTakeFrames(port.index, port.layout, image)));
  QUENCH_TRY(pipeline.run(transforms::createCancelTransposes()));
  return pipeline.run(transforms::createNameResults());
}

Status requestIntegerPorts(mlir::func::FuncOp function, const CompileOptions& options,
                           std::span<const artifact::StatePair> states) {
  if (!options.integerInputs && !options.integerOutputs) {
    return {};
  }
  QUENCH_ASSIGN(const nn::ConvertedFunction converted, nn::toGraph(function));
  const ops::Graph& graph = converted.graph;
  const auto mark = [&](std::string_view role, std::span<const ops::Port> ports, auto stateName,
                        auto set) -> Status {
    bool found = false;
    for (const auto [index, port] : llvm::enumerate(ports)) {
      if (graph.typeOf(port.value).element == ops::ElementType::f32 &&
          std::ranges::count(states, port.name, stateName) == 0) {
        set(index, mlir::UnitAttr::get(function.getContext()));
        found = true;
      }
    }
    QUENCH_REQUIRE(found, "--integer-", role, "s has no effect, since the model has no f32 ", role,
                   states.empty() ? "" : " but its state");
    return {};
  };
  if (options.integerInputs) {
    QUENCH_TRY(mark("input", graph.inputs, &artifact::StatePair::input, [&](auto index, auto flag) {
      function.setArgAttr(index, kIntegerPortAttribute, flag);
    }));
  }
  if (options.integerOutputs) {
    return mark("output", graph.outputs, &artifact::StatePair::output, [&](auto index, auto flag) {
      function.setResultAttr(index, kIntegerPortAttribute, flag);
    });
  }
  return {};
}

bool wantsIntegerPorts(mlir::func::FuncOp function) {
  const auto [inputs, outputs] = markedPorts(function);
  return !inputs.empty() || !outputs.empty();
}

Status exposeIntegerPorts(Pipeline& pipeline) {
  if (!wantsIntegerPorts(pipeline.function())) {
    return {};
  }
  QUENCH_TRY(pipeline.run(quantization::createExposeIntegers()));
  const auto [inputs, outputs] = markedPorts(pipeline.function());
  QUENCH_REQUIRE(inputs.empty(), "--integer-inputs: '", inputs[0], "' has no scale; that takes ",
                 "--calib DATA, a scheme that was saved with this option, or a quantized model ",
                 "that begins with a quantize");
  QUENCH_REQUIRE(outputs.empty(), "--integer-outputs: '", outputs[0], "' has no scale; that takes ",
                 "--calib DATA, a scheme that was saved with this option, or a quantized model ",
                 "that ends in a dequantize");
  return {};
}

}  // namespace quench::driver
