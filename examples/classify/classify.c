// Classifies a photo: classify MODEL.qm PHOTO
//
// The artifact was compiled with --frame, so it takes pixels and normalizes them itself.
#include <quench.h>
#include <stdio.h>
#include <stdlib.h>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

static void require(int condition, const char* subject, const char* problem) {
  if (!condition) {
    fprintf(stderr, "error: %s: %s\n", subject, problem);
    exit(2);
  }
}

static void check(quench_error* error) {
  if (error) {
    fprintf(stderr, "error: %s\n", quench_error_message(error));
    exit(2);
  }
}

/// Stands in for a camera: fills a frame of shape [1, height, width, channels] with the photo.
static void capture(const char* path, const int64_t* shape, unsigned char* frame) {
  const int channels = (int)shape[3];
  int width = 0;
  int height = 0;
  unsigned char* pixels = stbi_load(path, &width, &height, NULL, channels);
  require(pixels != NULL, path, stbi_failure_reason());
  require(stbir_resize_uint8(pixels, width, height, 0, frame, (int)shape[2], (int)shape[1], 0,
                             channels),
          path, "cannot be resized");
  stbi_image_free(pixels);
}

int main(int argc, char** argv) {
  require(argc == 3, "usage", "classify MODEL.qm PHOTO");
  quench_model* model = NULL;
  quench_session* session = NULL;
  check(quench_model_load_file(argv[1], NULL, &model));
  check(quench_session_create(model, NULL, &session));

  const quench_port* in = quench_model_input(model, 0);
  const quench_port* out = quench_model_output(model, 0);
  require(in && in->type.element == QUENCH_U8 && in->type.rank == 4 && in->type.shape[3] <= 3,
          argv[1], "takes no frames; compile it with --frame WIDTHxHEIGHT");
  require(out && out->type.element == QUENCH_F32 && out->size > 0, argv[1], "gives no f32 scores");
  unsigned char* frame = calloc(1, in->size);
  float* scores = malloc(out->size);
  require(frame && scores, argv[1], "there is not enough memory");

  capture(argv[2], in->type.shape, frame);
  const quench_input input = {frame, in->type};
  quench_output output = {.data = scores, .capacity = out->size};
  check(quench_session_run(session, &input, 1, &output, 1));

  size_t best = 0;
  for (size_t index = 1; index < out->size / sizeof(float); ++index) {
    best = scores[index] > scores[best] ? index : best;
  }
  printf("class %zu, score %g\n", best, scores[best]);

  free(scores);
  free(frame);
  quench_session_free(session);
  quench_model_free(model);
  return 0;
}
