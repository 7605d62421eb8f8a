// Matches a file's arrays to a model's inputs, and finds how many samples they hold.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/input_spec.h"
#include "data/stored_array.h"

namespace quench::data {

/// Errors leave it to the caller to name the file. Threads may share one.
class ArraySamples {
 public:
  /// Arrays are found by name, except that a lone array feeds a lone input whatever its name. State
  /// may be missing, or be given once for a whole stack.
  static Result<ArraySamples> match(std::vector<NamedArray> arrays,
                                    std::span<const InputSpec> specs);

  int64_t size() const { return size_; }
  bool isStack() const;
  /// Whether the stack's axis takes the place of each input's batch of 1.
  bool stacksAsBatch() const;
  /// The arrays that feed no input.
  const std::vector<std::string>& unusedNames() const { return unusedNames_; }
  /// Gives the inputs that have arrays.
  Result<std::vector<ops::NamedTensor>> load(int64_t index) const;

 private:
  struct Feed {
    InputSpec spec;
    StoredArray array;
    ops::Extents sampleShape;
    bool stacked = false;

    int64_t sampleCount() const { return stacked ? array.shape()[0] : 1; }
  };

  Status countSamples();
  static Result<Feed> fit(StoredArray array, const InputSpec& spec);

  std::vector<Feed> feeds_;
  int64_t size_ = 1;
  std::vector<std::string> unusedNames_;
};

}  // namespace quench::data
