#include "golden/runner/report.h"

#include <cmath>

#include <flatbuffers/util.h>

namespace quench::golden {
namespace {

/// As a JSON string. In text that is not UTF-8, all but ASCII becomes `?`.
std::string quote(std::string_view words) {
  const auto escape = [](std::string_view from, std::string& to) {
    return flatbuffers::EscapeString(from.data(), from.size(), &to, /*allow_non_utf8=*/false,
                                     /*natural_utf8=*/false);
  };
  // A cut-off sequence at the end is read up to the terminator.
  std::string copy(words);
  std::string quoted;
  if (!escape(copy, quoted)) {
    std::ranges::replace_if(copy, [](uint8_t byte) { return byte >= 0x80; }, '?');
    escape(copy, quoted.erase());
  }
  return quoted;
}

class JsonObject {
 public:
  /// A string value must be JSON already.
  template <class Value>
  JsonObject& add(std::string_view key, const Value& value) {
    members_.push_back(text('"', key, "\": ", value));
    return *this;
  }
  std::string render() const { return text('{', join(members_, ", "), '}'); }

 private:
  std::vector<std::string> members_;
};

const ops::Graph& graphOf(const Report& report) { return report.session.model().program().graph; }

std::string toJson(const Report& report, const Difference& difference) {
  const ops::Node& first = graphOf(report).nodes[difference.firstOp];
  return JsonObject()
      .add("sample", difference.sample)
      .add("source", quote(report.vectors->samples[difference.sample].source))
      .add("first_op", difference.firstOp)
      .add("op_count", difference.opCount)
      .add("name", quote(first.name))
      .add("kind", quote(ops::kindOf(first.op)))
      .add("kernel", quote(difference.kernel))
      .add("tensor", quote(graphOf(report).values[difference.tensor].name))
      .add("reason", quote(difference.reason))
      .render();
}

std::string toText(const Report& report, const Difference& difference) {
  const auto describe = [&](uint32_t op) {
    const ops::Node& node = graphOf(report).nodes[op];
    return text("op ", op, " '", node.name, "' (", ops::kindOf(node.op), ")");
  };
  const uint32_t last = difference.firstOp + difference.opCount - 1;
  return withoutControls(
      text(describe(difference.firstOp), difference.opCount > 1 ? " to " + describe(last) : "",
           ", kernel '", difference.kernel, "', on sample ", difference.sample, " (",
           report.vectors->samples[difference.sample].source, "): ", difference.reason));
}

std::string milliseconds(double time) { return text(std::round(time * 1000) / 1000, " ms"); }

}  // namespace

std::string withoutControls(std::string words) {
  std::ranges::replace_if(words, [](uint8_t byte) { return byte < ' ' || byte == 0x7F; }, '?');
  return words;
}

std::string toText(const Report& report) {
  const int threads = report.session.threads();
  std::string lines = text("Kernels  ", report.session.model().instructionSet(), ", ", threads,
                           threads == 1 ? " thread\n" : " threads\n");
  for (const runtime::DeviceInUse& device : report.session.model().devices()) {
    lines += text("Device   ", device.target, " ", device.index, ", ", withoutControls(device.name),
                  "\n");
  }
  for (const Difference& departure : report.verdict.inconclusive) {
    lines += text("Unsure   from ", toText(report, departure),
                  "; it rounds floats that may differ between CPUs\n");
  }
  if (report.verdict.difference) {
    lines += text("Differs  first at ", toText(report, *report.verdict.difference), "\n");
  } else if (report.vectors) {
    const size_t samples = report.vectors->samples.size();
    lines += text("Agrees   with the simulator on ", samples - report.verdict.inconclusive.size(),
                  " of ", samples, samples == 1 ? " sample\n" : " samples\n");
  }
  if (const std::optional<Timing>& timing = report.timing) {
    lines += text("Time     ", milliseconds(timing->percentile(50)), " median, ",
                  milliseconds(timing->percentile(90)), " p90, ",
                  milliseconds(timing->percentile(0)), " least, in ", timing->runs.size(),
                  " runs\n", "Cold     ", milliseconds(timing->cold), " to load and run once\n");
  }
  return lines;
}

std::string toJson(const Report& report) {
  const std::optional<Difference>& difference = report.verdict.difference;
  std::vector<std::string> inconclusive;
  inconclusive.reserve(report.verdict.inconclusive.size());
  for (const Difference& departure : report.verdict.inconclusive) {
    inconclusive.push_back(toJson(report, departure));
  }
  const char* verdict = difference ? "false" : "true";
  JsonObject json;
  json.add("passed", report.vectors ? verdict : "null")
      .add("samples", report.vectors ? report.vectors->samples.size() : 0)
      .add("difference", difference ? toJson(report, *difference) : "null")
      .add("inconclusive", inconclusive);
  const std::optional<Timing>& timing = report.timing;
  json.add("cold_ms", timing ? text(timing->cold) : "null");
  for (const auto& [key, percent] : {std::pair("p50_ms", 50), {"p90_ms", 90}, {"min_ms", 0}}) {
    json.add(key, timing ? text(timing->percentile(percent)) : "null");
  }
  json.add("runs", timing ? timing->runs.size() : 0);
  std::vector<std::string> kernels(graphOf(report).nodes.size());
  for (size_t op = 0; op < kernels.size(); ++op) {
    kernels[op] = quote(report.session.model().kernelName(op));
  }
  json.add("threads", report.session.threads())
      .add("instruction_set", quote(report.session.model().instructionSet()))
      .add("kernels", kernels)
      .add("workspace_bytes", report.workspaceBytes);
  std::vector<std::string> devices;
  for (const runtime::DeviceInUse& device : report.session.model().devices()) {
    devices.push_back(JsonObject()
                          .add("target", quote(device.target))
                          .add("index", device.index)
                          .add("name", quote(device.name))
                          .render());
  }
  return json.add("devices", devices).render() + "\n";
}

}  // namespace quench::golden
