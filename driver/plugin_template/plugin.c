// The Quench target "@NAME@".
//
// Its blob is a copy of the region, which `run` interprets on the CPU. For real hardware, `compile`
// writes the device's own program instead, and `load` and `run` call its driver.
#include <math.h>
#include <stdlib.h>

#include "quench_plugin.h"
#include "quench_region.h"

static quench_status fail(quench_message* message, const char* text) {
  snprintf(message->text, sizeof(message->text), "%s", text);
  return QUENCH_FAILED;
}

//===-- Ops -----------------------------------------------------------------------------------===//
// Quench's docs/arithmetic.md defines each result. The manifest says which ops and limits to
// expect.

/// `tensors` holds the elements of each tensor, by its index in the region.
typedef void kernel(const quench_op* op, void* const* tensors);

static int8_t store(float real, int32_t zero_point) {
  const float limited = fminf(fmaxf(real, INT8_MIN - zero_point), INT8_MAX - zero_point);
  return (int8_t)(nearbyintf(limited) + zero_point);
}

static void conv(const quench_op* op, void* const* tensors) {
  const quench_tensor input = quench_op_input(op, 0);
  const quench_tensor output = quench_op_output(op, 0);
  const int8_t* image = tensors[input.index];
  const int8_t* weights = quench_op_input(op, 1).data;
  const int32_t* bias = quench_op_input(op, 2).data;
  const float* scales = quench_op_input(op, 3).data;
  int8_t* result = tensors[output.index];
  const quench_window rows = quench_op_window(op, 0);
  const quench_window columns = quench_op_window(op, 1);
  const int64_t depth = input.shape[3];
  const int64_t taps = rows.size * columns.size;

  for (int64_t pixel = 0; pixel < rows.output * columns.output; ++pixel) {
    const int64_t top = pixel / columns.output * rows.stride - rows.pad_before;
    const int64_t left = pixel % columns.output * columns.stride - columns.pad_before;
    for (int64_t channel = 0; channel < output.shape[3]; ++channel) {
      int32_t sum = bias[channel];
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t row = top + tap / columns.size;
        const int64_t column = left + tap % columns.size;
        if (row < 0 || row >= rows.input || column < 0 || column >= columns.input) {
          continue;
        }
        const int8_t* values = image + (row * columns.input + column) * depth;
        const int8_t* factors = weights + (channel * taps + tap) * depth;
        for (int64_t index = 0; index < depth; ++index) {
          sum += (values[index] - op->rescale.input_zero_points[0]) * factors[index];
        }
      }
      *result++ = store((float)sum * scales[channel], op->rescale.output_zero_point);
    }
  }
}

static void clamp(const quench_op* op, void* const* tensors) {
  const quench_tensor input = quench_op_input(op, 0);
  const int8_t* values = tensors[input.index];
  int8_t* result = tensors[quench_op_output(op, 0).index];
  const float low = quench_op_float(op, "alpha", 0);
  const float high = quench_op_float(op, "beta", 0);
  for (size_t index = 0; index < input.count; ++index) {
    result[index] = store(fminf(fmaxf(values[index], low), high), 0);
  }
}

static kernel* kernel_of(const quench_op* op) {
  if (quench_op_is(op, "conv")) {
    return conv;
  }
  if (quench_op_is(op, "clamp")) {
    return clamp;
  }
  return NULL;
}

//===-- Compiling -----------------------------------------------------------------------------===//

/// Users' artifacts hold blobs. Raise this when their layout changes, and go on reading the old.
enum { BLOB_FORMAT = 1 };

/// The weights follow it, and then the metadata.
typedef struct blob_header {
  uint64_t format;
  uint64_t weights_size;
  uint64_t metadata_size;
  uint64_t checksum;
} blob_header;

/// FNV-1a, of the weights and then the metadata.
static uint64_t checksum(quench_bytes weights, quench_bytes metadata) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t index = 0; index < weights.size + metadata.size; ++index) {
    const uint8_t byte = index < weights.size
                             ? ((const uint8_t*)weights.data)[index]
                             : ((const uint8_t*)metadata.data)[index - weights.size];
    hash = (hash ^ byte) * 0x100000001b3;
  }
  return hash;
}

static quench_status compile(const quench_compile_request* request, quench_compile_result* result,
                             quench_message* message) {
  quench_region region;
  if (quench_region_open(&region, request->metadata, request->weights, message) != QUENCH_OK) {
    return QUENCH_FAILED;
  }
  for (uint32_t index = 0; index < region.op_count; ++index) {
    const quench_op op = quench_region_op(&region, index);
    if (!kernel_of(&op)) {
      result->declined_op = index + 1;
      snprintf(message->text, sizeof(message->text), "there is no kernel for %s", op.kind);
      return QUENCH_DECLINED;
    }
  }
  for (uint32_t index = 0; index < region.tensor_count; ++index) {
    const quench_tensor tensor = quench_region_tensor(&region, index);
    result->scratch_bytes += tensor.data ? 0 : tensor.size;
  }
  const blob_header header = {BLOB_FORMAT, request->weights.size, request->metadata.size,
                              checksum(request->weights, request->metadata)};
  request->blob.write(request->blob.context, &header, sizeof(header));
  request->blob.write(request->blob.context, request->weights.data, request->weights.size);
  request->blob.write(request->blob.context, request->metadata.data, request->metadata.size);
  return QUENCH_OK;
}

