#include "src/plan/product.h"

#include "src/base/json.h"
#include "src/base/sizes.h"
#include "src/matmul/code_choice.h"

#include <stdlib.h>
#include <string.h>

static covey_status parse_shape(const char *text, product_shape *shape, covey_error *error)
{
    size_t *sides[] = {&shape->rows, &shape->columns, &shape->inner};
    const char *rest = text;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        size_t digits = strspn(rest, "0123456789");
        *sides[i] = strtoull(rest, NULL, 10);
        if (digits == 0 || *sides[i] == 0 || *sides[i] > INT32_MAX || rest[digits] != "xx"[i])
            return BAD_INPUT(error,
                             "--matmul must be MxNxK for an M x K matrix times a K x N one, with "
                             "sides from 1 to %d, not \"%s\"",
                             INT32_MAX, text);
        rest += digits + 1;
    }
    return COVEY_OK;
}

static json_t *describe_candidate(const plan_candidate *plan)
{
    return json_pack(
        "{ss so sI sf sf sf sf sf sf sb s{sf sf sf}}", "code", code_name(plan->kind), "split",
        json_sprintf("%zux%zux%zu", plan->split.m, plan->split.n, plan->split.p), "results_needed",
        (json_int_t)plan->needed, "seconds", plan->as_run.completion, "machine_seconds",
        plan->as_run.machine, "encode_seconds", plan->encode_seconds, "transfer_seconds",
        plan->transfer_seconds, "decode_seconds", plan->decode_seconds, "memory_bytes",
        plan->memory, "fits", plan->fits, "fixed_rate", "seconds", plan->fixed_rate.completion,
        "machine_seconds", plan->fixed_rate.machine, "uncancelled_machine_seconds",
        plan->fixed_rate.machine_uncancelled);
}

static json_t *describe_candidates(const buffer *candidates)
{
    json_t *listed = json_array();
    for (size_t i = 0; i < BUFFER_COUNT(candidates, plan_candidate); i++)
        json_push(&listed, describe_candidate(&BUFFER_ITEMS(candidates, plan_candidate)[i]));
    return listed;
}

static json_t *describe_rates(const machine_rates *rates)
{
    return json_pack("{sf sf sf sf sf sf sf sf sf sf sf sf}", "flops", rates->flops, "packed_bytes",
                     rates->packed_bytes, "surveyed_bytes", rates->surveyed_bytes, "encoded_bytes",
                     rates->encoded_bytes, "decoded_bytes", rates->decoded_bytes, "checked_bytes",
                     rates->checked_bytes, "copied_bytes", rates->copied_bytes, "transferred_bytes",
                     rates->transferred_bytes, "written_bytes", rates->written_bytes,
                     "flushed_bytes", rates->flushed_bytes, "look_seconds", rates->look_seconds,
                     "start_seconds", rates->start_seconds);
}

static json_t *describe_plan(const plan_request *request, const plan_candidate *chosen,
                             const buffer *candidates)
{
    json_t *plan = describe_candidate(chosen);
    json_t *rest =
        json_pack("{ss sI sI so so}", "job", "matmul", "ranks", (json_int_t)request->ranks,
                  "tolerate", (json_int_t)request->tolerate, "rates",
                  describe_rates(&request->rates), "candidates", describe_candidates(candidates));
    if (json_object_update_new(plan, rest) == 0)
        return plan;
    json_decref(plan);
    return NULL;
}

covey_status plan_product_describe(const covey_options *options, json_t **plan, covey_error *error)
{
    bool single = options->precision && strcmp(options->precision, "float32") == 0;
    plan_request request = {.type = single ? COVEY_FLOAT32 : COVEY_FLOAT64,
                            .ranks = options->ranks,
                            .cores = (double)options->cores,
                            .threads = size_max(options->threads, 1)};
    TRY(parse_shape(options->matmul, &request.shape, error));
    TRY(options_tolerance(options, (int)options->ranks, &request.tolerate, error));

    destination files = {0};
    buffer candidates = {0};
    plan_candidate chosen;
    covey_status status =
        destination_claim(&files, &(covey_options){.scratch = options->scratch}, false, error);
    if (status == COVEY_OK)
        status = code_choose(&request, options, &files, true, &candidates, &chosen, error);
    if (status == COVEY_OK)
        *plan = describe_plan(&request, &chosen, &candidates);
    buffer_release(&candidates);
    destination_release(&files);
    return status;
}
