#include "targets/opencl/blob.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace quench::opencl {
namespace {

constexpr std::array<char, 4> kMagic{'Q', 'O', 'C', 'L'};
constexpr uint32_t kFormat = 1;

/// The metadata, the weights and the schedules follow, each from a multiple of 8 bytes. Every
/// format begins with the first two fields.
struct Header {
  std::array<char, 4> magic = kMagic;
  uint32_t format = kFormat;
  /// Of all that follows it.
  uint64_t checksum = 0;
  std::array<uint64_t, 3> sizes{};
};
static_assert(sizeof(Header) == 40 && sizeof(Schedule) == 4, "these are stored as they are");

uint64_t checksumOf(std::string_view blob) { return hashOf(blob.substr(offsetof(Header, sizes))); }
uint64_t aligned(uint64_t size) { return (size + 7) / 8 * 8; }

void checkIntact(bool condition, const std::string& fault) {
  if (!condition) {
    throw std::runtime_error("the OpenCL blob is damaged: " + fault + "; compile the model again");
  }
}

}  // namespace

uint64_t hashOf(std::string_view bytes, uint64_t seed) {
  for (const char byte : bytes) {
    seed = (seed ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  }
  return seed;
}

quench_region openRegion(quench_bytes metadata, quench_bytes weights) {
  quench_region region;
  quench_message message;
  if (quench_region_open(&region, metadata, weights, &message) != QUENCH_OK) {
    throw std::runtime_error(message.text);
  }
  return region;
}

Blob Blob::read(quench_bytes bytes) {
  const std::string_view all(static_cast<const char*>(bytes.data), bytes.size);
  Header header;
  checkIntact(all.size() >= sizeof(header), "it has only " + std::to_string(all.size()) + " bytes");
  std::memcpy(&header, all.data(), sizeof(header));
  checkIntact(header.magic == kMagic && header.format > 0, "it does not begin as one does");
  if (header.format > kFormat) {
    throw std::runtime_error("the OpenCL blob has format " + std::to_string(header.format) +
                             ", but version " QUENCH_OPENCL_VERSION
                             " of the plugin reads formats up to " +
                             std::to_string(kFormat) + "; upgrade the plugin");
  }
  checkIntact(header.checksum == checksumOf(all), "its checksum does not match");

  size_t offset = sizeof(header);
  const auto take = [&](uint64_t size) {
    checkIntact(size <= all.size() && aligned(size) <= all.size() - offset, "it is cut short");
    const quench_bytes part{all.data() + offset, static_cast<size_t>(size)};
    offset += aligned(size);
    return part;
  };
  Blob blob{take(header.sizes[0]), take(header.sizes[1])};
  const quench_bytes schedules = take(header.sizes[2]);
  const auto* first = static_cast<const Schedule*>(schedules.data);
  const size_t count = schedules.size / sizeof(Schedule);
  blob.schedules.assign(first, first + count);
  return blob;
}

void Blob::write(quench_sink sink) const {
  Header header;
  std::string all(sizeof(header), '\0');
  const std::array<quench_bytes, 3> parts{
      metadata, weights, quench_bytes{schedules.data(), schedules.size() * sizeof(Schedule)}};
  for (size_t index = 0; index < parts.size(); ++index) {
    header.sizes[index] = parts[index].size;
    all.append(std::string_view(static_cast<const char*>(parts[index].data), parts[index].size));
    all.resize(aligned(all.size()));
  }
  std::memcpy(all.data(), &header, sizeof(header));
  header.checksum = checksumOf(all);
  std::memcpy(all.data(), &header, sizeof(header));
  sink.write(sink.context, all.data(), all.size());
}

Plan Blob::plan() const {
  quench_region region;
  quench_message message;
  checkIntact(quench_region_open(&region, metadata, weights, &message) == QUENCH_OK,
              "its region cannot be read");
  checkIntact(
      schedules.size() == region.op_count && std::ranges::all_of(schedules, &Schedule::isValid),
      "its schedules do not suit its ops");
  try {
    return makePlan(region, schedules);
  } catch (const Declined& declined) {
    throw std::runtime_error(
        std::string("the OpenCL blob holds a region that version " QUENCH_OPENCL_VERSION
                    " of the plugin cannot run: ") +
        declined.what() + "; upgrade the plugin");
  }
}

}  // namespace quench::opencl
