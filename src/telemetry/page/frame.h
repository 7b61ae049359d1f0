/* Pages without their data: the files of web/, which the script `embed` joins at build time. */
#ifndef COVEY_TELEMETRY_PAGE_FRAME_H
#define COVEY_TELEMETRY_PAGE_FRAME_H

#include "src/base/buffer.h"

#include <jansson.h>

/* Of a report, and of the page about a model. Each ends with a zero. */
extern const unsigned char page_frame[], model_frame[];

/* Appends `data` to a page, as a script element of that class. */
covey_status frame_add_data(buffer *page, const char *class_name, const json_t *data,
                            covey_error *error);

#endif
