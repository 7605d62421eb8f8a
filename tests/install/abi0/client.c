// A program as it was written for release 0.1: client MODEL.qm
//
// The model takes `tokens`, i64[1, 1..8], and the state `sum`, i64[1]. It gives `doubled`, which is
// twice the tokens, and `next`, which is the state plus their sum.
#include <inttypes.h>
#include <quench.h>
#include <stdio.h>
#include <stdlib.h>

static void check(quench_error* error) {
  if (error) {
    fprintf(stderr, "%s\n", quench_error_message(error));
    exit(2);
  }
}

static void describe(const quench_port* port) {
  const uint32_t last = port->type.rank - 1;
  printf("%s: element %d, %" PRId64 "..%" PRId64 " long, %zu bytes, scale %g, state from %d\n",
         port->name, port->type.element, port->min_shape[last], port->type.shape[last], port->size,
         port->scale, port->state_from);
}

static void stream(const quench_model* model, quench_session* session) {
  size_t tokensAt = 0;
  size_t doubledAt = 0;
  check(quench_model_find_input(model, "tokens", &tokensAt));
  check(quench_model_find_output(model, "doubled", &doubledAt));
  const quench_port* state = quench_model_input(model, 1 - tokensAt);

  const int64_t tokens[] = {1, 20, 300};
  int64_t doubled[8];
  int64_t sums[2] = {0, 0};
  for (int frame = 0; frame < 3; ++frame) {
    quench_input inputs[2];
    quench_output outputs[2];
    inputs[tokensAt] = (quench_input){tokens, {QUENCH_I64, 2, {1, frame + 1}}};
    inputs[1 - tokensAt] = (quench_input){&sums[frame % 2], state->type};
    outputs[doubledAt] = (quench_output){.data = doubled, .capacity = sizeof(doubled)};
    outputs[state->state_from] =
        (quench_output){.data = &sums[1 - frame % 2], .capacity = sizeof(sums[0])};
    check(quench_session_run(session, inputs, 2, outputs, 2));
    printf("last %" PRId64 ", sum %" PRId64 "\n", doubled[outputs[doubledAt].type.shape[1] - 1],
           sums[1 - frame % 2]);
  }
}

int main(int argc, char** argv) {
  quench_model_options loading = QUENCH_MODEL_OPTIONS_INIT;
  loading.portable = 1;
  quench_model* model = NULL;
  check(quench_model_load_file(argv[argc - 1], &loading, &model));
  for (size_t index = 0; index < quench_model_input_count(model); ++index) {
    describe(quench_model_input(model, index));
  }
  for (size_t index = 0; index < quench_model_output_count(model); ++index) {
    describe(quench_model_output(model, index));
  }

  quench_session_options options = QUENCH_SESSION_OPTIONS_INIT;
  options.threads = 2;
  options.wait = QUENCH_WAIT_SLEEP;
  options.affinity = "all";
  check(quench_shared_workspace_create(&options.shared_workspace));
  quench_session* session = NULL;
  check(quench_session_create(model, &options, &session));
  stream(model, session);

  quench_session_free(session);
  quench_shared_workspace_free(options.shared_workspace);
  quench_model_free(model);
  return 0;
}
