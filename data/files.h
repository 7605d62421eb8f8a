// Reading, writing, recognising and naming files. Every error here starts with the file's path.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace quench::data {

Result<std::string> readFile(const std::filesystem::path& path);
/// Enough of the file's start for `kindOf` and `describeContents`.
Result<std::string> readFileStart(const std::filesystem::path& path);

/// Writes a temporary file and renames it, so a failure leaves no partial file and an existing one
/// as it was. A symbolic link stays and its target is replaced. Devices and pipes are written to.
Status writeFile(const std::filesystem::path& path, std::string_view bytes);
/// Says whether `writeFile` can be expected to work, and changes nothing.
Status checkWritable(const std::filesystem::path& path);
/// Creates the folder and those above it, unless it exists.
Status createFolder(const std::filesystem::path& path);

/// The formats that samples come in and that their first bytes give away.
enum class FileKind : uint8_t { other, jpeg, png, bmp, npy, zip };

FileKind kindOf(std::string_view bytes);
/// Such as "a Git LFS pointer", judged by the first bytes. Empty if they say nothing.
std::string describeContents(std::string_view bytes);
/// "is a web page, not EXPECTED", or "is not EXPECTED" when the contents are unknown.
std::string describeMismatch(std::string_view bytes, std::string_view expected);

/// A file stem for each name: portable characters only, and distinct even where case is ignored.
std::vector<std::string> fileNamesFor(std::span<const std::string> names);

/// Changes ASCII letters only, whatever the locale.
std::string lowerCase(std::string_view word);

}  // namespace quench::data
