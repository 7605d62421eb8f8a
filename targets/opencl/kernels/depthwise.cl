// Depthwise convolutions, which come as one group with one input and every channel as an output. A
// work item computes PIXELS pixels of 8 channels.

KERNEL {
  BEGIN(Convolution)
  const int channels = op->groupOutputs;
  const int vectors = vectorsIn(channels);
  const int block = item % vectors;
  const int channel = block * lane_count;
  const int firstPixel = item / vectors * PIXELS;
  global const Element* input = OPERAND(io->first) + channel;
  global const Element* weights = CONSTANT(Element, op->weights) + channel;

  Value8 sums[PIXELS];
  int3 places[PIXELS];
  startPixels(op, constants, block, firstPixel, sums, places);

  for (int tapY = 0; tapY < op->height.size; ++tapY) {
    for (int tapX = 0; tapX < op->width.size; ++tapX) {
      const Value8 w = load(weights);
      weights += vectors * lane_count;
#pragma unroll
      for (int p = 0; p < PIXELS; ++p) {
        const int y = slide(&op->height, places[p].y, tapY);
        const int x = slide(&op->width, places[p].x, tapX);
        if (isInside(&op->height, y) && isInside(&op->width, x)) {
          const int pixel = (places[p].z * op->height.input + y) * op->width.input + x;
          sums[p] = multiplyAdd(CENTRE(load(input + pixel * channels), io->firstZero), w, sums[p]);
        }
      }
    }
  }

#pragma unroll
  for (int p = 0; p < PIXELS; ++p) {
    if (firstPixel + p < op->pixels) {
      STORE(SCALE(sums[p], vload8(block, CONSTANT(float, op->scales))),
            (firstPixel + p) * channels + channel, channels - channel);
    }
  }
}
