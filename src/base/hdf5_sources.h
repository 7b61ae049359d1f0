/* The files in which a dataset's values lie: behind a link, in external storage, or in the sources
 * of a virtual dataset. */
#ifndef COVEY_BASE_HDF5_SOURCES_H
#define COVEY_BASE_HDF5_SOURCES_H

#include "src/base/hdf5_scope.h"
#include "src/base/inputs.h"

/* Adds them to `files`, and refuses a dataset of which a part is gone: HDF5 would read that as
 * zeros, without a word. `path` and `name` are for messages. */
covey_status hdf5_find_sources(hid_t dataset, const char *path, const char *name, input_set *files,
                               covey_error *error);

#endif
