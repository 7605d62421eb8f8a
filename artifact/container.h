// The file around the metadata: a fixed header, the FlatBuffer, then the weight segment.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "base/named_enum.h"

namespace quench::artifact {

static_assert(std::endian::native == std::endian::little, "artifacts are read in place");

inline constexpr uint32_t kFormatVersion = 1;
/// As in PNG, the bytes around the name expose a transfer that mangles text.
inline constexpr std::array<uint8_t, 8> kMagic{0x89, 'Q', 'N', 'C', 'H', '\r', '\n', 0x1a};

/// A kind of file that has this container. Golden files are the other.
struct FileKind {
  /// For messages.
  std::string_view name;
  std::array<uint8_t, 8> magic;
  uint32_t formatVersion;
};
inline constexpr FileKind kArtifactFile{"artifact", kMagic, kFormatVersion};

/// What an artifact may list as required: symbolic dimensions, regions with any stripped constants,
/// fixed-point rescales, and preprocessing that is part of the graph.
QUENCH_NAMED_ENUM(Feature, dynamic_shapes, regions, fixed_point, frames);

/// The metadata follows at once, and the weights start at the next multiple of 64 bytes.
struct Header {
  std::array<uint8_t, 8> magic = kMagic;
  /// Of everything after this field.
  uint64_t checksum = 0;
  uint32_t formatVersion = kFormatVersion;
  uint32_t metadataBytes = 0;
  uint64_t weightBytes = 0;
};

struct Sections {
  std::span<const std::byte> metadata;
  std::span<const std::byte> weights;
};

/// Where the weight segment starts.
uint64_t weightsOffset(const Header& header);

/// Whether the file has that magic number, as far as it goes.
bool beginsAs(std::span<const std::byte> file, const FileKind& kind);

/// Checks the header and the sizes.
Result<Sections> openContainer(std::span<const std::byte> file,
                               const FileKind& kind = kArtifactFile);

/// Hears of each piece of a file, in order, once that has been read.
using Progress = std::function<void(std::span<const std::byte> piece)>;

/// For a file that has passed `openContainer`.
Status checkChecksum(std::span<const std::byte> file, const Progress& progress,
                     const FileKind& kind = kArtifactFile);

/// Stores the checksum in a file that is otherwise complete.
void sealContainer(std::span<std::byte> file);

}  // namespace quench::artifact
