#include "data/data_set.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <mutex>

#include "data/array_samples.h"
#include "data/files.h"
#include "data/images/image_input.h"
#include "data/listing.h"
#include "data/memory_guard.h"
#include "data/npy.h"
#include "data/npz.h"
#include "data/onnx_tensor.h"

namespace quench::data {
namespace {

namespace fs = std::filesystem;

// Threads that work through a folder in order straddle a few files at most.
constexpr size_t kOpenStacks = 4;

Error needsNamedArrays(const fs::path& path, std::span<const InputSpec> specs) {
  return fail(path.string(), ": feeds one input, but the model has ",
              specs.empty() ? "none" : join(specs, ", "),
              "; give a .npz with one array for each input name");
}

/// `first` is an `input_0.pb`, with the other inputs beside it.
Result<std::vector<NamedArray>> openTestInputs(const fs::path& first,
                                               std::span<const InputSpec> specs) {
  std::vector<NamedArray> arrays;
  std::error_code ignored;
  for (fs::path path = first; fs::exists(path, ignored);
       path.replace_filename(testInputName(arrays.size()))) {
    QUENCH_ASSIGN(ops::NamedTensor named, readOnnxTensor(path));
    arrays.push_back({named.name, StoredArray(std::move(named.tensor))});
  }
  const auto hasArray = [&](const InputSpec& spec) {
    return std::ranges::find(arrays, spec.name, &NamedArray::name) != arrays.end();
  };
  if (std::ranges::none_of(specs, hasArray)) {
    QUENCH_REQUIRE(arrays.size() == specs.size(), first.string(), ": the model has ", specs.size(),
                   " inputs, but the files here end at ", testInputName(arrays.size() - 1));
    for (size_t index = 0; index < specs.size(); ++index) {
      arrays[index].name = specs[index].name;
    }
  }
  return arrays;
}

Result<std::vector<NamedArray>> openArrays(const fs::path& path, SampleFormat format,
                                           std::span<const InputSpec> specs) {
  if (format == SampleFormat::npz) {
    return openNpz(path);
  }
  if (specs.size() > 1 && path.filename() == testInputName(0)) {
    return openTestInputs(path, specs);
  }
  if (!loneInputOf(specs)) {
    return needsNamedArrays(path, specs);
  }
  std::vector<NamedArray> arrays;
  if (format == SampleFormat::npy) {
    QUENCH_ASSIGN(StoredArray array, openNpy(path));
    arrays.push_back({"", std::move(array)});
  } else {
    QUENCH_ASSIGN(ops::NamedTensor named, readOnnxTensor(path));
    arrays.push_back({"", StoredArray(std::move(named.tensor))});
  }
  return arrays;
}

/// State that the data lacks starts at zero, as small as its range allows.
ops::Tensor initialState(const InputSpec& spec) {
  ops::Extents shape;
  for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
    // A dimension that nothing limits yet is a batch, as a rule.
    const auto [low, high] = spec.rangeOf(axis);
    shape.push_back(high == ops::kMaxElements ? 1 : low);
  }
  return {spec.element, shape};
}

std::vector<ops::Tensor> inOrderOf(std::span<const InputSpec> specs,
                                   std::vector<ops::NamedTensor> given) {
  std::vector<ops::Tensor> inputs;
  for (const InputSpec& spec : specs) {
    const auto found = std::ranges::find(given, spec.name, &ops::NamedTensor::name);
    inputs.push_back(found == given.end() ? initialState(spec) : std::move(found->tensor));
  }
  return inputs;
}

/// The index of the first NaN or positive infinity.
std::optional<int64_t> findUnusable(const ops::Tensor& tensor) {
  return ops::withType(tensor.element(), [&]<class T>() -> std::optional<int64_t> {
    if constexpr (ops::isFloat(ops::elementTypeOf<T>())) {
      using Arithmetic = std::conditional_t<std::is_same_v<T, ops::Half>, float, T>;
      const std::span<const T> values = tensor.as<T>();
      const auto found = std::ranges::find_if(values, [](T value) {
        return !(static_cast<Arithmetic>(value) < std::numeric_limits<Arithmetic>::infinity());
      });
      if (found != values.end()) {
        return found - values.begin();
      }
    }
    return std::nullopt;
  });
}

}  // namespace

class DataSet::Contents {
 public:
  struct Place {
    size_t file = 0;
    std::optional<size_t> stackIndex;
  };

  Contents(Listing listing, std::vector<InputSpec> specs)
      : listing_(std::move(listing)), specs_(std::move(specs)) {}

  /// Counts the samples of every file.
  Status survey(const ops::ImageOptions& imageOptions) {
    bool notedUnusedArrays = false;
    for (size_t file = 0; file < listing_.files.size(); ++file) {
      if (listing_.files[file].format == SampleFormat::image) {
        QUENCH_TRY(prepareForImages(pathOf(file), imageOptions));
        spans_.push_back({size_++, false});
        continue;
      }
      QUENCH_ASSIGN(const auto samples, arraysOf(file));
      spans_.push_back({size_, samples->isStack()});
      size_ += samples->size();
      if (!samples->unusedNames().empty() && !std::exchange(notedUnusedArrays, true)) {
        listing_.notes.push_back(text(pathOf(file).string(), ": skipped the arrays ",
                                      samples->unusedNames(), ", which name no input"));
      }
    }
    return {};
  }

  size_t size() const { return size_; }
  const Listing& listing() const { return listing_; }
  const std::vector<InputSpec>& specs() const { return specs_; }
  bool holdsImages() const { return imageInput_.has_value(); }
  fs::path pathOf(size_t file) const { return listing_.root / listing_.files[file].relativePath; }

