/* SGEMM copies both operands and clears the result before it multiplies, which takes a quarter of
 * its time at the sizes of a batch. With AVX-512 we copy only a panel of the right operand, which
 * then stays in the first-level cache while the left one is read in place. */
#include "ensembles/dense/product.h"

#include "src/base/sizes.h"

#include <cblas.h>

static void compute_with_blas(const matrix_product *product, float *result, size_t stride)
{
    product_operand left = product->left, right = product->right;
    cblas_sgemm(CblasRowMajor, left.transposed ? CblasTrans : CblasNoTrans,
                right.transposed ? CblasTrans : CblasNoTrans, (int)product->rows,
                (int)product->columns, (int)product->depth, 1, left.cells, (int)left.stride,
                right.cells, (int)right.stride, 0, result, (int)stride);
}

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f")))
#define AVX512_INLINE __attribute__((target("avx512f"), always_inline)) inline

/* A tile's sums take 24 of the 32 registers, and a panel at most 32 KiB. */
enum { LANES = 16, TILE_ROWS = 6, TILE_VECTORS = 4, PANEL_DEPTH = 128 };
enum { PANEL_COLUMNS = TILE_VECTORS * LANES, STEPS_AHEAD = 6 };

enum { MOST_LEFT_CELLS = 240000, SMALL_PRODUCT = 1000000 };

/* Part of the right operand, from `corner` on. */
typedef struct {
    const float *corner;
    size_t first_row, first_column, depth, columns;
} block;

/* A copy of a block, whose rows are filled up to whole vectors with zeros. */
typedef struct {
    __m512 cells[PANEL_DEPTH][TILE_VECTORS];
    block source;
} panel;

static __mmask16 first_lanes(size_t count)
{
    return (__mmask16)((1U << size_min(count, LANES)) - 1);
}

AVX512 static void copy_block(block source, size_t stride, panel *copy)
{
    __mmask16 lanes[TILE_VECTORS] = {0};
    for (size_t c = 0; c < source.columns; c += LANES)
        lanes[c / LANES] = first_lanes(source.columns - c);
    for (size_t k = 0; k < source.depth; k++)
        for (size_t v = 0; v < TILE_VECTORS && lanes[v]; v++)
            copy->cells[k][v] =
                _mm512_maskz_loadu_ps(lanes[v], source.corner + k * stride + v * LANES);
}

/* Each round interleaves the upper half of the rows with the lower, and four make a transpose. */
AVX512_INLINE static void transpose(__m512 square[LANES])
{
    __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(LANES / 2));
#pragma GCC unroll 4
    for (size_t round = 0; round < 4; round++) {
        __m512 mixed[LANES];
        for (size_t i = 0; i < LANES / 2; i++) {
            mixed[2 * i] = _mm512_permutex2var_ps(square[i], low, square[i + LANES / 2]);
            mixed[2 * i + 1] = _mm512_permutex2var_ps(square[i], high, square[i + LANES / 2]);
        }
        for (size_t i = 0; i < LANES; i++)
            square[i] = mixed[i];
    }
}

AVX512 static void transpose_block(block source, size_t stride, panel *copy)
{
    for (size_t c = 0; c < source.columns; c += LANES) {
        for (size_t k = 0; k < source.depth; k += LANES) {
            __m512 square[LANES];
            __mmask16 lanes = first_lanes(source.depth - k);
#pragma GCC unroll 16
            for (size_t i = 0; i < LANES; i++)
                square[i] = c + i < source.columns
                                ? _mm512_maskz_loadu_ps(lanes, source.corner + (c + i) * stride + k)
                                : _mm512_setzero_ps();
            transpose(square);
#pragma GCC unroll 16
            for (size_t i = 0; i < LANES; i++)
                copy->cells[k + i][c / LANES] = square[i];
        }
    }
}

/* Adds `left` times the panel to a tile of the result; the first panel of a column overwrites it.
 * `rows` and `vectors` are constants wherever this is inlined, so the sums live in registers. */
AVX512_INLINE static void multiply_tile(product_operand left, const panel *right, size_t rows,
                                        size_t vectors, float *tile, size_t stride)
{
    size_t down = left.transposed ? 1 : left.stride, across = left.transposed ? left.stride : 1;
    size_t depth = right->source.depth;
    __mmask16 last_lanes = first_lanes(right->source.columns - (vectors - 1) * LANES);

    __m512 sums[TILE_ROWS][TILE_VECTORS];
#pragma GCC unroll 6
    for (size_t r = 0; r < rows; r++) {
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++) {
            sums[r][v] = _mm512_setzero_ps();
            __builtin_prefetch(tile + r * stride + v * LANES);
        }
    }
#pragma GCC unroll 2
    for (size_t k = 0; k < depth; k++) {
        if (left.transposed && k + STEPS_AHEAD < depth) /* each step reads a line of its own */
            __builtin_prefetch(left.cells + (k + STEPS_AHEAD) * across + rows - 1);
#pragma GCC unroll 6
        for (size_t r = 0; r < rows; r++) {
            __m512 factor = _mm512_set1_ps(left.cells[r * down + k * across]);
#pragma GCC unroll 4
            for (size_t v = 0; v < vectors; v++)
                sums[r][v] = _mm512_fmadd_ps(factor, right->cells[k][v], sums[r][v]);
        }
    }
    bool adds = right->source.first_row > 0;
