// The module `quench._native`: runs artifacts in the interpreter's process. It links the runtime
// and the simulator, and nothing of the compiler. python/quench/_native.pyi describes it.
#include <chrono>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/byte_count.h"
#include "python/native/buffer.h"
#include "python/native/gil.h"
#include "python/native/models.h"
#include "python/native/session_pool.h"
#include "simulator/simulator.h"

namespace quench::python {
namespace {

namespace nb = nanobind;

// Short enough for Ctrl-C to feel immediate, and ten times the longest usual wait for the GIL.
constexpr std::chrono::milliseconds kSignalInterval{50};

/// Names and messages come from files, so they need not be UTF-8.
nb::object decode(std::string_view bytes, const char* errors = "surrogateescape") {
  return nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", errors);
}

void raiseIfFailed(const auto& outcome) {
  if (!outcome.ok()) {
    PyErr_SetObject(nb::module_::import_("quench._errors").attr("InputError").ptr(),
                    decode(outcome.error().message(), "backslashreplace").ptr());
    throw nb::python_error();
  }
}

template <class T>
T unwrap(Result<T> result) {
  raiseIfFailed(result);
  return *std::move(result);
}

nb::tuple tupleOf(const ops::Extents& shape) {
  nb::list sizes;
  for (const int64_t size : shape) {
    sizes.append(size);
  }
  return nb::tuple(sizes);
}

/// An input or output, with the Python objects that each run needs made once.
struct Port {
  Port(const ops::Graph& graph, const ops::Port& port)
      : value(&graph.values[port.value]),
        name(decode(port.name)),
        dtype(nb::module_::import_("numpy").attr("dtype")(typeCodeOf(value->type.element))),
        largest(tupleOf(ops::extentsOf(value->type.shape))) {}

  nb::tuple describe() const {
    ops::Extents smallest;
    for (const ops::Dim& dim : value->type.shape) {
      smallest.push_back(std::max<int64_t>(dim.bounds().low, 0));
    }
    const bool hasScale = value->quantization && !ops::isFloat(value->type.element);
    return nb::make_tuple(name, dtype, tupleOf(smallest), largest,
                          hasScale ? nb::cast(value->quantization->scale) : nb::none(),
                          hasScale ? value->quantization->zeroPoint : 0);
  }

  const ops::Value* value;
  nb::object name;
  nb::object dtype;
  nb::tuple largest;
};

nb::list describe(const std::vector<Port>& ports) {
  nb::list descriptions;
  for (const Port& port : ports) {
    descriptions.append(port.describe());
  }
  return descriptions;
}

int64_t byteCount(const nb::bytes& word) {
  return unwrap(parseByteCount({word.c_str(), word.size()}));
}

struct Options {
  Options(bool simulates, int threads, std::string affinity, bool sleeps, bool portable,
          std::string device, std::vector<std::string> targetOptions, bool holdsFastMemory,
          std::optional<int64_t> maxScratch, const std::optional<nb::bytes>& cacheFolder)
      : simulates(simulates),
        model{.regions =
                  portable || simulates ? runtime::RegionUse::portable : runtime::RegionUse::device,
              .device = std::move(device),
              .targetOptions = std::move(targetOptions),
              .holdsFastMemory = holdsFastMemory,
              .maxScratch = maxScratch},
        session{.threads = threads,
                .affinity = std::move(affinity),
                .waiting = sleeps ? runtime::Waiting::sleep : runtime::Waiting::spin} {
    if (cacheFolder) {
      model.cacheFolder.emplace(cacheFolder->c_str(), cacheFolder->size());
    }
  }

  std::vector<Options> forParts(const std::vector<nb::bytes>& paths) const {
    std::vector<std::string> files;
    files.reserve(paths.size());
    for (const nb::bytes& path : paths) {
      files.emplace_back(path.c_str(), path.size());
    }
    std::vector<Options> parts;
    for (auto& own : unwrap(withoutGil([&] { return optionsForParts(files, model); }))) {
      parts.emplace_back(*this).model = std::move(own);
    }
    return parts;
  }

