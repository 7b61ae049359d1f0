/* A kind of learner is taken to gain in proportion to the weight that it has earned, and less with
 * each second already spent on it. So each wave takes the candidates with the most weight for their
 * kind's seconds, their own predicted ones included. Most are drawn near members that have weight.
 */
#include "src/train/search.h"

#include "ensembles/spec_space.h"
#include "src/train/assemble.h"
#include "src/train/training_input.h"

enum { KIND_LIMIT = 16, FEWEST_CANDIDATES = 48, MOST_CANDIDATES = 1024, SEARCH_STREAM = 0x736561 };

/* Beyond this many, members without weight are forgotten, which bounds the root's memory. */
enum { REMEMBERED_MEMBERS = 160 };

/* The weight that a kind with none is credited with, and the share of candidates drawn afresh. */
static const double CURIOSITY = 0.05, FRESH_SHARE = 0.3;

/* Of the time left: for one wave, unless that is less than the first took; and for stackers. */
static const double WAVE_SHARE = 0.3, STACKING_SHARE = 0.12;

/* Of the first members' time. With less left, one that they left out would be cut too short. */
static const double LEFTOVER_SHARE = 0.1;

/* Seconds of one core. Without a time limit they are nominal, so that no clock has a say. */
typedef struct {
    const learner_kind *kind;
    double weight, spent, expected;
} kind_account;

typedef struct {
    const fitting *first;
    const preset *wanted;
    bool is_timed;
    time_budget budget;
    random_stream random;
    kind_account kinds[KIND_LIMIT];
    double first_seconds;
} search;

static kind_account *account_of(search *self, const learner_kind *kind)
{
    kind_account *account = self->kinds;
    while (account->kind && account->kind != kind && account + 1 < self->kinds + KIND_LIMIT)
        account++;
    account->kind = kind;
    return account;
}

static double seconds_of(const search *self, const member_list *list, const listed_fit *fit,
                         bool as_it_ran)
{
    if (self->is_timed)
        return as_it_ran ? fit->seconds : fit->predicted_seconds;
    fit_cost cost = member_list_cost(list, fit);
    return cost.fixed_seconds +
           cost.round_seconds * (as_it_ran ? (double)fit->outcome.rounds : cost.rounds);
}

static double book_fits(search *self, const member_list *list)
{
    double total = 0;
    for (const listed_fit *fit = list->fits; fit < list->fits + list->fit_count; fit++) {
        kind_account *account = account_of(self, list->members[fit->member].spec->kind);
        account->spent += seconds_of(self, list, fit, true);
        account->expected += seconds_of(self, list, fit, fit->outcome.cut_short);
        total += seconds_of(self, list, fit, true);
    }
    return total;
}

static void book_weights(search *self)
{
    const member_list *list = self->first->list;
    for (size_t k = 0; k < KIND_LIMIT; k++)
        self->kinds[k].weight = 0;
    for (const listed_member *each = list->members; each < list->members + list->member_count;
         each++)
        account_of(self, each->spec->kind)->weight += each->output == 0 ? each->weight : 0;
}

/* One of that kind, by weight. NULL if none has any. */
static const member_spec *draw_parent(search *self, const learner_kind *kind)
{
    const member_list *list = self->first->list;
    double left = random_uniform(&self->random) * account_of(self, kind)->weight;
    for (const listed_member *each = list->members; each < list->members + list->member_count;
         each++)
        if (each->spec->kind == kind && each->output == 0 && (left -= each->weight) < 0)
            return each->spec;
    return NULL;
}

static covey_status draw_candidates(search *self, member_spec *specs, size_t count,
                                    covey_error *error)
{
    for (size_t i = 0; i < count; i++) {
        const char *space = self->wanted->spaces.items[i % self->wanted->spaces.count];
        TRY(spec_space_draw(space, NULL, &self->random, &specs[i], error));
        if (random_uniform(&self->random) >= FRESH_SHARE)
            TRY(spec_space_draw(space, draw_parent(self, specs[i].kind), &self->random, &specs[i],
                                error));
        specs[i].count = 1;
    }
    return COVEY_OK;
}

