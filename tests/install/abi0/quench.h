// Quench's runtime: loads a compiled artifact (.qm) and runs it. This header is C11.
//
// A model is immutable, and any number of threads may use it at once. A session runs one model, one
// run at a time. A function that can fail returns an error, or NULL on success. Pointer arguments
// must not be NULL unless their comment allows it.
//
// Versions. A program that is built against this header works with every later library of the same
// SONAME. Constants keep their values, and later releases may add more. A struct with a
// `struct_size` only ever grows, by fields that start at or past its earlier size. One without
// never changes: a run that needs more than it holds gets a function of its own.
#ifndef QUENCH_H
#define QUENCH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define QUENCH_API __attribute__((visibility("default")))
#else
#define QUENCH_API
#endif

// NOLINTBEGIN(readability-identifier-naming): C's conventions.

#define QUENCH_MAX_RANK 8
/// The alignment of a workspace, in bytes.
#define QUENCH_ALIGNMENT 64

//===-- Versions ------------------------------------------------------------------------------===//

/// The release that this header belongs to.
#define QUENCH_VERSION_MAJOR 0
#define QUENCH_VERSION_MINOR 1
#define QUENCH_VERSION_PATCH 0

/// The release of the library that is running, such as "0.1.0".
QUENCH_API const char* quench_version(void);

/// Whether a struct that the library has filled in is new enough to have a field.
#define QUENCH_HAS_FIELD(type, pointer, field) \
  ((pointer)->struct_size >= offsetof(type, field) + sizeof((pointer)->field))

//===-- Errors --------------------------------------------------------------------------------===//

typedef struct quench_error quench_error;

/// What went wrong, for people to read. It lasts as long as the error.
QUENCH_API const char* quench_error_message(const quench_error* error);
/// The caller frees every error that it gets. Takes NULL.
QUENCH_API void quench_error_free(quench_error* error);

//===-- Tensors -------------------------------------------------------------------------------===//

/// One of the constants below.
typedef int32_t quench_element;
enum {
  QUENCH_F32 = 0,
  QUENCH_F16 = 1,
  QUENCH_F64 = 2,
  QUENCH_I8 = 3,
  QUENCH_U8 = 4,
  QUENCH_I16 = 5,
  QUENCH_U16 = 6,
  QUENCH_I32 = 7,
  QUENCH_U32 = 8,
  QUENCH_I64 = 9,
  QUENCH_U64 = 10,
  /// A byte that is 0 or 1.
  QUENCH_BOOL = 11,
};

/// A tensor is dense and row-major, and its data is aligned for its element type.
typedef struct quench_type {
  quench_element element;
  uint32_t rank;
  int64_t shape[QUENCH_MAX_RANK];
} quench_type;

/// One of a model's inputs or outputs.
typedef struct quench_port {
  /// The size of this struct as the library was compiled.
  uint32_t struct_size;
  const char* name;
  /// The largest shape that the tensor can have.
  quench_type type;
  /// The bytes of a tensor of that shape.
  size_t size;
  /// No dimension is below its entry here. In a fixed shape, the two are equal.
  int64_t min_shape[QUENCH_MAX_RANK];
  /// An integer `q` stands for `(q - zero_point) * scale`. The scale is 0 if the tensor is not
  /// quantized.
  float scale;
  int32_t zero_point;
  /// For the state of a streaming model, the index of the output that this input takes from the
  /// frame before. For any other port, -1.
  int32_t state_from;
} quench_port;

typedef struct quench_input {
  const void* data;
  /// With any shape in the port's range. Binding another than the last takes a little time.
  quench_type type;
} quench_input;

typedef struct quench_output {
  void* data;
  /// The bytes at `data`: at least the port's `size`.
  size_t capacity;
  /// Set by a run that succeeds, with the actual shape.
  quench_type type;
} quench_output;

//===-- Models --------------------------------------------------------------------------------===//

typedef struct quench_model quench_model;

/// How a model's regions get onto devices. Start from QUENCH_MODEL_OPTIONS_INIT. What the fields
/// point to is read only during the call. A field that a later release adds is 0 by default, and a
/// library that is too old for it refuses any other value.
typedef struct quench_model_options {
  /// The size of this struct as the caller was compiled.
  uint32_t struct_size;
  /// If not 0, the CPU runs the regions' portable copies, and no plugin is loaded.
  int32_t portable;
  /// "1" for every target, or such as "opencl=1,npu=0". NULL takes each target's device 0.
  const char* device;
  /// Each is "KEY=VALUE" or "TARGET.KEY=VALUE", for a device option that the target declares.
  const char* const* target_options;
  size_t target_option_count;
  /// Where compiled device programs are kept, or "" to keep none. NULL takes QUENCH_CACHE_DIR if
  /// that is set, and otherwise `quench` in the user's cache folder.
  const char* cache_dir;
  /// If not 0, the model keeps its part of a device's fast memory to itself. Otherwise models take
  /// turns in it.
  int32_t exclusive_fast_memory;
  /// A model with a region that needs more bytes of device scratch is refused.
  uint64_t max_scratch;
} quench_model_options;

