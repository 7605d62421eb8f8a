#include "driver/cli/command_line.h"

#include <algorithm>
#include <charconv>
#include <map>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "driver/text/spelling.h"

namespace quench::cli {
namespace {

using Json = nlohmann::ordered_json;

/// The help for programs to read. The Python package learns its keywords from it.
std::string helpAsJson(const CLI::App& command) {
  auto options = Json::array();
  for (const CLI::Option* option : command.get_options()) {
    const bool isSwitch = option->get_items_expected_max() == 0;
    const bool takesAll = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll;
    options.push_back({{"name", option->get_name()},
                       {"value", isSwitch ? Json() : Json(option->get_type_name())},
                       {"help", option->get_description()},
                       {"repeats", takesAll && !isSwitch}});
  }
  const Json help{{"summary", command.get_description()}, {"options", options}};
  return help.dump(2) + '\n';
}

bool asksForJson(const CLI::App& command) {
  const CLI::Option* flag = command.get_option_no_throw("--json");
  return flag != nullptr && !flag->empty();
}

std::string nearestOf(const std::string& word, const std::vector<std::string>& names) {
  return driver::quoteNearest(word, {names.begin(), names.end()});
}

/// A word that should have been one of its commands or options.
std::optional<std::string> findUnknownName(const CLI::App& command) {
  std::vector<std::string> commands;
  for (const CLI::App* each : command.get_subcommands({})) {
    commands.push_back(each->get_name());
  }
  std::vector<std::string> flags;
  for (const CLI::Option* each : command.get_options()) {
    if (each->nonpositional()) {
      flags.push_back(each->get_name());
    }
  }
  for (const std::string& word : command.remaining()) {
    if (word == "--") {
      break;
    }
    if (word.size() > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9')) {
      const std::string flag = word.substr(0, word.find('='));
      return text(command.get_name(), " has no option '", flag, "'; the nearest are ",
                  nearestOf(flag, flags));
    }
    if (!commands.empty()) {
      return text("there is no command '", word, "'; the nearest are ", nearestOf(word, commands));
    }
  }
  return std::nullopt;
}

/// An argument that is missing, given twice or left over.
std::optional<std::string> findWrongCount(const CLI::App& command) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_required() && option->empty()) {
      return text("give ", option->nonpositional() ? option->get_name() + " " : "",
                  option->get_type_name(), " (", option->get_description(), ")");
    }
    if (option->count() > 1 && option->get_items_expected_max() > 0 &&
        option->get_multi_option_policy() == CLI::MultiOptionPolicy::Throw) {
      return text(option->get_name(), " is given twice, but takes one value");
    }
  }
  std::vector<std::string> extras = command.remaining();
  std::erase(extras, "--");
  if (extras.empty()) {
    return std::nullopt;
  }
  return text("'", extras[0], "'",
              extras.size() > 1 ? text(" and ", extras.size() - 1, " more") : "",
              " cannot be placed; write a list with commas and no spaces, and name a folder ",
              "rather than its files");
}

/// CLI11 stops at the first fault that it checks for, which is often the result of another.
std::string explain(const std::vector<const CLI::App*>& commands, const std::string& fallback) {
  for (const CLI::App* command : commands) {
    if (std::optional<std::string> unknown = findUnknownName(*command)) {
      return *std::move(unknown);
    }
  }
  return findWrongCount(*commands.back()).value_or(fallback);
}

}  // namespace

struct Command::Program {
  CLI::App parser;
  std::map<const CLI::App*, Action> actions;
};

Argument Argument::required() const { return Argument(option_->required()); }

Argument Argument::repeats() const {
  return Argument(option_->multi_option_policy(CLI::MultiOptionPolicy::TakeAll));
}

Argument Argument::excludes(const std::string& other) const {
  return Argument(option_->excludes(other));
}

Argument Argument::kind(const std::string& word) const {
  return Argument(option_->type_name(word));
}

bool Argument::isGiven() const { return !option_->empty(); }

Command Command::program(const std::string& summary, const std::string& version,
                         const std::string& example) {
  Command command;
  command.program_ = std::make_shared<Program>();
  command.path_ = "quench";
  command.parser_ = command.program_->parser.name(command.path_)->description(summary);
  command.parser_->set_version_flag("--version", version);
  command.parser_->footer(text("Example:\n  quench ", example))->require_subcommand(0, 1);
  command.parser_->get_formatter()->column_width(36);
  return command;
}

Command Command::addCommand(const std::string& name, const std::string& summary,
                            const std::string& example) const {
  Command command = *this;
  command.path_ = text(path_, " ", name);
  command.parser_ = parser_->add_subcommand(name, summary)
                        ->footer(text("Example:\n  ", command.path_, " ", example));
  return command;
}

void Command::setAction(Action action) const { program_->actions[parser_] = std::move(action); }

Argument Command::add(const std::string& name, const std::string& kind, const std::string& help,
                      Setter set) const {
  const auto setAll = [set = std::move(set)](const CLI::results_t& values) {
    for (const std::string& value : values) {
      if (const Status outcome = set(value); !outcome.ok()) {
        throw CLI::ValidationError(outcome.error().message());
      }
    }
    return true;
  };
  return Argument(parser_->add_option(name, setAll, help)->type_name(kind));
}

Argument Command::addFlag(const std::string& name, const std::string& help,
                          std::function<void(bool)> set) const {
  const auto turn = [set = std::move(set)](int64_t count) {
    if (set) {
      set(count > 0);
    }
  };
  return Argument(parser_->add_flag_function(name, turn, help));
}

Result<int64_t> Command::parseInteger(const std::string& word, int64_t least, int64_t most) {
  int64_t number = 0;
  const char* last = word.data() + word.size();
  const auto [end, error] = std::from_chars(word.data(), last, number);
  QUENCH_REQUIRE(error == std::errc() && end == last && number >= least && number <= most, "'",
                 word, "' is not a whole number in ", least, "..", most);
  return number;
}

Result<std::string> Command::dispatch(int argc, char** argv, Terminal& terminal) const {
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  std::optional<std::string> misuse;
  bool isExplained = false;
  bool asksForHelp = false;
  try {
    // CLI11 takes them from the back.
    parser_->parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    asksForHelp = true;
  } catch (const CLI::Success& request) {
    parser_->exit(request);
    return "";
  } catch (const CLI::ValidationError& error) {
    misuse = error.what();
    isExplained = true;
  } catch (const CLI::ParseError& error) {
    misuse = error.what();
  }
  std::vector<const CLI::App*> named{parser_};
  std::string path = path_;
  while (!named.back()->get_subcommands().empty()) {
    named.push_back(named.back()->get_subcommands()[0]);
    path += text(" ", named.back()->get_name());
  }
  const CLI::App* chosen = named.back();
  if (asksForHelp) {
    return asksForJson(*chosen) ? helpAsJson(*chosen) : parser_->help();
  }
  QUENCH_REQUIRE(!misuse, isExplained ? *misuse : explain(named, *misuse), "\nSee ", path,
                 " --help.");
  const auto action = program_->actions.find(chosen);
  QUENCH_REQUIRE(action != program_->actions.end(), "no command was given\n", parser_->help());
  return action->second(terminal);
}

}  // namespace quench::cli
