/* gbt:span=all. The root leads, and a crew of all ranks takes each step. */
#include "ensembles/trees/blocks/holder.h"
#include "ensembles/trees/blocks/leader.h"
#include "src/runtime/crew.h"
#include "src/train/distributed/method.h"
#include "src/train/table_stream.h"

/* A block's scores go to its stand-ins this often, so they have at most so many rounds to catch up
 * on. Keeping a second copy up to date instead would add a fifth to every rank's work. */
enum { ROUNDS_BETWEEN_COPIES = 16 };

/* Copies get rarer if those of a round would take more of the spare memory than this. They are
 * there up to three times: going, coming and come. */
static const double COPIES_SHARE = 1.0 / 32;

_Static_assert((int)EXCHANGE_SLICE_LIMIT <= (int)SLICE_LIMIT, "a holder can cut every slice");

typedef struct {
    char member[SPEC_TEXT_LIMIT];
    uint64_t fold, seed, chosen_count;
    uint64_t stand_ins; /* for each block */
    uint64_t fit;       /* marks the parcels, since one may come late */
    uint64_t threads;   /* 0 for the rank's share of its cores */
    double working_bytes;
} fit_terms;

typedef struct {
    fit_terms terms;
    member_spec spec;
    fit_view view;
    table_stream rows;
    fit_request request;
    crew_seat *seat;
    block_holder *holder;
    double blocks_per_round; /* whose scores it has room to send */
    size_t slice;            /* that it owns in the latest step */
    pthread_mutex_t lock;    /* a cancelled task may run beside the next */
} boosting_part;

static covey_status join(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    distributed_rank *self = state;
    training_data *data = self->data;
    boosting_part *part = self->state = ARENA_ARRAY(&self->memory, boosting_part, 1);
    if (!part)
        return NO_MEMORY(error);
    training_data_vacate(data);
    *part = (boosting_part){.lock = PTHREAD_MUTEX_INITIALIZER};
    cursor_copy(&setup, &part->terms, sizeof part->terms);
    TRY(spec_parse(part->terms.member, &part->spec, error));
    part->view = fit_view_of(data, &part->spec, part->terms.fold);
    part->rows = table_stream_of(&part->view, NULL);
    double spare = fmax(data->room - part->terms.working_bytes, 0);
    part->request =
        (fit_request){.posed = &part->view.seen.posed,
                      .settings = part->spec.settings,
                      .seed = part->terms.seed,
                      .chosen_count = part->terms.chosen_count,
                      .stream = &part->rows.stream,
                      .spare_bytes = (size_t)((1 - 3 * COPIES_SHARE) * spare),
                      .threads = part->terms.threads ? part->terms.threads : self->context->cores,
                      .scratch = data->scratch_folder};
    block_layout layout = block_layout_of(&part->request);
    size_t score_bytes = layout.block_rows * data->design.posed.goal.width * sizeof(float);
    part->blocks_per_round = fmax(COPIES_SHARE * spare / (double)score_bytes, 1);
    part->seat = crew_seat_make(self->context, layout.block_count, &self->memory);
    part->holder = holder_create(&part->request);
    return part->holder && !self->memory.failed ? COVEY_OK : NO_MEMORY(error);
}

static covey_status read_parcels(boosting_part *part, cursor parcels, covey_error *error)
{
    while (parcels.left > 0 && !parcels.failed) {
        cursor parcel = cursor_sized(&parcels);
        if (cursor_u64(&parcel) != part->terms.fit)
            continue;
        size_t block = cursor_u64(&parcel);
        TRY(holder_read_scores(part->holder, block, parcel, error));
    }
    return COVEY_OK;
}

/* Blocks take turns, so that each round moves a little. */
static void post_scores(const boosting_part *part, const crew_duty *duty, buffer *posts)
{
    uint64_t round = holder_round_begun(part->holder);
    double copies = (double)(duty->block_count * part->terms.stand_ins);
    size_t period = size_max((size_t)ceil(copies / part->blocks_per_round), ROUNDS_BETWEEN_COPIES);
    for (size_t i = 0; round > 1 && i < duty->block_count; i++) {
        size_t block = duty->blocks[i];
        if ((round + i) % period != 0)
            continue;
        for (size_t turn = 1; turn <= part->terms.stand_ins; turn++) {
            int stand_in = roster_holder(&duty->team, block, turn);
            if (stand_in < 0)
                break;
            buffer parcel = {0};
            buffer_put_u64(&parcel, part->terms.fit);
            buffer_put_u64(&parcel, block);
            holder_write_scores(part->holder, block, &parcel);
            exchange_post_parcel(posts, stand_in, &parcel);
        }
    }
}

