#include "src/telemetry/page/page.h"

#include "src/telemetry/page/digest.h"
#include "src/telemetry/page/frame.h"

static covey_status put_run(buffer *page, const studied_run *studied, covey_error *error)
{
    json_t *described = NULL;
    TRY(digest_run(studied, &described, error));
    covey_status status = frame_add_data(page, "run", described, error);
    json_decref(described);
    return status;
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
