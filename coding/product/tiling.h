/* Cutting C into panels: large enough for GEMM to run at full speed, and numerous enough that every
 * thread stays busy to the end and the ranks hold few results at a time. */
#ifndef COVEY_PRODUCT_TILING_H
#define COVEY_PRODUCT_TILING_H

#include "coding/algebra/code.h"
#include "coding/algebra/matrix.h"
#include "coding/product/schedule.h"

typedef struct {
    product_shape shape; /* with no side of 0 */
    code_scheme scheme;
    size_t ranks, threads; /* the threads of all ranks together */
    code_split fewest;     /* cut the rows at least m ways, and the columns n ways; 0 for any */
} tiling_request;

/* For a scheme with a share for each rank. The split of `none` becomes the fewest tiles. */
tiling_request tiling_request_for(product_shape shape, code_scheme scheme, size_t threads_per_rank);

/* The shape of all but the last panels, and how often the shares move round the ranks. */
matrix_block tiling_usual_panel(const tiling_request *request);
size_t tiling_turns(const tiling_request *request);

typedef struct {
    matrix_block *panels; /* band after band of rows, each from left to right */
    product_rules rules;
} tiling;

/* The tiling lives in `memory`. */
covey_status tiling_create(const tiling_request *request, arena *memory, tiling *made,
                           covey_error *error);

#endif
