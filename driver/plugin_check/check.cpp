#include "driver/plugin_check/check.h"

#include <algorithm>
#include <set>

#include "artifact/region_file.h"
#include "artifact/region_rules.h"
#include "data/files.h"
#include "data/npz.h"
#include "driver/compile/placement.h"
#include "driver/execution/child_process.h"
#include "driver/formats/manifest_file.h"
#include "driver/plugin_check/plans.h"
#include "driver/plugin_check/trial.h"
#include "runtime/plugins.h"
#include "targets/matcher.h"

namespace quench::driver::plugin_check {
namespace {

/// After this many, more would say nothing new.
constexpr size_t kMostCrashes = 5;
constexpr size_t kMostDumps = 20;

/// The first character of what the work tells the checker. A verdict is its own digit.
constexpr char kCalling = 'c';
constexpr char kCannotStart = 'e';
constexpr char kNoSuchCase = 'n';

std::string messageOf(Verdict verdict, std::string_view reason = "") {
  return text(static_cast<int>(verdict), reason);
}

/// Case 0 is that of the devices, and case `n` is plan `n - 1`.
class Checker {
 public:
  Checker(const Request& request, targets::Manifest manifest, Reporter& reporter)
      : request_(request),
        manifest_(std::move(manifest)),
        plans_(planCases(manifest_)),
        reporter_(reporter),
        report_{manifest_.name, manifest_.version},
        next_(request.only.value_or(0)),
        end_(request.only ? next_ + 1 : plans_.size() + 1) {}

  Result<Report> check() {
    QUENCH_REQUIRE(next_ <= plans_.size(), "--case: the last case is ", plans_.size());
    const Messenger receive = [this](std::string_view message) { hear(message); };
    if (request_.only) {
      runHere([this](const Messenger& send) { work(send); }, receive);
    } else {
      QUENCH_TRY(workInChildren(receive));
      requireEachForm();
    }
    QUENCH_TRY(start_);
    QUENCH_TRY(explainFailures());
    return std::move(report_);
  }

 private:
  /// Also tells why the manifest does not take the case, if it does not.
  Result<Case> draw(size_t number, Status& acceptance) const {
    Random random(request_.seed, number);
    QUENCH_ASSIGN(Case drawn, plans_[number - 1].draw(random));
    acceptance = targets::checkAccepts(manifest_, drawn.graph(), drawn.graph().nodes[0]);
    QUENCH_TRY(drawn.finish(manifest_.layout, random));
    return drawn;
  }

  std::string judge(size_t number, Trial& trial) const {
    if (number == 0) {
      const Status outcome = trial.checkDevices();
      return outcome.ok() ? messageOf(Verdict::passed)
                          : messageOf(Verdict::failed, outcome.error().message());
    }
    const Plan::Purpose purpose = plans_[number - 1].purpose;
    Status acceptance;
    const Result<Case> drawn = draw(number, acceptance);
    if (!drawn.ok()) {
      return purpose == Plan::Purpose::extra
                 ? text(kNoSuchCase)
                 : messageOf(Verdict::untested, drawn.error().message());
    }
    if (!acceptance.ok()) {
      return messageOf(Verdict::on_cpu, text(manifest_.name, " ", acceptance.error().message()));
    }
    const auto refusal = trial.run(*drawn, purpose == Plan::Purpose::region);
    if (!refusal.ok()) {
      return messageOf(Verdict::failed, refusal.error().message());
    }
    return *refusal ? messageOf(Verdict::on_cpu, text(manifest_.name, " ", **refusal))
                    : messageOf(Verdict::passed);
  }

  Result<Trial> open(const Trial::Herald& herald) const {
    herald("its entry");
    QUENCH_ASSIGN(Placement placement,
                  openPlacement({.names = {request_.target}, .settings = request_.settings}));
    herald("open");
    targets::Target& target = placement.targets[0];
    QUENCH_ASSIGN(auto device, runtime::Device::open(target.record, request_.device));
    return Trial(std::move(target), std::move(device), herald);
  }

  /// Everything that touches the plugin.
  void work(const Messenger& send) const {
    const Trial::Herald herald = [&](std::string_view call) { send(text(kCalling, call)); };
    Result<Trial> trial = open(herald);
    if (!trial.ok()) {
      send(text(kCannotStart, trial.error().message()));
      return;
    }
    for (size_t number = next_; number < end_; ++number) {
      send(judge(number, *trial));
    }
    herald("close");
  }

  void record(Verdict verdict, std::string reason) {
    if (next_ == 0 || next_ >= end_) {
      report_.outcomes.push_back({0, "devices", "opening and closing", verdict, std::move(reason)});
    } else {
      const Plan& plan = plans_[next_ - 1];
      report_.outcomes.push_back(
          {next_, plan.subject, plan.description, verdict, std::move(reason)});
    }
    ++next_;
  }

  void hear(std::string_view message) {
    const std::string rest(message.substr(1));
    if (message[0] == kCalling) {
      call_ = rest;
    } else if (message[0] == kCannotStart) {
      start_ = Error(rest);
    } else if (message[0] == kNoSuchCase) {
      ++next_;
    } else {
      record(static_cast<Verdict>(message[0] - '0'), rest);
      reporter_.progress("Checking", next_, end_);
    }
  }

