#include "src/telemetry/export/text_output.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static covey_status write_failure(const file *target, covey_error *error)
{
    return FAIL(error, COVEY_FAILED, "cannot write %s: %s", target->path, strerror(errno));
}

covey_status text_output(const file *target, text_writer *write, const void *subject,
                         covey_error *error)
{
    int twin = dup(target->descriptor); /* closing the stream must not give up the file's lock */
    if (twin < 0)
        return write_failure(target, error);
    FILE *out = fdopen(twin, "w");
    if (!out) {
        close(twin);
        return NO_MEMORY(error);
    }
    covey_status status = write(out, subject, error);
    bool lost = ferror(out);
    if ((fclose(out) != 0 || lost) && status == COVEY_OK)
        status = write_failure(target, error);
    return status;
}
