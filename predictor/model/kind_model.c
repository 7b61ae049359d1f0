#include "predictor/model/kind_model.h"

#include "predictor/model/pilot.h"
#include "predictor/model/residual.h"
#include "src/base/order.h"

#include <stdlib.h>
#include <string.h>

enum {
    LOCAL_CASE_LIMIT = 400, /* these two bound the time that fitting takes */
    CASE_LIMIT = 1000,
    REPEAT_LIMIT = 16, /* newest fits of a case that count, so that it follows a change */
    FEWEST_CASES = 8,
};

static const char BOOSTER[] = "gbt:trees=50,rate=0.08,leaves=6,min_leaf=5,l2=5,columns=0.5";

/* Spreads: with no records; and the least, which is the jitter of a quiet node. */
static const double BLIND_SPREAD = 1.1, LEAST_SPREAD = 0.2;

/* Against a case's own fits, the regressions weigh as much as this many. */
static const double PRIOR_FITS = 0.1;

/* No real fit is a million times faster or slower than its analytic cost, and one record that says
 * so would bend the regressions until estimates overflow. */
static const double PACE_LIMIT = 13.8;

/* The fits of one spec on one shard, as one example: a job that is run often must not drown the
 * others. */
typedef struct {
    uint64_t key, table;
    bool is_local, may_stop_early;
    double inputs[INPUT_LIMIT];
    double fits, pace, round_share; /* the last two are means of logarithms */
    double total, total_squares;    /* of the two added, for how its fits differ */
    double likely_share;
} known_case;

struct kind_model {
    known_case *cases;
    size_t count, width;
    bool has_local;
    residual pace, round_share;
    double spreads[2]; /* by may_stop_early */
};

static known_case *find_case(const kind_model *model, uint64_t key)
{
    for (size_t i = 0; i < model->count; i++)
        if (model->cases[i].key == key)
            return &model->cases[i];
    return NULL;
}

static double pace_of(const fit_record *record)
{
    double rounds = fmax(record->rounds, 1);
    return log(record->seconds * record->speed / cost_seconds(&record->cost, rounds));
}

static bool is_usable(const fit_record *record, const learner_kind *kind)
{
    size_t length = strcspn(record->spec, ":");
    return length == strlen(kind->name) && memcmp(record->spec, kind->name, length) == 0 &&
           record->version == kind->version && record->cost.rounds >= 1 &&
           record->cost.round_seconds > 0 && fabs(pace_of(record)) < PACE_LIMIT;
}

/* The round share that the pilot suggests. The regressions learn what that leaves. */
static double likely_share(const fit_record *record, const member_spec *spec)
{
    if (!spec->kind->likely_rounds)
        return 0;
    double rounds = spec->kind->likely_rounds(spec->settings, pilot_reach(&record->traits));
    return log(fmin(rounds / fmax(record->cost.rounds, 1), 1));
}

static known_case *open_case(kind_model *model, const fit_record *record, bool is_local)
{
    member_spec spec;
    if (model->count >= (is_local ? LOCAL_CASE_LIMIT : CASE_LIMIT) ||
        spec_parse(record->spec, &spec, NULL) != COVEY_OK)
        return NULL;
    known_case *opened = &model->cases[model->count++];
    *opened = (known_case){.key = record_case_key(record),
                           .table = record_table_key(record),
                           .is_local = is_local,
                           .may_stop_early = record->cost.may_stop_early,
                           .likely_share = likely_share(record, &spec)};
    model->width = example_inputs(record, &spec, is_local, opened->inputs);
    model->has_local |= is_local;
    return opened;
}

static void add_record(kind_model *model, const fit_record *record, bool is_local)
{
    known_case *known = find_case(model, record_case_key(record));
    if (!known)
        known = open_case(model, record, is_local);
    if (!known || known->is_local != is_local || known->fits >= REPEAT_LIMIT)
        return;
    double pace = pace_of(record);
    double round_share = log(fmax(record->rounds, 1) / record->cost.rounds);
    known->fits++;
    known->pace += (pace - known->pace) / known->fits;
    known->round_share += (round_share - known->round_share) / known->fits;
    known->total += pace + round_share;
    known->total_squares += (pace + round_share) * (pace + round_share);
}

