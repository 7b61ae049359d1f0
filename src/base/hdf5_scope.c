#include "src/base/hdf5_scope.h"

#include "src/base/files.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t hdf5_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void hdf5_begin(hdf5_scope *scope)
{
    pthread_mutex_lock(&hdf5_lock);
    *scope = (hdf5_scope){0};
    H5Eget_auto2(H5E_DEFAULT, &scope->callers_printer, &scope->callers_printer_data);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

hid_t hdf5_keep(hdf5_scope *scope, hid_t handle)
{
    if (handle < 0)
        return handle;
    buffer_put(&scope->handles, &handle, 1, sizeof handle);
    if (!scope->handles.failed)
        return handle;
    H5Idec_ref(handle);
    return H5I_INVALID_HID;
}

bool hdf5_end(hdf5_scope *scope)
{
    bool closed = true;
    for (size_t i = BUFFER_COUNT(&scope->handles, hid_t); i-- > 0;)
        closed &= H5Idec_ref(BUFFER_ITEMS(&scope->handles, hid_t)[i]) >= 0;
    buffer_release(&scope->handles);
    H5Eset_auto2(H5E_DEFAULT, scope->callers_printer, scope->callers_printer_data);
    pthread_mutex_unlock(&hdf5_lock);
    return closed;
}

hid_t hdf5_unlocked_access(hdf5_scope *scope)
{
    hid_t access = hdf5_keep(scope, H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_file_locking(access, false, true);
    return access;
}

covey_status hdf5_open(hdf5_scope *scope, const char *path, hid_t *opened, covey_error *error)
{
    file readable = {0};
    TRY(file_open(&readable, path, error)); /* HDF5 would not say why */
    file_release(&readable);
    if (!hdf5_has_signature(path))
        return BAD_INPUT(error, "%s is not an HDF5 file", path);
    *opened = hdf5_keep(scope, H5Fopen(path, H5F_ACC_RDONLY, hdf5_unlocked_access(scope)));
    if (*opened < 0)
        return BAD_INPUT(error, "%s is damaged, cut short or still being written", path);
    return COVEY_OK;
}

bool hdf5_has_signature(const char *path)
{
    /* H5Fis_hdf5 would lock the file. The signature is at 0, or after a user block of 512 bytes
     * or a power of two above. */
    static const char signature[8] = {'\x89', 'H', 'D', 'F', '\r', '\n', '\x1a', '\n'};
    file candidate = {0};
    char head[sizeof signature];
    bool found = false, readable = file_open(&candidate, path, NULL) == COVEY_OK;
    for (uint64_t offset = 0; readable && !found; offset = offset ? 2 * offset : 512) {
        readable = file_read(&candidate, offset, head, sizeof head, NULL) == COVEY_OK;
        found = readable && memcmp(head, signature, sizeof head) == 0;
    }
    file_release(&candidate);
    return found;
}

const char *hdf5_split_path(char *path)
{
    char *last = NULL;
    for (char *at = strstr(path, ":/"); at; at = strstr(at + 1, ":/"))
        last = at;
    if (!last || access(path, F_OK) == 0)
        return NULL;
    *last = '\0';
    return last + 1;
}
