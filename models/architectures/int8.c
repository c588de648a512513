// The product of float rows and int8 weights, for x86 processors. See int8.py for the arithmetic.
//
// Weights lie as [outputs / GROUP][inputs / QUAD][GROUP][QUAD], so each lane of a vector sums one
// output, from four inputs at a time.
//
// Without VNNI, a library kernel spends two multiplications on each vector: one for the products
// and one to widen them to 32 bits. This one adds SPAN vectors in 16 bits before it widens. That is
// exact if the sum fits, which the Cauchy-Schwarz inequality proves for most tiles. The others
// widen every vector.

#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
  BLOCK = 64,  // inputs that are rotated together
  SPAN = 8,    // blocks to a 16-bit sum, which takes two neighbouring inputs from each
  ZERO = 64,   // added to weights, since one factor must be unsigned
  GROUP = 16,  // outputs whose weights are interleaved
  QUAD = 4,    // inputs to a lane
  LARGEST_SUM = 32700,
};

// A tile is ROWS by VECTORS of sums, which stay in registers.
#ifdef __AVX512BW__
typedef __m512i vector;
typedef __m512 floats;
enum { ROWS = 6, VECTORS = 4 };
#define V(name) _mm512_##name
#define LOAD(address) _mm512_loadu_si512(address)
#else
typedef __m256i vector;
typedef __m256 floats;
enum { ROWS = 4, VECTORS = 2 };
#define V(name) _mm256_##name
#define LOAD(address) _mm256_loadu_si256((const vector *)(address))
#endif
enum { LANES = sizeof(vector) / QUAD, WIDTH = VECTORS * LANES };
// With sums of the intrinsics' own type, GCC holds two copies of each and runs out of registers.
typedef int32_t wide __attribute__((vector_size(sizeof(vector))));
typedef uint16_t narrow __attribute__((vector_size(sizeof(vector))));

#define WIDENED(sums) (wide) V(madd_epi16)((vector)(sums), V(set1_epi16)(1))
#if defined(__AVX512VNNI__) || (defined(__AVXVNNI__) && !defined(__AVX512BW__))
enum { VNNI = 1 };
#define ADD_PRODUCTS(sums, weights, inputs) (wide) V(dpbusd_epi32)((vector)(sums), weights, inputs)
#else
enum { VNNI = 0 };
#define ADD_PRODUCTS(sums, weights, inputs) (sums + WIDENED(V(maddubs_epi16)(weights, inputs)))
#endif

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define UNROLLED _Pragma("GCC unroll 8")
#define EACH(index, count) UNROLLED for (int index = 0; index < (count); index++)
// Inlined with a constant count of rows, so that the loops over them unroll.
#define INLINED static inline __attribute__((always_inline))

typedef struct {
  int64_t outputs, inputs;
  const uint8_t *levels;
  const float *steps, *offset, *norms, *gain, *shift;
} Weights;

typedef struct {
  int8_t *levels;
  int32_t start;    // what cancels ZERO in a whole sum
  int16_t *starts;  // and in each 16-bit sum
  float step, norm;
} Row;

// A tile's weights, and its share of the next tile's, which it asks memory for meanwhile.
typedef struct {
  const uint8_t *levels, *coming;
  int64_t inputs, pace;
} Panel;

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

static void prepare_narrow_sums(Row *row, int64_t inputs) {
  int32_t largest = 0;
  int16_t *start = row->starts;
  for (int64_t first = 0; first < inputs; first += SPAN * BLOCK) {
    int32_t sums[BLOCK] = {0}, squares[BLOCK] = {0};
    for (int64_t i = first; i < MIN(first + SPAN * BLOCK, inputs); i += BLOCK)
      for (int j = 0; j < BLOCK; j++) {
        const int32_t level = row->levels[i + j];
        sums[j] += level, squares[j] += level * level;
      }
    for (int j = 0; j < BLOCK; j += 2) {
      *start++ = -ZERO * (sums[j] + sums[j + 1]);
      largest = MAX(largest, squares[j] + squares[j + 1]);
    }
  }
  row->norm = sqrtf(largest);
}

static void round_row(const Weights *w, const float *values, Row *row) {
  const int64_t inputs = w->inputs;
  float level[inputs], peak = 1e-20f;
  int8_t *restrict levels = row->levels;
  int32_t sum = 0;
  for (int64_t i = 0; i < inputs; i++) level[i] = values[i] * w->gain[i] + w->shift[i];
  for (int64_t i = 0; i < inputs; i += BLOCK) rotate(level + i);
#pragma omp simd reduction(max : peak)
  for (int64_t i = 0; i < inputs; i++) peak = MAX(peak, fabsf(level[i]));
  for (int64_t i = 0; i < inputs; i++) sum += levels[i] = (int32_t)rintf(level[i] * (127 / peak));
  row->step = peak / (127 * sqrtf(BLOCK)), row->start = -ZERO * sum;
  if (!VNNI) prepare_narrow_sums(row, inputs);
}

INLINED vector in_every_lane(const void *address) {
  int32_t lane;
  memcpy(&lane, address, sizeof lane);
  return V(set1_epi32)(lane);
}

