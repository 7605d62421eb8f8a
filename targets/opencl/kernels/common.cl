// What all kernels share. A program is arguments.h, this file and one kernel, with these macros:
//   INTEGER          1 if the operands are i8, and 0 if they are f32
//   PIXELS           how many pixels a work item of a convolution computes
//   DIVIDES_EXACTLY  1 if the device's division is correctly rounded
//
// Results are those of docs/arithmetic.md. OpenCL rounds +, -, *, fma, rint, ldexp and conversions
// correctly, but lets a compiler contract, and lets a division be wrong by 2.5 units.
#pragma OPENCL FP_CONTRACT OFF

#define KERNEL \
  kernel void run(global char* restrict arena, global const char* restrict constants, int at)

// Declares `io` and `op`, which point to the launch's arguments, and `item`.
#define BEGIN(Arguments)                                                             \
  global const struct Operands* io = CONSTANT(struct Operands, at);                  \
  global const struct Arguments* op = CONSTANT(struct Arguments, at + sizeof(*io));  \
  const int item = get_global_id(0);                                                 \
  if (item >= io->items) {                                                           \
    return;                                                                          \
  }

#define CONSTANT(Type, offset) ((global const Type*)(constants + (offset)))
#define OPERAND(offset) \
  ((offset) < 0 ? CONSTANT(Element, ~(offset)) : (global const Element*)(arena + (offset)))
// Stores the first `count` lanes of `real`, or all of them, from element `index` of the result on.
#define STORE(real, index, count) store(real, index, count, io, arena, constants)

#if INTEGER
typedef char Element;
typedef int Value;
typedef int4 Value4;
typedef int8 Value8;
#define CENTRE(x, zero) ((x) - (zero))
#define WIDEN4 convert_int4
#define WIDEN8 convert_int8
#define SCALE(sum, scale) (convert_float8(sum) * (scale))
#define LEAST -128
#define GREATEST 127

// Sums wrap, which only unsigned ones are sure to do.
static int8 multiplyAdd(int8 a, int8 b, int8 sum) {
  return as_int8(as_uint8(mul24(a, b)) + as_uint8(sum));
}
#else
typedef float Element;
typedef float Value;
typedef float4 Value4;
typedef float8 Value8;
#define CENTRE(x, zero) (x)
#define WIDEN4
#define WIDEN8
#define SCALE(sum, scale) (sum)
#define LEAST -INFINITY
#define GREATEST INFINITY

static float8 multiplyAdd(float8 a, float8 b, float8 sum) { return fma(a, b, sum); }
#endif

static Value8 load(global const Element* from) { return WIDEN8(vload8(0, from)); }

static int vectorsIn(int length) { return (length + lane_count - 1) / lane_count; }

// Passes NaN through.
static float8 clampTo(float8 x, float low, float high) {
  const float8 raised = low > x ? (float8)low : x;
  return high < raised ? (float8)high : raised;
}

#if DIVIDES_EXACTLY
static float8 divide(float8 a, float8 b) { return a / b; }
#else
// Long division of the significands, to one bit more than a float has.
static float8 divide(float8 a, float8 b) {
  int8 aExponent;
  int8 bExponent;
  const int8 isOrdinary = isfinite(a) & isfinite(b) & (a != 0) & (b != 0);
  const float8 one = 1;
  int8 rest = convert_int8(frexp(isOrdinary ? fabs(a) : one, &aExponent) * 0x1p24f);
  const int8 divisor = convert_int8(frexp(isOrdinary ? fabs(b) : one, &bExponent) * 0x1p24f);
  // A comparison of vectors gives -1 where it holds.
  const int8 isBelowOne = rest < divisor;
  rest += rest & isBelowOne;
  const int8 exponent = aExponent - bExponent + isBelowOne + 127;
  int8 quotient = 0;
  for (int bit = 0; bit < 25; ++bit) {
    const int8 fits = rest >= divisor;
    quotient = 2 * quotient - fits;
    rest = 2 * (rest - (divisor & fits));
  }
  // A subnormal result has fewer bits.
  const int8 dropped = clamp(1 - exponent, 0, 26);
  const int8 kept = quotient >> dropped;
  const int8 isInexact = (rest != 0) | (kept << dropped != quotient);
  const int8 rounded = (kept >> 1) + (kept & (isInexact | kept >> 1) & 1);
  const int8 bits = exponent > 254 ? (int8)0x7F800000 : ((clamp(exponent, 1, 254) - 1) << 23) + rounded;
  return isOrdinary ? as_float8(bits | ((as_int8(a) ^ as_int8(b)) & INT_MIN)) : a / b;
}
#endif

