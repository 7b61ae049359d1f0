#include "src/train/distributed/method.h"

void distributed_set_up(distributed_root *lead, buffer *details)
{
    buffer setup = {0};
    buffer_put_string(&setup, lead->spec->text);
    buffer_put_u64(&setup, details == NULL);
    if (details) {
        buffer_put(&setup, details->data, details->size, 1);
        setup.failed |= details->failed;
        buffer_release(details);
    }
    coordinator_set_up(&lead->job->root, &setup);
    buffer_release(&setup);
}

covey_status distributed_read_setup(cursor *setup, member_spec *spec, bool *roll_call,
                                    covey_error *error)
{
    TRY(spec_parse(cursor_string(setup), spec, error));
    *roll_call = cursor_u64(setup) != 0;
    return COVEY_OK;
}