typedef struct {
    double work, longest;
    bool is_closed; /* it is taken, or out of the question */
} candidate;

/* A forecast is corrected by how the kind's earlier ones turned out. The members of a spec on
 * several shards are one candidate. */
static void price_candidates(search *self, const member_list *wave, const member_spec *specs,
                             candidate *candidates)
{
    double memory_limit = self->first->job->options->memory_limit;
    for (const listed_fit *fit = wave->fits; fit < wave->fits + wave->fit_count; fit++) {
        const listed_member *member = &wave->members[fit->member];
        const kind_account *account = account_of(self, member->spec->kind);
        double seconds = seconds_of(self, wave, fit, false) *
                         (account->expected > 0 ? account->spent / account->expected : 1);
        candidate *each = &candidates[member->spec - specs];
        each->work += seconds;
        each->longest = fmax(each->longest, member->is_distributed ? 0 : seconds);
        each->is_closed |= memory_limit > 0 && (double)fit->order.working_bytes > memory_limit / 2;
    }
}

/* In seconds of one core, but for `longest`. */
typedef struct {
    double wanted, most, longest;
} wave_room;

/* Only a kind's next candidate competes, or else the cheapest would crowd out all that are large.
 */
static void take_candidates(search *self, wave_room room, const member_spec *specs,
                            candidate *candidates, size_t count, bool *is_taken)
{
    double planned[KIND_LIMIT] = {0};
    for (double total = 0; total < room.wanted;) {
        bool has_competed[KIND_LIMIT] = {false};
        size_t best = count, best_kind = 0;
        double best_gain = 0;
        for (size_t i = 0; i < count; i++) {
            const candidate *each = &candidates[i];
            size_t k = (size_t)(account_of(self, specs[i].kind) - self->kinds);
            if (each->is_closed || has_competed[k] || each->longest > room.longest ||
                total + each->work > room.most)
                continue;
            has_competed[k] = true;
            double gain = (self->kinds[k].weight + CURIOSITY) /
                          (self->kinds[k].spent + planned[k] + each->work);
            if (gain > best_gain) {
                best = i;
                best_kind = k;
                best_gain = gain;
            }
        }
        if (best == count)
            return;
        is_taken[best] = candidates[best].is_closed = true;
        planned[best_kind] += candidates[best].work;
        total += candidates[best].work;
    }
}

static wave_room room_for_wave(const search *self)
{
    if (!self->is_timed)
        return (wave_room){WAVE_COST * self->first_seconds, 2 * WAVE_COST * self->first_seconds,
                           INFINITY};
    double left = self->budget.deadline - lead_now(self->first->job);
    double most = left * time_budget_slots(self->first->job);
    return (wave_room){fmax(WAVE_SHARE * most, self->first_seconds), most, left};
}

static covey_status plan_wave(search *self, member_list *wave, arena *memory, covey_error *error)
{
    const fitting *first = self->first;
    wave_room room = room_for_wave(self);
    double usual = fmax(self->first_seconds / (double)first->list->member_count, 1e-3);
    size_t count = (size_t)fmin(fmax(2 * room.wanted / usual, FEWEST_CANDIDATES), MOST_CANDIDATES);
    member_spec *specs = ARENA_ARRAY(memory, member_spec, count);
    candidate *candidates = ARENA_ARRAY(memory, candidate, count);
    bool *is_taken = ARENA_ARRAY(memory, bool, count);
    if (memory->failed || room.most <= 0)
        return memory->failed ? NO_MEMORY(error) : COVEY_OK;
    book_weights(self);
    TRY(draw_candidates(self, specs, count, error));
    TRY(member_list_make(wave, first->data, &(preset){.members = specs, .member_count = count},
                         error));
    TRY(fit_forecast_estimate(first->forecast, wave, first->data, error));
    price_candidates(self, wave, specs, candidates);
    take_candidates(self, room, specs, candidates, count, is_taken);
    bool *is_kept = ARENA_ARRAY(memory, bool, wave->member_count);
    if (!is_kept)
        return NO_MEMORY(error);
    for (size_t i = 0; i < wave->member_count; i++)
        is_kept[i] = is_taken[wave->members[i].spec - specs];
    member_list_keep(wave, is_kept);
    return COVEY_OK;
}

