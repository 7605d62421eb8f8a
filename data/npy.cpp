#include "data/npy.h"

#include <algorithm>
#include <charconv>

#include "base/integers.h"
#include "data/descriptor.h"
#include "data/files.h"

namespace quench::data {
namespace {

using ops::ElementType;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kVersionEnd = 8;
constexpr int64_t kDataAlignment = 64;
// NumPy's own reader stops at 10,000 bytes.
constexpr int64_t kMaxHeaderBytes = 16384;

/// NumPy's name for a type, without the byte order: "f4", "u1", "b1".
std::string typeCode(ElementType element) {
  return text(toString(element)[0], ops::byteWidth(element));
}

void skipSpaces(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
}

bool consume(std::string_view& rest, std::string_view token) {
  skipSpaces(rest);
  const bool found = rest.starts_with(token);
  rest.remove_prefix(found ? token.size() : 0);
  return found;
}

/// The header is a Python dictionary. This is its text from the value of `key` on.
Result<std::string_view> valueOf(std::string_view header, std::string_view key) {
  const size_t start = header.find(text('\'', key, '\''));
  std::string_view rest = start == std::string::npos ? "" : header.substr(start + key.size() + 2);
  QUENCH_REQUIRE(consume(rest, ":"), "its header is corrupt: '", key, "' is missing");
  return rest;
}

Status parseType(std::string_view value, ArrayLayout& layout) {
  QUENCH_REQUIRE(consume(value, "'"), "holds records; save a plain array of numbers");
  const std::string_view name = value.substr(0, value.find('\''));
  const std::string_view code = name.substr(std::min(name.find_first_not_of("<>|="), name.size()));
  QUENCH_REQUIRE(!code.starts_with('O'),
                 "holds pickled Python objects, which are never loaded; save an array of numbers");
  layout.bigEndian = name.starts_with('>');
  for (size_t index = 0; index < enumNames(layout.element).size(); ++index) {
    layout.element = static_cast<ElementType>(index);
    if (code == typeCode(layout.element)) {
      return {};
    }
  }
  return fail("has the dtype '", name, "'; save an array of floats, integers or booleans");
}

Result<ops::Extents> parseShape(std::string_view value) {
  constexpr std::string_view kCorrupt = "its header is corrupt: the shape is not a tuple of sizes";
  QUENCH_REQUIRE(consume(value, "("), kCorrupt);
  ops::Extents shape;
  while (!consume(value, ")")) {
    QUENCH_REQUIRE(shape.size() < ops::kMaxRank, "its rank is above the limit of ", ops::kMaxRank);
    int64_t extent = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), extent);
    QUENCH_REQUIRE(error == std::errc() && extent >= 0, kCorrupt);
    shape.push_back(extent);
    value.remove_prefix(end - value.data());
    consume(value, "L");  // Python 2 marked long integers.
    consume(value, ",");
  }
  return shape;
}

Result<ArrayLayout> parseHeader(std::string header) {
  std::ranges::replace(header, '"', '\'');
  ArrayLayout layout;
  QUENCH_ASSIGN(const std::string_view type, valueOf(header, "descr"));
  QUENCH_TRY(parseType(type, layout));
  QUENCH_ASSIGN(std::string_view order, valueOf(header, "fortran_order"));
  layout.fortranOrder = consume(order, "True");
  QUENCH_REQUIRE(layout.fortranOrder || consume(order, "False"),
                 "its header is corrupt: 'fortran_order' is neither True nor False");
  QUENCH_ASSIGN(const std::string_view shape, valueOf(header, "shape"));
  QUENCH_ASSIGN(layout.shape, parseShape(shape));
  QUENCH_TRY(ops::checkLimits({layout.element, ops::shapeOf(layout.shape)}));
  return layout;
}

Result<StoredArray> openFile(const std::filesystem::path& path) {
  std::error_code ignored;
  QUENCH_REQUIRE(!std::filesystem::is_other(path, ignored),
                 "is a pipe or a device; save the array in a file");
  QUENCH_ASSIGN(Descriptor opened, Descriptor::openToRead(path));
  const auto file = std::make_shared<const Descriptor>(std::move(opened));
  return openNpy(
      [file](int64_t offset, std::span<std::byte> buffer) { return file->readAt(offset, buffer); },
      file->size());
}

}  // namespace

Result<StoredArray> openNpy(const ReadBytes& readBytes, int64_t size) {
  // Reading only forwards spares a compressed stream from starting again.
  std::string start;
  const auto extendTo = [&](int64_t length) -> Status {
    QUENCH_REQUIRE(length <= size, "is truncated within its header");
    const int64_t known = std::ssize(start);
    start.resize(std::max(length, known));
    return readBytes(known, std::as_writable_bytes(std::span(start)).subspan(known));
  };
  QUENCH_TRY(extendTo(std::min(size, kVersionEnd)));
  if (!start.starts_with(kMagic)) {
    QUENCH_TRY(extendTo(std::min(size, kMaxHeaderBytes)));
    return fail(describeMismatch(start, "a NumPy array"));
  }
  QUENCH_TRY(extendTo(kVersionEnd));
  const int version = static_cast<uint8_t>(start[kMagic.size()]);
  QUENCH_REQUIRE(version >= 1 && version <= 3, "has the unknown .npy format version ", version);

  const int64_t headerStart = kVersionEnd + (version == 1 ? 2 : 4);
  QUENCH_TRY(extendTo(headerStart));
  int64_t headerBytes = 0;
  for (int64_t index = headerStart - 1; index >= kVersionEnd; --index) {
    headerBytes = headerBytes << 8 | static_cast<uint8_t>(start[index]);
  }
  QUENCH_REQUIRE(headerBytes <= kMaxHeaderBytes, "its header of ", headerBytes,
                 " bytes is beyond the limit of ", kMaxHeaderBytes);
  QUENCH_TRY(extendTo(headerStart + headerBytes));
  QUENCH_ASSIGN(ArrayLayout layout, parseHeader(start.substr(headerStart)));
  layout.offset = std::ssize(start);

  const ops::TensorView contents{layout.element, layout.shape};
  QUENCH_REQUIRE(contents.byteSize() <= size - layout.offset, "is truncated: ", contents.type(),
                 " needs ", contents.byteSize(), " bytes, but it holds ", size - layout.offset);
  return StoredArray(layout, readBytes);
}

Result<StoredArray> openNpy(const std::filesystem::path& path) {
  return within(openFile(path), path.string());
}

Result<ops::Tensor> readNpy(const std::filesystem::path& path) {
  QUENCH_ASSIGN(const StoredArray array, openNpy(path));
  return within(array.read(), path.string());
}

std::string encodeNpy(const ops::TensorView& tensor) {
  std::string header = text("{'descr': '", ops::byteWidth(tensor.element) == 1 ? '|' : '<',
                            typeCode(tensor.element), "', 'fortran_order': False, 'shape': (",
                            join(tensor.shape, ", "), tensor.rank() == 1 ? "," : "", "), }");
  constexpr int64_t kHeaderStart = kVersionEnd + 2;
  header.resize(roundUp(kHeaderStart + std::ssize(header) + 1, kDataAlignment) - kHeaderStart, ' ');
  header.back() = '\n';
  const std::string_view data(reinterpret_cast<const char*>(tensor.data), tensor.byteSize());
  return text(kMagic, '\1', '\0', static_cast<char>(header.size() & 0xff),
              static_cast<char>(header.size() >> 8), header, data);
}

Status writeNpy(const std::filesystem::path& path, const ops::TensorView& tensor) {
  return writeFile(path, encodeNpy(tensor));
}

}  // namespace quench::data
