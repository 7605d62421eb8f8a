#include "golden/runner/request.h"

#include <cmath>
#include <cstdlib>

#include "base/byte_count.h"

namespace quench::golden {
namespace {

using Text = const std::string&;

/// The program keeps the C locale.
Result<double> parseNumber(Text word, double most) {
  char* end = nullptr;
  const double number = std::strtod(word.c_str(), &end);
  QUENCH_REQUIRE(!word.empty() && *end == '\0' && number >= 0 && number <= most, "'", word,
                 "' is not a number from 0 to ", most);
  return number;
}

struct Option {
  std::string_view name;
  bool takesValue;
  Status (*set)(Text value, Request& request);
};

template <bool Request::* kSwitch>
Status turnOn(Text, Request& request) {
  request.*kSwitch = true;
  return {};
}

/// No folder means no cache.
Status setCacheFolder(Text folder, Request& request) {
  std::optional<std::string>& chosen = request.model.cacheFolder;
  QUENCH_REQUIRE(!chosen || chosen->empty() == folder.empty(), "it excludes ",
                 folder.empty() ? "--cache-dir" : "--no-cache");
  chosen = folder;
  return {};
}

constexpr Option kOptions[] = {
    {"--artifact", true,
     [](Text value, Request& request) {
       request.artifact = value;
       return Status();
     }},
    {"--threads", true,
     [](Text value, Request& request) -> Status {
       QUENCH_ASSIGN(const double count, parseNumber(value, runtime::kMaxThreads));
       QUENCH_REQUIRE(count == std::floor(count), "'", value, "' is not a whole number");
       request.session.threads = static_cast<int>(count);
       return {};
     }},
    {"--affinity", true,
     [](Text value, Request& request) {
       request.session.affinity = value;
       return Status();
     }},
    {"--wait", true,
     [](Text value, Request& request) -> Status {
       QUENCH_ASSIGN(request.session.waiting, parseEnum<runtime::Waiting>(value));
       return {};
     }},
    {"--device", true,
     [](Text value, Request& request) {
       request.model.device = value;
       return Status();
     }},
    {"--target-option", true,
     [](Text value, Request& request) {
       request.model.targetOptions.push_back(value);
       return Status();
     }},
    {"--portable", false,
     [](Text, Request& request) {
       request.model.regions = runtime::RegionUse::portable;
       return Status();
     }},
    {"--exclusive-fast-memory", false,
     [](Text, Request& request) {
       request.model.holdsFastMemory = true;
       return Status();
     }},
    {"--max-scratch", true,
     [](Text value, Request& request) -> Status {
       QUENCH_ASSIGN(request.model.maxScratch, parseByteCount(value));
       return {};
     }},
    {"--cache-dir", true,
     [](Text value, Request& request) -> Status {
       QUENCH_REQUIRE(!value.empty(), "give a folder");
       return setCacheFolder(value, request);
     }},
    {"--no-cache", false, setCacheFolder},
    {"--seconds", true,
     [](Text value, Request& request) -> Status {
       constexpr double kDay = 86400;
       QUENCH_ASSIGN(request.seconds, parseNumber(value, kDay));
       return {};
     }},
    {"--json", false, turnOn<&Request::json>},
    {"--version", false, turnOn<&Request::version>},
    {"--help", false, turnOn<&Request::help>},
    {"-h", false, turnOn<&Request::help>},
};

}  // namespace

std::string_view usage() {
  return R"(Check a model's results on this device against the simulator's, and time it
Usage: quench-replay FILE [OPTIONS]

  FILE                  From quench golden, or an artifact, which is only timed.
                        With -, it is read from standard input
  --artifact OUT.qm     Check this artifact, and not the copy in FILE
  --threads N           The runtime's threads, or 0 for one on each core. The default is 1
  --affinity CORES,...  none (the default), big, little, all, rotating, or a list such as 0,2-3
  --wait spin|sleep     How threads wait within a run. The default is to spin
  --device INDEX,...    Which device runs the regions; TARGET=INDEX for one target
  --target-option KEY=VALUE
                        A device option, with TARGET. before it for one target
  --portable            Run regions on the CPU, without their devices
  --exclusive-fast-memory
                        Share the device's fast memory with no other model
  --max-scratch BYTES   Refuse a region that needs more device scratch
  --cache-dir DIR       Where compiled device programs are kept
  --no-cache            Neither read nor keep compiled device programs
  --seconds SECONDS     How long to time the model, or 0 for only the check. The default is 1
  --json                Print one JSON object
  --version             Print the version of Quench that it was built from

The exit status is 0 if the results agree, 1 if they differ, and 2 for bad usage or input.
Example: ssh board ./quench-replay - --threads 4 < model.qg
)";
}

Result<Request> parseRequest(std::span<char* const> arguments) {
  Request request;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string word = arguments[index];
    if (!word.starts_with('-') || word == "-") {
      QUENCH_REQUIRE(request.file.empty(), "give one file, not '", request.file, "' and '", word,
                     "'");
      request.file = word;
      continue;
    }
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const auto* option = std::ranges::find(kOptions, name, &Option::name);
    QUENCH_REQUIRE(option != std::end(kOptions), "there is no option ", name, "; see --help");
    std::string value;
    if (equals != std::string::npos) {
      QUENCH_REQUIRE(option->takesValue, name, " takes no value");
      value = word.substr(equals + 1);
    } else if (option->takesValue) {
      QUENCH_REQUIRE(++index < arguments.size(), name, " needs a value");
      value = arguments[index];
    }
    QUENCH_TRY(within(option->set(value, request), name));
  }
  QUENCH_REQUIRE(request.help || request.version || !request.file.empty(),
                 "give a golden file or an artifact, or - for standard input; see --help");
  return request;
}

}  // namespace quench::golden
