// Quench on bare metal: runs an artifact that was compiled for a microcontroller. This header is
// C11, and docs/microcontrollers.md is its manual.
//
// The library uses no heap, threads or files, and has no variables of its own. It reads the
// artifact where it lies. Pointer arguments must not be NULL unless their comment allows it.
//
// Firmware builds it from source. Later releases keep every name and value, and may add fields at
// the end of a struct. In one that the caller fills in, such a field is 0 by default.
#ifndef QUENCH_MICRO_H
#define QUENCH_MICRO_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(readability-identifier-naming): C's conventions.

#define QUENCH_MICRO_MAX_RANK 8
/// The alignment of an artifact and of an arena, in bytes.
#define QUENCH_MICRO_ALIGNMENT 8
/// No call takes more stack than this, whatever the model, when built as micro/CMakeLists.txt does.
#define QUENCH_MICRO_STACK_SIZE 4096

//===-- Errors --------------------------------------------------------------------------------===//

/// One of the constants below. A later version may add more.
typedef int32_t quench_micro_status;
enum {
  QUENCH_MICRO_OK = 0,
  /// The bytes are no artifact, are cut short, or fail their checksum.
  QUENCH_MICRO_DAMAGED = 1,
  /// The artifact was not compiled for a microcontroller, or needs a later Quench.
  QUENCH_MICRO_UNSUPPORTED = 2,
  /// The table has no kernel for one of the ops.
  QUENCH_MICRO_MISSING_KERNEL = 3,
  /// The artifact contradicts itself.
  QUENCH_MICRO_INVALID = 4,
  QUENCH_MICRO_ARENA_TOO_SMALL = 5,
  /// Memory is misaligned, overlaps or has the wrong size; a count or an index is wrong; or the
  /// model is not loaded.
  QUENCH_MICRO_BAD_ARGUMENT = 6,
  /// An op met a value that it cannot take, such as an index out of range.
  QUENCH_MICRO_BAD_VALUE = 7,
};

/// A sentence for people to read. It lasts for ever.
const char* quench_micro_status_text(quench_micro_status status);

//===-- Kernels -------------------------------------------------------------------------------===//

/// The code of one kind of op. The linker keeps only the kernels that a table names.
typedef struct quench_micro_kernel quench_micro_kernel;

extern const quench_micro_kernel quench_micro_kernel_unary, quench_micro_kernel_binary,
    quench_micro_kernel_compare, quench_micro_kernel_select, quench_micro_kernel_cast,
    quench_micro_kernel_bitcast, quench_micro_kernel_lookup, quench_micro_kernel_quantize,
    quench_micro_kernel_dequantize, quench_micro_kernel_conv, quench_micro_kernel_conv_transpose,
    quench_micro_kernel_linear, quench_micro_kernel_matmul, quench_micro_kernel_pool,
    quench_micro_kernel_reduce, quench_micro_kernel_softmax, quench_micro_kernel_norm,
    quench_micro_kernel_cumulate, quench_micro_kernel_top_k, quench_micro_kernel_resize,
    quench_micro_kernel_attention, quench_micro_kernel_recurrent, quench_micro_kernel_reshape,
    quench_micro_kernel_transpose, quench_micro_kernel_slice, quench_micro_kernel_concat,
    quench_micro_kernel_pad, quench_micro_kernel_broadcast, quench_micro_kernel_gather,
    quench_micro_kernel_scatter, quench_micro_kernel_iota;

/// All of them and then NULL, for firmware that gets its model later.
extern const quench_micro_kernel* const quench_micro_all_kernels[];

//===-- Models --------------------------------------------------------------------------------===//

/// `quench embed` writes one of these.
typedef struct quench_micro_artifact {
  /// The bytes of a .qm file, aligned to QUENCH_MICRO_ALIGNMENT.
  const void* data;
  size_t size;
  /// Ends with NULL.
  const quench_micro_kernel* const* kernels;
} quench_micro_artifact;

/// It may be copied, and needs no freeing. Runs with an arena each may use it at the same time.
typedef struct quench_micro_model {
  const void* opaque[4];
} quench_micro_model;

/// Validates the artifact, whose bytes and table must then stay unchanged while the model is in
/// use. Unless `where` is NULL, it gets the name of the node, tensor, port or required feature at
/// fault, or else "".
quench_micro_status quench_micro_load(quench_micro_model* model,
                                      const quench_micro_artifact* artifact, const char** where);

/// These three give 0 for a model that failed to load.
size_t quench_micro_arena_size(const quench_micro_model* model);
size_t quench_micro_input_count(const quench_micro_model* model);
size_t quench_micro_output_count(const quench_micro_model* model);

/// One of the constants below, which have the values of those in quench.h.
typedef int32_t quench_micro_element;
enum {
  QUENCH_MICRO_F32 = 0,
  QUENCH_MICRO_I8 = 3,
  QUENCH_MICRO_U8 = 4,
  QUENCH_MICRO_I16 = 5,
  QUENCH_MICRO_I32 = 7,
  QUENCH_MICRO_I64 = 9,
  QUENCH_MICRO_BOOL = 11,
};

/// One of a model's inputs or outputs. Its tensor is dense and row-major.
typedef struct quench_micro_port {
  /// It lies in the artifact.
  const char* name;
  quench_micro_element element;
  uint32_t rank;
  int32_t shape[QUENCH_MICRO_MAX_RANK];
  /// In bytes.
  size_t size;
  /// An integer `q` stands for `(q - zero_point) * scale`. The scale is 0 if it is not quantized.
  float scale;
  int32_t zero_point;
  /// For the state of a streaming model, the index of the output that this input takes from the
  /// frame before. For any other port, -1.
  int32_t state_from;
} quench_micro_port;

quench_micro_status quench_micro_input_port(const quench_micro_model* model, size_t index,
                                            quench_micro_port* port);
quench_micro_status quench_micro_output_port(const quench_micro_model* model, size_t index,
                                             quench_micro_port* port);

//===-- Runs ----------------------------------------------------------------------------------===//

/// The data of both is aligned for the element type, and has exactly the port's size.
typedef struct quench_micro_input {
  const void* data;
  size_t size;
} quench_micro_input;

typedef struct quench_micro_output {
  void* data;
  size_t size;
} quench_micro_output;

/// All the memory of a run. Neither the arena nor an output may overlap any other part.
typedef struct quench_micro_memory {
  /// Aligned to QUENCH_MICRO_ALIGNMENT. It keeps nothing between runs, so it is free for other uses
  /// then. It may be NULL if the model needs none.
  void* arena;
  size_t arena_size;
  /// In the order of the model's ports.
  const quench_micro_input* inputs;
  size_t input_count;
  const quench_micro_output* outputs;
  size_t output_count;
} quench_micro_memory;

/// Runs one inference. `where` is as for quench_micro_load.
quench_micro_status quench_micro_run(const quench_micro_model* model,
                                     const quench_micro_memory* memory, const char** where);

// NOLINTEND(readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif  // QUENCH_MICRO_H
