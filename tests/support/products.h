/* Random matrices, and their products by plain GEMM. They abort when anything fails. */
#ifndef COVEY_TESTS_PRODUCTS_H
#define COVEY_TESTS_PRODUCTS_H

#include "coding/algebra/matrix.h"
#include "src/base/arena.h"

/* Row-major float64, of normal numbers that float32 holds exactly. */
matrix random_factor(size_t rows, size_t columns, uint64_t seed, arena *memory);

/* The same numbers in another precision and order, with gaps between the rows or columns. */
matrix laid_out(matrix of, covey_precision precision, bool transposed, arena *memory);

/* Both are row-major float64, as is the result. */
matrix plain_product(matrix a, matrix b, arena *memory);

/* The largest relative error of any row of `found`; infinite if it is NaN in other places. */
double worst_row_error(matrix found, matrix truth, arena *memory);

/* `place` is "FILE:/dataset". What is loaded is row-major float64. */
void save_matrix(const char *place, matrix numbers);
matrix load_matrix(const char *place, arena *memory);

#endif
