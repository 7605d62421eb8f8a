// The device side of the plugin, and its table.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "blob.h"

struct quench_device {
  bool traces;
  int8_t sram[NPU_SRAM_BYTES];
};

struct quench_program {
  /// These three lie in the blob, which lasts until `unload`.
  const blob_header* header;
  const npu_instruction* instructions;
  const int8_t* constants;
  /// The part of the SRAM that the host gave. Other programs use it between runs.
  int8_t* sram;
  int8_t dram[];
};

static quench_status fail(quench_message* message, const char* text) {
  snprintf(message->text, sizeof(message->text), "%s", text);
  return QUENCH_FAILED;
}

static quench_status open_device(const quench_open_request* request, quench_device** device,
                                 quench_device_info* info, quench_message* message) {
  if (request->index != 0) {
    return fail(message, "there is only device 0");
  }
  *device = calloc(1, sizeof(quench_device));
  if (!*device) {
    return fail(message, "there is not enough memory");
  }
  for (size_t index = 0; index < request->options.count; ++index) {
    const quench_option option = request->options.items[index];
    if (strcmp(option.key, "trace") == 0) {
      (*device)->traces = strcmp(option.value, "true") == 0;
    }
  }
  snprintf(info->name, sizeof(info->name), "Toy NPU (simulated)");
  info->fast_memory_bytes = NPU_SRAM_BYTES;
  return QUENCH_OK;
}

static void close_device(quench_device* device) { free(device); }

//===-- Loading -------------------------------------------------------------------------------===//

/// The host's buffers are known only in a run, which checks those.
static bool is_in_bounds(const blob_header* header, npu_operand operand) {
  const uint64_t end = (uint64_t)operand.offset + operand.size;
  switch (operand.space) {
    case NPU_SRAM:
      return end <= header->sram_bytes;
    case NPU_DRAM:
      return end <= header->dram_bytes;
    case NPU_CONSTANTS:
      return end <= header->constant_bytes;
    default:
      return operand.space == NPU_INPUT || operand.space == NPU_OUTPUT || operand.size == 0;
  }
}

/// A blob comes from a file, so even one with the right checksum may hold anything.
static bool is_sound(const blob_header* header, size_t size) {
  const uint64_t code_bytes = (uint64_t)header->instruction_count * sizeof(npu_instruction);
  if (size != sizeof(*header) + code_bytes + header->constant_bytes ||
      header->checksum != blob_checksum(0, header + 1, size - sizeof(*header))) {
    return false;
  }
  const npu_instruction* in = (const npu_instruction*)(header + 1);
  for (const npu_instruction* end = in + header->instruction_count; in != end; ++in) {
    const uint32_t space = in->result.space;
    const bool is_writable = space == NPU_SRAM || space == NPU_DRAM || space == NPU_OUTPUT;
    if (!npu_is_valid(in) || !is_writable || in->a.size == 0 || in->result.size == 0 ||
        !is_in_bounds(header, in->a) || !is_in_bounds(header, in->b) ||
        !is_in_bounds(header, in->bias) || !is_in_bounds(header, in->result)) {
      return false;
    }
  }
  return true;
}

static quench_status load(quench_device* device, const quench_load_request* request,
                          quench_program** program, quench_message* message) {
  const blob_header* header = request->blob.data;
  const bool has_header = request->blob.size >= sizeof(*header);
  if (has_header && header->format != BLOB_FORMAT) {
    snprintf(message->text, sizeof(message->text),
             "the blob has format %u, but this plugin reads format %d; compile the model again",
             (unsigned)header->format, BLOB_FORMAT);
    return QUENCH_FAILED;
  }
  if (!has_header || !is_sound(header, request->blob.size) ||
      header->sram_bytes > request->fast_memory_bytes) {
    return fail(message, "the blob is damaged; compile the model again");
  }
  quench_program* loaded = calloc(1, sizeof(quench_program) + header->dram_bytes);
  if (!loaded) {
    return fail(message, "there is not enough memory");
  }
  loaded->header = header;
  loaded->instructions = (const npu_instruction*)(header + 1);
  loaded->constants = (const int8_t*)(loaded->instructions + header->instruction_count);
  loaded->sram = device->sram + request->fast_memory_offset;
  *program = loaded;
  return QUENCH_OK;
}

static void unload(quench_device* device, quench_program* program) {
  (void)device;
  free(program);
}

//===-- Running -------------------------------------------------------------------------------===//

static void* buffer_for(npu_operand operand, const quench_buffer* buffers, size_t count) {
  const bool fits = operand.offset < count && buffers[operand.offset].size == operand.size;
  return fits ? buffers[operand.offset].data : NULL;
}

/// NULL for an operand that is not there.
static void* address_of(quench_program* program, const quench_run_request* request,
                        npu_operand operand) {
  switch (operand.space) {
    case NPU_SRAM:
      return program->sram + operand.offset;
    case NPU_DRAM:
      return program->dram + operand.offset;
    case NPU_CONSTANTS:
      return (void*)(program->constants + operand.offset);
    case NPU_INPUT:
      return buffer_for(operand, request->inputs, request->input_count);
    case NPU_OUTPUT:
      return buffer_for(operand, request->outputs, request->output_count);
    default:
      return NULL;
  }
}

static void trace(const npu_instruction* in) {
  static const char* const opcodes[NPU_OPCODE_COUNT] = {"convolve", "max_pool", "add", "look_up",
                                                        "interleave"};
  static const char* const spaces[] = {"nowhere", "sram", "dram", "constants", "input", "output"};
  fprintf(stderr, "toy-npu: %s from %s to %s, %u bytes\n", opcodes[in->opcode], spaces[in->a.space],
          spaces[in->result.space], (unsigned)in->result.size);
}

/// The plugin has no queues, so the host lets one run at a time onto the device.
static quench_status run(quench_device* device, quench_program* program,
                         const quench_run_request* request, quench_message* message) {
  for (uint32_t index = 0; index < program->header->instruction_count; ++index) {
    const npu_instruction* in = &program->instructions[index];
    const int8_t* a = address_of(program, request, in->a);
    const int8_t* b = address_of(program, request, in->b);
    int8_t* result = address_of(program, request, in->result);
    if (!a || (!b && in->b.size > 0) || !result) {
      return fail(message, "the blob is for other inputs or outputs; compile the model again");
    }
    if (device->traces) {
      trace(in);
    }
    npu_execute(in, a, b, address_of(program, request, in->bias), result);
  }
  return QUENCH_OK;
}

const quench_plugin* QUENCH_PLUGIN_ENTRY(uint32_t host_abi_version) {
  (void)host_abi_version;
  static const quench_plugin table = {
      .struct_size = sizeof(quench_plugin),
      .abi_version = QUENCH_PLUGIN_ABI,
      .name = "toy-npu",
      .version = "1.0.0",
      .compile = npu_compile,
      .open = open_device,
      .close = close_device,
      .load = load,
      .unload = unload,
      .run = run,
  };
  return &table;
}
