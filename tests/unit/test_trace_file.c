/* A trace or a live log gives back what was recorded, a prefix of it, or an error. */
#include "src/base/clock.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/telemetry/recorder.h"
#include "src/telemetry/tracefile/heading.h"
#include "src/telemetry/tracefile/log.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TRACE "job.trace.h5"
#define LOG TRACE TRACE_LOG_ENDING

enum { RANKS = 3, REFUSED = -1, SEVERAL_RECORDS = 9000 };

static char folder[] = "/tmp/covey-trace-XXXXXX";

/* Quarters survive the columns of single precision. */
static double draw_time(random_stream *stream)
{
    return (double)random_below(stream, 4000) / 4;
}

static span span_number(size_t index)
{
    random_stream stream = {random_derive(7, index)};
    span made = span_unmeasured((job_phase)((index + PHASE_FIT) % PHASE_COMPUTE));
    made.rank = (uint32_t)random_below(&stream, RANKS);
    made.ending = (uint32_t)random_below(&stream, SPAN_CONTINUES + 1);
    made.is_backup = (uint32_t)random_below(&stream, 2);
    made.thread = (uint32_t)random_next(&stream);
    made.family = (uint32_t)random_next(&stream);
    made.threads = index == SEVERAL_RECORDS - 1 ? 2 : 1; /* constant but for a late block */
    made.start = random_uniform(&stream);
    made.end = made.start + random_uniform(&stream);
    made.work = random_uniform(&stream);
    double *times[] = {&made.cpu_seconds,      &made.runnable_seconds, &made.wait_seconds,
                       &made.transfer_seconds, &made.task_seconds,     &made.predicted_seconds};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        *times[i] = draw_time(&stream);
    int64_t *counts[] = {&made.task,  &made.iteration, &made.steps,
                         &made.bytes, &made.counts[0], &made.counts[1]};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] = (int64_t)(random_next(&stream) >> 1) - 1;
    made.traffic = (shard_traffic){.hits = made.rank, .misses = 5, .bytes_read = made.thread};
    return made;
}

static rank_facts facts_of(size_t rank)
{
    rank_facts facts = {.threads = 2 + (uint32_t)rank,
                        .cores = 8,
                        .threads_per_core = 0.5,
                        .clock_error = 1e-5,
                        .peak_bytes = INT64_C(1) << (33 + rank),
                        .passed_over = rank == 1,
                        .lost = rank == 2};
    snprintf(facts.place.path, sizeof facts.place.path, "s0/<n\"%zu>", rank);
    return facts;
}

typedef struct {
    recorder record;
    output_file destination;
    int warnings;
} job;

static void count_warning(void *user, covey_event event, const char *text, double fraction)
{
    (void)event, (void)fraction;
    assert_non_null(strstr(text, "the trace was not saved"));
    ((job *)user)->warnings++;
}

static void record_job(job *self, size_t spans)
{
    *self = (job){.record.counters.names = {"cycles", "perf::A-B"}};
    recorder_begin(&self->record, RANKS, 0);
    assert_int_equal(
        recorder_describe(&self->record, "train", "job.h5", (listener){count_warning, self}, NULL),
        COVEY_OK);
    assert_int_equal(output_claim(&self->destination, TRACE, NULL), COVEY_OK);
    recorder_start_log(&self->record, &self->destination);
    for (size_t rank = 0; rank < RANKS; rank++) {
        rank_facts facts = facts_of(rank);
        recorder_rank(&self->record, rank, &(rank_facts){.threads = 99});
        recorder_rank(&self->record, rank, &facts);
    }
    for (size_t i = 0; i < spans; i++) {
        span made = span_number(i);
        recorder_add(&self->record, &made);
    }
}

static void release_job(job *self)
{
    recorder_release(&self->record);
    output_release(&self->destination);
}

static bool finish_job(job *self)
{
    json_t *summary = json_pack("{sf}", "seconds", 2.0);
    bool saved = recorder_finish(&self->record, summary, &self->destination);
    json_decref(summary);
    release_job(self);
    return saved;
}

static void leave_trace(size_t spans)
{
    job self;
    record_job(&self, spans);
    assert_true(finish_job(&self));
}

