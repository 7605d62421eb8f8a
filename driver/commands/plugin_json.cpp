// The JSON of `quench plugin new` and `quench plugin check`.
#include "driver/commands/new_plugin.h"
#include "driver/plugin_check/check.h"
#include "driver/text/json_output.h"

namespace quench::driver {

std::string toJson(const NewPlugin& plugin) {
  const auto describeWritten = [](const std::filesystem::path& path) {
    return describeFile(path, static_cast<int64_t>(std::filesystem::file_size(path)));
  };
  return render({{"target", plugin.name}, {"files", listOf(plugin.files, describeWritten)}});
}

std::string plugin_check::toJson(const Report& report) {
  Json counts = Json::object();
  for (const std::string_view name : enumNames(Verdict{})) {
    counts[std::string(name)] = report.count(*parseEnum<Verdict>(name));
  }
  const Json cases = listOf(report.outcomes, [](const Outcome& outcome) {
    return Json{{"number", outcome.number},
                {"subject", outcome.subject},
                {"description", outcome.description},
                {"verdict", toString(outcome.verdict)},
                {"reason", nullIfEmpty(outcome.reason)},
                {"ops", outcome.ops}};
  });
  return render({{"target", report.target},
                 {"version", report.version},
                 {"passed", report.count(Verdict::failed) == 0},
                 {"counts", counts},
                 {"cases", cases}});
}

}  // namespace quench::driver
