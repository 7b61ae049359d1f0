#include "src/train/memory_budget.h"

#include "coding/algebra/gradient_code.h"
#include "ensembles/combiner.h"
#include "src/base/sizes.h"
#include "src/table/read/footprint.h"
#include "src/train/assemble.h"
#include "src/train/label_file.h"
#include "src/train/training_input.h"

/* Learners estimate their large arrays only, and each of those is rounded up to whole pages. */
static const double FIT_MARGIN = 1.1, FIT_SUNDRIES = 4 << 20;

/* A fit's entry in the member list, the schedule, the trace and the summary. */
static const double BYTES_PER_LISTED_FIT = 3000;

/* For each row of a shard: its labels while they are made, and while it is dealt into a fold. */
static const double LABELLING_BYTES = 48, DEALING_BYTES = 48;

/* A member is read as a result, copied into the model, and loaded there. */
static const double COPIES_OF_KEPT_MEMBERS = 3;

static const double RESULTS_SHARE = 1.0 / 32;

/* Rows that were gathered for predicting: a value and a bin for each feature, and the labels. */
static double gathered_bytes(const training_data *data, size_t features, size_t rows)
{
    size_t cell = cell_size(data->table.layout.type) + 1;
    return (double)rows * (double)(features * cell + 2 * sizeof(float));
}

static double output_bytes(const fit_shape *shape)
{
    return (double)(shape->held_out_rows * shape->posed->goal.width * sizeof(float));
}

static unsigned forms_copied(const training_data *data, const member_list *list,
                             const listed_fit *fit)
{
    if (data->folds_wanted > 1)
        return SHARD_VALUES | SHARD_COLUMN_BINS;
    return list->members[fit->member].spec->kind->reads_bins ? SHARD_COLUMN_BINS : 0;
}

size_t memory_of_fit(const training_data *data, const member_list *list, const listed_fit *fit)
{
    const fit_shape *shape = &fit->shape;
    size_t rows = shape->streamed_rows ? shape->streamed_rows : shape->shard_rows;
    double bytes = fit->estimate.peak_bytes - member_list_cost(list, fit).copy_bytes +
                   (double)(rows * sizeof(uint32_t)) + 2 * output_bytes(shape);
    if (shape->streamed_rows) /* a shard is open outside the cache while its rows are copied */
        bytes += (double)(label_record_size(&data->table) +
                          prepared_shard_bytes(&data->table, forms_copied(data, list, fit)));
    const member_spec *spec = list->members[fit->member].spec;
    fit_view view = fit_view_of(data, spec, fit->order.fold);
    if (!list->stacked) /* the generated values are resident while they are copied */
        bytes += (double)(rows + shape->held_out_rows) *
                 (double)(fit_view_row_bytes(&view) +
                          sizeof(float) * (size_max(view.seen.posed.features.count,
                                                    data->generated.set.own_count) -
                                           data->generated.set.own_count));
    if (data->holding_out == HOLD_OUT_BY_FOLD)
        bytes += gathered_bytes(data, shape->posed->features.count, shape->held_out_rows);
    return (size_t)fmin(FIT_MARGIN * bytes + FIT_SUNDRIES, 0x1p50);
}

static void add_fits(const training_data *data, const member_list *list, memory_needs *needs)
{
    double largest_result = 0, fitted = 0, outputs = 0, members = (double)list->member_count;
    for (size_t i = 0; i < list->fit_count; i++) {
        const listed_fit *fit = &list->fits[i];
        fit_cost cost = member_list_cost(list, fit);
        /* The estimate knows the table, and so how large its trees grow. */
        double size = cost.fitted_bytes * fmin(fit->estimate.peak_bytes / cost.peak_bytes, 1);
        double working = (double)fit->order.working_bytes;
        if (i >= list->pooled_fit_count) {
            if (!fit->shape.streamed_rows) {
                needs->distributed_vector = fmax(needs->distributed_vector, size);
                working += (double)data->table.rows * (2 * sizeof(float) + sizeof(uint32_t));
                needs->distributed_table = (double)data->table.shard_count *
                                           (double)prepared_shard_bytes(&data->table, SHARD_VALUES);
            }
            needs->distributed = fmax(needs->distributed, working);
            needs->distributed_spillable = fmax(needs->distributed_spillable, cost.spillable_bytes);
        } else if (working > needs->fit) {
            needs->fit = working;
            needs->hungriest = fit->member;
        }
        if (i < list->pooled_fit_count)
            needs->spillable = fmax(needs->spillable, cost.spillable_bytes);
        needs->copy = fmax(needs->copy, cost.copy_bytes);
        largest_result = fmax(largest_result, size + output_bytes(&fit->shape));
        fitted += size;
        outputs += output_bytes(&fit->shape);
    }
    double weighed = (double)assemble_heat_size(data, list) / members;
    double kept = outputs > 0 ? fmin(KEPT_MEMBER_LIMIT / members, 1) : 1;
    needs->leading = BYTES_PER_LISTED_FIT * (double)list->fit_count + largest_result;
    needs->ending = fmax(2 * weighed * outputs, COPIES_OF_KEPT_MEMBERS * kept * fitted);
}

/* Each stacked cell has a value and two bins, and the outputs in it came in a set-up. */
static double stacked_bytes(const training_data *data, const member_list *list)
{
    const problem *posed = &data->design.posed;
    size_t feeders = size_min(stacked_table_room(posed, data->table.rows), list->member_count);
    size_t outputs = feeders * posed->goal.width, cells = posed->features.count + outputs;
    size_t row_bytes = cells * (sizeof(double) + 2) + 2 * outputs * sizeof(float);
    return feeders > 0 ? (double)data->table.rows * (double)row_bytes : 0;
}