  /// A new child takes over from one that crashes.
  Status workInChildren(const Messenger& receive) {
    for (size_t crashes = 0; next_ < end_ && crashes < kMostCrashes; ++crashes) {
      QUENCH_ASSIGN(const std::optional<Mishap> mishap,
                    runInChild([this](const Messenger& send) { work(send); }, receive,
                               std::chrono::seconds(request_.timeoutSeconds)));
      if (!mishap) {
        break;
      }
      const bool isHopeless = mishap->isHang || next_ == 0;
      record(Verdict::failed, text("the plugin ", mishap->what, " in ", call_));
      if (isHopeless) {
        break;
      }
    }
    isCutShort_ = next_ < end_;
    // A plugin that cannot be opened again after a crash has failed already.
    if (report_.count(Verdict::failed) > 0) {
      start_ = {};
    }
    while (next_ < end_) {
      record(Verdict::untested, "the check stopped before it");
    }
    return {};
  }

  /// Fails a manifest that declares nothing, and each declared op that never reached the plugin.
  void requireEachForm() {
    if (isCutShort_) {
      return;
    }
    std::set<std::optional<size_t>> settled{std::nullopt};
    for (const Outcome& outcome : report_.outcomes) {
      if (outcome.number > 0 && outcome.verdict <= Verdict::failed) {
        settled.insert(plans_[outcome.number - 1].form);
      }
    }
    for (size_t number = 1; number < end_; ++number) {
      const Plan& plan = plans_[number - 1];
      if (settled.insert(plan.form).second) {
        std::erase_if(report_.outcomes, [&](const Outcome& each) { return each.number == number; });
        report_.outcomes.push_back(
            {number, plan.subject, plan.description, Verdict::failed,
             "the manifest declares this, but no such op was found that meets all its limits"});
      }
    }
    if (manifest_.ops.empty()) {
      report_.outcomes.push_back(
          {0, "devices", "the manifest", Verdict::failed, "it declares no op"});
    }
    std::ranges::sort(report_.outcomes, {}, [](const Outcome& outcome) {
      return std::pair(outcome.number, outcome.verdict);
    });
  }

  Status dump(const Case& tried, size_t number) const {
    const ops::Graph& graph = tried.graph();
    const std::string stem = (*request_.dumpFolder / text("case", number)).string();
    const artifact::RegionFile file(graph, 0, graph.nodes.size());
    const artifact::RegionPorts ports = artifact::portsOf(graph, 0, graph.nodes.size());
    const auto save = [&](std::string_view side, const std::vector<ops::ValueId>& values) {
      std::vector<ops::NamedTensor> tensors;
      tensors.reserve(values.size());
      for (const ops::ValueId id : values) {
        tensors.push_back({text(side, tensors.size()), tried.tensor(id, 0)});
      }
      return data::writeNpz(text(stem, "-", side, "s.npz"), tensors);
    };
    QUENCH_TRY(data::writeFile(
        stem + ".qm", {reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()}));
    QUENCH_TRY(save("input", ports.inputs));
    return save("output", ports.outputs);
  }

  Status explainFailures() {
    size_t dumps = 0;
    for (Outcome& outcome : report_.outcomes) {
      if (outcome.verdict != Verdict::failed || outcome.number == 0) {
        continue;
      }
      Status acceptance;
      const Result<Case> drawn = draw(outcome.number, acceptance);
      if (!drawn.ok()) {
        continue;
      }
      for (const ops::Node& node : drawn->graph().nodes) {
        outcome.ops.push_back(describe(drawn->graph(), node));
      }
      if (request_.dumpFolder && ++dumps <= kMostDumps) {
        QUENCH_TRY(dump(*drawn, outcome.number));
      }
    }
    return {};
  }

  const Request& request_;
  const targets::Manifest manifest_;
  const std::vector<Plan> plans_;
  Reporter& reporter_;
  Report report_;
  /// The first case that has no outcome yet.
  size_t next_;
  const size_t end_;
  /// The call of the plugin that is under way.
  std::string call_;
  Status start_;
  bool isCutShort_ = false;
};

}  // namespace

size_t Report::count(Verdict verdict) const {
  return std::ranges::count(outcomes, verdict, &Outcome::verdict);
}

Result<Report> check(const Request& request, Reporter& reporter) {
  QUENCH_REQUIRE(request.target != "cpu",
                 "'cpu' is no plugin; quench targets lists those that are");
  QUENCH_REQUIRE(request.target.find('/') == std::string::npos, "'", request.target,
                 "' is a path; give the target's name, and put its folder on QUENCH_PLUGIN_PATH");
  QUENCH_ASSIGN(const std::string stem, runtime::findPlugin(request.target));
  QUENCH_ASSIGN(targets::Manifest manifest, readManifest(stem + ".json"));
  if (request.dumpFolder) {
    QUENCH_TRY(data::createFolder(*request.dumpFolder));
  }
  QUENCH_ASSIGN(Report report, Checker(request, std::move(manifest), reporter).check());
  QUENCH_REQUIRE(!report.outcomes.empty(), "--case: no op was found for case ",
                 request.only.value_or(0), ", so the check leaves it out");

  const size_t failures = report.count(Verdict::failed);
  const bool takesSome = std::ranges::any_of(report.outcomes, [](const Outcome& outcome) {
    return outcome.number > 0 && outcome.verdict == Verdict::passed;
  });
  if (failures > 0) {
    reporter.shortfall(text("target '", report.target, "' fails ", failures,
                            failures == 1 ? " case" : " cases",
                            takesSome || request.only ? "" : ", and computes no op correctly"));
  }
  return report;
}

}  // namespace quench::driver::plugin_check
