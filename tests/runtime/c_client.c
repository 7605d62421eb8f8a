#include "tests/runtime/c_client.h"

#include <stdbool.h>
#include <string.h>

#include "runtime/quench.h"

#define CHECK(condition) \
  do {                   \
    if (!(condition)) {  \
      return #condition; \
    }                    \
  } while (false)

static bool failsWith(quench_error* error, const char* fragment) {
  const bool matches = error && strstr(quench_error_message(error), fragment);
  quench_error_free(error);
  return matches;
}

static const char* checkRuns(quench_session* session) {
  const float values[6] = {1, 2, 3, 4, 5, 6};
  float result[6] = {0};
  quench_input input = {values, {QUENCH_F32, 2, {2, 3}}};
  quench_output output = {result, sizeof(result)};
  CHECK(!quench_session_run(session, &input, 1, &output, 1));
  CHECK(result[0] == -1 && result[1] == -4 && result[5] == -6);
  CHECK(output.type.element == QUENCH_F32 && output.type.rank == 2 && output.type.shape[0] == 3);

  CHECK(failsWith(quench_session_run(session, &input, 1, NULL, 0), "but got 1 and 0"));
  input.type.shape[1] = 2;
  CHECK(failsWith(quench_session_run(session, &input, 1, &output, 1), "but got f32[2, 2]"));
  --output.capacity;
  CHECK(failsWith(quench_session_run(session, &input, 1, &output, 1), "needs 24 bytes"));
  input.type.rank = 9;
  CHECK(failsWith(quench_session_run(session, &input, 1, &output, 1), "the rank 9"));
  return NULL;
}

static const char* checkFromFile(const char* path) {
  quench_model* model = NULL;
  CHECK(failsWith(quench_model_load_file("absent.qm", NULL, &model), "absent.qm") && !model);
  CHECK(!quench_model_load_file(path, NULL, &model));
  CHECK(quench_model_input_count(model) == 1 && quench_model_output_count(model) == 1);
  const quench_port* input = quench_model_input(model, 0);
  CHECK(strcmp(input->name, "input0") == 0 && input->size == 24 && input->type.shape[1] == 3);
  CHECK(quench_model_output(model, 0)->type.shape[1] == 2 && !quench_model_output(model, 1));
  size_t index = 1;
  CHECK(failsWith(quench_model_find_input(model, "x", &index), "'x'; the model has 'input0'"));
  CHECK(!quench_model_find_input(model, "input0", &index) && index == 0);
  CHECK(QUENCH_HAS_FIELD(quench_port, input, state_from) && input->state_from == -1);
  CHECK(strlen(quench_model_instruction_set(model)) > 0);

  quench_session* session = NULL;
  CHECK(!quench_session_create(model, NULL, &session));
  quench_model_free(model);
  const char* failure = checkRuns(session);
  quench_session_free(session);
  return failure;
}

static const char* checkInOwnMemory(const void* bytes, size_t size) {
  quench_model* model = NULL;
  CHECK(failsWith(quench_model_load_memory(bytes, size / 2, NULL, &model), "truncated"));
  CHECK(!quench_model_load_memory(bytes, size, NULL, &model));

  _Alignas(QUENCH_ALIGNMENT) char workspace[256];
  quench_session_options options = QUENCH_SESSION_OPTIONS_INIT;
  quench_session* session = NULL;
  size_t needed = 0;
  CHECK(!quench_model_workspace_size(model, &options, &needed));
  CHECK(needed > 0 && needed <= sizeof(workspace));
  options.workspace = workspace;
  options.workspace_size = needed - 1;
  CHECK(failsWith(quench_session_create(model, &options, &session), "but needs") && !session);
  options.workspace_size = needed;
  CHECK(!quench_session_create(model, &options, &session));
  const char* failure = checkRuns(session);
  quench_session_free(session);
  quench_model_free(model);
  return failure;
}

static const char* checkSessionOptions(const char* path) {
  quench_model* model = NULL;
  const quench_model_options loading = QUENCH_MODEL_OPTIONS_INIT;
  CHECK(!quench_model_load_file(path, &loading, &model));
  CHECK(quench_model_output(model, 0)->scale == 0 &&
        quench_model_output(model, 0)->zero_point == 0);

  quench_session_options options = QUENCH_SESSION_OPTIONS_INIT;
  quench_session* session = NULL;
  size_t needed = 0;
  options.affinity = "fast";
  CHECK(failsWith(quench_model_workspace_size(model, &options, &needed), "affinity 'fast'"));
  options.affinity = "all";
  options.wait = 2;
  CHECK(failsWith(quench_session_create(model, &options, &session), "wait is 2"));
  options.wait = QUENCH_WAIT_SLEEP;
  CHECK(!quench_shared_workspace_create(&options.shared_workspace));
  CHECK(!quench_model_workspace_size(model, &options, &needed));
  CHECK(!quench_session_create(model, &options, &session));
  CHECK(quench_shared_workspace_size(options.shared_workspace) == needed);
  quench_shared_workspace_free(options.shared_workspace);
  const char* failure = checkRuns(session);
  quench_session_free(session);
  quench_model_free(model);
  return failure;
}

/// As a program would pass them that is built against a later header.
static const char* checkLaterOptions(const char* path) {
  struct {
    quench_model_options known;
    uint64_t later;
  } loading = {QUENCH_MODEL_OPTIONS_INIT, 1};
  quench_model* model = NULL;
  loading.known.struct_size = sizeof(loading);
  CHECK(failsWith(quench_model_load_file(path, &loading.known, &model), "newer than this runtime"));
  loading.later = 0;
  CHECK(!quench_model_load_file(path, &loading.known, &model));

  struct {
    quench_session_options known;
    uint64_t later;
  } options = {QUENCH_SESSION_OPTIONS_INIT, 0};
  size_t size = 0;
  options.known.struct_size = sizeof(options);
  CHECK(!quench_model_workspace_size(model, &options.known, &size));
  options.later = UINT64_C(1) << 63;
  CHECK(failsWith(quench_model_workspace_size(model, &options.known, &size), "newer than"));
  options.known.struct_size = 0;
  CHECK(failsWith(quench_model_workspace_size(model, &options.known, &size), "OPTIONS_INIT"));
  options.known.struct_size = UINT32_MAX;
  CHECK(failsWith(quench_model_workspace_size(model, &options.known, &size), "OPTIONS_INIT"));
  quench_model_free(model);
  return NULL;
}

const char* quench_test_c_client(const char* path, const void* bytes, size_t size) {
  const char* failure = checkFromFile(path);
  failure = failure ? failure : checkSessionOptions(path);
  failure = failure ? failure : checkLaterOptions(path);
  return failure ? failure : checkInOwnMemory(bytes, size);
}
