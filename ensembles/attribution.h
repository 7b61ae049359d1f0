/* What a kind of learner needs in order to work out its own Shapley values, exactly. */
#ifndef COVEY_ENSEMBLES_ATTRIBUTION_H
#define COVEY_ENSEMBLES_ATTRIBUTION_H

#include "src/table/frame.h"

enum { SOURCE_LIMIT = 3 };

/* The model's own features that a cell comes from: itself, unless it is generated. */
typedef struct {
    uint32_t count, features[SOURCE_LIMIT];
} column_sources;

/* One row against each background row. */
typedef struct {
    /* `variant_count` rows for each background row. In variant v, a cell has source s from the
     * explained row if bit s of v is set, and otherwise from the background row. */
    frame variants;
    size_t variant_count;
    const column_sources *sources; /* of each stored cell */

    double scale;   /* of the output */
    double *values; /* for each own feature; gets the sum over the background rows added */
    uint8_t *marks; /* work space for each own feature, which is zero before and after */
} attribution;

#endif
