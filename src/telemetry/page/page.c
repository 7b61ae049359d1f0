#include "src/telemetry/page/page.h"

#include "src/base/buffer.h"
#include "src/telemetry/page/digest.h"
#include "src/telemetry/page/frame.h"

enum { SIGNIFICANT_DIGITS = 9 };

/* Within a script element only "<" can begin markup, and in JSON it occurs only inside strings. */
static int put_script_safe(const char *json, size_t size, void *page)
{
    for (const char *end = json + size; json < end; json++) {
        if (*json == '<')
            buffer_append(page, "\\u003c");
        else
            buffer_put(page, json, 1, 1);
    }
    return 0;
}

static covey_status put_run(buffer *page, const studied_run *studied, covey_error *error)
{
    json_t *described = NULL;
    TRY(digest_run(studied, &described, error));
    buffer_append(page, "<script type=\"application/json\" class=\"run\">");
    int failed = json_dump_callback(described, put_script_safe, page,
                                    JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    buffer_append(page, "</script>\n");
    json_decref(described);
    return failed ? NO_MEMORY(error) : buffer_status(page, error);
}

covey_status page_write(const studied_run *runs, size_t count, file *target, covey_error *error)
{
    buffer page = {0};
    buffer_append(&page, (const char *)page_frame);
    covey_status status = COVEY_OK;
    for (size_t i = 0; i < count && status == COVEY_OK; i++)
        status = put_run(&page, &runs[i], error);
    if (status == COVEY_OK)
        status = file_write(target, 0, page.data, page.size, error);
    buffer_release(&page);
    return status;
}
