/* Recognising files that are neither CSV nor HDF5, so that a refusal names them. */
#ifndef COVEY_TABLE_READ_FOREIGN_FORMATS_H
#define COVEY_TABLE_READ_FOREIGN_FORMATS_H

#include "src/base/buffer.h"

/* Fails, with the way out, if `start` is the beginning of such a file. */
covey_status refuse_foreign_format(cursor start, const char *source, covey_error *error);

#endif