static void end_job(size_t spans, covey_status outcome)
{
    job self;
    record_job(&self, spans);
    recorder_give_up(&self.record, outcome);
    release_job(&self);
}

static covey_status compare_spans(void *user, const span *spans, size_t count, covey_error *error)
{
    (void)error;
    size_t *seen = user;
    for (size_t i = 0; i < count; i++) {
        span expected = span_number((*seen)++);
        assert_memory_equal(&spans[i], &expected, sizeof expected);
    }
    return COVEY_OK;
}

typedef struct {
    size_t part, ranks_each;
    size_t next, seen; /* in the whole trace, and in this part */
    size_t total;
    bool is_wrong; /* cmocka can't fail on another thread */
} part_check;

static covey_status compare_part(void *user, const span *spans, size_t count, covey_error *error)
{
    (void)error;
    part_check *self = user;
    for (size_t i = 0; i < count; i++, self->seen++) {
        span expected;
        do
            expected = span_number(self->next++);
        while (expected.rank / self->ranks_each != self->part && self->next < self->total);
        self->is_wrong |=
            memcmp((const char *)&spans[i], (const char *)&expected, sizeof expected) != 0;
    }
    return COVEY_OK;
}

static covey_status check_parts(const trace *run, size_t threads, covey_error *error)
{
    trace_split split = trace_split_for(run, threads, 1);
    part_check checks[RANKS];
    for (size_t i = 0; i < split.parts; i++)
        checks[i] =
            (part_check){.part = i, .ranks_each = split.ranks_each, .total = run->span_count};
    TRY(trace_visit_parts(
        run, &(split_pass){split, FIELDS_ALL, compare_part, checks, sizeof *checks}, error));
    size_t seen = 0;
    for (size_t i = 0; i < split.parts; i++) {
        assert_false(checks[i].is_wrong);
        seen += checks[i].seen;
    }
    assert_int_equal(seen, run->span_count);
    return COVEY_OK;
}

/* Checks all that can be read against what was recorded, and counts the spans. */
static long checked_spans(const char *path)
{
    trace *run;
    size_t seen = 0;
    covey_error error = {0};
    covey_status status = trace_open(path, &run, &error);
    if (status == COVEY_OK) {
        assert_string_equal(run->job, "train");
        assert_string_equal(run->counter_names[1], "perf::A-B");
        assert_int_equal(run->rank_count, RANKS);
        for (size_t rank = 0; run->span_count > 0 && rank < RANKS; rank++) {
            rank_facts expected = facts_of(rank);
            assert_memory_equal(&run->ranks[rank], &expected, sizeof expected);
        }
        covey_status in_parts = check_parts(run, 2 + run->span_count % 3, NULL);
        status = trace_visit(run, FIELDS_ALL, compare_spans, &seen, &error);
        assert_int_equal(in_parts, status);
        assert_true(status != COVEY_OK || seen == run->span_count);
    }
    trace_close(run);
    assert_true(status == COVEY_OK || strstr(error.message, TRACE));
    return status == COVEY_OK ? (long)seen : REFUSED;
}

static size_t size_of(const char *path)
{
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    return (size_t)about.st_size;
}

static void flip(const char *path, size_t bit)
{
    uint8_t byte;
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    assert_int_equal(pread(descriptor, &byte, 1, (off_t)(bit / 8)), 1);
    byte ^= (uint8_t)(1U << bit % 8);
    assert_int_equal(pwrite(descriptor, &byte, 1, (off_t)(bit / 8)), 1);
    close(descriptor);
}

static void every_field_comes_back(void **unused)
{
    (void)unused;
    const size_t counts[] = {0, 1, 128, 129, 4097, 8192, SEVERAL_RECORDS};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        leave_trace(counts[i]);
        assert_int_equal(access(LOG, F_OK), -1);
        assert_int_equal(checked_spans(TRACE), counts[i]);
    }
    end_job(SEVERAL_RECORDS, COVEY_FAILED);
    assert_int_equal(checked_spans(LOG), SEVERAL_RECORDS);
}

