/* A stretch of HDF5 calls.
 *
 * While a scope is open, its thread holds a process-wide lock, because HDF5 is rarely built
 * thread-safe, and HDF5 prints nothing. Scopes nest.
 */
#ifndef COVEY_BASE_HDF5_SCOPE_H
#define COVEY_BASE_HDF5_SCOPE_H

#include "src/base/buffer.h"
#include "src/base/files.h"

#include <hdf5.h>

typedef struct {
    buffer handles; /* of hid_t */
    unsigned has_silenced;
    H5E_auto2_t callers_printer;
    void *callers_printer_data;
} hdf5_scope;

void hdf5_begin(hdf5_scope *scope);

/* Returns `handle`, and closes it when the scope ends. A failed call's negative handle passes
 * through and makes the calls that get it fail in turn, so one check serves a chain of calls. */
hid_t hdf5_keep(hdf5_scope *scope, hid_t handle);

/* False if a handle failed to close, which for a file means that it is not complete. */
bool hdf5_end(hdf5_scope *scope);

typedef struct {
    char text[128];
} hdf5_reason;

/* Why the last HDF5 call failed, in HDF5's words. The next call forgets it. */
hdf5_reason hdf5_last_reason(void);

/* File access without HDF5's own locks, whatever the environment asks for. They fail on some NFS
 * and Lustre mounts, and would run into our lock on an output. */
hid_t hdf5_unlocked_access(hdf5_scope *scope);

/* Opens a file read-only, for this process alone. */
covey_status hdf5_open(hdf5_scope *scope, const char *path, hid_t *opened, covey_error *error);

/* Opens the very file that HDF5 reads `object` from, to which a link may have led. Fails if another
 * has taken its name since. */
covey_status hdf5_open_holder(hid_t object, file *holder, covey_error *error);

bool hdf5_has_signature(const char *path);

/* The same, with a message that says what the file is instead. */
covey_status hdf5_check_signature(const char *path, covey_error *error);

/* Splits "FILE:/object" in place and returns the object's path, or NULL if there is none.
 * A file that really has such a name is left whole. */
const char *hdf5_split_path(char *path);

#endif
