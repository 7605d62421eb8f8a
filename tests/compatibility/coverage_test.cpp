// Between them, the frozen artifacts hold every name that this version can store. So no op,
// attribute or enum value can be renamed, dropped or given another meaning without a test failing.
#include <filesystem>
#include <set>

#include <gmock/gmock.h>

#include "artifact/reader.h"
#include "data/files.h"

namespace quench::testing {
namespace {

using Names = std::set<std::string>;

/// The names that the format has, and those of them that have been met.
class Census {
 public:
  Census() {
    [&]<class... Kinds>(std::type_identity<std::variant<Kinds...>>) {
      (count(Kinds(), all_), ...);
    }(std::type_identity<ops::Op>());
  }

  void count(const artifact::Program& program) {
    for (ops::Node node : program.graph.nodes) {
      std::visit([&](auto& op) { count(op, met_); }, node.op);
    }
    for (const ops::Value& value : program.graph.values) {
      meet("element type", value.type.element);
      if (value.constant) {
        meet("weight encoding", value.constant->layout.encoding);
      }
    }
    for (const artifact::Buffer& buffer : program.memory.buffers) {
      meet("home", buffer.home);
    }
    meet("color", program.image.color);
    meet("frame color", program.image.frameColor);
    meet("image fit", program.image.fit);
    for (const auto& [op, hint] : program.tuning.hints) {
      meet("algorithm", hint.algorithm);
      meet("chunks", hint.chunks);
    }
    for (const artifact::Target& target : program.targets) {
      for (const ops::TargetOption& option : target.declaredOptions) {
        meet("option type", option.type);
        meet("option phase", option.phase);
      }
    }
  }

  Names unmet() const {
    Names names;
    std::ranges::set_difference(all_, met_, std::inserter(names, names.end()));
    return names;
  }

 private:
  template <NamedEnum Enum>
  void declare(std::string_view place) {
    for (const std::string_view name : enumNames(Enum())) {
      all_.insert(text(place, " = ", name));
    }
  }

  template <NamedEnum Enum>
  void meet(std::string_view place, Enum value) {
    declare<Enum>(place);
    met_.insert(text(place, " = ", value));
  }

  /// An attribute is met only with another value than its default, which a lost one would get.
  template <class Kind>
  void count(Kind op, Names& names) {
    names.emplace(Kind::kName);
    op.fields([&]<class Field>(std::string_view attribute, const Field& field) {
      const std::string place = text(Kind::kName, ' ', attribute);
      all_.insert(place);
      if (field != defaultOf<Kind, Field>(attribute)) {
        names.insert(place);
      }
      if constexpr (NamedEnum<Field>) {
        // Ops share some enums, and need not each take all the values.
        const std::string kind =
            text("one of ", enumNames(Field())[0], "..", enumNames(Field()).back());
        declare<Field>(kind);
        names.insert(text(kind, " = ", field));
      }
    });
  }

  template <class Kind, class Field>
  static Field defaultOf(std::string_view attribute) {
    Field found{};
    Kind().fields([&]<class Other>(std::string_view name, const Other& field) {
      if constexpr (std::is_same_v<Field, Other>) {
        found = name == attribute ? field : found;
      }
    });
    return found;
  }

  Names all_;
  Names met_;
};

TEST(Coverage, TheFrozenArtifactsHoldEveryOpAttributeAndEnumValue) {
  Census census;
  EXPECT_THAT(census.unmet(), ::testing::Contains("conv strides"));
  for (const auto& entry : std::filesystem::recursive_directory_iterator(QUENCH_FROZEN_FOLDER)) {
    if (entry.path().extension() == ".qm") {
      const Result<std::string> bytes = data::readFile(entry.path());
      ASSERT_TRUE(bytes.ok()) << bytes.error().message();
      const Result<artifact::Program> program = artifact::read(std::as_bytes(std::span(*bytes)));
      ASSERT_TRUE(program.ok()) << entry.path() << ": " << program.error().message();
      census.count(*program);
    }
  }
  Names unmet = census.unmet();
  // The op's type rule allows only the default.
  unmet.erase("conv_transpose padding");
  EXPECT_EQ(join(unmet, "\n"), "")
      << "No frozen artifact holds these. docs/compatibility.md says how to add one.";
}

}  // namespace
}  // namespace quench::testing
