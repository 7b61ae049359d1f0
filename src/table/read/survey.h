/* Working out the schema of a table by reading all of it, in bounded memory. */
#ifndef COVEY_TABLE_READ_SURVEY_H
#define COVEY_TABLE_READ_SURVEY_H

#include "src/table/read/source.h"
#include "src/table/store/spill.h"

typedef struct {
    arena memory;
    schema columns;
    uint64_t rows;
    gap_list gaps;
    cell_type type; /* that holds all the cells, if they are parked */

    /* Levels are parked as numbered on first sight. In column c, number i is level ranks[c][i].
     * NULL for the columns that are not categories. */
    const uint32_t **ranks;
} survey;

/* Also leaves the rows in `parked`, unless that is NULL. Release found->memory in any case. */
covey_status survey_table(const covey_table *table, const read_options *options, spill *parked,
                          survey *found, covey_error *error);

#endif
