// The order in which a band's layers make their rows. The runtime follows it, and the compiler
// walks through it to see what a band would cost.
//
// The last layer asks for the rows that it needs, and so on up the band. Every other layer keeps
// its latest rows in a window, which slides down the image.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "ops/graph.h"

namespace quench::artifact {

class RowPlan {
 public:
  /// One layer's rows as another reads them.
  struct Link {
    size_t layer;
    ops::WindowAxis window;
  };

  /// Consecutive ops that run as one. The caller fills in the first three members.
  struct Layer {
    uint32_t first = 0;
    uint32_t count = 0;
    /// It starts and stops at multiples of this many rows.
    int64_t unit = 1;
    int64_t height = 0;
    /// The most rows that it makes at a time.
    int64_t stride = 0;
    /// Those that need a window: its last, and any other that later layers read.
    std::vector<ops::ValueId> results;
    std::vector<Link> sources;
    std::vector<Link> readers;
  };

  /// A layer is to make rows [begin, end), and may forget those above `top`.
  struct Turn {
    size_t layer;
    int64_t top;
    int64_t begin;
    int64_t end;
  };

  /// The layers are those of a valid band, whose last makes `rows` at a time.
  RowPlan(const ops::Graph& graph, std::vector<Layer> layers, int64_t rows);

  std::span<const Layer> layers() const { return layers_; }
  void setRows(int64_t rows);

  /// Calls `visit(turn)` until the last layer has made rows [begin, end) of one image. `done` has
  /// room for a number for each layer.
  template <class Visitor>
  void walk(int64_t begin, int64_t end, int64_t* done, const Visitor& visit) const {
    done[layers_.size() - 1] = begin;
    for (size_t layer = layers_.size() - 1; layer-- > 0;) {
      const int64_t first = firstNeeded(layer, done);
      done[layer] = first == layers_[layer].height ? first : first - first % layers_[layer].unit;
    }
    pull(layers_.size() - 1, end, done, visit);
  }

 private:
  /// The first row of a layer that its readers have yet to read.
  int64_t firstNeeded(size_t layer, const int64_t* done) const;

  template <class Visitor>
  void pull(size_t index, int64_t end, int64_t* done, const Visitor& visit) const {
    const Layer& layer = layers_[index];
    end = std::min(layer.unit > 1 ? roundUp(end, layer.unit) : end, layer.height);
    while (done[index] < end) {
      const int64_t next = std::min(done[index] + layer.stride, end);
      for (const auto& [source, window] : layer.sources) {
        pull(source, window.source(next - 1, window.size - 1) + 1, done, visit);
      }
      visit(Turn{index, std::min(firstNeeded(index, done), done[index]), done[index], next});
      done[index] = next;
    }
  }

  std::vector<Layer> layers_;
};

/// The bytes of one row of a dense image.
int64_t imageRowBytes(const ops::TensorType& type);

}  // namespace quench::artifact
