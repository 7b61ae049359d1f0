#include "predictor/model/shipped.h"

#include "predictor/model/history.h"

#include <string.h>

static const char *const real[] = {
#include "predictor/model/shipped_real.inc"
    NULL};

static const char *const generated[] = {
#include "predictor/model/shipped_generated.inc"
    NULL};

bool shipped_read(record_origin origin, buffer *records)
{
    bool intact = true;
    for (const char *const *line = origin == FROM_REAL_TABLES ? real : generated; *line; line++)
        intact &= history_parse(*line, strlen(*line), records);
    return intact;
}
