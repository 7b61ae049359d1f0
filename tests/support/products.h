/* Random matrices, and their products by plain GEMM. They abort when anything fails. */
#ifndef COVEY_TESTS_PRODUCTS_H
#define COVEY_TESTS_PRODUCTS_H

#include "coding/matrix/view.h"
#include "src/base/arena.h"

/* Row-major float64, of normal numbers that float32 holds exactly. */
matrix_view random_factor(size_t rows, size_t columns, uint64_t seed, arena *memory);

/* The same numbers in another precision and order, with gaps between the rows or columns. */
matrix_view laid_out(matrix_view of, covey_precision precision, bool transposed, arena *memory);

/* Both are row-major float64, as is the result. */
matrix_view plain_product(matrix_view a, matrix_view b, arena *memory);

/* The largest relative error of any row of `found`; infinite if it is NaN in other places. */
double worst_row_error(matrix_view found, matrix_view truth, arena *memory);

/* `place` is "FILE:/dataset". What is loaded is row-major float64. */
void save_matrix(const char *place, matrix_view numbers);
matrix_view load_matrix(const char *place, arena *memory);

#endif
