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

covey_status frame_add_data(buffer *page, const char *class_name, const json_t *data,
                            covey_error *error)
{
    buffer_append(page, "<script type=\"application/json\" class=\"");
    buffer_append(page, class_name);
    buffer_append(page, "\">");
    int failed = json_dump_callback(data, put_script_safe, page,
                                    JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    buffer_append(page, "</script>\n");
    return failed ? NO_MEMORY(error) : buffer_status(page, error);
}
