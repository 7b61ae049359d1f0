#include "coding/product/product.h"

#include "coding/product/dispatch.h"

/* For the encoded operands that a rank keeps. */
static const size_t STASH_BYTES = (size_t)1 << 30;

static covey_status open_stash(product_operands *operands, covey_error *error)
{
    operands->store = stash_create(STASH_BYTES);
    return operands->store ? COVEY_OK : NO_MEMORY(error);
}

static covey_status write_setup(product_operands *operands, const char *stem, buffer *setup,
                                covey_error *error)
{
    buffer_put_string(setup, code_name(operands->scheme.kind));
    buffer_put(setup, &operands->scheme, 1, sizeof operands->scheme);
    TRY(matrix_share(&operands->a, stem, ".a.scratch", setup, error));
    return matrix_share(&operands->b, stem, ".b.scratch", setup, error);
}

static covey_status open_operands(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    product_operands *operands = state;
    if (operands->store) /* the root has it all */
        return COVEY_OK;
    const code_kind *kind = code_find(cursor_string(&setup));
    cursor_copy(&setup, &operands->scheme, sizeof operands->scheme);
    operands->scheme.kind = kind;
    TRY(matrix_open_shared(&operands->a, &setup, error));
    TRY(matrix_open_shared(&operands->b, &setup, error));
    return open_stash(operands, error);
}

static covey_status run_share(void *operands, const task_call *call, covey_error *error)
{
    const share_order *order = (const void *)call->order.next;
    return share_compute(operands, order->panel, order->share, call->control, call->result, error);
}

const stage_kind product_stage = {"product", open_operands, run_share, NULL};

covey_status product_lead(coordinator *root, product_operands *operands, const product_order *order,
                          product_report *report, covey_error *error)
{
    const covey_context *context = root->context;
    size_t ranks = (size_t)context->size;
    tiling_request request = {.shape = {operands->a.rows, operands->b.columns, operands->a.columns},
                              .scheme = {order->kind, order->split, ranks, order->type},
                              .ranks = ranks,
                              .threads = ranks * coordinator_threads(root)};
    if (order->kind == &code_none) {
        request.fewest = order->split;
        request.scheme.split = (code_split){1, 1, 1};
    }
    operands->scheme = request.scheme;
    TRY(open_stash(operands, error));
    buffer setup = {0};
    covey_status status =
        ranks > 1 ? write_setup(operands, order->scratch_stem, &setup, error) : COVEY_OK;
    double start = context_now(context);
    if (status == COVEY_OK)
        status = coordinator_set_up(root, &product_stage, &setup, error);
    buffer_release(&setup);
    TRY(status);
    TRY(dispatch_panels(root, &request, &order->target, report, error));
    report->multiply_seconds = context_now(context) - start;
    return COVEY_OK;
}

void product_release(product_operands *operands)
{
    stash_free(operands->store);
    matrix_close(&operands->a);
    matrix_close(&operands->b);
}
