#include "tests/runtime/mock_device.h"

#include <cstdio>
#include <map>
#include <thread>

#include "artifact/reader.h"
#include "runtime/plugins.h"
#include "tests/support/outcomes.h"

namespace {

/// A session with the views that it runs in.
struct Runner {
  std::unique_ptr<quench::runtime::Session> session;
  std::vector<quench::ops::TensorView> inputs;
  std::vector<quench::ops::MutableTensorView> outputs;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the header names these.
struct quench_device {
  /// Runs on queues count 1 each, and every other call kAlone.
  std::atomic<int> callers = 0;
};
struct quench_program {
  std::shared_ptr<const quench::runtime::Model> model;
  Runner runner;
  quench_load_request request;
};
struct quench_queue {
  std::map<quench_program*, Runner> runners;
};
// NOLINTEND(readability-identifier-naming)

namespace quench::testing {
namespace {

constexpr int kAlone = 1 << 16;
constexpr std::string_view kBinary = "a slow build's result";

MockDevices* mock = nullptr;
std::array<std::atomic<int>, MockDevices::kFastBytes> fastMemoryUsers;

/// Lasts for one call.
class Visit {
 public:
  explicit Visit(quench_device* device, int weight = kAlone) : device_(device), weight_(weight) {
    const int before = device->callers.fetch_add(weight);
    mock->collisions += before >= (weight == kAlone ? 1 : kAlone) ? 1 : 0;
  }
  ~Visit() { device_->callers -= weight_; }

