#include "src/base/hdf5_scope.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t hdf5_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void hdf5_begin(hdf5_scope *scope)
{
    pthread_mutex_lock(&hdf5_lock);
    *scope = (hdf5_scope){0};
    /* A printer that the caller set with H5Eset_auto1() can't be saved, so it stays. */
    H5Eauto_is_v2(H5E_DEFAULT, &scope->has_silenced);
    if (scope->has_silenced) {
        H5Eget_auto2(H5E_DEFAULT, &scope->callers_printer, &scope->callers_printer_data);
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    }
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
    if (scope->has_silenced)
        H5Eset_auto2(H5E_DEFAULT, scope->callers_printer, scope->callers_printer_data);
    pthread_mutex_unlock(&hdf5_lock);
    return closed;
}

/* Registered once, since HDF5 uses a driver for a moment after it has let go of it. */
static hid_t lockless_driver = H5I_INVALID_HID;

static herr_t forget_driver(void)
{
    lockless_driver = H5I_INVALID_HID;
    return 0;
}

/* HDF5_USE_FILE_LOCKING overrides H5Pset_file_locking(), so we use a copy of HDF5's plain driver
 * that can't lock. Only an open file shows what that driver consists of. */
static hid_t register_lockless_driver(hid_t access)
{
    H5Pset_fapl_sec2(access);
    H5FD_t *sample = H5FDopen("/dev/null", H5F_ACC_RDONLY, access, HADDR_UNDEF);
    if (!sample)
        return H5I_INVALID_HID;
    H5FD_class_t driver = *sample->cls;
    H5FDclose(sample);
    driver.lock = NULL;
    driver.unlock = NULL;
    driver.terminate = forget_driver;
    return H5FDregister(&driver);
}

hid_t hdf5_unlocked_access(hdf5_scope *scope)
{
    hid_t access = hdf5_keep(scope, H5Pcreate(H5P_FILE_ACCESS));
    if (lockless_driver < 0)
        lockless_driver = register_lockless_driver(access);
    H5Pset_driver(access, lockless_driver, NULL);
    return access;
}

static herr_t note_innermost(unsigned depth, const H5E_error2_t *fault, void *user)
{
    hdf5_reason *reason = user;
    if (depth == 0 && fault->desc)
        snprintf(reason->text, sizeof reason->text, "%s", fault->desc);
    return 0;
}

hdf5_reason hdf5_last_reason(void)
{
    hdf5_reason reason = {"no reason given"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_innermost, &reason);
    return reason;
}

covey_status hdf5_check_signature(const char *path, covey_error *error)
{
    file readable = {0};
    TRY(file_open(&readable, path, error)); /* HDF5 would not say why */
    bool is_empty = file_size(&readable) == 0;
    file_release(&readable);
    if (is_empty)
        return BAD_INPUT(error, "%s is empty: it is damaged, or was never written", path);
    if (!hdf5_has_signature(path))
        return BAD_INPUT(error, "%s is not an HDF5 file, or its start is damaged", path);
    return COVEY_OK;
}

covey_status hdf5_open(hdf5_scope *scope, const char *path, hid_t *opened, covey_error *error)
{
    TRY(hdf5_check_signature(path, error));
    *opened = hdf5_keep(scope, H5Fopen(path, H5F_ACC_RDONLY, hdf5_unlocked_access(scope)));
    hdf5_reason reason = hdf5_last_reason();
    /* A file that our caller has open for writing can be read only through the same driver. */
    if (*opened < 0)
        *opened = hdf5_keep(scope, H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
    if (*opened < 0)
        return BAD_INPUT(error, "%s is damaged, cut short or still being written (HDF5: %s)", path,
                         reason.text);
    /* H5Fopen() does not insist that the root's header can be read. */
    if (hdf5_keep(scope, H5Gopen2(*opened, "/", H5P_DEFAULT)) < 0)
        return BAD_INPUT(error, "%s is damaged: its root group can't be read", path);
    return COVEY_OK;
}

covey_status hdf5_open_holder(hid_t object, file *holder, covey_error *error)
{
    char path[PATH_MAX] = "";
    void *descriptor = NULL;
    hdf5_scope scope;
    hdf5_begin(&scope);
    H5Fget_name(object, path, sizeof path);
    hid_t handle = hdf5_keep(&scope, H5Iget_file_id(object));
    if (H5Pget_driver(hdf5_keep(&scope, H5Fget_access_plist(handle))) == lockless_driver)
        H5Fget_vfd_handle(handle, H5P_DEFAULT, &descriptor);
    covey_status status = file_open(holder, path, error);
    if (status == COVEY_OK && descriptor &&
        !stamps_agree(holder->stamp, stamp_from_cache(*(int *)descriptor)))
        status = FILE_CHANGED(path, error);
    hdf5_end(&scope);
    return status;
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
