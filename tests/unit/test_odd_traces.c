/* Whatever a trace holds within its contract, the findings keep to theirs. */
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/report/report_json.h"
#include "src/telemetry/page/digest.h"
#include "src/telemetry/tracefile/read.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { MOST_RANKS = 12, MOST_SPANS = 400 };

typedef struct {
    trace base;
    rank_facts ranks[MOST_RANKS];
    span spans[MOST_SPANS];
} held_trace;

static covey_status pass(const trace *run, span_fields wanted, span_visitor *visit, void *user,
                         covey_error *error)
{
    (void)wanted;
    return visit(user, ((const held_trace *)run)->spans, run->span_count, error);
}

#define ONE_OF(stream, choices) (choices)[random_below(stream, COUNT_OF(choices))]

typedef struct {
    random_stream stream;
    double oddness; /* the share of fields that are odd */
} source;

static double number_near(source *from, double usual)
{
    static const double odd[] = {0, -1, NAN, INFINITY, -INFINITY, 1e-310, 1e-40, 1e29, 1e300};
    if (random_uniform(&from->stream) < from->oddness)
        return ONE_OF(&from->stream, odd);
    return usual * random_uniform(&from->stream);
}

static int64_t integer_near(source *from, int64_t usual)
{
    static const int64_t odd[] = {0, -1, INT64_MIN, INT64_MAX, 1 << 21, 1000};
    return random_uniform(&from->stream) < from->oddness ? ONE_OF(&from->stream, odd) : usual;
}

static span random_span(source *from, const trace *run, size_t index)
{
    random_stream *stream = &from->stream;
    static const job_phase phases[] = {PHASE_FIT, PHASE_FIT, PHASE_FIT, PHASE_READ, PHASE_SILENT};
    span made = span_unmeasured(ONE_OF(stream, phases));
    made.rank = (uint32_t)random_below(stream, run->rank_count);
    made.thread = (uint32_t)integer_near(from, 1);
    made.ending = (uint32_t)random_below(stream, SPAN_CONTINUES + 1);
    made.start = run->seconds * (double)index / (double)run->span_count;
    double length = fmax(0, number_near(from, run->seconds / 100 * (1 + made.rank)));
    made.end = fmin(run->seconds, made.start + length);
    made.iteration = integer_near(from, (int64_t)index / 16);
    made.threads = integer_near(from, 1);
    made.family = (uint32_t)integer_near(from, 0);
    made.bytes = integer_near(from, 100000);
    made.work = number_near(from, 100);
    made.cpu_seconds = number_near(from, length);
    made.runnable_seconds = number_near(from, length / 4);
    made.io_seconds = number_near(from, length / 4);
    made.wait_seconds = number_near(from, 1);
    made.transfer_seconds = number_near(from, length);
    made.task_seconds = made.predicted_seconds = length;
    return made;
}

static void make_trace(held_trace *made, uint64_t seed)
{
    static const char *const places[] = {"", "/", "a", "a/", "a/b", "a/b/c", "a/b/d", "a//c", "%s"};
    static const double lengths[] = {0, 1e-9, 10, 60, 1e7, 1e300};
    static const double oddnesses[] = {0, 0.01, 0.1, 0.9};
    source from = {{seed}, oddnesses[seed % COUNT_OF(oddnesses)]};
    trace *run = &made->base;
    *run = (trace){.job = "train", .slurm_job = "7", .ranks = made->ranks, .pass = pass};
    run->seconds = ONE_OF(&from.stream, lengths);
    run->rank_count = 1 + random_below(&from.stream, MOST_RANKS);
    run->span_count = random_below(&from.stream, seed % 5 ? MOST_SPANS : 3);
    for (rank_facts *rank = made->ranks; rank < made->ranks + run->rank_count; rank++) {
        *rank = (rank_facts){.threads = (uint32_t)integer_near(&from, 1)};
        rank->threads_per_core = number_near(&from, 1.5);
        rank->lost = random_below(&from.stream, 8) == 0;
        snprintf(rank->place.path, sizeof rank->place.path, "%s", ONE_OF(&from.stream, places));
    }
    for (size_t i = 0; i < run->span_count; i++)
        made->spans[i] = random_span(&from, run, i);
}