memory_needs memory_needs_of(const training_data *data, const member_list *list,
                             const covey_options *options)
{
    size_t features = data->design.posed.features.count, shards = data->table.shard_count;
    double shard_rows = (double)divide_up(data->table.rows, shards);
    memory_needs needs = {
        .standing = PROCESS_BYTES + gathered_bytes(data, features, data->hold_out.rows.rows),
        .shard = list->pooled_fit_count > 0 ? (double)training_data_shard_bytes(data) : 0,
        .labelling = data->folds_wanted > 1
                         ? (double)data->table.rows * (LABELLING_BYTES + DEALING_BYTES)
                         : shard_rows * LABELLING_BYTES};
    needs.levels = (double)schema_level_bytes(&data->table.columns);
    needs.standing += needs.levels;
    needs.shards = needs.shard * (double)shards;
    add_fits(data, list, &needs);
    if (stacking_is_wanted(options) && member_list_has_folds(list) && shards == 1)
        needs.stacked = stacked_bytes(data, list);
    return needs;
}

static gradient_code code_on(const covey_options *options, size_t ranks)
{
    size_t tolerated = options->tolerate.given ? options->tolerate.value : 1;
    return (gradient_code){ranks, size_min(tolerated, ranks - 1)};
}

double memory_distributed_share(const covey_options *options, size_t ranks)
{
    return 1 / (double)gradient_code_parts(code_on(options, ranks));
}

double memory_distributed_bytes(const memory_needs *needs, const covey_options *options,
                                size_t ranks, size_t threads)
{
    size_t from_peers = ranks > 1 ? GRADIENT_FAN_IN * (code_on(options, ranks).tolerate + 1) : 0;
    return needs->distributed + (double)(threads - 1 + from_peers) * needs->distributed_vector +
           memory_distributed_share(options, ranks) * needs->distributed_table;
}

covey_status memory_check(const memory_needs *needs, const member_list *list,
                          const covey_options *options, size_t ranks, size_t threads,
                          covey_error *error)
{
    double fitting = needs->shard + needs->fit + needs->stacked;
    double distributed = memory_distributed_bytes(needs, options, ranks, threads);
    double ending = needs->ending + needs->stacked;
    double most = fmax(fmax(fitting, needs->labelling), fmax(distributed, ending));
    double needed = (needs->standing + needs->leading + most) / (1 - RESULTS_SHARE);
    if (options->memory_limit == 0 || needed <= options->memory_limit)
        return COVEY_OK;

    const fit_shape *first = &list->fits->shape;
    if (needs->levels > most)
        error_format(error, COVEY_BAD_INPUT,
                     "%s of it for the levels of categories. Raise --memory, or import the table "
                     "with --ignore for columns of names or identifiers.",
                     memory_text(needs->levels).text);
    else if (most == distributed)
        error_format(error, COVEY_BAD_INPUT,
                     "%s of it for the members with span=all. Raise --memory, or %s.",
                     memory_text(distributed).text,
                     needs->distributed_table > 0
                         ? "use more ranks"
                         : "ask for fewer leaves or trees, or for a smaller --shard-rows");
    else if (most == ending)
        error_format(error, COVEY_BAD_INPUT,
                     "%s of it to weigh the members and build the model. Raise --memory, or ask "
                     "for fewer or smaller members.",
                     memory_text(ending).text);
    else
        error_format(error, COVEY_BAD_INPUT,
                     "of which one shard takes %s and a fit of %s takes %s. Raise --memory, or "
                     "pass a smaller --shard-rows than %zu.",
                     memory_text(needs->shard + needs->stacked).text,
                     list->members[needs->hungriest].spec->text, memory_text(needs->fit).text,
                     first->streamed_rows ? first->streamed_rows : first->shard_rows);
    return BAD_INPUT(error, "--memory %s is too little: a rank needs %s, %s",
                     memory_text(options->memory_limit).text, memory_text(needed).text,
                     error ? error->message : "");
}

double memory_result_room(double limit)
{
    return RESULTS_SHARE * limit;
}

/* Fits that run at once may each be on another shard. */
static double running_bytes(const memory_needs *needs, size_t slots, double fit)
{
    return (double)slots * fit + fmin((double)slots * needs->shard, needs->shards);
}

memory_budget memory_divide(const memory_needs *needs, rank_means rank)
{
    double limit = (double)rank.limit, results = rank.is_root ? memory_result_room(limit) : 0;
    double room =
        limit - needs->standing - needs->stacked - results - (rank.is_root ? needs->leading : 0);
    size_t slots = rank.threads;
    while (slots > 1 && running_bytes(needs, slots, needs->fit) > room)
        slots--;

    /* Copies speed fits up less than another fit does, or a shard that is fetched ahead. */
    double ahead = needs->shards > (double)slots * needs->shard ? needs->shard : 0;
    bool may_copy =
        rank.is_alone && running_bytes(needs, slots, needs->fit + needs->copy) + ahead <= room;
    double whole = room;
    if (may_copy)
        room -= (double)slots * needs->copy;

    /* What a fit would spill it reads at every step, so that comes before more shards. */
    double unspilled =
        fmin(fmax(room - running_bytes(needs, slots, needs->fit), 0) / (double)rank.threads,
             needs->spillable);
    room -= (double)rank.threads * unspilled;
    double spare = room - (double)slots * needs->fit;
    double cache = fmin(fmax(floor(spare / needs->shard), 1) * needs->shard, needs->shards);
    return (memory_budget){.results = (size_t)results,
                           .cache = (size_t)cache,
                           .fits = (size_t)fmax(room - cache, 0),
                           .slots = slots,
                           .may_copy = may_copy,
                           .spare = (size_t)unspilled,
                           .room = whole};
}
