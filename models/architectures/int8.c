// The product of float rows and int8 weights, for x86 processors. See int8.py for the arithmetic.
//
// Without VNNI, a library kernel spends two multiplications on each vector: one for the products
// and one to widen them to 32 bits. This one adds SPAN vectors in 16 bits before it widens. That is
// exact if the sum fits, which the Cauchy-Schwarz inequality proves for nearly every pair of a row
// and an output. The few others are summed plainly.

#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum {
  BLOCK = 64,          // inputs that are rotated together
  SPAN = 8,            // blocks to a 16-bit sum, which takes two neighbouring inputs from each
  ZERO = 64,           // added to weights, since one factor must be unsigned
  ROWS = 4,            // of a tile, whose sums stay in registers
  OUTPUTS = 2,         // of a tile
  PANEL = 128 * 1024,  // bytes of weights that stay in the cache while all rows pass them
};

#ifdef __AVX512BW__
typedef __m512i vector;
#define V(name) _mm512_##name
#define LOAD(address) _mm512_loadu_si512(address)
#define SUM(lanes) _mm512_reduce_add_epi32(lanes)
#else
typedef __m256i vector;
#define V(name) _mm256_##name
#define LOAD(address) _mm256_loadu_si256((const vector *)(address))
static inline int32_t SUM(vector lanes) {
  __m128i half = _mm_add_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
  half = _mm_add_epi32(half, _mm_shuffle_epi32(half, 0x4e));
  return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_shuffle_epi32(half, 0xb1)));
}
#endif

#if defined(__AVX512VNNI__) || (defined(__AVXVNNI__) && !defined(__AVX512BW__))
#define ADD_PRODUCTS(sums, weights, inputs) V(dpbusd_epi32)(sums, weights, inputs)
#define NEGATED(sums) V(sub_epi32)(V(set1_epi8)(0), sums)
#define WIDENED(sums) (sums)
#define LARGEST_SUM INFINITY
#else
#define ADD_PRODUCTS(sums, weights, inputs) V(add_epi16)(sums, V(maddubs_epi16)(weights, inputs))
#define NEGATED(sums) V(sub_epi16)(V(set1_epi8)(0), sums)
#define WIDENED(sums) V(madd_epi16)(sums, V(set1_epi16)(1))
#define LARGEST_SUM 32700.0f
#endif

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define UNROLLED _Pragma("GCC unroll 8")

typedef struct {
  int64_t outputs, inputs;
  const uint8_t *levels;
  const float *steps, *offset, *norms, *gain, *shift;
} Weights;

typedef struct {
  int8_t *levels;
  vector *starts;  // for each sum, what cancels ZERO
  float step, norm;
} Row;

// An unscaled Hadamard transform of one block.
static void rotate(float *block) {
  __m256 parts[BLOCK / 8];
  UNROLLED for (int i = 0; i < BLOCK / 8; i++) {
    __m256 x = _mm256_loadu_ps(block + 8 * i), y = _mm256_permute_ps(x, 0xb1);
    x = _mm256_blend_ps(x + y, y - x, 0xaa), y = _mm256_permute_ps(x, 0x4e);
    x = _mm256_blend_ps(x + y, y - x, 0xcc), y = _mm256_permute2f128_ps(x, x, 1);
    parts[i] = _mm256_blend_ps(x + y, y - x, 0xf0);
  }
  UNROLLED for (int gap = 1; gap < BLOCK / 8; gap *= 2)
    UNROLLED for (int i = 0; i < BLOCK / 8; i++)
      if (!(i & gap)) {
        __m256 x = parts[i], y = parts[i + gap];
        parts[i] = x + y, parts[i + gap] = x - y;
      }
  UNROLLED for (int i = 0; i < BLOCK / 8; i++) _mm256_storeu_ps(block + 8 * i, parts[i]);
}

static void round_row(const Weights *w, const float *values, Row *row) {
  const int64_t inputs = w->inputs;
  float level[inputs], peak = 1e-20f;
  int8_t *restrict levels = row->levels;
  for (int64_t i = 0; i < inputs; i++) level[i] = values[i] * w->gain[i] + w->shift[i];
  for (int64_t i = 0; i < inputs; i += BLOCK) rotate(level + i);
#pragma omp simd reduction(max : peak)
  for (int64_t i = 0; i < inputs; i++) peak = MAX(peak, fabsf(level[i]));
  for (int64_t i = 0; i < inputs; i++) levels[i] = (int32_t)rintf(level[i] * (127 / peak));
  row->step = peak / (127 * sqrtf(BLOCK));

  int32_t largest = 0;
  vector *start = row->starts;
  for (int64_t first = 0; first < inputs; first += SPAN * BLOCK) {
    const int64_t end = MIN(first + SPAN * BLOCK, inputs);
    int32_t squares[BLOCK] = {0};
    for (int64_t i = first; i < end; i += BLOCK)
      for (int j = 0; j < BLOCK; j++) squares[j] += levels[i + j] * levels[i + j];
    for (int j = 0; j < BLOCK; j += 2) largest = MAX(largest, squares[j] + squares[j + 1]);
    for (size_t part = 0; part < BLOCK; part += sizeof(vector)) {
      vector sums = V(set1_epi8)(0);
      for (int64_t i = first + part; i < end; i += BLOCK)
        sums = ADD_PRODUCTS(sums, V(set1_epi8)(ZERO), LOAD(levels + i));
      *start++ = NEGATED(sums);
    }
  }
  row->norm = sqrtf(largest);
}