/* Makes it the trace of a profiled program, whose ranks are somewhere. */
static void make_profile(held_trace *made, uint64_t seed)
{
    static const job_phase phases[] = {PHASE_COMPUTE, PHASE_COMPUTE, PHASE_WAIT,   PHASE_FILE,
                                       PHASE_MESSAGE, PHASE_MESSAGE, PHASE_SILENT, PHASE_FIT};
    source from = {{seed}, seed % 2 ? 0.1 : 0};
    trace *run = &made->base;
    json_t *where = json_array();
    for (size_t rank = 0; rank < run->rank_count; rank++)
        json_array_append_new(where, json_pack("{ss? so?}", "call",
                                               random_below(&from.stream, 4) ? "MPI_Wait" : NULL,
                                               "seconds", json_real(number_near(&from, 60))));
    run->job = "profile";
    run->summary = json_pack("{so}", "where", where);
    run->counter_names[0] = "instructions";
    run->counter_names[1] = "cpu_nanoseconds";
    for (span *one = made->spans; one < made->spans + run->span_count; one++) {
        one->phase = ONE_OF(&from.stream, phases);
        one->family =
            (uint32_t)integer_near(&from, (int64_t)random_below(&from.stream, MOST_RANKS));
        one->steps = integer_near(&from, 1);
        one->counts[0] = integer_near(&from, 1000);
        one->counts[1] = integer_near(&from, 1000000000);
    }
}

static bool is_sound(const finding *made, const trace *run)
{
    for (size_t i = 0; i < made->rank_count; i++)
        if (made->ranks[i] >= run->rank_count || (i > 0 && made->ranks[i] <= made->ranks[i - 1]))
            return false;
    return made->cost_seconds >= 0 && made->cost_seconds <= run->seconds && made->from >= 0 &&
           made->from <= made->until && made->until <= run->seconds && !isinf(made->factor) &&
           made->location[0] && !strstr(made->text, "nan") && !strstr(made->text, "inf");
}

static void findings_stay_sound(void **state)
{
    (void)state;
    static held_trace made;
    size_t kinds_seen[FINDING_KIND_COUNT] = {0};
    for (uint64_t seed = 0; seed < 10000; seed++) {
        make_trace(&made, seed);
        if (seed >= 5000)
            make_profile(&made, seed);
        analysis found;
        covey_error error = {0};
        assert_int_equal(analyse(&made.base, 1, &found, &error), COVEY_OK);
        for (size_t i = 0; i < found.finding_count; i++) {
            const finding *one = &found.findings[i];
            if (!is_sound(one, &made.base))
                fail_msg("seed %zu, %g to %g of %g s: %s", (size_t)seed, one->from, one->until,
                         made.base.seconds, one->text);
            assert_true(i == 0 || one->cost_seconds <= one[-1].cost_seconds);
            kinds_seen[one->kind]++;
        }
        assert_true(found.balance_saving >= 0 && found.balance_saving <= made.base.seconds);
        analysis_release(&found);
        json_decref(made.base.summary);
    }
    for (size_t kind = 0; kind < FINDING_KIND_COUNT; kind++)
        assert_true(kinds_seen[kind] > 0);
}

/* Only a file can be read in parts. */
static covey_status store(held_trace *made, trace **stored)
{
    char path[64];
    snprintf(path, sizeof path, "covey-odd-%d.h5", (int)getpid());
    trace *run = &made->base;
    run->run_id = run->slurm_step = run->output = "1";
    run->summary = run->summary ? run->summary : json_object();
    output_file output = {0};
    assert_int_equal(output_claim(&output, path, NULL), COVEY_OK);
    assert_int_equal(trace_write(run, &output.partial, NULL), COVEY_OK);
    json_decref(run->summary);
    covey_status status = finished_trace_open(output.partial.path, stored, NULL);
    output_release(&output);
    return status;
}