#define QUENCH_MODEL_OPTIONS_INIT \
  {sizeof(quench_model_options), 0, NULL, NULL, 0, NULL, 0, UINT64_MAX}

/// Maps the file, which must not be rewritten in place while the model or a session of it lives.
/// NULL options are the defaults. On failure, `*model` is NULL.
QUENCH_API quench_error* quench_model_load_file(const char* path,
                                                const quench_model_options* options,
                                                quench_model** model);
/// The same, but it borrows the bytes, which must stay unchanged for as long. They must be aligned
/// to 8 bytes, and run fastest when aligned to QUENCH_ALIGNMENT.
QUENCH_API quench_error* quench_model_load_memory(const void* data, size_t size,
                                                  const quench_model_options* options,
                                                  quench_model** model);
/// Sessions of the model stay usable. Takes NULL.
QUENCH_API void quench_model_free(quench_model* model);

QUENCH_API size_t quench_model_input_count(const quench_model* model);
QUENCH_API size_t quench_model_output_count(const quench_model* model);
/// These two give NULL for an index out of range. A port lasts until the model is freed.
QUENCH_API const quench_port* quench_model_input(const quench_model* model, size_t index);
QUENCH_API const quench_port* quench_model_output(const quench_model* model, size_t index);
/// These two give the index of the port with a name, or an error that lists the names.
QUENCH_API quench_error* quench_model_find_input(const quench_model* model, const char* name,
                                                 size_t* index);
QUENCH_API quench_error* quench_model_find_output(const quench_model* model, const char* name,
                                                  size_t* index);
/// The kernels that the model uses, such as "avx2". It lasts until the model is freed.
QUENCH_API const char* quench_model_instruction_set(const quench_model* model);

//===-- Plugins -------------------------------------------------------------------------------===//

/// See quench_plugin.h.
struct quench_plugin;

/// For a plugin that is linked into the program. It comes before any of its name that is found on
/// QUENCH_PLUGIN_PATH. The table must last as long as the process.
QUENCH_API quench_error* quench_plugin_register(const struct quench_plugin* plugin);

//===-- Shared workspaces ---------------------------------------------------------------------===//

/// One workspace for any sessions, of any models and on any threads. It grows to what the most
/// demanding of them needs when that is created, and their runs take turns in it. Those with
/// the same `threads`, `wait` and `affinity` share their threads too, unless those are rotating.
typedef struct quench_shared_workspace quench_shared_workspace;

QUENCH_API quench_error* quench_shared_workspace_create(quench_shared_workspace** workspace);
/// Its sessions stay usable. Takes NULL.
QUENCH_API void quench_shared_workspace_free(quench_shared_workspace* workspace);
/// The bytes that it has grown to.
QUENCH_API size_t quench_shared_workspace_size(const quench_shared_workspace* workspace);

//===-- Sessions ------------------------------------------------------------------------------===//

typedef struct quench_session quench_session;

/// How threads wait for each other during a run. Between runs they sleep either way.
typedef int32_t quench_wait;
enum {
  QUENCH_WAIT_SPIN = 0,
  /// Slower, but it leaves the cores to others.
  QUENCH_WAIT_SLEEP = 1,
};

/// Start from QUENCH_SESSION_OPTIONS_INIT. It grows as quench_model_options does.
typedef struct quench_session_options {
  /// The size of this struct as the caller was compiled.
  uint32_t struct_size;
  /// The caller's thread is one of them. 0 takes all that `affinity`, the process's mask and its
  /// cgroup's quota allow.
  int32_t threads;
  /// Memory to run in, aligned to QUENCH_ALIGNMENT, or NULL to have it allocated. It must outlive
  /// the session. It keeps nothing between runs, so sessions that take turns may share it.
  void* workspace;
  size_t workspace_size;
  /// In place of `workspace`, or NULL.
  quench_shared_workspace* shared_workspace;
  quench_wait wait;
  /// NULL or "none", "big", "little", "all", "rotating", or a list of cores such as "0,2-3". The
  /// caller's thread follows it only for the length of a run. It is read only during the call.
  const char* affinity;
} quench_session_options;

#define QUENCH_SESSION_OPTIONS_INIT \
  {sizeof(quench_session_options), 1, NULL, 0, NULL, QUENCH_WAIT_SPIN, NULL}

/// The bytes of workspace that a session with these options needs. NULL options are the defaults.
QUENCH_API quench_error* quench_model_workspace_size(const quench_model* model,
                                                     const quench_session_options* options,
                                                     size_t* size);
/// NULL options are the defaults. On failure, `*session` is NULL.
QUENCH_API quench_error* quench_session_create(const quench_model* model,
                                               const quench_session_options* options,
                                               quench_session** session);
/// Takes NULL.
QUENCH_API void quench_session_free(quench_session* session);

/// Takes tensors in the order of the model's ports, and uses their memory only during the call. An
/// output that overlaps another tensor is refused. In a run that succeeds, the runtime allocates
/// nothing. After one that fails, the outputs hold anything, and the session stays usable.
QUENCH_API quench_error* quench_session_run(quench_session* session, const quench_input* inputs,
                                            size_t input_count, quench_output* outputs,
                                            size_t output_count);

// NOLINTEND(readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif  // QUENCH_H
