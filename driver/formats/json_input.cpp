#include "driver/formats/json_input.h"

#include <cmath>
#include <set>
#include <sstream>

#include <nlohmann/json.hpp>

#include "data/failed_download.h"
#include "data/files.h"
#include "data/text_table.h"
#include "driver/formats/version.h"
#include "driver/text/spelling.h"

namespace quench::driver {
namespace {

// Far more than any of our files needs. It bounds the recursion of the destructor.
constexpr size_t kMaxDepth = 64;
// Up to here, a double holds every whole number.
constexpr double kMaxExactInteger = 0x1p53;

}  // namespace

/// The library's own tree forgets lines and keeps only the last of two equal keys.
class JsonValue::Parser : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit Parser(std::string source) : source_(std::move(source)), stream_(source_) {}

  Result<JsonValue> run() && {
    QUENCH_REQUIRE(nlohmann::json::sax_parse(stream_, this, nlohmann::json::input_format_t::json,
                                             /*strict=*/true, /*ignore_comments=*/true),
                   "line ", currentLine(), ": ", fault_);
    return std::move(root_);
  }

  bool null() override { return add(std::monostate()); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(static_cast<double>(value)); }
  bool number_unsigned(uint64_t value) override { return add(static_cast<double>(value)); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(binary_t&) override { return stop("binary data is not JSON"); }
  bool start_object(size_t) override { return open(Object()); }
  bool start_array(size_t) override { return open(List()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& key) override {
    key_ = key;
    return open_.back().keys.insert(key).second || stop(text("the key '", key, "' is given twice"));
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    // The message opens with the library's own error code and position.
    const std::string_view message = error.what();
    const size_t start = message.find(": ");
    return stop(std::string(message.substr(start == std::string_view::npos ? 0 : start + 2)));
  }

 private:
  struct Container {
    JsonValue* value;
    std::set<std::string> keys;
  };

  /// The last character read does not count, since it may only have ended a number.
  int64_t currentLine() {
    const int64_t read = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    for (; counted_ + 1 < read; ++counted_) {
      const char character = source_[counted_];
      line_ += character == '\n' || (character == '\r' && source_[counted_ + 1] != '\n') ? 1 : 0;
    }
    return line_;
  }

  JsonValue& append() {
    if (open_.empty()) {
      return root_;
    }
    JsonValue& parent = *open_.back().value;
    JsonValue& child = parent.children_.emplace_back();
    child.key_ = parent.isObject() ? key_ : "";
    child.path_ = std::make_shared<const Path>(
        Path{parent.path_, parent.isObject() ? text(parent.path_ ? "." : "", key_)
                                             : text('[', parent.children_.size() - 1, ']')});
    return child;
  }

  bool add(decltype(value_) contents) {
    last_ = &append();
    last_->value_ = std::move(contents);
    last_->line_ = currentLine();
    return true;
  }

  bool open(decltype(value_) container) {
    add(std::move(container));
    open_.push_back({last_});
    return open_.size() <= kMaxDepth || stop(text("nesting is deeper than ", kMaxDepth, " levels"));
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  bool stop(std::string fault) {
    fault_ = std::move(fault);
    return false;
  }

  std::string source_;
  std::istringstream stream_;
  int64_t counted_ = 0;
  int64_t line_ = 1;
  JsonValue root_;
  JsonValue* last_ = nullptr;
  std::vector<Container> open_;
  std::string key_;
  std::string fault_;
};

Result<JsonValue> JsonValue::parse(std::string_view bytes) {
  std::string source = data::decodeText(bytes);
  // The library would take a zero byte for the end.
  QUENCH_REQUIRE(source.find('\0') == std::string::npos && !data::isFailedDownload(source),
                 data::describeMismatch(bytes, "JSON"));
  return Parser(std::move(source)).run();
}

Result<JsonValue> JsonValue::read(const std::filesystem::path& path) {
  QUENCH_ASSIGN(const std::string bytes, data::readFile(path));
  return within(parse(bytes), path.string());
}

std::string JsonValue::place() const {
  std::string steps;
  for (const Path* path = path_.get(); path; path = path->parent.get()) {
    steps.insert(0, path->step);
  }
  return text("line ", line_, steps.empty() ? "" : ": ", steps);
}

Error JsonValue::mismatch(std::string_view expected) const {
  constexpr std::array kKinds{"null",     "true or false", "a number",
                              "a string", "a list",        "an object"};
  return refuse("expected ", expected, ", but found ", kKinds[value_.index()]);
}

Result<bool> JsonValue::boolean() const {
  const bool* value = std::get_if<bool>(&value_);
  return value ? Result<bool>(*value) : mismatch("true or false");
}

Result<double> JsonValue::number() const {
  const double* value = std::get_if<double>(&value_);
  return value ? Result<double>(*value) : mismatch("a number");
}

Result<int64_t> JsonValue::integer() const {
  QUENCH_ASSIGN(const double value, number());
  if (value != std::floor(value) || std::fabs(value) > kMaxExactInteger) {
    return refuse("expected a whole number, but found ", value);
  }
  return static_cast<int64_t>(value);
}

Result<std::string> JsonValue::string() const {
  const std::string* value = std::get_if<std::string>(&value_);
  return value ? Result<std::string>(*value) : mismatch("a string");
}

Result<std::vector<std::string>> JsonValue::strings() const {
  std::vector<std::string> words;
  for (const JsonValue& element : isList() ? std::span(children_) : std::span(this, 1)) {
    QUENCH_ASSIGN(words.emplace_back(), element.string());
  }
  return words;
}

Result<std::span<const JsonValue>> JsonValue::elements() const {
  if (!isList()) {
    return mismatch("a list");
  }
  return std::span(children_);
}

Result<std::span<const JsonValue>> JsonValue::members() const {
  if (!isObject()) {
    return mismatch("an object");
  }
  return std::span(children_);
}

Status JsonValue::checkKeys(std::initializer_list<std::string_view> known) const {
  QUENCH_ASSIGN(const std::span<const JsonValue> given, members());
  for (const JsonValue& member : given) {
    if (std::ranges::count(known, member.key_) == 0) {
      return member.refuse("unknown key; the nearest is ",
                           quoteNearest(member.key_, {known.begin(), known.end()}, 1), " (of ",
                           join(known, ", "), ")");
    }
  }
  return {};
}

const JsonValue* JsonValue::find(std::string_view key) const {
  const auto found = std::ranges::find(children_, key, &JsonValue::key_);
  return isObject() && found != children_.end() ? &*found : nullptr;
}

Result<const JsonValue*> JsonValue::require(std::string_view key) const {
  QUENCH_TRY(members());
  if (const JsonValue* member = find(key)) {
    return member;
  }
  return refuse("the key '", key, "' is missing");
}

Status JsonValue::checkVersion(std::string_view key, std::string_view kind, int64_t own) const {
  QUENCH_ASSIGN(const JsonValue* version, require(key));
  QUENCH_ASSIGN(const int64_t stated, version->integer());
  return driver::checkVersion(kind, stated, own);
}

std::string quoteJson(std::string_view words) {
  return nlohmann::json(words).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace quench::driver
