#include "driver/tensor_dump.h"

#include "data/files.h"
#include "data/npy.h"
#include "driver/json.h"

namespace quench::driver {

TensorDump::TensorDump(const ops::Graph& graph, std::filesystem::path folder)
    : graph_(graph), folder_(std::move(folder)), status_(data::createFolder(folder_)) {}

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
      folder_ / "index.json",
      dumpIndexJson(graph_, written_, [&](ops::ValueId id) { return fileNameOf(id); }));
}

}  // namespace quench::driver
