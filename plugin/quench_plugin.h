// The interface between Quench (the host) and a target plugin, in C11. This header stands alone.
//
// A target NAME is two files in one folder: the manifest quench_NAME.json and the shared library
// quench_NAME.so, which exports `quench_plugin_entry` and needs no symbol from the host.
//
// Versions. A struct with a `struct_size` only ever grows, by fields that start at or past its
// earlier size, and one without never changes. Whoever fills one in sets the size that it was
// compiled with. Touch a field that is newer than QUENCH_PLUGIN_ABI 1 only if QUENCH_HAS_FIELD says
// that it is there. The host zeroes each struct that a plugin is to fill in, and has set its size.
// Constants keep their values.
//
// Lifetimes. What the host passes lasts only for the call, unless its comment says otherwise. The
// table, and all that it points to, lasts as long as the library is loaded.
//
// Threads. Any function may be called on any thread. Calls that name one device never overlap,
// except for runs on different queues. Calls of `compile` may overlap each other and anything else.
#ifndef QUENCH_PLUGIN_H
#define QUENCH_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// It changes only if a struct's existing fields do.
#define QUENCH_PLUGIN_ABI 1

#define QUENCH_HAS_FIELD(type, pointer, field) \
  ((pointer)->struct_size >= offsetof(type, field) + sizeof((pointer)->field))

//===-- Common types --------------------------------------------------------------------------===//

/// One of the constants below.
typedef int32_t quench_status;
enum {
  QUENCH_OK = 0,
  QUENCH_FAILED = 1,
  /// From `compile` only: the region is fine, but this target will not run it.
  QUENCH_DECLINED = 2,
};

/// With any status but QUENCH_OK, a plugin writes here what is wrong and, if it can, what to do.
typedef struct quench_message {
  char text[1024];
} quench_message;

typedef struct quench_bytes {
  const void* data;
  size_t size;
} quench_bytes;

/// Takes bytes for the host to keep. Each call appends a copy of them.
typedef struct quench_sink {
  void* context;
  void (*write)(void* context, const void* data, size_t size);
} quench_sink;

typedef struct quench_option {
  const char* key;
  const char* value;
} quench_option;

/// Every option that the manifest declares for the phase, checked, and with its default if it was
/// not given. `open` gets those of the manifest that compiled the artifact: default a missing one.
typedef struct quench_options {
  const quench_option* items;
  size_t count;
} quench_options;

//===-- Compiling -----------------------------------------------------------------------------===//

typedef struct quench_compile_request {
  uint32_t struct_size;
  /// The region, as an `Artifact` of the host's schema, which quench_region.h reads. It has static
  /// shapes, only ops that the manifest accepts, and constants in plain row-major order.
  quench_bytes metadata;
  /// The segment that its constants lie in. Both are aligned to 8 bytes at least.
  quench_bytes weights;
  quench_options options;
  /// The most fast memory that the region may use. What does not fit goes elsewhere, as a spill.
  uint64_t fast_memory_limit;
  /// The most scratch that it may report, or UINT64_MAX. The host leaves it to others above that.
  uint64_t scratch_limit;
  /// For all that `load` will need, weights included. The same request must give the same bytes.
  quench_sink blob;
} quench_compile_request;

typedef struct quench_compile_result {
  uint32_t struct_size;
  /// With QUENCH_DECLINED, one more than the index of the op to blame, or 0 for the whole region.
  /// The host then tries again without that op.
  uint32_t declined_op;
  /// The fast memory that a run uses.
  uint64_t fast_bytes;
  /// The tensors that would have been in fast memory if the limit were higher.
  uint64_t spilled_bytes;
  /// All other device memory that a run works in, spills included and weights apart.
  uint64_t scratch_bytes;
} quench_compile_result;

//===-- Devices -------------------------------------------------------------------------------===//

/// A plugin defines these three as it likes. The host only passes them back.
typedef struct quench_device quench_device;
typedef struct quench_program quench_program;
typedef struct quench_queue quench_queue;

typedef struct quench_device_info {
  uint32_t struct_size;
  char name[128];
  /// Whatever a cached program depends on besides the plugin, its options and the device's name.
  char driver_version[128];
  /// The fast memory that the host shares out between models. It may be 0.
  uint64_t fast_memory_bytes;
} quench_device_info;

typedef struct quench_open_request {
  uint32_t struct_size;
  /// Which device, from 0. Fail if there is no such device.
  uint32_t index;
  quench_options options;
} quench_open_request;

typedef struct quench_load_request {
  uint32_t struct_size;
  /// What `compile` wrote, perhaps in another version of the plugin, and perhaps damaged: check it.
  /// It is aligned to 8 bytes at least, and lasts until `unload`.
  quench_bytes blob;
  /// What an earlier load of this blob wrote to `cache`, with this plugin, options and driver. It
  /// is empty on a miss. If it turns out to be of no use, go on as after a miss.
  quench_bytes cached;
  /// For what was slow to make from the blob, such as a driver's binary. Write nothing on a hit.
  quench_sink cache;
  /// The part of fast memory that runs may use: at least the `fast_bytes` that `compile` reported.
  uint64_t fast_memory_offset;
  uint64_t fast_memory_bytes;
  /// If not 0, no other model touches that part. Otherwise the host lets models take turns in it.
  /// Either way the model's other regions use it too, so it keeps nothing from run to run.
  int32_t fast_memory_is_exclusive;
} quench_load_request;