#pragma GCC unroll 6
    for (size_t r = 0; r < rows; r++) {
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++) {
            __mmask16 lanes = v + 1 < vectors ? 0xffff : last_lanes;
            float *cells = tile + r * stride + v * LANES;
            if (adds)
                sums[r][v] = _mm512_add_ps(sums[r][v], _mm512_maskz_loadu_ps(lanes, cells));
            _mm512_mask_storeu_ps(cells, lanes, sums[r][v]);
        }
    }
}

AVX512_INLINE static void multiply_rows(product_operand left, const panel *right, size_t rows,
                                        float *tile, size_t stride)
{
    if (right->source.columns > 3 * (size_t)LANES)
        multiply_tile(left, right, rows, 4, tile, stride);
    else if (right->source.columns > 2 * (size_t)LANES)
        multiply_tile(left, right, rows, 3, tile, stride);
    else if (right->source.columns > LANES)
        multiply_tile(left, right, rows, 2, tile, stride);
    else
        multiply_tile(left, right, rows, 1, tile, stride);
}

/* Takes as many of the rows as a tile can, and returns how many. Inlined in the loop over tiles,
 * this would be slower: the compiler would keep each of a tile's addresses on the stack. */
AVX512 __attribute__((noinline)) static size_t multiply_some_rows(const product_operand *left,
                                                                  const panel *right, size_t rows,
                                                                  float *tile, size_t stride)
{
    if (rows >= TILE_ROWS) {
        if (left->transposed)
            multiply_rows((product_operand){left->cells, left->stride, true}, right, TILE_ROWS,
                          tile, stride);
        else
            multiply_rows((product_operand){left->cells, left->stride, false}, right, TILE_ROWS,
                          tile, stride);
        return TILE_ROWS;
    }
    if (rows >= 2) {
        multiply_rows(*left, right, 2, tile, stride);
        return 2;
    }
    multiply_rows(*left, right, 1, tile, stride);
    return 1;
}

static const float *cell_address(product_operand matrix, size_t row, size_t column)
{
    return matrix.cells +
           (matrix.transposed ? column * matrix.stride + row : row * matrix.stride + column);
}

/* Between tiles, the next block is fetched into the second-level cache a few lines at a time. */
static void multiply_panel(const matrix_product *product, const panel *right, block next,
                           float *result, size_t stride)
{
    size_t lines = product->right.transposed ? next.columns : next.depth;
    size_t length = product->right.transposed ? next.depth : next.columns;
    size_t share = divide_up(lines * TILE_ROWS, product->rows);
    product_operand left = product->left;
    for (size_t row = 0, line = 0; row < product->rows;) {
        for (size_t end = size_min(line + share, lines); line < end; line++)
            for (size_t i = 0; i < length; i += LANES)
                __builtin_prefetch(next.corner + line * product->right.stride + i, 0, 2);
        left.cells = cell_address(product->left, row, right->source.first_row);
        row += multiply_some_rows(&left, right, product->rows - row,
                                  result + row * stride + right->source.first_column, stride);
    }
}

/* Blocks go down the right operand and then across it, and are empty after its end. Their widths
 * are even, since a narrow one leaves too few sums to keep the processor busy. */
static block block_at(const matrix_product *product, size_t index)
{
    size_t down = divide_up(product->depth, PANEL_DEPTH);
    size_t across = divide_up(product->columns, PANEL_COLUMNS);
    size_t width = round_up(divide_up(product->columns, across), LANES);
    size_t row = index % down * PANEL_DEPTH, column = index / down * width;
    if (column >= product->columns)
        return (block){0};
    return (block){.corner = cell_address(product->right, row, column),
                   .first_row = row,
                   .first_column = column,
                   .depth = size_min(product->depth - row, PANEL_DEPTH),
                   .columns = size_min(product->columns - column, width)};
}

AVX512 static void compute_in_panels(const matrix_product *product, float *result, size_t stride)
{
    panel right;
    block next = block_at(product, 0);
    for (size_t index = 1; next.corner; index++) {
        right.source = next;
        next = block_at(product, index);
        if (product->right.transposed)
            transpose_block(right.source, product->right.stride, &right);
        else
            copy_block(right.source, product->right.stride, &right);
        multiply_panel(product, &right, next, result, stride);
    }
}

/* OpenBLAS is as fast or faster when the result is thin, when the left operand outgrows the
 * second-level cache, and for small products that it can take without copying. */
static bool suits_panels(const matrix_product *product)
{
    size_t left_cells = product->rows * product->depth;
    if (product->rows < LANES || product->columns < LANES || product->depth < LANES ||
        left_cells > MOST_LEFT_CELLS)
        return false;
    return product->right.transposed || left_cells * product->columns > SMALL_PRODUCT;
}
#endif

void product_compute(const matrix_product *product, float *result, size_t stride)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && suits_panels(product)) {
        compute_in_panels(product, result, stride);
        return;
    }
#endif
    compute_with_blas(product, result, stride);
}