static covey_status sum_blocks(boosting_part *part, const task_call *call, buffer *sums,
                               covey_error *error)
{
    cursor order = call->order;
    const crew_duty *duty = crew_seat_read(part->seat, &order);
    TRY(holder_read_step(part->holder, order, error));
    TRY(read_parcels(part, call->parcels, error));
    holder_duty held = {duty->blocks, duty->block_count, duty->sum.slice_count, call->control};
    holder_report report;
    TRY(holder_sum(part->holder, &held, sums, &report, error));
    buffer_put(call->result, &report, 1, sizeof report);
    buffer_put(call->result, &(crew_effort){report.catching_up_seconds, report.work}, 1,
               sizeof(crew_effort));
    if (duty->is_rehearsal)
        return COVEY_OK;
    part->slice = duty->member;
    exchange_post_parts(call->posts, &duty->sum, duty->member, sums);
    post_scores(part, duty, call->posts);
    return COVEY_OK;
}

/* The root cancels a task before it gives a later one, so none runs on a step that has passed. */
static covey_status run(void *state, const task_call *call, covey_error *error)
{
    boosting_part *part = ((distributed_rank *)state)->state;
    buffer sums[SLICE_LIMIT] = {0};
    pthread_mutex_lock(&part->lock);
    covey_status status = control_check(call->control, error);
    if (status == COVEY_OK)
        status = call->task == CREW_SUM
                     ? sum_blocks(part, call, sums, error)
                     : holder_search(part->holder, part->slice, call->order, call->result, error);
    pthread_mutex_unlock(&part->lock);
    for (size_t slice = 0; slice < SLICE_LIMIT; slice++)
        buffer_release(&sums[slice]);
    return status;
}

static void leave(void *state)
{
    boosting_part *part = ((distributed_rank *)state)->state;
    holder_free(part ? part->holder : NULL);
    distributed_rank_release(state);
}

typedef struct {
    distributed_root *lead;
    crew *ranks;
    growth_mark *known; /* by rank */
    double tree_count;  /* that the fit is expected to reach */
    growth_step *step;
    step_outcome *outcome;
} boosting_lead;

static void begin_attempt(void *user, bool regroups)
{
    boosting_lead *self = user;
    if (regroups)
        self->step->head.kept_since = self->step->head.number;
    outcome_clear(self->outcome, self->step);
}

static void write_order(void *user, int rank, buffer *order)
{
    const boosting_lead *self = user;
    step_write(self->step, self->known[rank], order);
}

static void note_report(void *user, int rank, cursor result, bool counts)
{
    boosting_lead *self = user;
    holder_report report;
    cursor_copy(&result, &report, sizeof report);
    self->known[rank] = report.reached;
    if (counts)
        outcome_add_means(&self->outcome->means, report.means);
}

static void note_verdicts(void *user, cursor result)
{
    boosting_lead *self = user;
    outcome_add_verdicts(self->outcome, self->step, result);
}

static covey_status take_on_all_ranks(void *user, growth_step *step, step_outcome *outcome,
                                      covey_error *error)
{
    boosting_lead *self = user;
    self->step = step;
    self->outcome = outcome;
    if (step->head.reached.splits == 0)
        self->lead->progress(self->lead->user,
                             fmin((double)step->head.reached.trees / self->tree_count, 1));
    return crew_run(self->ranks,
                    &(crew_step){begin_attempt, write_order, note_report, note_verdicts, self},
                    error);
}

static covey_status fit(distributed_root *lead, const fit_request *request, fit_result *result,
                        covey_error *error)
{
    coordinator *root = &lead->job->root;
    const boosting_settings *settings = request->settings;
    fit_terms terms = {.fold = lead->view.fold,
                       .seed = request->seed,
                       .chosen_count = request->chosen_count,
                       .stand_ins = lead->tolerance,
                       .fit = coordinator_new_sum(root),
                       .threads = root->threads_wanted,
                       .working_bytes = lead->working_bytes};
    memcpy(terms.member, lead->spec->text, sizeof terms.member);
    buffer setup = {0};
    buffer_put(&setup, &terms, 1, sizeof terms);
    TRY(coordinator_set_up(root, &block_boosting_method.stage, &setup, error));

    block_layout layout = block_layout_of(request);
    boosting_lead self = {
        .lead = lead,
        .ranks = crew_make(lead->series, layout.block_count, layout.feature_count, &lead->memory),
        .known = ARENA_ARRAY(&lead->memory, growth_mark, (size_t)root->context->size),
        .tree_count = (settings->trees + 1.0) * (double)request->posed->goal.width};
    if (lead->memory.failed)
        return NO_MEMORY(error);
    TRY(block_boosting_lead(request, &(step_taker){take_on_all_ranks, &self}, result, error));
    lead->job->recomputed_blocks += crew_moved_blocks(self.ranks);

    /* The blocks make way for weighing the members. */
    return coordinator_leave_stage(root, error);
}

const distributed_method block_boosting_method = {.stage = {"blocks", join, run, leave},
                                                  .fit = fit};