/* The findings and the page's data, for free(). */
static char *report_on(const trace *run, size_t threads)
{
    analysis found;
    json_t *page = NULL;
    studied_run studied = {run, &found, threads};
    assert_int_equal(analyse(run, threads, &found, NULL), COVEY_OK);
    assert_int_equal(digest_run(&studied, &page, NULL), COVEY_OK);
    json_t *both = json_pack("[oo]", report_describe(&studied, 1), page);
    char *text = json_dumps(both, 0);
    assert_non_null(text);
    json_decref(both);
    analysis_release(&found);
    return text;
}

/* Makes it a job in rounds, with equal results among which one must be singled out. */
static void make_rounds(held_trace *made)
{
    const trace *run = &made->base;
    size_t rounds = divide_up(run->span_count, run->rank_count);
    for (size_t i = 0; i < run->span_count; i++) {
        span *one = &made->spans[i];
        size_t round = i / run->rank_count;
        double length = run->seconds / (double)rounds / 2;
        one->rank = (uint32_t)(run->rank_count - 1 - i % run->rank_count);
        one->phase = PHASE_GRADIENT;
        one->ending = SPAN_DONE;
        one->iteration = (int64_t)(round * round);
        one->start = 2 * length * (double)round;
        one->end = one->start + (one->rank % 4 == 1 ? length : length / 5);
        one->io_seconds = 0;
        one->work = one->rank % 4 == 1 && run->span_count % 2 ? 5 : 1;
    }
}

static void threads_change_nothing(void **state)
{
    (void)state;
    static held_trace made;
    size_t compared = 0;
    for (uint64_t seed = 0; seed < 240; seed++) {
        make_trace(&made, seed);
        if (seed % 3 == 1)
            make_profile(&made, seed);
        if (seed % 3 == 2)
            make_rounds(&made);
        trace *run;
        if (store(&made, &run) != COVEY_OK) /* it is longer than any job */
            continue;
        size_t threads = 2 + seed % 7;
        char *alone = report_on(run, 1), *shared = report_on(run, threads);
        if (strcmp(alone, shared) != 0)
            fail_msg("seed %zu differs on %zu threads", (size_t)seed, threads);
        compared += trace_split_for(run, threads, 1).parts > 1;
        free(alone);
        free(shared);
        trace_close(run);
    }
    assert_true(compared > 150);
}

static void no_part_overlooks_a_rank_that_the_job_lacks(void **state)
{
    (void)state;
    static held_trace made;
    const uint32_t ranks[] = {MOST_RANKS, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        made.base = (trace){.job = "train",
                            .slurm_job = "",
                            .seconds = 1,
                            .rank_count = MOST_RANKS,
                            .span_count = 1,
                            .ranks = made.ranks,
                            .pass = pass};
        made.spans[0] = span_unmeasured(PHASE_FIT);
        made.spans[0].rank = ranks[i];
        trace *run;
        analysis found;
        covey_error error = {0};
        assert_int_equal(store(&made, &run), COVEY_OK);
        assert_int_equal(analyse(run, 3, &found, &error), COVEY_BAD_INPUT);
        assert_non_null(strstr(error.message, "a rank that the job did not have"));
        analysis_release(&found);
        trace_close(run);
    }
}

static covey_status fail_second_pass(const trace *run, span_fields wanted, span_visitor *visit,
                                     void *user, covey_error *error)
{
    static int passes;
    return ++passes == 2 ? BAD_INPUT(error, "damaged") : pass(run, wanted, visit, user, error);
}

static void damage_is_passed_on(void **state)
{
    (void)state;
    static held_trace made;
    make_trace(&made, 4);
    made.base.pass = fail_second_pass;
    analysis found;
    covey_error error = {0};
    assert_int_equal(analyse(&made.base, 1, &found, &error), COVEY_BAD_INPUT);
    assert_string_equal(error.message, "damaged");
    analysis_release(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(findings_stay_sound),
        cmocka_unit_test(threads_change_nothing),
        cmocka_unit_test(no_part_overlooks_a_rank_that_the_job_lacks),
        cmocka_unit_test(damage_is_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
