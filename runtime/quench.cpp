#include "runtime/quench.h"

#include <algorithm>
#include <cstring>

#include "artifact/reader.h"
#include "runtime/plugins.h"
#include "runtime/session.h"

namespace ops = quench::ops;
namespace runtime = quench::runtime;
using quench::Result;
using quench::Status;

static_assert(QUENCH_MAX_RANK == ops::kMaxRank);
static_assert(QUENCH_ALIGNMENT == quench::artifact::kAlignment);
static_assert(QUENCH_F32 == static_cast<int>(ops::ElementType::f32) &&
              QUENCH_F16 == static_cast<int>(ops::ElementType::f16) &&
              QUENCH_F64 == static_cast<int>(ops::ElementType::f64) &&
              QUENCH_I8 == static_cast<int>(ops::ElementType::i8) &&
              QUENCH_U8 == static_cast<int>(ops::ElementType::u8) &&
              QUENCH_I16 == static_cast<int>(ops::ElementType::i16) &&
              QUENCH_U16 == static_cast<int>(ops::ElementType::u16) &&
              QUENCH_I32 == static_cast<int>(ops::ElementType::i32) &&
              QUENCH_U32 == static_cast<int>(ops::ElementType::u32) &&
              QUENCH_I64 == static_cast<int>(ops::ElementType::i64) &&
              QUENCH_U64 == static_cast<int>(ops::ElementType::u64) &&
              QUENCH_BOOL == static_cast<int>(ops::ElementType::boolean));

// NOLINTBEGIN(readability-identifier-naming): the header names these.
struct quench_error {
  std::string message;
};

struct quench_model {
  std::shared_ptr<const runtime::Model> model;
  std::string instructionSet;
  std::vector<quench_port> inputs;
  std::vector<quench_port> outputs;
};

struct quench_shared_workspace {
  std::shared_ptr<runtime::SharedWorkspace> workspace;
};

struct quench_session {
  std::unique_ptr<runtime::Session> session;
  // Kept here so that a run need not allocate them.
  std::vector<ops::TensorView> inputs;
  std::vector<ops::MutableTensorView> outputs;
};
// NOLINTEND(readability-identifier-naming)

