// Simulates the NPU. A real plugin has no such file.
#include "hardware.h"

#include <stddef.h>
#include <string.h>

static bool window_is_valid(const npu_instruction* in) {
  return in->a.size == (uint64_t)in->rows.input * in->columns.input * in->input_channels &&
         in->result.size == (uint64_t)in->rows.output * in->columns.output * in->output_channels;
}

bool npu_is_valid(const npu_instruction* in) {
  const bool can_shift = in->shift >= 2 && in->shift <= 62;
  switch (in->opcode) {
    case NPU_CONVOLVE:
      return window_is_valid(in) && can_shift && in->groups > 0 &&
             in->input_channels % in->groups == 0 && in->output_channels % in->groups == 0 &&
             in->b.size == (uint64_t)in->output_channels * in->rows.size * in->columns.size *
                               (in->input_channels / in->groups) &&
             in->bias.space == NPU_CONSTANTS && in->bias.offset % sizeof(int32_t) == 0 &&
             in->bias.size == in->output_channels * sizeof(int32_t);
    case NPU_MAX_POOL:
      return window_is_valid(in) && in->input_channels == in->output_channels;
    case NPU_ADD:
      return can_shift && in->a.size == in->result.size && in->b.size == in->result.size;
    case NPU_LOOK_UP:
      return in->a.size == in->result.size && in->b.size == 256;
    case NPU_INTERLEAVE:
      return in->pieces > 0 && in->a.size % in->pieces == 0 &&
             (uint64_t)in->start + in->a.size / in->pieces <= in->result.size / in->pieces;
    default:
      return false;
  }
}

/// The output stage: it rounds once, with ties upwards, and saturates.
static int8_t rescale(int64_t product, int shift) {
  const int64_t rounded = (product + ((int64_t)1 << (shift - 1))) >> shift;
  return (int8_t)(rounded < INT8_MIN ? INT8_MIN : (rounded > INT8_MAX ? INT8_MAX : rounded));
}

/// The pixel of `image` under one tap of the window of an output pixel, or NULL in the padding.
static const int8_t* pixel_under(const npu_instruction* in, const int8_t* image, int64_t pixel,
                                 int64_t tap) {
  const npu_axis rows = in->rows;
  const npu_axis columns = in->columns;
  const int64_t row =
      pixel / columns.output * rows.stride + tap / columns.size * rows.dilation - rows.pad;
  const int64_t column =
      pixel % columns.output * columns.stride + tap % columns.size * columns.dilation - columns.pad;
  if (row < 0 || row >= rows.input || column < 0 || column >= columns.input) {
    return NULL;
  }
  return image + (row * columns.input + column) * in->input_channels;
}

static void convolve(const npu_instruction* in, const int8_t* image, const int8_t* weights,
                     const int32_t* bias, int8_t* result) {
  const int64_t taps = (int64_t)in->rows.size * in->columns.size;
  const int64_t depth = in->input_channels / in->groups;
  for (int64_t pixel = 0; pixel < (int64_t)in->rows.output * in->columns.output; ++pixel) {
    for (int64_t channel = 0; channel < in->output_channels; ++channel) {
      const int64_t group = channel / (in->output_channels / in->groups);
      // The accumulator has 32 bits. Quench has proved that they are enough.
      uint32_t sum = (uint32_t)bias[channel];
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int8_t* values = pixel_under(in, image, pixel, tap);
        const int8_t* factors = weights + (channel * taps + tap) * depth;
        for (int64_t index = 0; values && index < depth; ++index) {
          sum += (uint32_t)(values[group * depth + index] * factors[index]);
        }
      }
      *result++ = rescale((int64_t)(int32_t)sum * in->multipliers[0], in->shift);
    }
  }
}

static void max_pool(const npu_instruction* in, const int8_t* image, int8_t* result) {
  memset(result, INT8_MIN, in->result.size);
  for (int64_t pixel = 0; pixel < (int64_t)in->rows.output * in->columns.output; ++pixel) {
    int8_t* greatest = result + pixel * in->output_channels;
    for (int64_t tap = 0; tap < (int64_t)in->rows.size * in->columns.size; ++tap) {
      const int8_t* values = pixel_under(in, image, pixel, tap);
      for (int64_t channel = 0; values && channel < in->output_channels; ++channel) {
        greatest[channel] =
            values[channel] > greatest[channel] ? values[channel] : greatest[channel];
      }
    }
  }
}

void npu_execute(const npu_instruction* in, const int8_t* a, const int8_t* b, const int32_t* bias,
                 int8_t* result) {
  switch (in->opcode) {
    case NPU_CONVOLVE:
      convolve(in, a, b, bias, result);
      break;
    case NPU_MAX_POOL:
      max_pool(in, a, result);
      break;
    case NPU_ADD:
      for (size_t index = 0; index < in->result.size; ++index) {
        result[index] =
            rescale((int64_t)a[index] * in->multipliers[0] + (int64_t)b[index] * in->multipliers[1],
                    in->shift);
      }
      break;
    case NPU_LOOK_UP:
      for (size_t index = 0; index < in->result.size; ++index) {
        result[index] = b[a[index] - INT8_MIN];
      }
      break;
    default:
      for (size_t piece = 0; piece < in->pieces; ++piece) {
        const size_t length = in->a.size / in->pieces;
        memmove(result + piece * (in->result.size / in->pieces) + in->start, a + piece * length,
                length);
      }
  }
}
