#include "runtime/session.h"

#include <algorithm>
#include <chrono>

#include "runtime/affinity.h"
#include "runtime/processors.h"
#include "runtime/region_task.h"
#include "runtime/schedule.h"
#include "runtime/thread_pool.h"

namespace quench::runtime {
namespace {

bool isAligned(const void* address, int64_t alignment) {
  return reinterpret_cast<uintptr_t>(address) % alignment == 0;
}

template <class View>
Status checkMemory(const std::vector<ops::Port>& ports, std::span<const View> tensors,
                   std::string_view role) {
  for (size_t index = 0; index < ports.size(); ++index) {
    const View& tensor = tensors[index];
    const std::string& name = ports[index].name;
    QUENCH_REQUIRE(tensor.data || tensor.size() == 0, role, " '", name, "' has no data");
    QUENCH_REQUIRE(isAligned(tensor.data, ops::byteWidth(tensor.element)), role, " '", name,
                   "' is not aligned for ", tensor.element);
  }
  return {};
}

Status checkOutputs(const ops::Graph& graph, std::span<const ops::MutableTensorView> outputs) {
  const std::vector<ops::Port>& ports = graph.outputs;
  QUENCH_REQUIRE(outputs.size() == ports.size(), "the model has ", ports.size(),
                 ports.size() == 1 ? " output" : " outputs", ", but got ", outputs.size());
  for (size_t index = 0; index < ports.size(); ++index) {
    const ops::MutableTensorView& tensor = outputs[index];
    const ops::TensorType& type = graph.typeOf(ports[index].value);
    QUENCH_REQUIRE(tensor.element == type.element && tensor.shape == ops::extentsOf(type.shape),
                   "output '", ports[index].name, "' is ", type, ", but got ", tensor.type());
  }
  return checkMemory(ports, outputs, "output");
}

/// The first of `others`, apart from itself, that starts within a tensor, or else their count.
template <class View, class Other>
size_t findStartWithin(const View& tensor, std::span<const Other> others) {
  const auto start = reinterpret_cast<uintptr_t>(tensor.data);
  const auto bytes = static_cast<uintptr_t>(tensor.byteSize());
  const auto startsWithin = [&](const Other& other) {
    return reinterpret_cast<uintptr_t>(other.data) - start < bytes &&
           static_cast<const void*>(&other) != &tensor && other.size() > 0;
  };
  return std::ranges::find_if(others, startsWithin) - others.begin();
}

/// Of two tensors that overlap, one starts within the other.
Status checkApart(const ops::Graph& graph, std::span<const ops::TensorView> inputs,
                  std::span<const ops::MutableTensorView> outputs) {
  const auto refuse = [&](size_t output, std::string_view role, const ops::Port& other) {
    return fail("output '", graph.outputs[output].name, "' overlaps ", role, " '", other.name,
                "'; give it memory of its own");
  };
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (const size_t output = findStartWithin(inputs[input], outputs); output < outputs.size()) {
      return refuse(output, "input", graph.inputs[input]);
    }
  }
  for (size_t output = 0; output < outputs.size(); ++output) {
    if (const size_t input = findStartWithin(outputs[output], inputs); input < inputs.size()) {
      return refuse(output, "input", graph.inputs[input]);
    }
    if (const size_t other = findStartWithin(outputs[output], outputs); other < outputs.size()) {
      return refuse(output, "output", graph.outputs[other]);
    }
  }
  return {};
}

Status runEntry(const Schedule& schedule, const Schedule::Entry& entry, ThreadPool* pool) {
  if (entry.demand.parts == 1) {
    return entry.task->run(schedule.callOf(entry, 0));
  }
  if (entry.demand.parts > 1) {
    pool->run(entry.demand.parts,
              [task = entry.task.get(), first = schedule.callOf(entry, 0).data,
               scratch = schedule.scratch(), bytes = entry.demand.scratchBytes](int part) {
                static_cast<void>(task->run({first, part, scratch + part * bytes}));
              });
  }
  return {};
}

Step describe(const Model& model, const Schedule& schedule, const Schedule::Entry& entry) {
  const std::string_view kernel = entry.isBand ? "band" : model.kernelName(entry.firstNode);
  Step step{entry.firstNode, entry.nodeCount, entry.demand.parts == 0 ? "view" : kernel};
  const ops::Node& last = model.program().graph.nodes[entry.firstNode + entry.nodeCount - 1];
  const kernels::Operands operands = schedule.operandsOf(entry);
  const size_t first =
      entry.region ? entry.region->inputCount() : operands.size() - last.outputs.size();
  for (size_t index = first; index < operands.size(); ++index) {
    const kernels::Operand& result = operands[index];
    step.locations.push_back({schedule.valuesOf(entry)[index],
                              {result.element, result.shape, schedule.callOf(entry, 0).data[index]},
                              result.pitch});
  }
  return step;
}

Status blame(const Status& failure, const Model& model, const Schedule::Entry& entry) {
  return entry.region
             ? failure
             : within(failure, "op '", model.program().graph.nodes[entry.firstNode].name, "'");
}

Status runIfNeeded(const Model& model, Schedule& schedule, Schedule::Entry& entry, ThreadPool* pool,
                   Observer* observer) {
  using Clock = std::chrono::steady_clock;
  if (!schedule.isNeeded(entry)) {
    return {};
  }
  QUENCH_TRY(schedule.refresh(entry));
  const Clock::time_point start = observer ? Clock::now() : Clock::time_point();
  std::vector<uint64_t> deviceTimes;
  if (entry.region && observer && observer->wantsDeviceTimes()) {
    QUENCH_ASSIGN(deviceTimes, entry.region->profile(schedule.callOf(entry, 0)));
  } else if (const Status status = runEntry(schedule, entry, pool); !status.ok()) {
    return blame(status, model, entry);
  }
  QUENCH_TRY(schedule.finish(entry));
  if (observer) {
    const std::chrono::nanoseconds elapsed = Clock::now() - start;
    Step step = describe(model, schedule, entry);
    step.nanoseconds = elapsed.count();
    step.deviceNanoseconds = std::move(deviceTimes);
    observer->stepDone(step);
  }
  return {};
}

Status runAll(const Model& model, Schedule& schedule, ThreadPool* pool, Observer* observer) {
  if (observer) {
    for (Schedule::Entry& entry : schedule.entries()) {
      QUENCH_TRY(runIfNeeded(model, schedule, entry, pool, observer));
    }
    return {};
  }
  for (const auto& [task, data, entry] : schedule.instructions()) {
    if (!task) {
      QUENCH_TRY(runIfNeeded(model, schedule, *entry, pool, nullptr));
    } else if (const Status status = task->run({data, 0, schedule.scratch()}); !status.ok()) {
      return blame(status, model, *entry);
    }
  }
  return {};
}

int resolveThreads(int requested, const Affinity& affinity) {
  if (requested > 0) {
    return std::min(requested, kMaxThreads);
  }
  const int cores = static_cast<int>(affinity.cores().size());
  return std::min(usableProcessors(), cores > 0 ? cores : kMaxThreads);
}

}  // namespace