namespace {

/// Runs `body`, which gives a Status, and hands any error to the caller.
template <class Body>
quench_error* report(Body body) {
  const Status status = body();
  return status.ok() ? nullptr : new quench_error{status.error().message()};
}

quench_type typeOf(ops::ElementType element, const ops::Extents& shape) {
  quench_type type{static_cast<quench_element>(element), static_cast<uint32_t>(shape.size()), {}};
  std::ranges::copy(shape, type.shape);
  return type;
}

std::vector<quench_port> describe(const ops::Graph& graph, const std::vector<ops::Port>& ports) {
  std::vector<quench_port> described;
  described.reserve(ports.size());
  for (const ops::Port& port : ports) {
    const ops::TensorType& type = graph.typeOf(port.value);
    quench_port& entry =
        described.emplace_back(quench_port{.struct_size = sizeof(quench_port),
                                           .name = port.name.c_str(),
                                           .type = typeOf(type.element, ops::extentsOf(type.shape)),
                                           .size = static_cast<size_t>(type.byteSize()),
                                           .state_from = -1});
    std::ranges::transform(type.shape, entry.min_shape, [](const ops::Dim& dim) {
      return std::max<int64_t>(dim.bounds().low, 0);
    });
    const std::optional<ops::Quantization>& real = graph.values[port.value].quantization;
    if (real && ops::isInteger(type.element)) {
      entry.scale = real->scale;
      entry.zero_point = real->zeroPoint;
    }
  }
  return described;
}

/// The count of the ports if none has the name.
size_t indexOf(const std::vector<ops::Port>& ports, std::string_view name) {
  return std::ranges::find(ports, name, &ops::Port::name) - ports.begin();
}

Status findPort(const std::vector<ops::Port>& ports, std::string_view role, std::string_view name,
                size_t& index) {
  if (const size_t found = indexOf(ports, name); found < ports.size()) {
    index = found;
    return {};
  }
  std::string names;
  for (const ops::Port& port : ports) {
    names += quench::text(names.empty() ? "'" : ", '", port.name, "'");
  }
  return quench::fail("there is no ", role, " '", name, "'; the model has ",
                      names.empty() ? "none" : names);
}

Status publish(const Result<std::shared_ptr<const runtime::Model>>& loaded, quench_model** model) {
  QUENCH_TRY(loaded);
  const ops::Graph& graph = (*loaded)->program().graph;
  *model = new quench_model{*loaded, std::string((*loaded)->instructionSet()),
                            describe(graph, graph.inputs), describe(graph, graph.outputs)};
  for (const quench::artifact::StatePair& pair : (*loaded)->program().states) {
    (*model)->inputs[indexOf(graph.inputs, pair.input)].state_from =
        static_cast<int32_t>(indexOf(graph.outputs, pair.output));
  }
  return {};
}

/// The sizes that the options had in the first release.
constexpr size_t kFirstModelOptionsSize =
    offsetof(quench_model_options, max_scratch) + sizeof(uint64_t);
constexpr size_t kFirstSessionOptionsSize =
    offsetof(quench_session_options, affinity) + sizeof(const char*);
/// No release will come near this, so a larger size is that of a struct that was never set.
constexpr size_t kLargestOptionsSize = 1024;

/// Takes the options of a program of any release. Those that it lacks are 0, and so must those be
/// that this library lacks.
template <class Options>
Result<Options> readOptions(const Options* given, size_t firstSize, std::string_view initializer) {
  const size_t size = given->struct_size;
  QUENCH_REQUIRE(size >= firstSize && size <= kLargestOptionsSize, "the options' struct_size is ",
                 size, "; start from ", initializer);
  const std::string_view bytes(reinterpret_cast<const char*>(given), size);
  QUENCH_REQUIRE(bytes.find_first_not_of('\0', sizeof(Options)) == std::string_view::npos,
                 "an option is set that is newer than this runtime, which is " QUENCH_VERSION
                 "; leave it out, or use a newer runtime");
  Options options{};
  std::memcpy(&options, given, std::min(size, sizeof(options)));
  return options;
}

Result<runtime::ModelOptions> convert(const quench_model_options* given) {
  runtime::ModelOptions converted;
  if (!given) {
    return converted;
  }
  QUENCH_ASSIGN(const quench_model_options options,
                readOptions(given, kFirstModelOptionsSize, "QUENCH_MODEL_OPTIONS_INIT"));
  converted.regions = options.portable ? runtime::RegionUse::portable : runtime::RegionUse::device;
  converted.device = options.device ? options.device : "";
  for (size_t index = 0; index < options.target_option_count; ++index) {
    QUENCH_REQUIRE(options.target_options && options.target_options[index], "target option ", index,
                   " is NULL");
    converted.targetOptions.emplace_back(options.target_options[index]);
  }
  if (options.cache_dir) {
    converted.cacheFolder = options.cache_dir;
  }
  converted.holdsFastMemory = options.exclusive_fast_memory != 0;
  converted.maxScratch = std::min<uint64_t>(options.max_scratch, INT64_MAX);
  return converted;
}

Result<runtime::SessionOptions> convert(const quench_session_options* given) {
  if (!given) {
    return runtime::SessionOptions{};
  }
  QUENCH_ASSIGN(const quench_session_options options,
                readOptions(given, kFirstSessionOptionsSize, "QUENCH_SESSION_OPTIONS_INIT"));
  QUENCH_REQUIRE(options.wait == QUENCH_WAIT_SPIN || options.wait == QUENCH_WAIT_SLEEP, "wait is ",
                 options.wait, ", not QUENCH_WAIT_SPIN or QUENCH_WAIT_SLEEP");
  QUENCH_REQUIRE(options.workspace || options.workspace_size == 0,
                 "the workspace has a size but no address");
  runtime::SessionOptions converted{
      .threads = options.threads,
      .workspace = {static_cast<std::byte*>(options.workspace), options.workspace_size},
      .sharedWorkspace = options.shared_workspace ? options.shared_workspace->workspace : nullptr,
      .affinity = options.affinity ? options.affinity : "",
      .waiting =
          options.wait == QUENCH_WAIT_SLEEP ? runtime::Waiting::sleep : runtime::Waiting::spin};
  QUENCH_TRY(converted.check());
  return converted;
}

Status run(quench_session& session, std::span<const quench_input> inputs,
           std::span<quench_output> outputs) {
  QUENCH_REQUIRE(inputs.size() == session.inputs.size() && outputs.size() == session.outputs.size(),
                 "the model's input and output counts are ", session.inputs.size(), " and ",
                 session.outputs.size(), ", but got ", inputs.size(), " and ", outputs.size());
  const ops::Graph& graph = session.session->model().program().graph;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const quench_type& type = inputs[index].type;
    QUENCH_REQUIRE(type.element >= 0 && type.element <= QUENCH_BOOL && type.rank <= QUENCH_MAX_RANK,
                   "input '", graph.inputs[index].name, "' has the element type ", type.element,
                   " and the rank ", type.rank, ", which no tensor has");
    session.inputs[index] = {static_cast<ops::ElementType>(type.element),
                             {type.shape, type.shape + type.rank},
                             static_cast<const std::byte*>(inputs[index].data)};
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    ops::MutableTensorView& view = session.outputs[index];
    QUENCH_REQUIRE(outputs[index].capacity >= static_cast<size_t>(view.byteSize()), "output '",
                   graph.outputs[index].name, "' needs ", view.byteSize(), " bytes, but has ",
                   outputs[index].capacity);
    view.data = static_cast<std::byte*>(outputs[index].data);
  }
  QUENCH_TRY(session.session->run(session.inputs, session.outputs));
  for (size_t index = 0; index < outputs.size(); ++index) {
    outputs[index].type =
        typeOf(session.outputs[index].element, session.session->outputShape(index));
  }
  return {};
}

}  // namespace

