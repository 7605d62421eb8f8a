#include "data/listing.h"

#include <algorithm>
#include <optional>

#include "data/files.h"

namespace quench::data {
namespace {

namespace fs = std::filesystem;

constexpr size_t kStraysNamed = 3;
constexpr std::string_view kFormats = "a JPEG, PNG or BMP image, or a .npy, .npz or .pb file";

/// What the file's name promises, or nothing if that is not a sample.
std::string_view promisedContents(const fs::path& path) {
  const std::string extension = lowerCase(path.extension().string());
  if (extension == ".jpg" || extension == ".jpeg" || extension == ".png" || extension == ".bmp") {
    return "a JPEG, PNG or BMP image";
  }
  if (extension == ".npy" || extension == ".npz") {
    return "a NumPy file";
  }
  return extension == ".pb" ? "an ONNX tensor" : "";
}

std::optional<SampleFormat> formatOf(const fs::path& path, std::string_view start) {
  switch (kindOf(start)) {
    case FileKind::jpeg:
    case FileKind::png:
    case FileKind::bmp:
      return SampleFormat::image;
    case FileKind::npy:
      return SampleFormat::npy;
    case FileKind::zip:
      return SampleFormat::npz;
    case FileKind::other:
      break;
  }
  if (lowerCase(path.extension().string()) == ".pb") {
    return SampleFormat::onnx_tensor;
  }
  return std::nullopt;
}

Result<SampleFormat> requireFormat(const fs::path& path) {
  std::error_code ignored;
  QUENCH_REQUIRE(!fs::is_other(path, ignored), path.string(),
                 ": is a pipe or a device; save the samples in a file");
  QUENCH_ASSIGN(const std::string start, readFileStart(path));
  const std::optional<SampleFormat> format = formatOf(path, start);
  const std::string_view promised = promisedContents(path);
  QUENCH_REQUIRE(format, path.string(), ": ",
                 describeMismatch(start, promised.empty() ? kFormats : promised));
  return *format;
}

/// Nothing for a stray file. One that is named like a sample has to be a sample.
Result<std::optional<SampleFormat>> formatInFolder(const fs::path& path) {
  if (isNamedLikeSample(path)) {
    QUENCH_ASSIGN(const SampleFormat format, requireFormat(path));
    return format;
  }
  // Spreadsheets and much else are ZIP archives, so here only its name can make a file a .npz.
  const Result<SampleFormat> format = requireFormat(path);
  return format.ok() && *format != SampleFormat::npz ? std::optional(*format) : std::nullopt;
}

bool isTestFile(const fs::path& path, std::string_view prefix) {
  const std::string stem = path.stem().string();
  return path.extension() == ".pb" && stem.starts_with(prefix) &&
         stem.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
}

/// Whether this is ONNX test data that is no sample of its own.
bool accompaniesTestInput(const fs::path& path, size_t inputCount) {
  const bool isLaterInput = isTestFile(path, "input_") && path.filename() != testInputName(0);
  std::error_code ignored;
  return (isTestFile(path, "output_") || (isLaterInput && inputCount > 1)) &&
         fs::exists(path.parent_path() / testInputName(0), ignored);
}

/// Adds the visible files below `folders.back()`. The folders before it are those that lead to it.
Status walk(std::vector<fs::path>& folders, const std::string& prefix,
            std::vector<std::string>& found) {
  std::error_code error;
  fs::directory_iterator entries(folders.back(), error);
  for (; !error && entries != fs::directory_iterator(); entries.increment(error)) {
    const std::string name = entries->path().filename().string();
    std::error_code ignored;
    const auto isThisEntry = [&](const fs::path& folder) {
      return fs::equivalent(folder, entries->path(), ignored);
    };
    if (name.starts_with('.')) {
      continue;
    }
    if (!entries->is_directory(ignored)) {
      found.push_back(prefix + name);
    } else if (std::ranges::none_of(folders, isThisEntry)) {  // A link may lead back up.
      folders.push_back(entries->path());
      QUENCH_TRY(walk(folders, text(prefix, name, '/'), found));
      folders.pop_back();
    }
  }
  QUENCH_REQUIRE(!error, folders.back().string(), ": ", lowerCase(error.message()));
  return {};
}

std::string nameSome(std::span<const std::string> names) {
  const size_t named = std::min(names.size(), kStraysNamed);
  return text(join(names.first(named), ", "),
              named < names.size() ? text(" and ", names.size() - named, " more") : "");
}

Result<Listing> listFolder(const fs::path& folder, size_t inputCount) {
  std::vector<fs::path> folders{folder};
  std::vector<std::string> names;
  QUENCH_TRY(walk(folders, "", names));
  std::ranges::sort(names);

  Listing listing{folder, /*isFolder=*/true};
  std::vector<std::string> strays;
  for (std::string& name : names) {
    if (accompaniesTestInput(folder / name, inputCount)) {
      continue;
    }
    QUENCH_ASSIGN(const std::optional<SampleFormat> format, formatInFolder(folder / name));
    if (format) {
      listing.files.push_back({std::move(name), *format});
    } else {
      strays.push_back(std::move(name));
    }
  }
  QUENCH_REQUIRE(!listing.files.empty(), folder.string(), ": the folder ",
                 strays.empty() ? "is empty" : "holds only " + nameSome(strays), "; a sample is ",
                 kFormats);
  if (!strays.empty()) {
    listing.notes.push_back(
        text(folder.string(), ": skipped ", nameSome(strays), "; a sample is ", kFormats));
  }
  return listing;
}

}  // namespace

Result<Listing> listSampleFiles(const fs::path& path, size_t inputCount) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    return listFolder(path, inputCount);
  }
  QUENCH_ASSIGN(const SampleFormat format, requireFormat(path));
  return Listing{path.parent_path(), /*isFolder=*/false, {{path.filename().string(), format}}};
}

bool isNamedLikeSample(const fs::path& path) { return !promisedContents(path).empty(); }

std::string testInputName(size_t index) { return text("input_", index, ".pb"); }

}  // namespace quench::data