Status SessionOptions::check() const {
  QUENCH_REQUIRE(threads >= 0 && threads <= kMaxThreads, "a thread count of ", threads,
                 " is outside 0..", kMaxThreads);
  QUENCH_REQUIRE(isAligned(workspace.data(), artifact::kAlignment),
                 "the workspace is not aligned to ", artifact::kAlignment, " bytes");
  QUENCH_REQUIRE(!workspace.data() || !sharedWorkspace,
                 "both a workspace and a shared workspace are given; choose one");
  QUENCH_TRY(Affinity::parse(affinity));
  return {};
}

ops::TensorView Step::result(size_t index) const {
  const Location& location = locations[index];
  const kernels::Operand tensor{location.first.element, location.first.shape, location.pitch};
  if (tensor.isDense()) {
    return location.first;
  }
  if (location.denseCopy.empty()) {
    location.denseCopy.resize(location.first.byteSize());
    kernels::copyRows(tensor, location.first.data, tensor.pitch, location.denseCopy.data(),
                      tensor.columns());
  }
  return {tensor.element, tensor.shape, location.denseCopy.data()};
}

Session::Session(std::shared_ptr<const Model> model, const SessionOptions& options,
                 const Affinity& affinity)
    : model_(std::move(model)),
      threads_(resolveThreads(options.threads, affinity)),
      schedule_(std::make_unique<Schedule>(*model_, options.fuse)),
      affinity_(affinity.cores().empty() ? nullptr : std::make_unique<Affinity>(affinity)) {
  schedule_->bind(threads_);
}

Session::~Session() = default;

Result<std::unique_ptr<Session>> Session::create(std::shared_ptr<const Model> model,
                                                 const SessionOptions& options) {
  QUENCH_TRY(options.check());
  QUENCH_ASSIGN(const Affinity affinity, Affinity::parse(options.affinity));
  std::unique_ptr<Session> session(new Session(std::move(model), options, affinity));
  QUENCH_TRY(session->createQueues());
  QUENCH_TRY(session->acquireWorkspace(options));
  QUENCH_TRY(session->acquireWorkers(options));
  QUENCH_TRY(session->confineWorkers());
  return session;
}

