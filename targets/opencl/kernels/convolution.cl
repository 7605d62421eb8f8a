// Convolutions, their transposes and linear layers. A work item computes PIXELS pixels of 8 output
// channels, so each vector of weights that it loads serves PIXELS products, and each input 8.

static int sourceOf(global const struct WindowAxis* axis, int position, int tap, int isTransposed) {
  if (!isTransposed) {
    return slide(axis, position, tap);
  }
  const int spread = position + axis->padBefore - tap * axis->dilation;
  return spread % axis->stride == 0 ? spread / axis->stride : absent;
}

KERNEL {
  BEGIN(Convolution)
  const int groupVectors = vectorsIn(op->groupOutputs);
  const int vectors = op->groups * groupVectors;
  const int block = item % vectors;
  const int group = block / groupVectors;
  const int firstPixel = item / vectors * PIXELS;
  const int depth = op->groupInputs;
  const int zero = io->firstZero;
  global const Element* input = OPERAND(io->first) + group * depth;
  global const Element* weights = CONSTANT(Element, op->weights) + block * lane_count;
  const int weightPitch = vectors * lane_count;

  Value8 sums[PIXELS];
  int3 places[PIXELS];
  startPixels(op, constants, block, firstPixel, sums, places);

  for (int tapY = 0; tapY < op->height.size; ++tapY) {
    for (int tapX = 0; tapX < op->width.size; ++tapX) {
      // A tap in the padding has no channels, and reads the first pixel only to discard it.
      int starts[PIXELS];
      int depths[PIXELS];
#pragma unroll
      for (int p = 0; p < PIXELS; ++p) {
        const int y = sourceOf(&op->height, places[p].y, tapY, op->isTransposed);
        const int x = sourceOf(&op->width, places[p].x, tapX, op->isTransposed);
        const bool isRead = isInside(&op->height, y) && isInside(&op->width, x);
        const int pixel = isRead ? (places[p].z * op->height.input + y) * op->width.input + x : 0;
        starts[p] = pixel * op->groups * depth;
        depths[p] = isRead ? depth : 0;
      }
      for (int channel = 0; channel < depth; channel += depth_step) {
        const Value8 w0 = load(weights);
        const Value8 w1 = load(weights + weightPitch);
        const Value8 w2 = load(weights + 2 * weightPitch);
        const Value8 w3 = load(weights + 3 * weightPitch);
        weights += depth_step * weightPitch;
#pragma unroll
        for (int p = 0; p < PIXELS; ++p) {
          const Value4 loaded = CENTRE(WIDEN4(vload4(0, input + starts[p] + channel)), zero);
          const Value4 x = (int4)(0, 1, 2, 3) + channel < depths[p] ? loaded : (Value4)0;
          sums[p] = multiplyAdd((Value8)x.s0, w0, sums[p]);
          sums[p] = multiplyAdd((Value8)x.s1, w1, sums[p]);
          sums[p] = multiplyAdd((Value8)x.s2, w2, sums[p]);
          sums[p] = multiplyAdd((Value8)x.s3, w3, sums[p]);
        }
      }
    }
  }

  const int channel = block % groupVectors * lane_count;
#pragma unroll
  for (int p = 0; p < PIXELS; ++p) {
    if (firstPixel + p < op->pixels) {
      STORE(SCALE(sums[p], vload8(block, CONSTANT(float, op->scales))),
            ((firstPixel + p) * op->groups + group) * op->groupOutputs + channel,
            op->groupOutputs - channel);
    }
  }
}
