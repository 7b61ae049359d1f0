#include "src/workflow/spanning/method.h"

void spanning_brief(spanning_lead *lead, buffer *details)
{
    buffer briefing = {0};
    buffer_put_string(&briefing, lead->spec->text);
    buffer_put_u64(&briefing, details == NULL);
    if (details) {
        buffer_put(&briefing, details->data, details->size, 1);
        briefing.failed |= details->failed;
        buffer_release(details);
    }
    crew_brief(&lead->job->team, &briefing);
    buffer_release(&briefing);
}

covey_status spanning_read_briefing(cursor *briefing, member_spec *spec, bool *roll_call,
                                    covey_error *error)
{
    TRY(spec_parse(cursor_string(briefing), spec, error));
    *roll_call = cursor_u64(briefing) != 0;
    return COVEY_OK;
}