/* First members that the forecasts left out come before any candidate, even if they are cut short.
 */
static covey_status plan_leftovers(search *self, member_list *wave, time_budget *budget,
                                   arena *memory, covey_error *error)
{
    const fitting *first = self->first;
    const preset *wanted = self->wanted;
    member_spec *specs = ARENA_ARRAY(memory, member_spec, wanted->member_count);
    if (!specs)
        return NO_MEMORY(error);
    size_t count = 0;
    for (size_t s = 0; s < wanted->member_count; s++) {
        bool is_fitted = false;
        for (size_t i = 0; i < first->list->member_count; i++)
            is_fitted |= first->list->members[i].spec == &wanted->members[s];
        if (!is_fitted)
            specs[count++] = wanted->members[s];
    }
    if (count == 0 || room_for_wave(self).most < LEFTOVER_SHARE * self->first_seconds)
        return COVEY_OK;
    TRY(member_list_make(wave, first->data, &(preset){.members = specs, .member_count = count},
                         error));
    TRY(fit_forecast_estimate(first->forecast, wave, first->data, error));
    return time_budget_choose_members(budget, first->job, wave, 1, error);
}

static covey_status run_wave(search *self, member_list *wave, arena *memory, covey_error *error)
{
    const fitting *first = self->first;
    member_list *list = first->list;
    time_budget budget = self->budget;
    if (wave->batch == 1 && self->is_timed)
        TRY(plan_leftovers(self, wave, &budget, memory, error));
    if (wave->member_count == 0)
        TRY(plan_wave(self, wave, memory, error));
    if (wave->member_count == 0)
        return COVEY_OK;
    TRY(fitting_run_more(first, wave, budget, "searching with", error));
    book_fits(self, wave);
    TRY(member_list_join(list, wave, error));
    coordinator_start_span(&first->job->root, PHASE_COMBINE);
    TRY(assemble_weigh(first->data, list, error));
    coordinator_end_span(&first->job->root);

    bool *is_kept = ARENA_ARRAY(memory, bool, list->member_count);
    if (!is_kept)
        return NO_MEMORY(error);
    for (size_t i = 0; i < list->member_count; i++)
        is_kept[i] = list->members[i].weight > 0 || i + REMEMBERED_MEMBERS >= list->member_count;
    member_list_keep(list, is_kept);
    return COVEY_OK;
}

covey_status search_run(const fitting *first, const preset *members, arena *memory,
                        covey_error *error)
{
    if (members->spaces.count == 0)
        return COVEY_OK;
    if (isnan(first->list->loss)) {
        listener_note(first->job->audience, "nothing is searched, since no rows are held out");
        return COVEY_OK;
    }
    search self = {.first = first,
                   .wanted = members,
                   .is_timed = isfinite(first->budget.deadline),
                   .budget = first->budget,
                   .random = {random_derive(first->data->design.seed, SEARCH_STREAM)}};
    if (self.is_timed && stacking_is_wanted(first->job->options))
        self.budget.deadline -=
            STACKING_SHARE * fmax(self.budget.deadline - lead_now(first->job), 0);
    self.budget.pooled_deadline = self.budget.deadline;
    self.first_seconds = book_fits(&self, first->list);
    for (uint64_t batch = 1; self.is_timed || batch <= SEARCH_WAVES; batch++) {
        member_list wave = {.batch = batch};
        covey_status status = run_wave(&self, &wave, memory, error);
        bool was_empty = wave.member_count == 0;
        member_list_release(&wave);
        if (status != COVEY_OK || was_empty)
            return status;
    }
    return COVEY_OK;
}
