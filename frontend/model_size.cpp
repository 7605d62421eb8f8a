#include "frontend/model_size.h"

#include <algorithm>
#include <array>

#include "onnx/onnx_pb.h"

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format_lite.h"

namespace quench::frontend {
namespace {

using google::protobuf::internal::WireFormatLite;

enum class Message : uint8_t { model, function, graph, node, attribute };

/// A field that holds nodes, directly or further down.
struct Route {
  Message outer;
  int field;
  Message inner;
};

constexpr auto kRoutes = std::to_array<Route>({
    {Message::model, onnx::ModelProto::kGraphFieldNumber, Message::graph},
    {Message::model, onnx::ModelProto::kFunctionsFieldNumber, Message::function},
    {Message::function, onnx::FunctionProto::kNodeFieldNumber, Message::node},
    {Message::function, onnx::FunctionProto::kAttributeProtoFieldNumber, Message::attribute},
    {Message::graph, onnx::GraphProto::kNodeFieldNumber, Message::node},
    {Message::node, onnx::NodeProto::kAttributeFieldNumber, Message::attribute},
    {Message::attribute, onnx::AttributeProto::kGFieldNumber, Message::graph},
    {Message::attribute, onnx::AttributeProto::kGraphsFieldNumber, Message::graph},
});

Status countNodes(std::string_view bytes, Message message, int depth, int64_t& nodes) {
  QUENCH_TRY(checkDepth(depth));
  nodes += message == Message::node ? 1 : 0;
  QUENCH_REQUIRE(nodes <= kMaxNodes, "has more than ", kMaxNodes, " nodes, which is the limit");
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  while (const uint32_t tag = stream.ReadTag()) {
    const auto* route = std::ranges::find_if(kRoutes, [&](const Route& each) {
      return each.outer == message &&
             tag == WireFormatLite::MakeTag(each.field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
    });
    if (route == kRoutes.end()) {
      if (!WireFormatLite::SkipField(&stream, tag)) {
        break;
      }
      continue;
    }
    int length = 0;
    if (!stream.ReadVarintSizeAsInt(&length)) {
      break;
    }
    const std::string_view contents = bytes.substr(stream.CurrentPosition(), length);
    QUENCH_TRY(
        countNodes(contents, route->inner, depth + (message == Message::attribute ? 1 : 0), nodes));
    if (!stream.Skip(length)) {
      break;
    }
  }
  return {};
}

}  // namespace

Status checkDepth(int depth) {
  QUENCH_REQUIRE(depth <= kMaxDepth, "functions and subgraphs nest more than ", kMaxDepth, " deep");
  return {};
}

Status checkGrowth(Growth total) {
  QUENCH_REQUIRE(total.nodes <= kMaxNodes, "functions and loops expand to more than ", kMaxNodes,
                 " nodes");
  QUENCH_REQUIRE(total.tensors <= kMaxTensors, "the model expands to more than ", kMaxTensors,
                 " tensors");
  return {};
}

Status checkEncodedSize(std::string_view bytes) {
  int64_t nodes = 0;
  return countNodes(bytes, Message::model, 0, nodes);
}

}  // namespace quench::frontend