static void spans_reach_the_log_unprompted(void **unused)
{
    (void)unused;
    job self;
    record_job(&self, 5);
    for (double deadline = clock_now() + 60; checked_spans(TRACE) != 5; usleep(20000))
        assert_true(clock_now() < deadline);
    trace *live;
    assert_int_equal(trace_open(TRACE, &live, NULL), COVEY_OK);
    assert_int_equal(live->state, TRACE_UNFINISHED);

    span later = span_number(5);
    recorder_add(&self.record, &later);
    assert_true(finish_job(&self));
    size_t seen = 0;
    assert_int_equal(trace_visit(live, FIELDS_ALL, compare_spans, &seen, NULL), COVEY_OK);
    assert_int_equal(seen, 5);
    trace_close(live);
}

static void at_most_two_megabytes_are_held_back(void **unused)
{
    (void)unused;
    job self;
    record_job(&self, 40000);
    assert_true(checked_spans(LOG) >= 40000 - (long)((2 << 20) / sizeof(span)));
    release_job(&self);
}

static void the_later_run_is_read(void **unused)
{
    (void)unused;
    leave_trace(10);
    end_job(20, COVEY_FAILED);
    assert_int_equal(checked_spans(TRACE), 20);
    assert_int_equal(rename(LOG, "older"), 0);
    leave_trace(30);
    assert_int_equal(rename("older", LOG), 0);
    assert_int_equal(checked_spans(TRACE), 30);
    assert_int_equal(checked_spans(LOG), 20);
}

static void a_refused_job_leaves_the_last_trace(void **unused)
{
    (void)unused;
    leave_trace(10);
    end_job(20, COVEY_BAD_INPUT);
    assert_int_equal(checked_spans(TRACE), 10);
}

/* The pause is longer than the time between two records. */
static void a_killed_jobs_log_stays_until_the_next_job_works(void **unused)
{
    (void)unused;
    end_job(20, COVEY_FAILED);
    job self;
    record_job(&self, 0);
    usleep(700000);
    recorder_give_up(&self.record, COVEY_BAD_INPUT);
    release_job(&self);
    assert_int_equal(checked_spans(LOG), 20);

    record_job(&self, 5);
    for (double deadline = clock_now() + 60; checked_spans(LOG) != 5; usleep(20000))
        assert_true(clock_now() < deadline);
    release_job(&self);
}

static void a_damaged_log_gives_a_prefix(void **unused)
{
    (void)unused;
    end_job(SEVERAL_RECORDS, COVEY_FAILED);
    random_stream stream = {1};
    size_t size = size_of(LOG);
    for (int trial = 0; trial < 40; trial++) {
        size_t bit = random_below(&stream, 8 * (trial % 2 ? size : 100));
        flip(LOG, bit);
        assert_true(checked_spans(LOG) < SEVERAL_RECORDS);
        flip(LOG, bit);
    }
    assert_int_equal(truncate(LOG, (off_t)--size), 0);
    long before = checked_spans(LOG);
    assert_in_range(before, 1, SEVERAL_RECORDS - 1);
    while (size > 0) {
        size -= 1 + random_below(&stream, size / 3);
        assert_int_equal(truncate(LOG, (off_t)size), 0);
        long left = checked_spans(LOG);
        assert_true(left <= before);
        before = left;
    }
    assert_int_equal(before, REFUSED);
}

static void a_damaged_trace_is_refused_or_unharmed(void **unused)
{
    (void)unused;
    leave_trace(50);
    random_stream stream = {2};
    size_t size = size_of(TRACE), refusals = 0;
    for (int trial = 0; trial < 400; trial++) {
        size_t bit = random_below(&stream, 8 * size);
        flip(TRACE, bit);
        long count = checked_spans(TRACE);
        assert_true(count == REFUSED || count == 50); /* the bit may be one of padding */
        refusals += count == REFUSED;
        flip(TRACE, bit);
    }
    assert_true(refusals > 200);
    while (size > 0) {
        size -= 1 + random_below(&stream, size / 8);
        assert_int_equal(truncate(TRACE, (off_t)size), 0);
        assert_int_equal(checked_spans(TRACE), REFUSED);
    }
}

