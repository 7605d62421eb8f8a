// Finds the files that hold samples, given a file or a folder.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/result.h"

namespace quench::data {

enum class SampleFormat : uint8_t { image, npy, npz, onnx_tensor };

struct SampleFile {
  /// Below the listing's root, with `/` between folders.
  std::string relativePath;
  SampleFormat format = SampleFormat::image;
};

struct Listing {
  /// The folder itself, or the one that holds the single file.
  std::filesystem::path root;
  bool isFolder = false;
  /// Never empty, and in the bytewise order of their paths.
  std::vector<SampleFile> files;
  std::vector<std::string> notes;
};

/// Contents decide a file's format, and its extension counts only where they say nothing. Of ONNX
/// test data, `output_N.pb` is left out, and so is all but `input_0.pb` if `inputCount` is above 1.
Result<Listing> listSampleFiles(const std::filesystem::path& path, size_t inputCount);

/// Whether the extension is one that samples have.
bool isNamedLikeSample(const std::filesystem::path& path);

/// `input_N.pb`, the name that ONNX test data gives a model's input.
std::string testInputName(size_t index);

}  // namespace quench::data
