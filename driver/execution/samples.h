// Data sets as the commands use them: opened for a graph, and read with a progress report.
#pragma once

#include <functional>

#include "artifact/state.h"
#include "data/data_set.h"
#include "driver/text/reporter.h"
#include "ops/graph.h"

namespace quench::driver {

std::vector<data::InputSpec> inputSpecsOf(const ops::Graph& graph,
                                          std::span<const artifact::StatePair> states = {});
void markStates(std::span<data::InputSpec> specs, std::span<const artifact::StatePair> states);

/// Also passes on what the user should know about the data. With states, run the samples through a
/// `Stream`.
Result<data::DataSet> openSamples(const std::filesystem::path& path, const ops::Graph& graph,
                                  const ops::ImageOptions& image, Reporter& reporter,
                                  std::span<const artifact::StatePair> states = {});

/// As on the command line.
std::string flagsOf(const ops::ImageOptions& image);

/// An array that is too long for a range of sizes also reads as a stack of single rows, but that
/// axis need not be a batch.
Status checkRowsAreSamples(const ops::Graph& graph, const data::Sample& sample);

/// Calibration and comparison do take such rows as samples, since a data set is often one array.
Status warnIfRowsAreSamples(const ops::Graph& graph, const data::DataSet& samples,
                            Reporter& reporter);

/// Visits at most `limit` samples in order, as `visit(index, sample)`. They are spread evenly over
/// the set, unless they are frames, which must be consecutive.
Status forEachSample(const data::DataSet& samples, std::string_view task, Reporter& reporter,
                     const std::function<Status(size_t, const data::Sample&)>& visit,
                     size_t limit = SIZE_MAX);

}  // namespace quench::driver