/// A dense row-major tensor in the host's memory, aligned for its element type.
typedef struct quench_buffer {
  void* data;
  size_t size;
} quench_buffer;

typedef struct quench_run_request {
  uint32_t struct_size;
  /// The session's queue, or NULL if the plugin has no queues.
  quench_queue* queue;
  /// In the order of the region's ports. Inputs are not to be written, and no output overlaps them.
  const quench_buffer* inputs;
  size_t input_count;
  const quench_buffer* outputs;
  size_t output_count;
} quench_run_request;

//===-- Extensions ----------------------------------------------------------------------------===//

/// Without it, a plugin has one device.
typedef struct quench_device_list_extension {
  uint32_t struct_size;
  /// Fails, with the reason, if there is no driver or no device.
  quench_status (*count)(uint32_t* count, quench_message* message);
  quench_status (*describe)(uint32_t index, quench_device_info* info, quench_message* message);
} quench_device_list_extension;

/// Host memory that the device reaches without a copy. A session takes its workspace from here
/// unless its caller gives one, so a plugin must take tensors in any other memory as well.
typedef struct quench_buffers_extension {
  uint32_t struct_size;
  /// The memory is aligned to 64 bytes.
  quench_status (*allocate)(quench_device* device, size_t size, void** data,
                            quench_message* message);
  void (*release)(quench_device* device, void* data);
} quench_buffers_extension;

/// Each session gets a queue, and sessions then run at once, even in one program. So a queue owns
/// whatever a run writes. Without queues, the host lets one run at a time onto a device.
typedef struct quench_queues_extension {
  uint32_t struct_size;
  quench_status (*create)(quench_device* device, quench_queue** queue, quench_message* message);
  /// Readies the queue for a program, once, so that its runs need not allocate. The queue is
  /// destroyed before that program is unloaded.
  quench_status (*prepare)(quench_device* device, quench_queue* queue, quench_program* program,
                           quench_message* message);
  void (*destroy)(quench_device* device, quench_queue* queue);
} quench_queues_extension;

typedef struct quench_profiling_extension {
  uint32_t struct_size;
  /// As `run`, and gives the device's time for each op of the region. Of ops that ran as one, the
  /// first takes all the time.
  quench_status (*run)(quench_device* device, quench_program* program,
                       const quench_run_request* request, uint64_t* nanoseconds, size_t op_count,
                       quench_message* message);
} quench_profiling_extension;

typedef struct quench_tuning_extension {
  uint32_t struct_size;
  /// For `--autotune`: writes a blob that computes the same within the same memory, and that timing
  /// on this device has shown to be faster. It writes nothing if it finds none.
  quench_status (*tune)(quench_device* device, quench_bytes blob, quench_sink tuned,
                        quench_message* message);
} quench_tuning_extension;

//===-- The table -----------------------------------------------------------------------------===//

typedef struct quench_plugin {
  uint32_t struct_size;
  /// QUENCH_PLUGIN_ABI. These first two fields are the same in every version.
  uint32_t abi_version;
  /// Both as in the manifest.
  const char* name;
  const char* version;

  /// Needs no device. NULL in a plugin that is built only to run.
  quench_status (*compile)(const quench_compile_request* request, quench_compile_result* result,
                           quench_message* message);

  /// These five are NULL in a plugin that is built only to compile.
  quench_status (*open)(const quench_open_request* request, quench_device** device,
                        quench_device_info* info, quench_message* message);
  /// Its programs, queues and buffers are gone by then.
  void (*close)(quench_device* device);
  quench_status (*load)(quench_device* device, const quench_load_request* request,
                        quench_program** program, quench_message* message);
  void (*unload)(quench_device* device, quench_program* program);
  /// Returns once the outputs are written.
  quench_status (*run)(quench_device* device, quench_program* program,
                       const quench_run_request* request, quench_message* message);

  /// Each may be NULL.
  const quench_device_list_extension* device_list;
  const quench_buffers_extension* buffers;
  const quench_queues_extension* queues;
  const quench_profiling_extension* profiling;
  const quench_tuning_extension* tuning;
} quench_plugin;

/// To link several plugins into one program, give each entry a name of its own with this macro, and
/// pass their tables to `quench_plugin_register`.
#ifndef QUENCH_PLUGIN_ENTRY
#define QUENCH_PLUGIN_ENTRY quench_plugin_entry
#endif

/// The one symbol that a plugin exports. It is told the host's QUENCH_PLUGIN_ABI, so that it can
/// choose between tables if it has several. It never gives NULL: the host reports a mismatch.
#if defined(__GNUC__)
__attribute__((visibility("default")))
#endif
const quench_plugin* QUENCH_PLUGIN_ENTRY(uint32_t host_abi_version);

#ifdef __cplusplus
}
#endif

#endif  // QUENCH_PLUGIN_H