// `entries` points to the table's entry for 0.
#define LOOK_UP(Vector, entries, q)                                                              \
  (Vector)(entries[q.s0], entries[q.s1], entries[q.s2], entries[q.s3], entries[q.s4], entries[q.s5], \
           entries[q.s6], entries[q.s7])

#define WRITE(Type, vector, to, count)           \
  if (count >= lane_count) {                     \
    vstore8(vector, 0, to);                      \
  } else {                                       \
    Type lanes[lane_count];                      \
    vstore8(vector, 0, lanes);                   \
    for (int lane = 0; lane < count; ++lane) {   \
      to[lane] = lanes[lane];                    \
    }                                            \
  }

static void storeIntegers(int8 q, int index, int count, global const struct Operands* io,
                          global char* arena, global const char* constants) {
  global const char* entries = constants + io->table + 128;
  const char8 bytes = io->table == absent ? convert_char8(q) : LOOK_UP(char8, entries, q);
  global char* to = arena + io->result + index;
  WRITE(char, bytes, to, count)
}

// `store` of docs/arithmetic.md, and then the fused ops.
static void store(float8 real, int index, int count, global const struct Operands* io,
                  global char* arena, global const char* constants) {
  if (io->resultIsFloat) {
    const float8 limited = clampTo(real, io->low, io->high);
    global float* to = (global float*)(arena + io->result) + index;
    WRITE(float, limited, to, count)
    return;
  }
  const float8 low = -128 - io->resultZero;
  const float8 high = 127 - io->resultZero;
  const float8 raised = real > low ? real : low;
  const int8 q = convert_int8(rint(raised < high ? raised : high)) + io->resultZero;
  storeIntegers(q, index, count, io, arena, constants);
}

// Where position `index` of a walk lies in its two tensors.
static int2 locate(global const struct Walk* walk, int index) {
  int2 offsets = 0;
  for (int axis = walk->rank - 1; axis >= 0; --axis) {
    const int position = index % walk->extents[axis];
    offsets += position * (int2)(walk->firstStrides[axis], walk->secondStrides[axis]);
    index /= walk->extents[axis];
  }
  return offsets;
}

// The input position under a tap, which may lie in the padding.
static int slide(global const struct WindowAxis* axis, int position, int tap) {
  return position * axis->stride + tap * axis->dilation - axis->padBefore;
}

static bool isInside(global const struct WindowAxis* axis, int source) {
  return (uint)source < (uint)axis->input;
}

// The column, row and image of a pixel of the result.
static int3 placeOf(int pixel, global const struct WindowAxis* height,
                    global const struct WindowAxis* width) {
  const int row = pixel / width->output;
  return (int3)(pixel % width->output, row % height->output, row / height->output);
}

// Places a work item's pixels of a convolution, and starts their sums from vector `block` of the
// bias. Pixels beyond the result repeat its last.
static void startPixels(global const struct Convolution* op, global const char* constants,
                        int block, int firstPixel, Value8* sums, int3* places) {
#pragma unroll
  for (int p = 0; p < PIXELS; ++p) {
    sums[p] = vload8(block, CONSTANT(Value, op->bias));
    places[p] = placeOf(min(firstPixel + p, op->pixels - 1), &op->height, &op->width);
  }
}

// Minima and maxima pass over NaN.
static Value8 combine(int kind, Value8 total, Value8 x) {
  if (kind == reduce_min || kind == reduce_max) {
    return (kind == reduce_min ? x < total : x > total) ? x : total;
  }
#if INTEGER
  return as_int8(as_uint8(total) + as_uint8(x));
#else
  return total + x;
#endif
}

static Value identityOf(int kind) {
  return kind == reduce_min ? GREATEST : (kind == reduce_max ? LEAST : 0);
}

// What a reduction or a pooling of `count` terms stores.
static float8 conclude(int kind, Value8 total, int count, float scale) {
  const float8 divisor = kind == reduce_mean ? max(count, 1) : 1;
#if INTEGER
  return convert_float8(total) * divide((float8)scale, divisor);
#else
  return divide(total, divisor);
#endif
}
