/* Which part each column of a table plays in a design. */
#ifndef COVEY_ENSEMBLES_DESIGN_COLUMNS_H
#define COVEY_ENSEMBLES_DESIGN_COLUMNS_H

#include "ensembles/design.h"

/* Sets the design's columns, and its features with their roles. */
covey_status design_choose_columns(training_design *design, const prepared_table *table,
                                   const design_request *request, covey_error *error);

#endif
