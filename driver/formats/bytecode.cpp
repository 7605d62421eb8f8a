#include "driver/formats/bytecode.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"
#include "mlir/Bytecode/BytecodeWriter.h"

namespace quench::driver {
namespace {

constexpr std::string_view kMagic = "ML\xefR";
// One byte, the version of MLIR's format, lies between the magic and the producer.
constexpr size_t kProducerStart = kMagic.size() + 1;
constexpr std::string_view kCompiler = "quench " QUENCH_VERSION;
constexpr size_t kChecksumStart = kProducerStart + kCompiler.size() + 1;
constexpr size_t kChecksumDigits = 16;

/// Of all but the checksum itself.
std::string checksumOf(llvm::StringRef bytes) {
  return llvm::utohexstr(llvm::xxh3_64bits(bytes.substr(0, kChecksumStart)) ^
                             llvm::xxh3_64bits(bytes.substr(kChecksumStart + kChecksumDigits)),
                         /*LowerCase=*/true, kChecksumDigits);
}

}  // namespace

bool isBytecode(std::string_view start) { return start.starts_with(kMagic); }

Result<std::string> writeBytecode(mlir::ModuleOp module) {
  const std::string producer = text(kCompiler, ' ', std::string(kChecksumDigits, '0'));
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  QUENCH_REQUIRE(
      succeeded(mlir::writeBytecodeToFile(module, stream, mlir::BytecodeWriterConfig(producer))),
      "the model cannot be written as MLIR bytecode");
  bytes.replace(kChecksumStart, kChecksumDigits, checksumOf(bytes));
  return bytes;
}

Status checkBytecode(std::string_view bytes) {
  const llvm::StringRef rest = llvm::StringRef(bytes).substr(kProducerStart);
  if (!isBytecode(bytes) || !rest.starts_with("quench ")) {
    return {};
  }
  constexpr std::string_view kDamaged = "is truncated or damaged; save it again";
  const auto [compiler, checksum] = rest.split('\0').first.rsplit(' ');
  QUENCH_REQUIRE(checksum.size() == kChecksumDigits && llvm::all_of(compiler, llvm::isPrint),
                 kDamaged);
  QUENCH_REQUIRE(compiler == llvm::StringRef(kCompiler), "was saved by ", compiler,
                 ", but this is ", kCompiler, "; save it again");
  QUENCH_REQUIRE(checksum == checksumOf(bytes), kDamaged);
  return {};
}

}  // namespace quench::driver
