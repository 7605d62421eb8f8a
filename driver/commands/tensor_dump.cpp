#include "driver/commands/tensor_dump.h"

#include "data/files.h"
#include "data/npy.h"
#include "driver/commands/json.h"

namespace quench::driver {
namespace {

constexpr std::string_view kIndexName = "index.json";

}  // namespace

TensorDump::TensorDump(const ops::Graph& graph, std::filesystem::path folder)
    : graph_(graph), folder_(std::move(folder)), status_(data::createFolder(folder_)) {
  // If this dump fails halfway, an earlier index would pass its mix of tensors off as one run.
  std::error_code ignored;
  std::filesystem::remove(folder_ / kIndexName, ignored);
}

std::string TensorDump::fileNameOf(ops::ValueId id) const {
  const std::string& name = graph_.values[id].name;
  std::string number = text(id);
  number.insert(0, text(graph_.values.size()).size() - number.size(), '0');
  return text(number, name.empty() ? "" : "-" + data::fileNamesFor({&name, 1})[0], ".npy");
}

TensorObserver TensorDump::observer() {
  return [this](ops::ValueId id, const ops::TensorView& tensor) {
    if (status_.ok()) {
      status_ = data::writeNpy(folder_ / fileNameOf(id), tensor);
      written_.push_back(id);
    }
  };
}

Status TensorDump::finish() {
  QUENCH_TRY(status_);
  return data::writeFile(
      folder_ / kIndexName,
      dumpIndexJson(graph_, written_, [&](ops::ValueId id) { return fileNameOf(id); }));
}

}  // namespace quench::driver
