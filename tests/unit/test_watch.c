/* The watch on scripted jobs, whose clock is that of their spans. */
#include "src/base/random.h"
#include "src/telemetry/export/metrics.h"
#include "src/telemetry/live/recent.h"
#include "src/telemetry/live/watch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include <cmocka.h>

enum { MOST_RANKS = 200, MOST_LINES = 64, RANKS = 6 };

static const double STEP_SECONDS = 0.25;

typedef struct {
    rank_facts ranks[MOST_RANKS];
    trace about;
    watch *eye;
    double reached[MOST_RANKS], slowdown[MOST_RANKS], now, noise;
    random_stream stream;
    char lines[MOST_LINES][200];
    size_t line_count;
} scripted_job;

static scripted_job job;

static void hear(void *user, covey_event event, const char *text, double fraction)
{
    (void)user;
    (void)fraction;
    assert_int_equal(event, COVEY_EVENT_WARNING);
    assert_true(job.line_count < MOST_LINES);
    snprintf(job.lines[job.line_count++], sizeof job.lines[0], "%s", text);
}

static void begin(size_t ranks, uint64_t seed)
{
    job = (scripted_job){.noise = 0.2, .stream = {seed}};
    for (size_t rank = 0; rank < ranks; rank++) {
        job.ranks[rank] = (rank_facts){.threads = 1, .cores = 1, .threads_per_core = 1};
        snprintf(job.ranks[rank].place.path, sizeof(rank_place), "n%zu", rank / 2);
        job.slowdown[rank] = 1;
    }
    job.about = (trace){.job = "train", .rank_count = ranks, .ranks = job.ranks};
    assert_int_equal(watch_create(&job.eye, &job.about, (listener){hear, NULL}, NULL), COVEY_OK);
}

static void take_step(uint32_t rank)
{
    span step = span_unmeasured(PHASE_FIT);
    step.rank = rank;
    step.thread = 1;
    step.threads = 1;
    step.work = 1;
    step.ending = SPAN_CONTINUES;
    step.start = job.reached[rank];
    step.end = step.start +
               STEP_SECONDS * job.slowdown[rank] * (1 + job.noise * random_uniform(&job.stream));
    job.reached[rank] = step.end;
    watch_add(job.eye, &step);
}

/* A rank whose slowdown is 0 is idle. */
static void work_for(double seconds)
{
    for (size_t step = 0; step < (size_t)(seconds / STEP_SECONDS); step++) {
        job.now += STEP_SECONDS;
        for (uint32_t rank = 0; rank < job.about.rank_count; rank++)
            if (job.slowdown[rank] > 0 && job.reached[rank] < job.now)
                take_step(rank);
    }
}

static void add_silence(uint32_t rank, double seconds, span_ending ending)
{
    span piece = span_unmeasured(PHASE_SILENT);
    piece.rank = rank;
    piece.ending = ending;
    piece.start = job.now;
    piece.end = job.now + seconds;
    watch_add(job.eye, &piece);
}

static void keep_silent(uint32_t rank, size_t seconds)
{
    for (size_t i = 0; i < seconds; i++) {
        add_silence(rank, 1, SPAN_CONTINUES);
        job.now += 1;
    }
}

static void expect_last_line(size_t count, const char *start)
{
    assert_int_equal(job.line_count, count);
    if (strncmp(job.lines[count - 1], start, strlen(start)) != 0)
        fail_msg("\"%s\" does not start with \"%s\"", job.lines[count - 1], start);
}

static void noisy_healthy_jobs_raise_no_alarm(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        begin(2 + seed, seed);
        job.noise = 0.1 * (double)seed;
        work_for(60);
        watch_finish(job.eye, COVEY_OK);
        assert_int_equal(job.line_count, 0);
    }
}

static void a_slow_rank_is_named_once_and_again_when_it_recovers(void **state)
{
    (void)state;
    begin(RANKS, 1);
    work_for(100);
    job.slowdown[3] = 4;
    work_for(15);
    expect_last_line(1, "rank 3 on n1 is slow");
    work_for(100);
    assert_int_equal(job.line_count, 1);
    job.slowdown[3] = 1;
    work_for(15);
    expect_last_line(2, "rank 3 on n1 is back up to speed");
    work_for(100);
    watch_finish(job.eye, COVEY_OK);
    assert_int_equal(job.line_count, 2);
}

static void a_slow_rank_that_goes_idle_has_not_recovered(void **state)
{
    (void)state;
    begin(RANKS, 1);
    job.slowdown[3] = 4;
    work_for(20);
    job.slowdown[3] = 0;
    work_for(100);
    watch_finish(job.eye, COVEY_OK);
    expect_last_line(1, "rank 3 on n1 is slow");
}

