// The runtime's options as text: quench-replay's arguments, one on each line, and what the runtime
// makes of the devices, target options and cores among them. The file's name serves as QUENCH_ISA.
#include "golden/runner/request.h"
#include "kernels/instruction_set.h"
#include "runtime/affinity.h"
#include "runtime/part_options.h"
#include "runtime/words.h"
#include "tests/fuzz/target.h"

namespace quench::testing {
namespace {

std::vector<artifact::Target> makeTargets() {
  using enum ops::OptionType;
  constexpr auto kLate = ops::OptionPhase::device;
  const ops::TargetOption lanes{"lanes", integer, kLate, "2", 1, 8};
  return {{"npu", "1", {lanes, {"trace", boolean, kLate, "false"}, {"tile", integer, {}, "1"}}},
          {"gpu",
           "1",
           {lanes, {"log.file", text, kLate}, {"mode", choice, kLate, "a", 0, 0, {"a", "b"}}}}};
}

Status chooseDevices(const runtime::ModelOptions& options) {
  static const std::vector<artifact::Target> targets = makeTargets();
  QUENCH_ASSIGN(const auto choices, runtime::chooseDevices(targets, options));
  for (size_t index = 0; index < targets.size(); ++index) {
    const std::span part(&targets[index], 1);
    const auto own = runtime::chooseDevices(part, runtime::optionsForPart(options, part, choices));
    require(own.ok() && own->front().index == choices[index].index &&
                own->front().target.options == choices[index].target.options,
            "a part of a chain gets the same device and options");
  }
  return {};
}

Status chooseCores(const std::string& choice) {
  constexpr int kAllowed[] = {0, 1, 2, 3, 64, 1023};
  QUENCH_ASSIGN(const auto affinity, runtime::Affinity::parse(choice, kAllowed, "/dev/null"));
  for (const int core : affinity.coresOf(7, 100)) {
    require(std::ranges::count(kAllowed, core) == 1, "a thread stays on the allowed cores");
  }
  return {};
}

Status parse(std::string_view lines) {
  const std::vector<std::string_view> views = runtime::splitAt('\n', lines);
  std::vector<std::string> words(views.begin(), views.end());
  std::vector<char*> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  QUENCH_ASSIGN(const golden::Request request, golden::parseRequest(arguments));
  require(request.session.threads >= 0 && request.seconds >= 0, "numbers are in range");
  QUENCH_TRY(chooseDevices(request.model));
  QUENCH_TRY(chooseCores(request.session.affinity));
  setenv("QUENCH_ISA", request.file.c_str(), 1);
  QUENCH_TRY(kernels::chooseInstructionSet());
  return {};
}

}  // namespace

bool fuzz(std::span<const std::byte> input) { return parse(asText(input)).ok(); }

}  // namespace quench::testing