const char* quench_version() { return QUENCH_VERSION; }

const char* quench_error_message(const quench_error* error) { return error->message.c_str(); }

void quench_error_free(quench_error* error) { delete error; }

quench_error* quench_model_load_file(const char* path, const quench_model_options* options,
                                     quench_model** model) {
  *model = nullptr;
  return report([&]() -> Status {
    QUENCH_ASSIGN(const runtime::ModelOptions converted, convert(options));
    return publish(runtime::Model::load(path, converted), model);
  });
}

quench_error* quench_model_load_memory(const void* data, size_t size,
                                       const quench_model_options* options, quench_model** model) {
  *model = nullptr;
  return report([&]() -> Status {
    QUENCH_ASSIGN(const runtime::ModelOptions converted, convert(options));
    QUENCH_ASSIGN(quench::artifact::Program program,
                  quench::artifact::read({static_cast<const std::byte*>(data), size}));
    return publish(runtime::Model::create(std::move(program), converted), model);
  });
}

void quench_model_free(quench_model* model) { delete model; }

size_t quench_model_input_count(const quench_model* model) { return model->inputs.size(); }

size_t quench_model_output_count(const quench_model* model) { return model->outputs.size(); }

const quench_port* quench_model_input(const quench_model* model, size_t index) {
  return index < model->inputs.size() ? &model->inputs[index] : nullptr;
}

const quench_port* quench_model_output(const quench_model* model, size_t index) {
  return index < model->outputs.size() ? &model->outputs[index] : nullptr;
}

quench_error* quench_model_find_input(const quench_model* model, const char* name, size_t* index) {
  return report(
      [&] { return findPort(model->model->program().graph.inputs, "input", name, *index); });
}

quench_error* quench_model_find_output(const quench_model* model, const char* name, size_t* index) {
  return report(
      [&] { return findPort(model->model->program().graph.outputs, "output", name, *index); });
}

const char* quench_model_instruction_set(const quench_model* model) {
  return model->instructionSet.c_str();
}

quench_error* quench_plugin_register(const quench_plugin* plugin) {
  return report([&] { return runtime::registerPlugin(plugin); });
}

quench_error* quench_shared_workspace_create(quench_shared_workspace** workspace) {
  *workspace = new quench_shared_workspace{std::make_shared<runtime::SharedWorkspace>()};
  return nullptr;
}

void quench_shared_workspace_free(quench_shared_workspace* workspace) { delete workspace; }

size_t quench_shared_workspace_size(const quench_shared_workspace* workspace) {
  return workspace->workspace->bytes();
}

quench_error* quench_model_workspace_size(const quench_model* model,
                                          const quench_session_options* options, size_t* size) {
  return report([&]() -> Status {
    QUENCH_ASSIGN(const runtime::SessionOptions converted, convert(options));
    *size = runtime::Session::workspaceBytes(*model->model, converted);
    return {};
  });
}

quench_error* quench_session_create(const quench_model* model,
                                    const quench_session_options* options,
                                    quench_session** session) {
  *session = nullptr;
  return report([&]() -> Status {
    QUENCH_ASSIGN(const runtime::SessionOptions converted, convert(options));
    QUENCH_ASSIGN(auto created, runtime::Session::create(model->model, converted));
    *session = new quench_session{std::move(created)};
    (*session)->inputs.resize(model->inputs.size());
    const ops::Graph& graph = model->model->program().graph;
    for (const ops::Port& port : graph.outputs) {
      const ops::TensorType& type = graph.typeOf(port.value);
      (*session)->outputs.push_back({type.element, ops::extentsOf(type.shape)});
    }
    return {};
  });
}

void quench_session_free(quench_session* session) { delete session; }

quench_error* quench_session_run(quench_session* session, const quench_input* inputs,
                                 size_t inputCount, quench_output* outputs, size_t outputCount) {
  return report([&] { return run(*session, {inputs, inputCount}, {outputs, outputCount}); });
}