static void only_a_long_silence_is_worth_a_warning(void **state)
{
    (void)state;
    begin(RANKS, 1);
    work_for(20);
    for (int i = 0; i < 3; i++) {
        keep_silent(4, 2);
        add_silence(4, 0.1, SPAN_DONE);
    }
    assert_int_equal(job.line_count, 0);
    keep_silent(4, 20);
    expect_last_line(1, "rank 4 on n2 has been silent for 3 s");
    add_silence(4, 0.1, SPAN_DONE);
    expect_last_line(2, "rank 4 on n2 answers again, after 20 s");
    watch_hush(job.eye);
    keep_silent(4, 20);
    watch_finish(job.eye, COVEY_OK);
    assert_int_equal(job.line_count, 2);
}

static void a_rank_with_many_short_silences_is_named_without_a_factor(void **state)
{
    (void)state;
    begin(RANKS, 1);
    for (int i = 0; i < 6; i++) {
        add_silence(4, 2, SPAN_DONE);
        job.now += 2;
    }
    watch_finish(job.eye, COVEY_OK);
    expect_last_line(1, "rank 4 on n2 keeps falling silent");
}

static void many_silent_ranks_do_not_fill_the_log(void **state)
{
    (void)state;
    begin(MOST_RANKS, 1);
    for (uint32_t rank = 1; rank < MOST_RANKS; rank++)
        add_silence(rank, 5, SPAN_CONTINUES);
    watch_finish(job.eye, COVEY_OK);
    expect_last_line(13, "more ranks");
}

static void metrics_keep_the_worst_nodes(void **state)
{
    (void)state;
    begin(MOST_RANKS, 1);
    watch_finish(job.eye, COVEY_OK);
    rank_health health[MOST_RANKS] = {{.silent = true}, {.silent = true}};
    for (size_t rank = 2; rank < MOST_RANKS; rank++)
        health[rank].slowdown = (double)rank;
    job_metrics metrics = metrics_begin(&job.about, JOB_RUNNING);
    metrics_set_health(&metrics, job.ranks, health);
    assert_int_equal(metrics.slow_ranks, MOST_RANKS - 2);
    assert_int_equal(metrics.node_count, TROUBLED_NODE_LIMIT);
    assert_int_equal(metrics.nodes[0].silent_ranks, 2);
    for (size_t i = 1; i < metrics.node_count; i++)
        assert_true(metrics.nodes[i].slowdown > MOST_RANKS - 2 * (TROUBLED_NODE_LIMIT - 1));
}

static void the_window_is_bounded_and_keeps_the_latest(void **state)
{
    (void)state;
    recent_spans recent;
    recent_begin(&recent, &(trace){.rank_count = 2});
    span step = span_unmeasured(PHASE_FIT);
    for (int i = 1; i <= 100000; i++) {
        step.end = i;
        recent_add(&recent, &step);
        assert_true(recent.view.span_count <= 8192);
    }
    recent_forget_before(&recent, 99001);
    assert_int_equal(recent.view.span_count, 1000);
    assert_true(BUFFER_ITEMS(&recent.spans, span)[0].end == 99001);
    recent_release(&recent);
}

static long peak_kilobytes(void)
{
    struct rusage used;
    assert_int_equal(getrusage(RUSAGE_SELF, &used), 0);
    return used.ru_maxrss;
}

static void a_review_takes_no_memory_for_rounds_long_past(void **state)
{
    (void)state;
    begin(RANKS, 1);
    long before = peak_kilobytes();
    span late = span_unmeasured(PHASE_GRADIENT);
    late.thread = 1;
    late.iteration = 1000000;
    late.end = 1000;
    watch_add(job.eye, &late);
    watch_finish(job.eye, COVEY_OK);
    assert_in_range(peak_kilobytes() - before, 0, 20000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_review_takes_no_memory_for_rounds_long_past),
        cmocka_unit_test(noisy_healthy_jobs_raise_no_alarm),
        cmocka_unit_test(a_slow_rank_is_named_once_and_again_when_it_recovers),
        cmocka_unit_test(a_slow_rank_that_goes_idle_has_not_recovered),
        cmocka_unit_test(only_a_long_silence_is_worth_a_warning),
        cmocka_unit_test(a_rank_with_many_short_silences_is_named_without_a_factor),
        cmocka_unit_test(many_silent_ranks_do_not_fill_the_log),
        cmocka_unit_test(metrics_keep_the_worst_nodes),
        cmocka_unit_test(the_window_is_bounded_and_keeps_the_latest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
