// JSON that people write: rules, schemes and recipes. Every error names its line and its key.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/named_enum.h"

namespace quench::driver {

class JsonValue {
 public:
  /// Takes what `data::decodeText` takes, and comments. A key given twice is an error.
  static Result<JsonValue> parse(std::string_view bytes);
  /// Its errors start with the path. Those of the getters below do not.
  static Result<JsonValue> read(const std::filesystem::path& path);

  bool isNull() const { return std::holds_alternative<std::monostate>(value_); }
  bool isList() const { return std::holds_alternative<List>(value_); }
  bool isObject() const { return std::holds_alternative<Object>(value_); }

  Result<bool> boolean() const;
  Result<double> number() const;
  Result<int64_t> integer() const;
  Result<std::string> string() const;
  /// One string, or a list of them.
  Result<std::vector<std::string>> strings() const;
  template <NamedEnum Enum>
  Result<Enum> enumerator() const {
    QUENCH_ASSIGN(const std::string name, string());
    return within(parseEnum<Enum>(name), place());
  }
  Result<std::span<const JsonValue>> elements() const;
  /// An object's values, in the order of the text. Each knows its `key`.
  Result<std::span<const JsonValue>> members() const;

  /// Requires an object with no other keys than these.
  Status checkKeys(std::initializer_list<std::string_view> known) const;
  /// Null unless this is an object with that key.
  const JsonValue* find(std::string_view key) const;
  /// Never null.
  Result<const JsonValue*> require(std::string_view key) const;

  /// Requires an object whose `key` holds the version `own`. See `driver::checkVersion`.
  Status checkVersion(std::string_view key, std::string_view kind, int64_t own) const;

  const std::string& key() const { return key_; }
  /// Such as `line 3: rules[0].precision`.
  std::string place() const;
  /// An error about this value.
  template <class... Pieces>
  Error refuse(const Pieces&... pieces) const {
    return fail(place(), ": ", pieces...);
  }

 private:
  class Parser;
  struct List {};
  struct Object {};
  /// A step such as `.rules` or `[0]`. Whole paths would repeat a long key in every value below it.
  struct Path {
    std::shared_ptr<const Path> parent;
    std::string step;
  };

  Error mismatch(std::string_view expected) const;

  std::variant<std::monostate, bool, double, std::string, List, Object> value_;
  std::vector<JsonValue> children_;
  std::string key_;
  /// Null for the root.
  std::shared_ptr<const Path> path_;
  int64_t line_ = 1;
};

/// A string in JSON's quotes. Bytes that are not UTF-8 become U+FFFD.
std::string quoteJson(std::string_view words);

}  // namespace quench::driver
