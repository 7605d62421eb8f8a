// The JSON of `quench plugin new` and `quench plugin check`.
#include "driver/commands/new_plugin.h"
#include "driver/plugin_check/check.h"
#include "driver/text/json_output.h"

namespace quench::driver {

std::string toJson(const NewPlugin& plugin) {
  return render({{"name", plugin.name},
                 {"files", std::vector<std::string>(plugin.files.begin(), plugin.files.end())}});
}

std::string plugin_check::toJson(const Report& report) {
  Json counts = Json::object();
  for (const std::string_view name : enumNames(Verdict{})) {
    counts[std::string(name)] = report.count(*parseEnum<Verdict>(name));
  }
  Json cases = Json::array();
  for (const Outcome& outcome : report.outcomes) {
    Json entry{{"number", outcome.number},
               {"subject", outcome.subject},
               {"description", outcome.description},
               {"verdict", toString(outcome.verdict)}};
    if (outcome.verdict != Verdict::passed) {
      entry["reason"] = outcome.reason;
    }
    if (outcome.verdict == Verdict::failed) {
      entry["ops"] = outcome.ops;
    }
    cases.push_back(std::move(entry));
  }
  return render({{"target", report.target},
                 {"version", report.version},
                 {"passed", report.count(Verdict::failed) == 0},
                 {"counts", counts},
                 {"cases", cases}});
}

}  // namespace quench::driver
