#include "driver/commands/embed.h"

#include <set>

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringRef.h"

#include "data/file_set.h"
#include "data/files.h"
#include "driver/execution/engine.h"
#include "driver/inspect/bare_metal.h"

namespace quench::driver {
namespace {

constexpr std::string_view kBanner = "// Written by `quench embed`. Do not edit it.";

bool isNameCharacter(char character) { return llvm::isAlnum(character) || character == '_'; }

Result<std::string> nameOf(const EmbedRequest& request) {
  if (const std::optional<std::string>& name = request.name) {
    QUENCH_REQUIRE(
        !name->empty() && llvm::isAlpha(name->front()) && llvm::all_of(*name, isNameCharacter),
        "--name: '", *name, "' must be a letter followed by letters, digits or underscores");
    QUENCH_REQUIRE(!llvm::StringRef(*name).starts_with_insensitive("quench_micro"), "--name: '",
                   *name, "' is taken by the runtime");
    return *name;
  }
  std::string name = request.source.stem().string();
  std::ranges::replace_if(name, std::not_fn(isNameCharacter), '_');
  const bool isFree =
      llvm::isAlpha(name.front()) && !llvm::StringRef(name).starts_with_insensitive("quench_micro");
  return isFree ? name : "model_" + name;
}

/// The user names only the source, so the header must not take the place of a file of theirs.
Status checkHeader(const std::filesystem::path& header) {
  QUENCH_REQUIRE(!llvm::StringRef(header.stem().string()).equals_insensitive("quench_micro"),
                 header.string(), " would hide the runtime's own header; give -o another name");
  std::error_code ignored;
  if (std::filesystem::is_regular_file(header, ignored)) {
    QUENCH_ASSIGN(const std::string present, data::readFile(header));
    QUENCH_REQUIRE(present.empty() || present.find(kBanner) != std::string::npos, header.string(),
                   " is there already, and quench embed did not write it; move it, or give -o "
                   "another name");
  }
  return {};
}

/// No byte of a model's name can end the literal, or start an escape or a trigraph.
std::string stringLiteral(std::string_view words) {
  std::string literal = "\"";
  for (const unsigned char byte : words) {
    const bool isPlain = llvm::isPrint(byte) && byte != '"' && byte != '\\' && byte != '?';
    literal += isPlain ? std::string(1, byte) : text('\\', byte / 64, byte / 8 % 8, byte % 8);
  }
  return literal + '"';
}

std::string headerOf(const artifact::Program& program, const std::string& name) {
  const std::string prefix = llvm::StringRef(name).upper();
  const std::string guard = text("QUENCH_EMBEDDED_", prefix, "_H");
  std::string header = text(
      kBanner, "\n#ifndef ", guard, "\n#define ", guard, "\n\n#include \"quench_micro.h\"\n\n",
      "// Sizes are in bytes.\n#define ", prefix, "_ARENA_SIZE ", program.memory.arenaBytes, "\n");
  for (const auto& [role, ports] :
       {std::pair("_INPUT_", &program.graph.inputs), {"_OUTPUT_", &program.graph.outputs}}) {
    const std::string define = text("#define ", prefix, role);
    header += text("\n", define, "COUNT ", ports->size(), "\n");
    for (const auto& [index, port] : llvm::enumerate(*ports)) {
      const ops::TensorType& type = program.graph.typeOf(port.value);
      header += text(define, index, "_NAME ", stringLiteral(port.name), "\n", define, index,
                     "_SIZE ", type.byteSize(), "  // ", type, "\n");
    }
  }
  return text(header, "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n",
              "extern const quench_micro_artifact ", name, "_artifact;\n\n",
              "#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}

std::string sourceOf(std::string_view artifact, const Embedded& embedded) {
  constexpr size_t kBytesInALine = 16;
  std::string source = text(kBanner, "\n#include \"quench_micro.h\"\n\n",
                            "static const quench_micro_kernel* const kernels[] = {\n");
  for (const std::string& kernel : embedded.kernels) {
    source += text("    &quench_micro_kernel_", kernel, ",\n");
  }
  source +=
      text("    NULL,\n};\n\nstatic _Alignas(QUENCH_MICRO_ALIGNMENT) const unsigned char bytes[",
           artifact.size(), "] = {");
  for (size_t index = 0; index < artifact.size(); ++index) {
    const auto byte = static_cast<uint8_t>(artifact[index]);
    source += index % kBytesInALine == 0 ? "\n    0x" : " 0x";
    source += {llvm::hexdigit(byte / 16, true), llvm::hexdigit(byte % 16, true), ','};
  }
  return text(source, "\n};\n\nconst quench_micro_artifact ", embedded.symbol,
              " = {bytes, sizeof(bytes), kernels};\n");
}

}  // namespace

std::filesystem::path EmbedRequest::header() const {
  return std::filesystem::path(source).replace_extension(".h");
}

Result<Embedded> embed(const EmbedRequest& request) {
  QUENCH_REQUIRE(request.source.extension() == ".c", request.source.string(),
                 ": the name of the source must end in .c");
  QUENCH_ASSIGN(const std::string name, nameOf(request));
  QUENCH_TRY(checkHeader(request.header()));
  QUENCH_ASSIGN(const auto model, loadArtifact(request.artifact, {runtime::RegionUse::none}));
  const artifact::Program& program = model->program();
  QUENCH_REQUIRE(isMicrocontroller(program.cpu), request.artifact.string(),
                 ": it is not for a microcontroller; compile it with --cpu cortex-m4 or the like");
  QUENCH_ASSIGN(const std::string bytes, data::readFile(request.artifact));
  QUENCH_TRY(within(checkRunsOnBareMetal(bytes), request.artifact.string()));

  std::set<std::string_view> kinds;
  for (const ops::Node& node : program.graph.nodes) {
    kinds.insert(ops::nameOf(node.op));
  }
  Embedded embedded{request.source,    request.header(),          name + "_artifact",
                    std::ssize(bytes), program.memory.arenaBytes, {kinds.begin(), kinds.end()}};
  const std::string source = sourceOf(bytes, embedded);
  const std::string header = headerOf(program, name);
  data::FileSet files;
  QUENCH_TRY(files.add(embedded.source, source));
  QUENCH_TRY(files.add(embedded.header, header));
  QUENCH_TRY(files.publish());
  return embedded;
}

}  // namespace quench::driver
