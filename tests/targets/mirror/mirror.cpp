// A plugin whose blob is the region's own artifact, which it runs on the CPU. It takes whatever its
// manifest does, and has the name of its file, so a test makes a target from a copy and a manifest.
// Options that such a manifest may declare:
//   decline   Names of nodes, with spaces between. It declines the first op of one of them.
//   most_ops  It declines a longer region as a whole.
//   fault     `fail`, `blame` or `greed`: a way of breaking the interface's rules.
#include <cstdio>
#include <cstring>
#include <map>

#include <dlfcn.h>

#include "artifact/container.h"
#include "artifact/reader.h"
#include "artifact/writer.h"
#include "plugin/quench_plugin.h"
#include "runtime/session.h"

// NOLINTBEGIN(readability-identifier-naming): the header names these.
struct quench_device {};
struct quench_program {
  std::unique_ptr<quench::runtime::Session> session;
};
// NOLINTEND(readability-identifier-naming)

namespace quench::testing {
namespace {

quench_status say(quench_status status, quench_message* message, const std::string& words) {
  std::snprintf(message->text, sizeof(message->text), "%s", words.c_str());
  return status;
}

std::string fileOf(const quench_compile_request& request) {
  const artifact::Header header{.metadataBytes = static_cast<uint32_t>(request.metadata.size),
                                .weightBytes = request.weights.size};
  std::string file(reinterpret_cast<const char*>(&header), sizeof(header));
  file.append(static_cast<const char*>(request.metadata.data), request.metadata.size);
  file.resize(artifact::weightsOffset(header));
  file.append(static_cast<const char*>(request.weights.data), request.weights.size);
  artifact::sealContainer(std::as_writable_bytes(std::span(file)));
  return file;
}

Result<artifact::Program> read(quench_bytes blob) {
  return artifact::read({static_cast<const std::byte*>(blob.data), blob.size});
}

quench_status compile(const quench_compile_request* request, quench_compile_result* result,
                      quench_message* message) {
  std::map<std::string, std::string> options;
  for (const quench_option& option : std::span(request->options.items, request->options.count)) {
    options[option.key] = option.value;
  }
  const std::string file = fileOf(*request);
  const Result<artifact::Program> region = read({file.data(), file.size()});
  if (!region.ok() || options["fault"] == "fail") {
    return say(QUENCH_FAILED, message, region.ok() ? "out of order" : region.error().message());
  }
  const std::vector<ops::Node>& nodes = region->graph.nodes;
  const auto unwanted = std::ranges::find_if(nodes, [&](const ops::Node& node) {
    return !node.name.empty() &&
           text(' ', options["decline"], ' ').find(text(' ', node.name, ' ')) != std::string::npos;
  });
  if (unwanted != nodes.end() || options["fault"] == "blame") {
    result->declined_op = unwanted - nodes.begin() + 1;
    return say(QUENCH_DECLINED, message, "it was told to");
  }
  if (options.contains("most_ops") && nodes.size() > std::stoul(options["most_ops"])) {
    return say(QUENCH_DECLINED, message, "too long");
  }
  const auto wanted = static_cast<uint64_t>(region->memory.arenaBytes);
  result->fast_bytes =
      options["fault"] == "greed" ? wanted : std::min(wanted, request->fast_memory_limit);
  result->spilled_bytes = result->scratch_bytes = wanted - result->fast_bytes;
  request->blob.write(request->blob.context, file.data(), file.size());
  return QUENCH_OK;
}

quench_status open(const quench_open_request* /*request*/, quench_device** device,
                   quench_device_info* info, quench_message* /*message*/) {
  info->fast_memory_bytes = uint64_t{1} << 30;
  *device = new quench_device;
  return QUENCH_OK;
}

Result<std::unique_ptr<runtime::Session>> sessionOf(quench_bytes blob) {
  QUENCH_ASSIGN(artifact::Program region, read(blob));
  QUENCH_ASSIGN(auto model, runtime::Model::createPortable(std::move(region)));
  return runtime::Session::create(std::move(model), {});
}

quench_status load(quench_device* /*device*/, const quench_load_request* request,
                   quench_program** program, quench_message* message) {
  auto session = sessionOf(request->blob);
  if (!session.ok()) {
    return say(QUENCH_FAILED, message, session.error().message());
  }
  *program = new quench_program{*std::move(session)};
  return QUENCH_OK;
}

template <class View>
Result<std::vector<View>> viewsOf(const ops::Graph& graph, std::span<const ops::Port> ports,
                                  std::span<const quench_buffer> buffers) {
  QUENCH_REQUIRE(ports.size() == buffers.size(), "the host gave other ports than it compiled");
  std::vector<View> views;
  for (size_t index = 0; index < ports.size(); ++index) {
    const ops::TensorType& type = graph.typeOf(ports[index].value);
    QUENCH_REQUIRE(std::cmp_equal(buffers[index].size, type.byteSize()), "a size is wrong");
    views.push_back(
        {type.element, ops::extentsOf(type.shape), static_cast<std::byte*>(buffers[index].data)});
  }
  return views;
}

Status runOn(runtime::Session& session, const quench_run_request& request) {
  const ops::Graph& graph = session.model().program().graph;
  QUENCH_ASSIGN(const auto inputs, viewsOf<ops::TensorView>(graph, graph.inputs,
                                                            {request.inputs, request.input_count}));
  QUENCH_ASSIGN(const auto outputs,
                viewsOf<ops::MutableTensorView>(graph, graph.outputs,
                                                {request.outputs, request.output_count}));
  return session.run(inputs, outputs);
}

quench_status run(quench_device* /*device*/, quench_program* program,
                  const quench_run_request* request, quench_message* message) {
  const Status outcome = runOn(*program->session, *request);
  return outcome.ok() ? QUENCH_OK : say(QUENCH_FAILED, message, outcome.error().message());
}

quench_status tune(quench_device* /*device*/, quench_bytes blob, quench_sink tuned,
                   quench_message* /*message*/) {
  artifact::Program region = *read(blob);
  region.provenance.compiler = "a tuned mirror";
  const std::string file = artifact::write(region);
  tuned.write(tuned.context, file.data(), file.size());
  return QUENCH_OK;
}

/// NAME, if the library's file is `quench_NAME.so`.
std::string ownName() {
  Dl_info place{};
  dladdr(reinterpret_cast<void*>(&ownName), &place);
  std::string_view name = std::strrchr(place.dli_fname, '/');
  name.remove_prefix(std::strlen("/quench_"));
  name.remove_suffix(std::strlen(".so"));
  return std::string(name);
}

}  // namespace
}  // namespace quench::testing

/// A copy named `future` has the next ABI.
const quench_plugin* quench_plugin_entry(uint32_t /*host_abi_version*/) {
  namespace own = quench::testing;
  static const std::string name = own::ownName();
  static const quench_tuning_extension tuning{sizeof(tuning), own::tune};
  static const quench_plugin table{
      .struct_size = sizeof(table),
      .abi_version = QUENCH_PLUGIN_ABI + (name == "future" ? 1U : 0U),
      .name = name.c_str(),
      .version = "1.0",
      .compile = own::compile,
      .open = own::open,
      .close = [](quench_device* device) { delete device; },
      .load = own::load,
      .unload = [](quench_device*, quench_program* program) { delete program; },
      .run = own::run,
      .tuning = &tuning};
  return &table;
}