  bool simulates;
  runtime::ModelOptions model;
  runtime::SessionOptions session;
};

/// An artifact that is loaded: a whole model, or a part of one.
class Model {
 public:
  Model(const nb::bytes& source, bool isPath, const Options& options) {
    const std::string_view bytes(source.c_str(), source.size());
    model_ = unwrap(withoutGil([&] { return loadModel(bytes, isPath, options.model); }));
    const ops::Graph& graph = model_->program().graph;
    for (const ops::Port& port : graph.inputs) {
      inputs_.emplace_back(graph, port);
    }
    for (const ops::Port& port : graph.outputs) {
      outputs_.emplace_back(graph, port);
    }
    if (options.simulates) {
      withoutGil([&] { simulator_.emplace(graph); });
    }
  }

  const std::shared_ptr<const runtime::Model>& loaded() const { return model_; }
  size_t inputCount() const { return inputs_.size(); }
  nb::list inputs() const { return describe(inputs_); }
  nb::list outputs() const { return describe(outputs_); }

  nb::dict states() const {
    nb::dict sources;
    for (const artifact::StatePair& pair : model_->program().states) {
      sources[decode(pair.input)] = decode(pair.output);
    }
    return sources;
  }

  nb::list symbols() const {
    nb::list uses;
    for (const Port& port : inputs_) {
      for (size_t axis = 0; axis < port.value->type.shape.size(); ++axis) {
        // A dimension of an input is a number or one symbol.
        std::vector<ops::Symbol> found;
        port.value->type.shape[axis].collectSymbols(found);
        for (const ops::Symbol& symbol : found) {
          uses.append(nb::make_tuple(decode(symbol.name), port.name, axis));
        }
      }
    }
    return uses;
  }

  /// Takes each input from `given`, or else from `results`, and adds the outputs to those. Without
  /// a session it simulates. False if an input is missing, or is no dense array of its type.
  bool run(nb::handle given, nb::dict& results, runtime::Session* session) const {
    std::vector<Buffer> buffers;
    std::vector<ops::TensorView> views;
    for (const Port& port : inputs_) {
      PyObject* found = PyDict_GetItem(given.ptr(), port.name.ptr());
      const nb::object array =
          nb::borrow(found ? found : PyDict_GetItem(results.ptr(), port.name.ptr()));
      std::optional<Buffer> buffer =
          array.is_valid() ? Buffer::of(array.ptr(), port.value->type.element) : std::nullopt;
      if (!buffer) {
        return false;
      }
      views.push_back(buffers.emplace_back(*std::move(buffer)).view());
    }
    session ? runSession(*session, views, results) : simulate(views, results);
    return true;
  }

 private:
  /// Adds a new array to `results`, which keeps the memory that this gives alive.
  ops::MutableTensorView allocate(const Port& port, const nb::tuple& shape,
                                  nb::dict& results) const {
    const nb::object array = emptyArray_(shape, port.dtype);
    results[port.name] = array;
    return Buffer::of(array.ptr(), port.value->type.element).value().view();
  }

  void runSession(runtime::Session& session, std::span<const ops::TensorView> inputs,
                  nb::dict& results) const {
    std::vector<ops::MutableTensorView> outputs;
    outputs.reserve(outputs_.size());
    for (const Port& port : outputs_) {
      outputs.push_back(allocate(port, port.largest, results));
    }
    raiseIfFailed(withoutGil([&] { return session.run(inputs, outputs); }));
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (const ops::Extents shape = session.outputShape(index); shape != outputs[index].shape) {
        // The result is dense at the start, so this only gives back the rest of the memory.
        const nb::object array = results[outputs_[index].name];
        array.attr("resize")(tupleOf(shape), nb::arg("refcheck") = false);
      }
    }
  }

  /// The simulator may take minutes, so it lets Python handle signals between ops.
  Result<std::vector<ops::Tensor>> runSimulator(std::span<const ops::TensorView> inputs) const {
    using Clock = std::chrono::steady_clock;
    ReleasedGil gil;
    Clock::time_point nextCheck = Clock::now() + kSignalInterval;
    const auto checkSignals = [&](ops::ValueId, const ops::TensorView&) {
      if (Clock::now() >= nextCheck) {
        gil.checkSignals();
        nextCheck = Clock::now() + kSignalInterval;
      }
    };
    return simulator_->run(std::vector<ops::Tensor>(inputs.begin(), inputs.end()), checkSignals);
  }

