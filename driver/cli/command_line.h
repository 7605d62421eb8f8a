// How a command declares its arguments. Only command_line.cpp sees CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/named_enum.h"
#include "driver/cli/terminal.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace quench::cli {

/// Runs a command whose arguments have been parsed, and gives what goes to standard output.
using Action = std::function<Result<std::string>(Terminal&)>;

/// A positional argument, an option or a flag.
class Argument {
 public:
  explicit Argument(CLI::Option* option) : option_(option) {}

  Argument required() const;
  Argument repeats() const;
  /// What stands for the value in the help.
  Argument kind(const std::string& word) const;
  /// The other has been added already.
  Argument excludes(const std::string& other) const;
  bool isGiven() const;

 private:
  CLI::Option* option_;
};

/// A handle on the program or one of its commands. What an argument is stored in must last as long
/// as the action does.
class Command {
 public:
  /// Takes one value. Its error becomes one of usage.
  using Setter = std::function<Status(const std::string& value)>;

  /// The program itself.
  static Command program(const std::string& summary, const std::string& version,
                         const std::string& example);

  /// `example` is what follows the command's name.
  Command addCommand(const std::string& name, const std::string& summary,
                     const std::string& example) const;
  void setAction(Action action) const;

  /// A name without dashes is positional. `kind` stands for the value in the help.
  Argument add(const std::string& name, const std::string& kind, const std::string& help,
               Setter set) const;
  Argument addFlag(const std::string& name, const std::string& help,
                   std::function<void(bool)> set = {}) const;
  Argument addJsonFlag() const { return addFlag("--json", "Print one JSON object"); }

  /// For a string or a path, or an optional one.
  template <class Text>
  Argument addText(const std::string& name, Text& target, const std::string& kind,
                   const std::string& help) const {
    return add(name, kind, help, [&target](const std::string& value) {
      target = value;
      return Status();
    });
  }

  template <class Integer>
  Argument addInteger(const std::string& name, Integer& target, int64_t least, int64_t most,
                      const std::string& help) const {
    return add(name, "N", help, [=, &target](const std::string& value) -> Status {
      QUENCH_ASSIGN(target, within(parseInteger(value, least, most), name));
      return {};
    });
  }

  template <NamedEnum Enum, class Target>
  Argument addEnum(const std::string& name, Target& target, const std::string& kind,
                   const std::string& help) const {
    return add(name, kind, help, [=, &target](const std::string& value) -> Status {
      QUENCH_ASSIGN(target, within(parseEnum<Enum>(value), name));
      return {};
    });
  }

  /// Parses the arguments, and runs the action of the command that they name.
  Result<std::string> dispatch(int argc, char** argv, Terminal& terminal) const;

 private:
  struct Program;

  static Result<int64_t> parseInteger(const std::string& word, int64_t least, int64_t most);

  std::shared_ptr<Program> program_;
  CLI::App* parser_ = nullptr;
  /// The words that name it, as in `quench plugin new`.
  std::string path_;
};

}  // namespace quench::cli
