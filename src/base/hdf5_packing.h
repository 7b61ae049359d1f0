/* The attributes by which netCDF and the CF conventions give stored numbers another meaning. */
#ifndef COVEY_BASE_HDF5_PACKING_H
#define COVEY_BASE_HDF5_PACKING_H

#include "src/base/hdf5_scope.h"

#include <math.h>

enum { FILL_LIMIT = 16 };

typedef struct {
    bool applies;           /* false if the numbers mean what they say */
    double scale, offset;   /* scale_factor and add_offset */
    double wrap;            /* what _Unsigned adds to a negative number, or 0 */
    double lowest, highest; /* the valid range, before scaling, as are the fill values */
    double fills[FILL_LIMIT];
    size_t fill_count;
} hdf5_packing;

/* `path` and `name` are for messages. */
covey_status packing_read(hid_t dataset, const char *path, const char *name, hdf5_packing *packing,
                          covey_error *error);

/* For a dataset in units such as "days since 2020-01-01" of the usual calendar: has `packing` give
 * Unix seconds, and is true. */
bool packing_add_time(hid_t dataset, hdf5_packing *packing);

/* NaN for a number that stands for a missing one. */
static inline double packing_undo(const hdf5_packing *packing, double stored)
{
    double number = stored < 0 ? stored + packing->wrap : stored;
    bool is_missing = number < packing->lowest || number > packing->highest;
    for (size_t i = 0; i < packing->fill_count; i++)
        is_missing |= number == packing->fills[i];
    return is_missing ? NAN : number * packing->scale + packing->offset;
}

/* True for the dataset by which netCDF marks a dimension. It holds nothing. */
bool hdf5_is_bare_dimension(hid_t dataset);

#endif