/* Adds the misses on unseen tables to `misses`, which has one for each case. */
static covey_status learn(kind_model *model, bool of_rounds, arena *memory, double *misses,
                          covey_error *error)
{
    double *inputs = ARENA_ARRAY(memory, double, model->count * model->width);
    double *targets = ARENA_ARRAY(memory, double, model->count);
    double *own_misses = ARENA_ARRAY(memory, double, model->count);
    uint64_t *tables = ARENA_ARRAY(memory, uint64_t, model->count);
    size_t *places = ARENA_ARRAY(memory, size_t, model->count);
    if (memory->failed)
        return NO_MEMORY(error);
    regression_rows rows = {0, model->width, inputs, targets, tables};
    for (size_t i = 0; i < model->count; i++) {
        const known_case *known = &model->cases[i];
        if (of_rounds && !known->may_stop_early)
            continue;
        memcpy(inputs + rows.count * rows.width, known->inputs, rows.width * sizeof *inputs);
        targets[rows.count] = of_rounds ? known->round_share - known->likely_share : known->pace;
        tables[rows.count] = known->table;
        places[rows.count++] = i;
    }
    if (rows.count < FEWEST_CASES)
        return COVEY_OK;
    TRY(residual_fit(&rows, BOOSTER, objective_for(0), memory,
                     of_rounds ? &model->round_share : &model->pace, own_misses, error));
    for (size_t r = 0; r < rows.count; r++)
        misses[places[r]] += own_misses[r];
    return COVEY_OK;
}

static double find_spread(const kind_model *model, bool may_stop_early, const double *misses)
{
    double sizes[CASE_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < model->count; i++)
        if (model->cases[i].may_stop_early == may_stop_early)
            sizes[count++] = fabs(misses[i]);
    if (count < FEWEST_CASES)
        return BLIND_SPREAD;
    qsort(sizes, count, sizeof *sizes, doubles_ascending);
    return fmax(sizes[count * 9 / 10], LEAST_SPREAD);
}

covey_status kind_model_fit(const learner_kind *kind, const fit_record *records, size_t count,
                            size_t local_count, arena *memory, const kind_model **model,
                            covey_error *error)
{
    kind_model *made = ARENA_ARRAY(memory, kind_model, 1);
    known_case *cases = ARENA_ARRAY(memory, known_case, CASE_LIMIT);
    double *misses = ARENA_ARRAY(memory, double, CASE_LIMIT);
    if (memory->failed)
        return NO_MEMORY(error);
    made->cases = cases;
    for (size_t i = 0; i < count; i++)
        if (is_usable(&records[i], kind))
            add_record(made, &records[i], i < local_count);
    TRY(learn(made, false, memory, misses, error));
    TRY(learn(made, true, memory, misses, error));
    made->spreads[false] = find_spread(made, false, misses);
    made->spreads[true] = find_spread(made, true, misses);
    *model = made;
    return COVEY_OK;
}

/* The case's own fits outweigh the regressions, and their scatter takes over the spread. */
static correction sharpened(correction general, const known_case *known)
{
    const double nine_in_ten = 1.645; /* deviations of a normal */
    double trust = known->fits / (known->fits + PRIOR_FITS);
    double scatter = fmax(known->total_squares - known->total * known->total / known->fits, 0);
    double squares = nine_in_ten * nine_in_ten * scatter + general.spread * general.spread / 2;
    double spread = sqrt(squares * (known->fits + 1)) / known->fits;
    return (correction){general.pace + trust * (known->pace - general.pace),
                        general.round_share + trust * (known->round_share - general.round_share),
                        fmax(spread, LEAST_SPREAD)};
}

correction kind_model_correct(const kind_model *model, const fit_record *asked,
                              const member_spec *spec)
{
    if (!model)
        return (correction){.spread = BLIND_SPREAD};
    double inputs[INPUT_LIMIT];
    example_inputs(asked, spec, model->has_local, inputs);
    correction general = {.pace = residual_predict(&model->pace, inputs),
                          .spread = model->spreads[asked->cost.may_stop_early]};
    if (asked->cost.may_stop_early)
        general.round_share =
            fmin(likely_share(asked, spec) + residual_predict(&model->round_share, inputs), 0);
    const known_case *known = find_case(model, record_case_key(asked));
    return known && known->is_local ? sharpened(general, known) : general;
}