 private:
  quench_device* device_;
  int weight_;
};

quench_status refuse(quench_message* message, const std::string& reason) {
  std::snprintf(message->text, sizeof(message->text), "%s", reason.c_str());
  return QUENCH_FAILED;
}

Runner runnerOf(const std::shared_ptr<const runtime::Model>& model) {
  Runner runner{*runtime::Session::create(model, {})};
  const ops::Graph& graph = model->program().graph;
  for (const ops::Port& port : graph.inputs) {
    const ops::TensorType& type = graph.typeOf(port.value);
    runner.inputs.push_back({type.element, ops::extentsOf(type.shape)});
  }
  for (const ops::Port& port : graph.outputs) {
    const ops::TensorType& type = graph.typeOf(port.value);
    runner.outputs.push_back({type.element, ops::extentsOf(type.shape)});
  }
  return runner;
}

quench_status describe(uint32_t index, quench_device_info* info, quench_message* /*message*/) {
  std::snprintf(info->name, sizeof(info->name), "mock %u", index);
  std::snprintf(info->driver_version, sizeof(info->driver_version), "%s",
                mock->driverVersion.c_str());
  info->fast_memory_bytes = MockDevices::kFastBytes;
  return QUENCH_OK;
}

quench_status open(const quench_open_request* request, quench_device** device,
                   quench_device_info* info, quench_message* message) {
  ++mock->opens;
  ++mock->devices;
  mock->lastOpen = text(request->index);
  for (const quench_option& option : std::span(request->options.items, request->options.count)) {
    mock->lastOpen += text(' ', option.key, '=', option.value);
  }
  *device = new quench_device;
  return describe(request->index, info, message);
}

void close(quench_device* device) {
  --mock->devices;
  delete device;
}

quench_status load(quench_device* device, const quench_load_request* request,
                   quench_program** program, quench_message* message) {
  const Visit visit(device);
  Result<artifact::Program> region =
      artifact::read({static_cast<const std::byte*>(request->blob.data), request->blob.size});
  if (!region.ok()) {
    return refuse(message, region.error().message());
  }
  if (request->cached.size == 0) {
    ++mock->builds;
    request->cache.write(request->cache.context, kBinary.data(), kBinary.size());
  } else {
    EXPECT_EQ(
        std::string_view(static_cast<const char*>(request->cached.data), request->cached.size),
        kBinary);
  }
  const auto model = *runtime::Model::createPortable(*std::move(region));
  *program = new quench_program{model, runnerOf(model), *request};
  mock->lastLoad = *request;
  ++mock->programs;
  return QUENCH_OK;
}

void unload(quench_device* device, quench_program* program) {
  const Visit visit(device);
  --mock->programs;
  delete program;
}

template <class View>
bool place(std::vector<View>& views, const quench_buffer* buffers, size_t count) {
  bool fits = views.size() == count;
  for (size_t index = 0; fits && index < count; ++index) {
    views[index].data = static_cast<std::byte*>(buffers[index].data);
    fits = views[index].bytes().size() == buffers[index].size;
  }
  return fits;
}

quench_status run(quench_device* device, quench_program* program, const quench_run_request* request,
                  quench_message* message) {
  const Visit visit(device, request->queue ? 1 : kAlone);
  if (!mock->runFailure.empty()) {
    return refuse(message, mock->runFailure);
  }
  Runner& runner = request->queue ? request->queue->runners.at(program) : program->runner;
  if (!place(runner.inputs, request->inputs, request->input_count) ||
      !place(runner.outputs, request->outputs, request->output_count)) {
    return refuse(message, "the buffers do not fit the ports");
  }
  const auto part =
      std::span(fastMemoryUsers)
          .subspan(program->request.fast_memory_offset, program->request.fast_memory_bytes);
  for (std::atomic<int>& users : part) {
    mock->collisions += users++;
  }
  std::this_thread::yield();
  const Status status = runner.session->run(runner.inputs, runner.outputs);
  for (std::atomic<int>& users : part) {
    --users;
  }
  ++mock->runs;
  return status.ok() ? QUENCH_OK : refuse(message, status.error().message());
}

const quench_device_list_extension deviceList{
    sizeof(deviceList),
    [](uint32_t* count, quench_message*) -> quench_status {
      *count = 2;
      return QUENCH_OK;
    },
    describe};

const quench_buffers_extension buffers{
    sizeof(buffers),
    [](quench_device* device, size_t size, void** data, quench_message*) -> quench_status {
      const Visit visit(device);
      ++mock->buffers;
      return posix_memalign(data, artifact::kAlignment, size) == 0 ? QUENCH_OK : QUENCH_FAILED;
    },
    [](quench_device* device, void* data) {
      const Visit visit(device);
      --mock->buffers;
      std::free(data);
    }};

const quench_queues_extension queues{
    sizeof(queues),
    [](quench_device* device, quench_queue** queue, quench_message*) -> quench_status {
      const Visit visit(device);
      ++mock->queues;
      *queue = new quench_queue;
      return QUENCH_OK;
    },
    [](quench_device* device, quench_queue* queue, quench_program* program,
       quench_message*) -> quench_status {
      const Visit visit(device);
      return queue->runners.try_emplace(program, runnerOf(program->model)).second ? QUENCH_OK
                                                                                  : QUENCH_FAILED;
    },
    [](quench_device* device, quench_queue* queue) {
      const Visit visit(device);
      EXPECT_GT(mock->programs, 0) << "a queue must go before its programs";
      --mock->queues;
      delete queue;
    }};

const quench_profiling_extension profiling{
    sizeof(profiling),
    [](quench_device* device, quench_program* program, const quench_run_request* request,
       uint64_t* nanoseconds, size_t count, quench_message* message) {
      for (size_t index = 0; index < count; ++index) {
        nanoseconds[index] = 100 + index;
      }
      return run(device, program, request, message);
    }};

const quench_tuning_extension tuning{
    sizeof(tuning),
    [](quench_device*, quench_bytes blob, quench_sink tuned, quench_message*) -> quench_status {
      tuned.write(tuned.context, blob.data, blob.size);
      tuned.write(tuned.context, "!", 1);
      return QUENCH_OK;
    }};

const quench_plugin bare{
    sizeof(bare), QUENCH_PLUGIN_ABI, "bare", "2.0", nullptr, open, close, load, unload, run};
const quench_plugin full{
    sizeof(full), QUENCH_PLUGIN_ABI, "full",   "2.0",   nullptr,    open,   close, load, unload,
    run,          &deviceList,       &buffers, &queues, &profiling, &tuning};

}  // namespace

MockDevices::MockDevices() {
  mock = this;
  EXPECT_THAT(runtime::registerPlugin(&bare), Succeeds());
  EXPECT_THAT(runtime::registerPlugin(&full), Succeeds());
}

MockDevices::~MockDevices() {
  EXPECT_THAT((std::array<int, 5>{devices, programs, queues, buffers, collisions}),
              ::testing::Each(0));
  mock = nullptr;
}

OffloadedNetwork::OffloadedNetwork(const std::string& target, int64_t fastBytes, uint32_t seed)
    : PlannedGraph(seed) {
  using ops::OptionPhase;
  using ops::OptionType;
  const ops::Window same{{1, 1}, {1, 1}, {1, 1}, {1, 1}};
  const ops::Conv conv{same, 1, ops::Rescale{{-5}}};
  ops::ValueId left =
      applyWeighted(conv, input(ops::ElementType::i8, {1, 12, 12, 3}), {8, 3, 3, 3});
  left = apply(ops::Unary{ops::UnaryKind::clamp, 0, 100}, {left});
  const ops::ValueId right = applyWeighted(conv, left, {8, 3, 3, 8});
  const ops::Binary add{ops::BinaryKind::add, ops::Rescale{{1, 2}, {0.5F, 0.7F}}};
  output(apply(ops::Pool{ops::PoolKind::max, {3, 3}, same}, {apply(add, {left, right})}));
  packWeights();

  targets = {{target,
              "1.0",
              {{"lanes", OptionType::integer, OptionPhase::device, "2", 1, 8},
               {"unroll", OptionType::boolean, OptionPhase::compile, "false"}}}};
  for (const auto& [first, count] : {std::pair{0U, 3U}, {4U, 1U}}) {
    regions.push_back(
        {first, count, 0, blobs.emplace_back(graph, first, count).bytes(), fastBytes, 0, 500});
  }
}

Result<std::shared_ptr<const runtime::Model>> OffloadedNetwork::load(
    runtime::ModelOptions options) const {
  options.cacheFolder = options.cacheFolder.value_or("");
  return runtime::Model::create(program(), options);
}

}  // namespace quench::testing
