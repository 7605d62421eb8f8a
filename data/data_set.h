// The DATA of the command line: an image, an array file or a folder of those, seen as a list of
// samples for one model. docs/data.md describes the forms.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "data/input_spec.h"
#include "ops/image_options.h"
#include "ops/tensor.h"

namespace quench::data {

struct Sample {
  /// For messages: the file's path, followed by `[3]` in a stack.
  std::string source;
  /// In the order of the specs, and of their element types.
  std::vector<ops::Tensor> inputs;
  /// It is a row of a stack whose axis takes the place of the inputs' batch axis.
  bool isRowOfBatch = false;
  /// It is the frame after the sample before it, whose state replaces that in `inputs`.
  bool continuesStream = false;
};

/// Samples stay on disk until they are loaded. Copies share their state and are cheap.
class DataSet {
 public:
  /// Checks every file's kind and every array's shape. A data set is never empty.
  static Result<DataSet> open(const std::filesystem::path& path, std::vector<InputSpec> specs,
                              const ops::ImageOptions& imageOptions);

  /// A view of these samples, of which there must be some. A stream starts afresh at each gap.
  DataSet select(std::vector<size_t> indices) const;

  size_t size() const;
  const std::vector<InputSpec>& specs() const;
  /// Whether some inputs are state, so that the samples are frames.
  bool isStreaming() const;
  /// Each stack is a stream, and so are the other files of each folder.
  bool continuesStream(size_t index) const;
  /// Safe to call from several threads. Stacks are read fastest in rising order.
  Result<Sample> load(size_t index) const;

  bool isFolder() const;
  /// Whether any sample is an image.
  bool holdsImages() const;
  /// Of the sample's file, below the folder. For a single file, its name.
  std::filesystem::path relativePath(size_t index) const;
  /// The sample's position in its file, if that file is a stack.
  std::optional<size_t> stackIndex(size_t index) const;
  /// What the user should know was left out.
  const std::vector<std::string>& notes() const;

 private:
  class Contents;

  explicit DataSet(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  size_t indexInContents(size_t index) const { return selection_ ? (*selection_)[index] : index; }

  std::shared_ptr<const Contents> contents_;
  /// Null for all samples.
  std::shared_ptr<const std::vector<size_t>> selection_;
};

/// Refuses NaN and positive infinity, which would make any calibrated range meaningless. Negative
/// infinity is how attention masks are written, and is an error only where it would be quantized.
Status checkCalibrationValues(const Sample& sample, std::span<const InputSpec> specs);

}  // namespace quench::data
