#include "ensembles/training_rows.h"

static covey_status lend(const fit_request *request, size_t shard, bool only_labels,
                         shard_visitor *visit, void *user, covey_error *error)
{
    const shard_stream *stream = request->stream;
    chosen_rows lent = {request->shard, request->chosen, request->chosen_count};
    if (!stream)
        return visit(user, &lent, error);
    arena memory = {0};
    row_range all = {shard, 0, stream->shard_rows(stream, shard), only_labels};
    covey_status status = stream->open(stream, all, &memory, &lent, error);
    if (status == COVEY_OK) {
        status = lent.count > 0 ? visit(user, &lent, error) : COVEY_OK;
        stream->close(stream, all);
    }
    arena_release(&memory);
    return status;
}

covey_status request_visit(const fit_request *request, size_t shard, shard_visitor *visit,
                           void *user, covey_error *error)
{
    return lend(request, shard, false, visit, user, error);
}

covey_status request_visit_labels(const fit_request *request, shard_visitor *visit, void *user,
                                  covey_error *error)
{
    for (size_t shard = 0; shard < request_shard_count(request); shard++)
        TRY(lend(request, shard, true, visit, user, error));
    return COVEY_OK;
}

typedef struct {
    objective goal;
    double weight, sums[CLASS_LIMIT];
} target_sums;

static covey_status add_targets(void *user, const chosen_rows *shard, covey_error *error)
{
    (void)error;
    target_sums *total = user;
    for (size_t i = 0; i < shard->count; i++) {
        float target = shard->all.targets[shard->chosen[i]];
        double weight = shard->all.weights[shard->chosen[i]];
        size_t output = total->goal.width > 1 ? (size_t)target : 0;
        total->weight += weight;
        total->sums[output] += weight * objective_ideal(total->goal, target, output);
    }
    return COVEY_OK;
}

covey_status request_priors(const fit_request *request, float *scores, covey_error *error)
{
    target_sums total = {.goal = request->posed->goal};
    TRY(request_visit_labels(request, add_targets, &total, error));
    double half_row = 0.5 * total.weight / (double)request->chosen_count;
    for (size_t output = 0; output < total.goal.width; output++)
        scores[output] = (float)total.goal.kind->prior(total.sums[output], total.weight, half_row);
    return COVEY_OK;
}