INLINED void load_weights(Panel panel, int64_t input, vector *weights) {
  EACH(v, VECTORS) {
    const int group = v * LANES / GROUP, lane = v * LANES % GROUP;
    weights[v] = LOAD(panel.levels + (group * panel.inputs + input) * GROUP + lane * QUAD);
    const uint8_t *coming = panel.coming + group * panel.inputs * GROUP + input * panel.pace;
    if (!lane) __builtin_prefetch(coming, 0, 2);
  }
}

INLINED void add_wide(Panel panel, const Row *rows, int count, wide totals[ROWS][VECTORS]) {
  vector weights[VECTORS];
  EACH(r, count) EACH(v, VECTORS) totals[r][v] = (wide)V(set1_epi32)(rows[r].start);
  for (int64_t i = 0; i < panel.inputs; i += QUAD) {
    load_weights(panel, i, weights);
    EACH(r, count) {
      const vector quad = in_every_lane(rows[r].levels + i);
      EACH(v, VECTORS) totals[r][v] = ADD_PRODUCTS(totals[r][v], weights[v], quad);
    }
  }
}

INLINED void add_narrow(Panel panel, const Row *rows, int count, wide totals[ROWS][VECTORS]) {
  vector weights[VECTORS];
  narrow sums[ROWS][VECTORS];
  EACH(r, count) EACH(v, VECTORS) totals[r][v] = (wide)V(set1_epi32)(0);
  for (int64_t span = 0, start = 0; span < panel.inputs; span += SPAN * BLOCK)
    for (int64_t first = span; first < span + BLOCK; first += QUAD, start += 2) {
      EACH(r, count) EACH(v, VECTORS) sums[r][v] = (narrow)in_every_lane(rows[r].starts + start);
      for (int64_t i = first; i < MIN(span + SPAN * BLOCK, panel.inputs); i += BLOCK) {
        load_weights(panel, i, weights);
        EACH(r, count) {
          const vector quad = in_every_lane(rows[r].levels + i);
          EACH(v, VECTORS) sums[r][v] += (narrow)V(maddubs_epi16)(weights[v], quad);
        }
      }
      EACH(r, count) EACH(v, VECTORS) totals[r][v] += WIDENED(sums[r][v]);
    }
}

INLINED int fits_narrow(const float *norms, const Row *rows, int count) {
  float of_weights = 0, of_rows = 0;
  EACH(o, WIDTH) of_weights = MAX(of_weights, norms[o]);
  EACH(r, count) of_rows = MAX(of_rows, rows[r].norm);
  return of_weights * of_rows <= LARGEST_SUM;
}

INLINED void tile(
    const Weights *w, int64_t output, Panel panel, const Row *rows, int count, float *products) {
  wide totals[ROWS][VECTORS];
  if (!VNNI && fits_narrow(w->norms + output, rows, count)) add_narrow(panel, rows, count, totals);
  else add_wide(panel, rows, count, totals);
  EACH(r, count) EACH(v, VECTORS) {
    const int64_t o = output + v * LANES;
    const floats sums = V(cvtepi32_ps)((vector)totals[r][v]) * V(loadu_ps)(w->steps + o);
    const floats product = V(fmadd_ps)(sums, V(set1_ps)(rows[r].step), V(loadu_ps)(w->offset + o));
    V(storeu_ps)(products + r * w->outputs + o, product);
  }
}

// WIDTH outputs of every row, in tiles of nearly equal height.
static void column(const Weights *w, int64_t output, const Row *rows, int64_t count, float *all) {
  const int64_t inputs = w->inputs, tiles = (count + ROWS - 1) / ROWS;
  const uint8_t *levels = w->levels + output * inputs;
  for (int64_t t = 0; t < tiles; t++) {
    const int64_t first = t * count / tiles, pace = (GROUP + tiles - 1) / tiles;
    const uint8_t *coming = levels + WIDTH * inputs + t * inputs * GROUP / tiles;
    const Panel panel = {levels, coming, inputs, pace};
    float *products = all + first * w->outputs;
#define TILE(height) \
  case height: tile(w, output, panel, rows + first, MIN(height, ROWS), products); break
    switch ((t + 1) * count / tiles - first) {
      TILE(1); TILE(2); TILE(3); TILE(4); TILE(5); TILE(6);
    }
  }
}

// Fills `products` [count, outputs] from `values` [count, inputs]. Gives 0 if memory runs out.
int multiply(const Weights *w, const float *values, int64_t count, float *products, int threads) {
  const int64_t inputs = w->inputs, size = inputs + (inputs / (SPAN * BLOCK) + 1) * BLOCK;
  int8_t *space = aligned_alloc(BLOCK, count * (size + BLOCK));
  if (!space) return 0;
  Row *rows = (Row *)(space + count * size);
#pragma omp parallel num_threads(threads)
  {
#pragma omp for
    for (int64_t r = 0; r < count; r++) {
      rows[r].levels = space + r * size;
      rows[r].starts = (int16_t *)(rows[r].levels + inputs);
      round_row(w, values + r * inputs, rows + r);
    }
#pragma omp for schedule(guided) nowait
    for (int64_t output = 0; output < w->outputs; output += WIDTH)
      column(w, output, rows, count, products);
  }
  free(space);
  return 1;
}