  void simulate(std::span<const ops::TensorView> inputs, nb::dict& results) const {
    const std::vector<ops::Tensor> outputs = unwrap(runSimulator(inputs));
    for (size_t index = 0; index < outputs.size(); ++index) {
      const ops::TensorView output = outputs[index];
      std::ranges::copy(output.bytes(),
                        allocate(outputs_[index], tupleOf(output.shape), results).data);
    }
  }

  nb::object emptyArray_ = nb::module_::import_("numpy").attr("empty");
  std::shared_ptr<const runtime::Model> model_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::optional<simulator::Simulator> simulator_;
};

/// Runs one model, or the parts of a chain in their order.
class Engine {
 public:
  Engine(nb::tuple models, const Options& options) : owners_(std::move(models)) {
    SessionPool::Models loaded;
    for (const nb::handle model : owners_) {
      loaded.push_back(models_.emplace_back(&nb::cast<const Model&>(model))->loaded());
    }
    if (!options.simulates) {
      pool_.emplace(std::move(loaded), options.session);
      pool_->giveBack(unwrap(pool_->take()));
    }
  }

  nb::object run(nb::handle given) {
    if (!PyDict_CheckExact(given.ptr()) ||
        (models_.size() == 1 && nb::len(given) != models_[0]->inputCount())) {
      return nb::none();
    }
    if (!pool_) {
      return runEach(given, {});
    }
    for (const Model* model : models_) {
      raiseIfFailed(checkDevicesAreOurs(*model->loaded()));
    }
    SessionPool::Sessions sessions = unwrap(pool_->take());
    const auto giveBack = [&](SessionPool* pool) { pool->giveBack(std::move(sessions)); };
    const std::unique_ptr<SessionPool, decltype(giveBack)> afterwards(&*pool_, giveBack);
    return runEach(given, sessions);
  }

 private:
  nb::object runEach(nb::handle given, const SessionPool::Sessions& sessions) const {
    nb::dict results;
    for (size_t index = 0; index < models_.size(); ++index) {
      if (!models_[index]->run(given, results,
                               sessions.empty() ? nullptr : sessions[index].get())) {
        return nb::none();
      }
    }
    return std::move(results);
  }

  nb::tuple owners_;
  std::vector<const Model*> models_;
  /// Absent for the simulator.
  std::optional<SessionPool> pool_;
};

}  // namespace
}  // namespace quench::python

// NOLINTNEXTLINE(readability-identifier-naming,performance-unnecessary-value-param)
NB_MODULE(_native, module) {
  namespace nb = nanobind;
  using namespace nb::literals;
  using quench::python::Engine;
  using quench::python::Model;
  using quench::python::Options;
  // A daemon thread may rightly hold a session when the interpreter ends.
  nb::set_leak_warnings(false);
  module.def("byte_count", &quench::python::byteCount, "word"_a);
  nb::class_<Options>(module, "Options")
      .def(nb::init<bool, int, std::string, bool, bool, std::string, std::vector<std::string>, bool,
                    std::optional<int64_t>, const std::optional<nb::bytes>&>(),
           "simulates"_a, "threads"_a, "affinity"_a, "sleeps"_a, "portable"_a, "device"_a,
           "target_options"_a, "exclusive_fast_memory"_a, "max_scratch"_a.none(),
           "cache_dir"_a.none())
      .def("for_parts", &Options::forParts, "paths"_a);
  nb::class_<Model>(module, "Model")
      .def(nb::init<const nb::bytes&, bool, const Options&>(), "source"_a, "is_path"_a, "options"_a)
      .def("inputs", &Model::inputs)
      .def("outputs", &Model::outputs)
      .def("states", &Model::states)
      .def("symbols", &Model::symbols);
  nb::class_<Engine>(module, "Engine")
      .def(nb::init<nb::tuple, const Options&>(), "models"_a, "options"_a)
      .def("run", &Engine::run, nb::arg().none());
}
