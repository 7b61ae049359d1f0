#include "coding/product/product.h"

#include "coding/product/dispatch.h"

/* For the encoded operands that a rank keeps. */
static const size_t STASH_BYTES = (size_t)1 << 30;

static covey_status open_stash(product_operands *operands, covey_error *error)
{
    operands->store = stash_create(STASH_BYTES);
    return operands->store ? COVEY_OK : NO_MEMORY(error);
}

static covey_status write_briefing(product_operands *operands, const char *stem, buffer *briefing,
                                   covey_error *error)
{
    buffer_put_string(briefing, code_name(operands->scheme.kind));
    buffer_put(briefing, &operands->scheme, 1, sizeof operands->scheme);
    TRY(matrix_share(&operands->a, stem, ".a.scratch", briefing, error));
    return matrix_share(&operands->b, stem, ".b.scratch", briefing, error);
}

covey_status product_take_briefing(product_operands *operands, cursor briefing, covey_error *error)
{
    if (operands->store) /* the root has it all */
        return COVEY_OK;
    const code_kind *kind = code_find(cursor_string(&briefing));
    cursor_copy(&briefing, &operands->scheme, sizeof operands->scheme);
    operands->scheme.kind = kind;
    TRY(matrix_open_shared(&operands->a, &briefing, error));
    TRY(matrix_open_shared(&operands->b, &briefing, error));
    return open_stash(operands, error);
}

covey_status product_run_task(const product_operands *operands, const task_call *call,
                              covey_error *error)
{
    const share_order *order = (const void *)call->order.next;
    return share_compute(operands, order->panel, order->share, call->control, call->result, error);
}

covey_status product_lead(crew *team, product_operands *operands, const product_order *order,
                          buffer *briefing, product_report *report, covey_error *error)
{
    const covey_context *context = team->context;
    size_t ranks = (size_t)context->size;
    tiling_request request = {.shape = {operands->a.rows, operands->b.columns, operands->a.columns},
                              .scheme = {order->kind, order->split, ranks, order->type},
                              .ranks = ranks,
                              .threads = ranks * product_threads(team)};
    if (order->kind == &code_none) {
        request.fewest = order->split;
        request.scheme.split = (code_split){1, 1, 1};
    }
    operands->scheme = request.scheme;
    TRY(open_stash(operands, error));
    if (ranks > 1)
        TRY(write_briefing(operands, order->scratch_stem, briefing, error));

    double start = context_now(context);
    crew_brief(team, briefing);
    TRY(dispatch_panels(team, &request, &order->target, report, error));
    report->multiply_seconds = context_now(context) - start;
    return COVEY_OK;
}

void product_release(product_operands *operands)
{
    stash_free(operands->store);
    matrix_close(&operands->a);
    matrix_close(&operands->b);
}