  Place locate(size_t index) const {
    const auto span = std::ranges::upper_bound(spans_, index, {}, &Span::firstSample) - 1;
    return {static_cast<size_t>(span - spans_.begin()),
            span->isStack ? std::optional(index - span->firstSample) : std::nullopt};
  }

  Result<Sample> load(const Place& place) const {
    Sample sample{pathOf(place.file).string()};
    if (listing_.files[place.file].format == SampleFormat::image) {
      QUENCH_ASSIGN(const std::string bytes, readFile(sample.source));
      QUENCH_ASSIGN(ops::Tensor input,
                    within(guardMemory([&] { return imageInput_->load(bytes); }), sample.source));
      sample.inputs = inOrderOf(specs_, {{loneInputOf(specs_)->name, std::move(input)}});
      return sample;
    }
    QUENCH_ASSIGN(const auto samples, arraysOf(place.file));
    const auto row = static_cast<int64_t>(place.stackIndex.value_or(0));
    QUENCH_REQUIRE(row < samples->size(), sample.source, ": changed while it was being read");
    sample.source += place.stackIndex ? text('[', row, ']') : "";
    sample.isRowOfBatch = samples->stacksAsBatch();
    QUENCH_ASSIGN(auto given,
                  within(guardMemory([&] { return samples->load(row); }), sample.source));
    sample.inputs = inOrderOf(specs_, std::move(given));
    return sample;
  }

 private:
  using SharedArrays = std::shared_ptr<const ArraySamples>;

  /// The samples of one file.
  struct Span {
    size_t firstSample = 0;
    bool isStack = false;
  };

  Status prepareForImages(const fs::path& path, const ops::ImageOptions& options) {
    const InputSpec* lone = loneInputOf(specs_);
    if (!lone) {
      return needsNamedArrays(path, specs_);
    }
    if (!imageInput_) {
      QUENCH_ASSIGN(imageInput_, within(ImageInput::create(*lone, options), path.string()));
    }
    return {};
  }

  /// Stacks stay open for their next sample.
  Result<SharedArrays> arraysOf(size_t file) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& [openFile, samples] : openStacks_) {
      if (openFile == file) {
        return samples;
      }
    }
    const fs::path path = pathOf(file);
    QUENCH_ASSIGN(auto arrays, openArrays(path, listing_.files[file].format, specs_));
    QUENCH_ASSIGN(auto matched,
                  within(ArraySamples::match(std::move(arrays), specs_), path.string()));
    auto samples = std::make_shared<const ArraySamples>(std::move(matched));
    if (samples->size() > 1) {
      openStacks_.emplace_front(file, samples);
      openStacks_.resize(std::min(openStacks_.size(), kOpenStacks));
    }
    return samples;
  }

  Listing listing_;
  std::vector<InputSpec> specs_;
  std::optional<ImageInput> imageInput_;
  /// One for each of the listing's files.
  std::vector<Span> spans_;
  size_t size_ = 0;
  mutable std::mutex mutex_;
  mutable std::deque<std::pair<size_t, SharedArrays>> openStacks_;
};

Result<DataSet> DataSet::open(const fs::path& path, std::vector<InputSpec> specs,
                              const ops::ImageOptions& imageOptions) {
  QUENCH_ASSIGN(Listing listing, listSampleFiles(path, specs.size()));
  const auto contents = std::make_shared<Contents>(std::move(listing), std::move(specs));
  QUENCH_TRY(contents->survey(imageOptions));
  return DataSet(contents);
}

DataSet DataSet::select(std::vector<size_t> indices) const {
  for (size_t& index : indices) {
    index = indexInContents(index);
  }
  DataSet view(contents_);
  view.selection_ = std::make_shared<const std::vector<size_t>>(std::move(indices));
  return view;
}

size_t DataSet::size() const { return selection_ ? selection_->size() : contents_->size(); }

const std::vector<InputSpec>& DataSet::specs() const { return contents_->specs(); }

bool DataSet::isStreaming() const { return std::ranges::any_of(specs(), &InputSpec::isState); }

bool DataSet::continuesStream(size_t index) const {
  if (!isStreaming() || index == 0 || indexInContents(index) != indexInContents(index - 1) + 1) {
    return false;
  }
  if (const std::optional<size_t> row = stackIndex(index)) {
    return *row > 0;
  }
  return !stackIndex(index - 1) &&
         relativePath(index).parent_path() == relativePath(index - 1).parent_path();
}

Result<Sample> DataSet::load(size_t index) const {
  QUENCH_REQUIRE(index < size(), "there is no sample ", index, " among ", size());
  QUENCH_ASSIGN(Sample sample, contents_->load(contents_->locate(indexInContents(index))));
  sample.continuesStream = continuesStream(index);
  return sample;
}

bool DataSet::isFolder() const { return contents_->listing().isFolder; }

bool DataSet::holdsImages() const { return contents_->holdsImages(); }

fs::path DataSet::relativePath(size_t index) const {
  return contents_->listing().files[contents_->locate(indexInContents(index)).file].relativePath;
}

std::optional<size_t> DataSet::stackIndex(size_t index) const {
  return contents_->locate(indexInContents(index)).stackIndex;
}

const std::vector<std::string>& DataSet::notes() const { return contents_->listing().notes; }

Status checkCalibrationValues(const Sample& sample, std::span<const InputSpec> specs) {
  for (size_t input = 0; input < sample.inputs.size(); ++input) {
    if (const std::optional<int64_t> index = findUnusable(sample.inputs[input])) {
      const bool isNan = std::isnan(ops::elementAsDouble(sample.inputs[input], *index));
      return fail(sample.source, ": input '", specs[input].name, "' holds ",
                  isNan ? "NaN" : "infinity", " at element ", *index,
                  "; correct or remove this sample");
    }
  }
  return {};
}

}  // namespace quench::data
