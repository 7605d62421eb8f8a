#include "artifact/container.h"

#include <algorithm>
#include <cstring>

#include "artifact/program.h"

namespace quench::artifact {
namespace {

constexpr size_t kChecksumEnd = offsetof(Header, formatVersion);
/// The hardware does not prefetch across pages. One page ahead measured best.
constexpr size_t kPrefetchBytes = 4096;
/// How much is summed between two reports of progress.
constexpr size_t kPieceBytes = size_t{4} << 20;

/// Eight interleaved multiply-and-rotate hashes, so that it runs at the speed of memory without
/// special instructions. Each step is a bijection, so a change to one word always shows. It detects
/// damage, not tampering: safety rests on validation.
uint64_t checksum(std::span<const std::byte> bytes, const Progress& progress) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;  // 2^64 over the golden ratio.
  const auto mix = [](uint64_t state, uint64_t word) {
    return std::rotl((state ^ word) * kOddMultiplier, 29);
  };
  std::array<uint64_t, 8> lanes{};
  const auto absorb = [&](const std::byte* block, size_t size) {
    std::array<uint64_t, 8> words{};
    std::memcpy(words.data(), block, size);
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      lanes[lane] = mix(lanes[lane], words[lane]);
    }
  };
  uint64_t total = bytes.size();
  while (bytes.size() >= sizeof(lanes)) {
    const size_t piece = std::min(kPieceBytes, bytes.size() / sizeof(lanes) * sizeof(lanes));
    for (size_t at = 0; at < piece; at += sizeof(lanes)) {
      __builtin_prefetch(&bytes[std::min(at + kPrefetchBytes, bytes.size() - 1)], 0, 2);
      absorb(&bytes[at], sizeof(lanes));
    }
    if (progress) {
      progress(bytes.first(piece));
    }
    bytes = bytes.subspan(piece);
  }
  absorb(bytes.data(), bytes.size());
  for (const uint64_t lane : lanes) {
    total = mix(total, lane);
  }
  return total;
}

}  // namespace

uint64_t weightsOffset(const Header& header) {
  return roundUp(int64_t{sizeof(Header)} + header.metadataBytes, kAlignment);
}

bool beginsAs(std::span<const std::byte> file, const FileKind& kind) {
  return !file.empty() &&
         std::memcmp(file.data(), kind.magic.data(), std::min(file.size(), kind.magic.size())) == 0;
}

Result<Sections> openContainer(std::span<const std::byte> file, const FileKind& kind) {
  QUENCH_REQUIRE(!file.empty(), "the file is empty");
  QUENCH_REQUIRE(beginsAs(file, kind), "it is not a Quench ", kind.name);
  QUENCH_REQUIRE(file.size() >= sizeof(Header), "the ", kind.name, " is truncated: it has only ",
                 file.size(), " bytes");
  Header header;
  std::memcpy(&header, file.data(), sizeof(Header));
  QUENCH_REQUIRE(header.formatVersion == kind.formatVersion, "the ", kind.name,
                 " has format version ", header.formatVersion, ", but this Quench reads version ",
                 kind.formatVersion,
                 header.formatVersion > kind.formatVersion ? "; upgrade Quench" : "");
  const uint64_t start = weightsOffset(header);
  QUENCH_REQUIRE(start <= file.size() && header.weightBytes <= file.size() - start, "the ",
                 kind.name, " is truncated: it has ", file.size(), " of ",
                 start + header.weightBytes, " bytes");
  QUENCH_REQUIRE(header.weightBytes == file.size() - start, "the ", kind.name, " has ",
                 file.size() - start - header.weightBytes, " stray bytes at its end");
  return Sections{file.subspan(sizeof(Header), header.metadataBytes), file.subspan(start)};
}

Status checkChecksum(std::span<const std::byte> file, const Progress& progress,
                     const FileKind& kind) {
  uint64_t stored = 0;
  std::memcpy(&stored, &file[offsetof(Header, checksum)], sizeof(stored));
  QUENCH_REQUIRE(stored == checksum(file.subspan(kChecksumEnd), progress), "the ", kind.name,
                 " is damaged: its checksum does not match");
  return {};
}

void sealContainer(std::span<std::byte> file) {
  const uint64_t sum = checksum(file.subspan(kChecksumEnd), {});
  std::memcpy(&file[offsetof(Header, checksum)], &sum, sizeof(sum));
}

}  // namespace quench::artifact