/* A log of one record, with sound checksums. */
static covey_status open_log_claiming(size_t ranks, double heading_seconds, double record_seconds)
{
    trace about = {.rank_count = ranks, .seconds = heading_seconds};
    about.job = about.run_id = about.slurm_job = about.slurm_step = about.output = "";
    json_t *heading = heading_of(&about);
    char *text = json_dumps(heading, 0);
    log_preamble preamble = {.seconds = record_seconds, .heading_size = strlen(text)};
    cursor parts[] = {{.next = (const uint8_t *)&preamble, .left = sizeof preamble},
                      {.next = (const uint8_t *)text, .left = strlen(text)}};
    journal_writer *log;
    assert_int_equal(journal_create(&log, LOG, &trace_log_format, NULL, NULL), COVEY_OK);
    assert_int_equal(journal_append(log, parts, COUNT_OF(parts), NULL), COVEY_OK);
    assert_int_equal(journal_close(log, NULL), COVEY_OK);
    json_decref(heading);
    free(text);
    trace *run;
    covey_status status = trace_open(LOG, &run, NULL);
    trace_close(run);
    return status;
}

static void impossible_jobs_are_refused(void **unused)
{
    (void)unused;
    assert_int_equal(open_log_claiming(200000, 3e7, 3e7), COVEY_OK);
    assert_int_equal(open_log_claiming(INT32_MAX, 1, 1), COVEY_BAD_INPUT);
    assert_int_equal(open_log_claiming(RANKS, 1e300, 1), COVEY_BAD_INPUT);
    assert_int_equal(open_log_claiming(RANKS, 1, 1e300), COVEY_BAD_INPUT);
}

static void count_span(void *user, const span *timed)
{
    (void)timed;
    ++*(size_t *)user;
}

/* Room for neither file, for a part of the log, and for the log alone. */
static void a_full_disk_is_one_warning(void **unused)
{
    (void)unused;
    const struct {
        size_t room, spans;
        long kept;
    } cases[] = {{0, 10, REFUSED}, {700000, 30000, REFUSED}, {8000, 10, 10}};
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        job self;
        size_t observed = 0;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){cases[i].room, usual.rlim_max});
        record_job(&self, 0);
        recorder_observe(&self.record, (span_observer){.span = count_span, .user = &observed});
        for (size_t j = 0; j < cases[i].spans; j++) {
            span made = span_number(j);
            recorder_add(&self.record, &made);
        }
        bool saved = finish_job(&self);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_false(saved);
        assert_int_equal(self.warnings, 1);
        assert_int_equal(observed, cases[i].spans);
        assert_int_equal(checked_spans(TRACE), cases[i].kept);
    }
}

static const char *stored(const char *name)
{
    static char path[4096];
    const char *source = getenv("COVEY_SOURCE");
    assert_non_null(source);
    snprintf(path, sizeof path, "%s/tests/formats/%s", source, name);
    return path;
}

/* Both were left by record_job(). */
static void stored_files_still_open(void **unused)
{
    (void)unused;
    assert_int_equal(checked_spans(stored("trace-2.h5")), 20);
    assert_int_equal(checked_spans(stored("trace-log-1.live")), 20);
}

static int remove_files(void **unused)
{
    (void)unused;
    unlink(TRACE);
    unlink(LOG);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_field_comes_back, remove_files),
        cmocka_unit_test_teardown(spans_reach_the_log_unprompted, remove_files),
        cmocka_unit_test_teardown(at_most_two_megabytes_are_held_back, remove_files),
        cmocka_unit_test_teardown(the_later_run_is_read, remove_files),
        cmocka_unit_test_teardown(a_refused_job_leaves_the_last_trace, remove_files),
        cmocka_unit_test_teardown(a_killed_jobs_log_stays_until_the_next_job_works, remove_files),
        cmocka_unit_test_teardown(a_damaged_log_gives_a_prefix, remove_files),
        cmocka_unit_test_teardown(a_damaged_trace_is_refused_or_unharmed, remove_files),
        cmocka_unit_test_teardown(impossible_jobs_are_refused, remove_files),
        cmocka_unit_test_teardown(a_full_disk_is_one_warning, remove_files),
        cmocka_unit_test(stored_files_still_open),
    };
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}