//===-- The device ----------------------------------------------------------------------------===//

struct quench_device {
  uint32_t index;
};

struct quench_program {
  quench_region region;
  /// The device's memory for each tensor of the region.
  void* tensors[];
};

static quench_status open_device(const quench_open_request* request, quench_device** device,
                                 quench_device_info* info, quench_message* message) {
  static quench_device only_device;
  if (request->index != only_device.index) {
    return fail(message, "there is only device 0");
  }
  snprintf(info->name, sizeof(info->name), "%s", "@NAME@ (simulated)");
  *device = &only_device;
  return QUENCH_OK;
}

static void close_device(quench_device* device) { (void)device; }

static void unload(quench_device* device, quench_program* program) {
  (void)device;
  for (uint32_t index = 0; index < program->region.tensor_count; ++index) {
    if (!quench_region_tensor(&program->region, index).data) {
      free(program->tensors[index]);
    }
  }
  free(program);
}

static quench_status open_blob(quench_bytes blob, quench_region* region, quench_message* message) {
  const blob_header* header = blob.data;
  if (blob.size >= sizeof(header->format) && header->format > BLOB_FORMAT) {
    return fail(message, "the blob is from a later version; upgrade the plugin");
  }
  if (blob.size < sizeof(*header) || header->weights_size > blob.size - sizeof(*header) ||
      header->metadata_size != blob.size - sizeof(*header) - header->weights_size) {
    return fail(message, "the blob has the wrong length; compile the model again");
  }
  const quench_bytes weights = {header + 1, (size_t)header->weights_size};
  const quench_bytes metadata = {(const char*)weights.data + weights.size,
                                 (size_t)header->metadata_size};
  if (header->checksum != checksum(weights, metadata)) {
    return fail(message, "the blob is damaged; compile the model again");
  }
  return quench_region_open(region, metadata, weights, message);
}

static quench_status load(quench_device* device, const quench_load_request* request,
                          quench_program** program, quench_message* message) {
  quench_region region;
  if (open_blob(request->blob, &region, message) != QUENCH_OK) {
    return QUENCH_FAILED;
  }
  for (uint32_t index = 0; index < region.op_count; ++index) {
    const quench_op op = quench_region_op(&region, index);
    if (!kernel_of(&op)) {
      return fail(message, "the blob is from another version; compile the model again");
    }
  }
  quench_program* loaded = calloc(1, sizeof(*loaded) + region.tensor_count * sizeof(void*));
  if (!loaded) {
    return fail(message, "there is not enough memory");
  }
  loaded->region = region;
  for (uint32_t index = 0; index < region.tensor_count; ++index) {
    const quench_tensor tensor = quench_region_tensor(&region, index);
    loaded->tensors[index] = tensor.data ? (void*)tensor.data : malloc(tensor.size);
    if (!loaded->tensors[index]) {
      unload(device, loaded);
      return fail(message, "there is not enough memory");
    }
  }
  *program = loaded;
  return QUENCH_OK;
}

static quench_status run(quench_device* device, quench_program* program,
                         const quench_run_request* request, quench_message* message) {
  (void)device;
  const quench_region* region = &program->region;
  for (uint32_t index = 0; index < request->input_count; ++index) {
    const quench_tensor input = quench_region_input(region, index);
    if (input.size != request->inputs[index].size || input.data) {
      return fail(message, "the blob is for other inputs; compile the model again");
    }
    memcpy(program->tensors[input.index], request->inputs[index].data, input.size);
  }
  for (uint32_t index = 0; index < region->op_count; ++index) {
    const quench_op op = quench_region_op(region, index);
    kernel* compute = kernel_of(&op);
    compute(&op, program->tensors);
  }
  for (uint32_t index = 0; index < request->output_count; ++index) {
    const quench_tensor output = quench_region_output(region, index);
    if (output.size != request->outputs[index].size) {
      return fail(message, "the blob is for other outputs; compile the model again");
    }
    memcpy(request->outputs[index].data, program->tensors[output.index], output.size);
  }
  return QUENCH_OK;
}

const quench_plugin* QUENCH_PLUGIN_ENTRY(uint32_t host_abi_version) {
  (void)host_abi_version;
  static const quench_plugin table = {
      .struct_size = sizeof(quench_plugin),
      .abi_version = QUENCH_PLUGIN_ABI,
      .name = "@NAME@",
      .version = "0.1.0",
      .compile = compile,
      .open = open_device,
      .close = close_device,
      .load = load,
      .unload = unload,
      .run = run,
  };
  return &table;
}