static int32_t plain_sum(const uint8_t *weights, const int8_t *levels, int64_t inputs) {
  int32_t sum = 0;
  for (int64_t i = 0; i < inputs; i++) sum += (int16_t)(weights[i] - ZERO) * (int16_t)levels[i];
  return sum;
}

// `count` rows by OUTPUTS outputs. Inlined with a constant `count`, so that its loops unroll.
static inline __attribute__((always_inline)) void tile(
    const Weights *w, int64_t output, const Row *rows, const int count, float *products) {
  const int64_t inputs = w->inputs;
  const uint8_t *levels = w->levels + output * inputs;
  vector totals[ROWS][OUTPUTS] = {0}, sums[ROWS][OUTPUTS];
  for (int64_t first = 0, start = 0; first < inputs; first += SPAN * BLOCK) {
    const int64_t end = MIN(first + SPAN * BLOCK, inputs);
    for (size_t part = 0; part < BLOCK; part += sizeof(vector), start++) {
      UNROLLED for (int r = 0; r < count; r++)
        UNROLLED for (int o = 0; o < OUTPUTS; o++) sums[r][o] = rows[r].starts[start];
      for (int64_t i = first + part; i < end; i += BLOCK)
        UNROLLED for (int o = 0; o < OUTPUTS; o++) {
          const vector weights = LOAD(levels + o * inputs + i);
          __builtin_prefetch(levels + (o + OUTPUTS) * inputs + i);
          UNROLLED for (int r = 0; r < count; r++)
            sums[r][o] = ADD_PRODUCTS(sums[r][o], weights, LOAD(rows[r].levels + i));
        }
      UNROLLED for (int r = 0; r < count; r++)
        UNROLLED for (int o = 0; o < OUTPUTS; o++)
          totals[r][o] = V(add_epi32)(totals[r][o], WIDENED(sums[r][o]));
    }
  }
  UNROLLED for (int r = 0; r < count; r++)
    UNROLLED for (int o = 0; o < OUTPUTS; o++) {
      const int fits = rows[r].norm * w->norms[output + o] <= LARGEST_SUM;
      const float sum =
          fits ? SUM(totals[r][o]) : plain_sum(levels + o * inputs, rows[r].levels, inputs);
      products[r * w->outputs + output + o] =
          fmaf(sum * w->steps[output + o], rows[r].step, w->offset[output + o]);
    }
}

// Fills `products` [count, outputs] from `values` [count, inputs]. Gives 0 if memory runs out.
int multiply(const Weights *w, const float *values, int64_t count, float *products, int threads) {
  const int64_t inputs = w->inputs, size = inputs + (inputs / (SPAN * BLOCK) + 1) * BLOCK;
  const int64_t width = OUTPUTS * (count * size < PANEL ? 1 : PANEL / OUTPUTS / inputs + 1);
  int8_t *space = aligned_alloc(BLOCK, count * (size + BLOCK));
  if (!space) return 0;
  Row *rows = (Row *)(space + count * size);
#pragma omp parallel num_threads(threads)
  {
#pragma omp for
    for (int64_t r = 0; r < count; r++) {
      rows[r].levels = space + r * size;
      rows[r].starts = (vector *)(rows[r].levels + inputs);
      round_row(w, values + r * inputs, rows + r);
    }
#pragma omp for schedule(guided) nowait
    for (int64_t first = 0; first < w->outputs; first += width)
      for (int64_t r = 0; r < count; r += ROWS)
        for (int64_t output = first; output < MIN(first + width, w->outputs); output += OUTPUTS) {
          float *place = products + r * w->outputs;
          switch (count - r) {
            case 1: tile(w, output, rows + r, 1, place); break;
            case 2: tile(w, output, rows + r, 2, place); break;
            case 3: tile(w, output, rows + r, 3, place); break;
            default: tile(w, output, rows + r, ROWS, place);
          }
        }
  }
  free(space);
  return 1;
}