int64_t Session::workspaceBytes(const Model& model, const SessionOptions& options) {
  const Result<Affinity> affinity = Affinity::parse(options.affinity);
  Schedule schedule(model, options.fuse);
  schedule.bind(resolveThreads(options.threads, affinity.ok() ? *affinity : Affinity()));
  return schedule.workspaceBytes();
}

Status Session::createQueues() {
  if (model_->deviceRegions().empty()) {
    return {};
  }
  QUENCH_REQUIRE(model_->loadedRegions(), "the model was loaded without its devices");
  QUENCH_ASSIGN(queues_, Queues::create(model_->program(), *model_->loadedRegions()));
  for (const Schedule::Entry& entry : schedule_->entries()) {
    if (entry.region) {
      entry.region->attach(*queues_);
    }
  }
  return {};
}

Status Session::acquireWorkspace(const SessionOptions& options) {
  const int64_t needed = schedule_->workspaceBytes();
  if (options.sharedWorkspace) {
    sharedWorkspace_ = options.sharedWorkspace;
    return sharedWorkspace_->reserve(needed);
  }
  if (const std::span<std::byte> offered = options.workspace; offered.data()) {
    QUENCH_REQUIRE(offered.size() >= static_cast<uint64_t>(needed), "the workspace has ",
                   offered.size(), " bytes, but needs ", needed);
    schedule_->placeWorkspace(offered.data());
    return {};
  }
  Device* lender = queues_ ? queues_->regions().deviceWithBuffers() : nullptr;
  QUENCH_ASSIGN(ownWorkspace_, allocateWorkspace(needed, lender));
  schedule_->placeWorkspace(ownWorkspace_.get());
  return {};
}

Status Session::acquireWorkers(const SessionOptions& options) {
  // Workers that rotate follow the count of one session's runs.
  const bool shares = sharedWorkspace_ && !(affinity_ && affinity_->rotates());
  const std::string kind =
      text(threads_, ' ', options.waiting, ' ', affinity_ ? options.affinity : "");
  const auto turn = shares ? sharedWorkspace_->enter() : std::unique_lock<std::mutex>();
  pool_ = shares ? sharedWorkspace_->workers(kind).lock() : nullptr;
  if (!pool_ && schedule_->isParallel()) {
    QUENCH_ASSIGN(pool_, ThreadPool::create(threads_, options.waiting == Waiting::sleep));
  }
  if (shares) {
    sharedWorkspace_->workers(kind) = pool_;
  }
  return {};
}

Status Session::confineWorkers() {
  for (int part = 1; affinity_ && pool_ && part < threads_; ++part) {
    QUENCH_TRY(confine(pool_->threadOf(part), affinity_->coresOf(part, runs_)));
  }
  return {};
}

Status Session::run(std::span<const ops::TensorView> inputs,
                    std::span<const ops::MutableTensorView> outputs, Observer* observer) {
  const ops::Graph& graph = model_->program().graph;
  QUENCH_TRY(schedule_->sizes().bindInputs(inputs));
  QUENCH_TRY(checkMemory(graph.inputs, inputs, "input"));
  QUENCH_TRY(checkOutputs(graph, outputs));
  QUENCH_TRY(checkApart(graph, inputs, outputs));
  schedule_->placePorts(inputs, outputs);
  if (!affinity_) {
    return runInWorkspace(observer);
  }
  const AffinityGuard guard;
  QUENCH_TRY(confine(pthread_self(), affinity_->coresOf(0, runs_)));
  QUENCH_TRY(affinity_->movesAt(runs_) ? confineWorkers() : Status());
  ++runs_;
  return runInWorkspace(observer);
}

Status Session::runInWorkspace(Observer* observer) {
  std::unique_lock<std::mutex> turn;
  if (sharedWorkspace_) {
    turn = sharedWorkspace_->enter();
    if (sharedMemory_ != sharedWorkspace_->memory()) {
      sharedMemory_ = sharedWorkspace_->memory();
      schedule_->placeWorkspace(sharedMemory_);
    }
  }
  if (!pool_) {
    return runAll(*model_, *schedule_, nullptr, observer);
  }
  pool_->wake();
  Status status = runAll(*model_, *schedule_, pool_.get(), observer);
  pool_->rest();
  return status;
}

ops::Extents Session::outputShape(size_t index) const {
  return schedule_->sizes().extentsOf(model_->program().graph.outputs[index].value);
}

}  // namespace quench::runtime
