#include "src/table/store/sharing.h"

#include <unistd.h>

static covey_status offer(const table_helpers *helpers, const shared_pass *pass, bool *has_run,
                          covey_error *error)
{
    *has_run = false;
    TRY(buffer_status(&pass->common, error));
    return helpers ? helpers->run(helpers->user, pass, has_run, error) : COVEY_OK;
}

covey_status pass_offer(const table_helpers *helpers, shared_pass *pass, bool *has_run,
                        covey_error *error)
{
    covey_status status = offer(helpers, pass, has_run, error);
    buffer_release(&pass->common);
    return status;
}

covey_status pass_run_task(const shared_pass *pass, size_t task, buffer *result, covey_error *error)
{
    buffer order = {0};
    pass->order(pass->user, task, &order);
    result->size = 0;
    shared_task call = {.source = pass->source,
                        .scratch = pass->parked->scratch,
                        .target = pass->target,
                        .common = cursor_over(&pass->common),
                        .order = cursor_over(&order),
                        .result = result,
                        .job = pass->job};
    covey_status status = order.failed ? NO_MEMORY(error) : pass->run(&call, error);
    buffer_release(&order);
    TRY(status);
    return buffer_status(result, error);
}

static covey_status run_in_turn(const shared_pass *pass, const stop_source *stop, buffer *result,
                                covey_error *error)
{
    for (size_t task = 0; task < pass->count; task++) {
        TRY(stop_check(stop, error));
        TRY(pass_run_task(pass, task, result, error));
        TRY(pass->take(pass->user, task, cursor_over(result), error));
    }
    return COVEY_OK;
}

covey_status pass_run(const table_helpers *helpers, shared_pass *pass, const stop_source *stop,
                      covey_error *error)
{
    bool has_run;
    buffer result = {0};
    covey_status status = offer(pass->count > 1 ? helpers : NULL, pass, &has_run, error);
    if (status == COVEY_OK && !has_run)
        status = run_in_turn(pass, stop, &result, error);
    buffer_release(&result);
    buffer_release(&pass->common);
    return status;
}

static void put_edge(buffer *result, uint64_t offset, const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return;
    buffer_put_u64(result, offset);
    buffer_put_sized(result, bytes, size);
}

covey_status task_write_pages(const shared_task *task, uint64_t offset, const void *bytes,
                              size_t size, covey_error *error)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t head = size_min(round_up(offset, page) - offset, size);
    size_t whole = (size - head) / page * page;
    const uint8_t *pages = (const uint8_t *)bytes + head;
    put_edge(task->result, offset, bytes, head);
    put_edge(task->result, offset + head + whole, pages + whole, size - head - whole);
    TRY(control_check(task->control, error));
    return file_write(task->target, offset + head, pages, whole, error);
}

covey_status pass_write_edges(const file *target, cursor result, covey_error *error)
{
    while (result.left > 0 && !result.failed) {
        uint64_t offset = cursor_u64(&result);
        cursor bytes = cursor_sized(&result);
        TRY(file_write(target, offset, bytes.next, bytes.left, error));
    }
    return COVEY_OK;
}
