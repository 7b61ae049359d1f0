/* What perfect balance would save, and how much of that is due to the way work was dealt out. */
#include "src/telemetry/analysis/thresholds.h"
#include "src/telemetry/analysis/wording.h"

typedef struct {
    double saving; /* the busiest thread's seconds, less the mean */
    double uneven; /* the part of that which no slow rank explains */
    uint32_t busiest_rank;
} balance;

static balance balance_of_rounds(const phase_study *phase)
{
    balance total = {0};
    double most = 0;
    const round_study *rounds = BUFFER_ITEMS(&phase->rounds, round_study);
    for (size_t i = 0; i < BUFFER_COUNT(&phase->rounds, round_study); i++) {
        const round_study *round = &rounds[i];
        if (round->results == 0)
            continue;
        double uneven = round->is_detour ? 0 : round->most_dealt - round->dealt / round->results;
        total.saving += round->stands_for * (round->last_seconds - round->seconds / round->results);
        total.uneven += round->stands_for * uneven;
        if (uneven > most) {
            most = uneven;
            total.busiest_rank = round->busiest_rank;
        }
    }
    return total;
}

typedef struct {
    double longest, sum, threads;
    uint32_t busiest_rank;
} load_tally;

static void tally_load(load_tally *tally, const account *load)
{
    tally->sum += load->work;
    if (load->seconds > tally->longest) {
        tally->longest = load->seconds;
        tally->busiest_rank = load->key.rank;
    }
}

static double above_mean(const load_tally *tally)
{
    return tally->threads > 0 ? fmax(0, tally->longest - tally->sum / tally->threads) : 0;
}

static balance balance_of_pool(const study *self, job_phase phase)
{
    load_tally all = {.threads = self->threads}, healthy = {0};
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        if (!self->result->ranks[rank].is_outlier)
            healthy.threads += threads_of(self, rank);
    const account *loads = BUFFER_ITEMS(&self->loads, account);
    for (size_t i = 0; i < BUFFER_COUNT(&self->loads, account); i++) {
        if (loads[i].key.phase != phase)
            continue;
        tally_load(&all, &loads[i]);
        if (!self->result->ranks[loads[i].key.rank].is_outlier)
            tally_load(&healthy, &loads[i]);
    }
    return (balance){above_mean(&all), fmin(above_mean(&all), above_mean(&healthy)),
                     healthy.busiest_rank};
}

static balance balance_of_program(study *self)
{
    size_t ranks = self->run->rank_count;
    balance total = {0};
    for (size_t window = 0; window < WINDOWS; window++) {
        effort sum = {0}, most = {0};
        for (size_t rank = 0; rank < ranks; rank++) {
            effort made = self->computation[rank][window];
            effort_add(&sum, made);
            most.seconds = fmaxf(most.seconds, made.seconds);
            most.expected = fmaxf(most.expected, made.expected);
        }
        total.saving += most.seconds - sum.seconds / (double)ranks;
        total.uneven += most.expected - sum.expected / (double)ranks;
    }
    float most = 0;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        float dealt = effort_over(self->computation[rank], 0, WINDOWS).expected;
        if (dealt > most) {
            most = dealt;
            total.busiest_rank = rank;
        }
    }
    return total;
}

static balance balance_of(study *self, job_phase which)
{
    if (self->is_program)
        return which == PHASE_COMPUTE ? balance_of_program(self) : (balance){0};
    const phase_study *phase = &self->phases[which];
    return phase->in_rounds ? balance_of_rounds(phase) : balance_of_pool(self, which);
}

static const char *advice_for(const study *self, job_phase which)
{
    if (which == PHASE_COMPUTE)
        return self->has_instructions
                   ? "divide the work more evenly"
                   : "divide the work more evenly, unless its processor is slower, which "
                     "only hardware counters would show";
    return which == PHASE_FIT ? "use fewer ranks, or more members or folds"
                              : "use fewer ranks, or a number that divides the work";
}

static void report_imbalance(study *self, job_phase which, balance found)
{
    finding *made = add_finding(self, FINDING_IMBALANCE, &found.busiest_rank, 1);
    if (!made)
        return;
    made->from = self->phases[which].start;
    made->until = self->phases[which].end;
    made->cost_seconds = found.uneven;
    made->text = WORDS(self,
                       "the work of the %s phase was uneven: rank %u had the most, and perfect "
                       "balance would save %s s; %s",
                       phase_name(which), found.busiest_rank, words_for_number(self, found.uneven),
                       advice_for(self, which));
}

/* In an unfinished trace, ranks that seem idle may be in the middle of a task. */
void find_imbalance(study *self)
{
    double least = fmax(LEAST_JOB_COST, IMBALANCE_SHARE * self->run->seconds);
    for (job_phase which = 0; which < PHASE_COUNT; which++) {
        const phase_study *phase = &self->phases[which];
        if (phase->spans == 0)
            continue;
        balance found = balance_of(self, which);
        found.saving = within_job(self, found.saving);
        found.uneven = within_job(self, found.uneven);
        self->result->balance_saving =
            within_job(self, self->result->balance_saving + found.saving);
        if (phase->heat)
            phase->heat->balance_saving = found.saving;
        bool is_whole = phase->in_rounds || self->is_program || self->run->state == TRACE_FINISHED;
        if (found.uneven >= least && is_whole)
            report_imbalance(self, which, found);
    }
}
