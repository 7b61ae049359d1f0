#include "src/train/distributed/coded_gradient.h"

#include "ensembles/dense/backward.h"
#include "ensembles/dense/kernels.h"
#include "src/base/cpu.h"

/* An order is this, then the parameters, and then the rows' numbers. */
typedef struct {
    uint64_t seed;
    uint32_t row_count;
    float dropout;
} part_header;

covey_status gradient_share_create(const network_shape *shape, size_t batch_rows, arena *memory,
                                   gradient_share *share, covey_error *error)
{
    *share = (gradient_share){.shape = shape, .lock = PTHREAD_MUTEX_INITIALIZER};
    return network_pass_create(shape, batch_rows, memory, &share->pass, error);
}

covey_status gradient_share_run(gradient_share *share, const labelled_frame *source,
                                const task_call *call, covey_error *error)
{
    cursor order = call->order;
    part_header header;
    cursor_copy(&order, &header, sizeof header);
    size_t size = share->shape->parameter_count;
    network model = {share->shape, cursor_take(&order, size, sizeof(float))};
    network_batch part = {source, cursor_take(&order, header.row_count, sizeof(uint32_t)),
                          header.row_count, header.dropout, header.seed};
    float *gradient = buffer_extend(call->result, size, sizeof *gradient);
    if (!gradient)
        return NO_MEMORY(error);

    pthread_mutex_lock(&share->lock);
    covey_status status = control_step(call->control, error);
    if (status == COVEY_OK) {
        uint64_t mode = cpu_flush_subnormals();
        network_gradient(&model, &part, &share->pass, gradient);
        cpu_restore_mode(mode);
        control_count_work(call->control, header.row_count);
    }
    pthread_mutex_unlock(&share->lock);
    return status;
}

/* Parts are numbered as the ranks that own them. */
typedef struct {
    bool in_first_team;
    size_t stand_ins; /* that have been asked for it in this round */
    bool redone;
    buffer sum;
} part_state;

struct coded_gradient {
    rounds *series;
    uint32_t family;
    gradient_code code;
    gradient_tally tally;

    /* The round in hand. */
    const network *model;
    const network_batch *batch;
    part_state *parts;
    bool *arrived;
    size_t *part_of_rank; /* in its latest order */
    size_t *chosen, chosen_count;
};

covey_status coded_gradient_create(rounds *series, size_t tolerance, arena *memory,
                                   coded_gradient **created, covey_error *error)
{
    size_t ranks = (size_t)series->root->context->size;
    coded_gradient made = {.series = series,
                           .family = coordinator_new_families(series->root, 1),
                           .code = {ranks, tolerance},
                           .parts = ARENA_ARRAY(memory, part_state, ranks),
                           .arrived = ARENA_ARRAY(memory, bool, ranks),
                           .part_of_rank = ARENA_ARRAY(memory, size_t, ranks),
                           .chosen = ARENA_ARRAY(memory, size_t, ranks)};
    *created = arena_copy(memory, &made, 1, sizeof made);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t part = 0; part < ranks; part++)
        made.arrived[part] = true;
    size_t team_size = gradient_code_decode(made.code, made.arrived, made.chosen);
    for (size_t i = 0; i < team_size; i++)
        made.parts[made.chosen[i]].in_first_team = true;
    return COVEY_OK;
}

/* The missing part of the first team that has had the fewest stand-ins, as they may stall too. */
static size_t claim_missing_part(coded_gradient *self)
{
    size_t neediest = 0, fewest = SIZE_MAX;
    for (size_t part = 0; part < self->code.workers; part++) {
        const part_state *state = &self->parts[part];
        if (state->in_first_team && !self->arrived[part] && state->stand_ins < fewest) {
            neediest = part;
            fewest = state->stand_ins;
        }
    }
    self->parts[neediest].stand_ins++;
    return neediest;
}

static bool order_part(void *user, round_turn turn, buffer *order)
{
    coded_gradient *self = user;
    if (turn.number > 0 && !turn.stalled)
        return false;
    size_t part = turn.number == 0 ? (size_t)turn.rank : claim_missing_part(self);
    self->part_of_rank[turn.rank] = part;
    item_range rows = gradient_code_items(self->code, part, self->batch->count);
    part_header header = {self->batch->seed, (uint32_t)rows.count, self->batch->dropout};
    buffer_put(order, &header, 1, sizeof header);
    buffer_put(order, self->model->parameters, self->model->shape->parameter_count, sizeof(float));
    buffer_put(order, self->batch->rows + rows.first, rows.count, sizeof(uint32_t));
    return true;
}

static covey_status accept_part(void *user, round_turn turn, buffer *result, bool *enough,
                                covey_error *error)
{
    coded_gradient *self = user;
    size_t part = self->part_of_rank[turn.rank];
    if (result->size != self->model->shape->parameter_count * sizeof(float))
        return FAIL(error, COVEY_FAILED, "rank %d sent a gradient of the wrong size", turn.rank);
    if (self->arrived[part])
        return COVEY_OK;
    self->arrived[part] = true;
    self->parts[part].redone = part != (size_t)turn.rank;
    self->parts[part].sum = buffer_take(result);
    self->chosen_count = gradient_code_decode(self->code, self->arrived, self->chosen);
    *enough = self->chosen_count > 0;
    return COVEY_OK;
}

static void add_chosen_parts(coded_gradient *self, float *gradient)
{
    size_t size = self->model->shape->parameter_count;
    memset(gradient, 0, size * sizeof *gradient);
    for (size_t i = 0; i < self->chosen_count; i++) {
        const part_state *part = &self->parts[self->chosen[i]];
        dense_kernels.add(gradient, BUFFER_ITEMS(&part->sum, float), size);
        self->tally.decoded_parts += !part->in_first_team;
        self->tally.recomputed_parts += part->redone;
    }
}

covey_status coded_gradient_compute(coded_gradient *self, const network *model,
                                    const network_batch *batch, float *gradient, covey_error *error)
{
    self->model = model;
    self->batch = batch;
    memset(self->arrived, 0, self->code.workers * sizeof *self->arrived);
    round_plan plan = {.phase = PHASE_GRADIENT,
                       .family = self->family,
                       .order = order_part,
                       .accept = accept_part,
                       .user = self};
    covey_status status = rounds_run(self->series, &plan, error);
    if (status == COVEY_OK)
        add_chosen_parts(self, gradient);
    for (size_t part = 0; part < self->code.workers; part++) {
        buffer_release(&self->parts[part].sum);
        self->parts[part].stand_ins = 0;
    }
    return status;
}

gradient_tally coded_gradient_count(const coded_gradient *self)
{
    return self->tally;
}
