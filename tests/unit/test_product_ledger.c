/* The root's records of a product: what is held where, and who may write what. */
#include "coding/product/ledger.h"
#include "coding/product/permits.h"
#include "src/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

enum { RANKS = 7, MOST_TICKETS = 1 << 16 };

typedef struct {
    random_stream random;
    arena memory;
    tiling_request request;
    tiling cut;
    schedule *plan;
    ledger book;
    uint64_t tickets;
    bool kept[MOST_TICKETS]; /* by ticket: its result is on a shelf */
    size_t stored_entries;
} trial;

/* Runs a task at once, which first discards what it is told to. */
static holding run_task(trial *run, size_t rank, bool keeps)
{
    holding task = {rank, ++run->tickets};
    assert_true(task.ticket < MOST_TICKETS);
    buffer litter = {0};
    ledger_list_litter(&run->book, task, &litter);
    for (size_t i = 0; i < BUFFER_COUNT(&litter, uint64_t); i++)
        run->kept[BUFFER_ITEMS(&litter, uint64_t)[i]] = false;
    buffer_release(&litter);
    run->kept[task.ticket] = keeps;
    ledger_note_done(&run->book, task);
    return task;
}

static void compute(trial *run, size_t rank)
{
    duty *next = schedule_next(run->plan, rank, 0), ended;
    if (!next)
        return;
    next->ticket = run_task(run, rank, true).ticket;
    assert_true(schedule_end(run->plan, rank, next->ticket, true, 0, 0, &ended));
    assert_int_equal(ledger_add_share(&run->book, &ended, NULL), COVEY_OK);
}

static void decode(trial *run, size_t rank, size_t panel)
{
    const panel_record *record = &run->book.panels[panel];
    size_t held = 0;
    for (size_t share = 0; share < run->cut.rules.shares; share++)
        held += run->kept[record->shares[share].ticket];
    assert_true(held >= split_products(run->request.scheme.split));
    if (random_below(&run->random, 10) == 0)
        ledger_distrust(&run->book, panel);
    else
        ledger_add_decoded(&run->book, panel, run_task(run, rank, true));
}

/* Looks at every panel, and not only at those that the segment names. */
static void store(trial *run, size_t index)
{
    const segment *place = &run->book.segments[index].place;
    size_t columns = run->request.shape.columns, found = 0;
    for (size_t panel = 0; panel < run->cut.rules.panels; panel++) {
        matrix_block all = run->cut.panels[panel];
        size_t rows = 0;
        for (size_t row = all.row; row < all.row + all.rows; row++) {
            size_t first = size_max(row * columns + all.column, place->entries.first);
            size_t end = size_min(row * columns + all.column + all.columns, place->entries.end);
            rows += first < end;
            found += first < end ? end - first : 0;
        }
        assert_int_equal(ledger_overlap(&run->book, index, panel).rows, rows);
        assert_true(rows == 0 || (panel >= place->first_panel && panel < place->end_panel &&
                                  run->kept[run->book.panels[panel].whole.ticket]));
    }
    run->stored_entries += found;
    ledger_note_stored(&run->book, index);
}

static void take_a_step(trial *run)
{
    size_t rank = random_below(&run->random, RANKS);
    size_t panel = random_below(&run->random, run->cut.rules.panels);
    size_t index = random_below(&run->random, run->book.segment_count);
    compute(run, rank);
    if (run->book.panels[panel].decodable)
        decode(run, rank, panel);
    if (run->book.segments[index].missing == 0 && !run->book.segments[index].stored)
        store(run, index);
    if (random_below(&run->random, 300) == 0)
        assert_int_equal(ledger_lose(&run->book, rank, NULL), COVEY_OK);
}

static void run_trial(trial *run, code_scheme scheme)
{
    random_stream *random = &run->random;
    product_shape shape = {1 + random_below(random, 3000), 1 + random_below(random, 3000),
                           (size_t)1 << random_below(random, 14)};
    page_grid pages = {random_below(random, 9000), 8192};
    run->request = tiling_request_for(shape, scheme, 1);
    assert_int_equal(tiling_create(&run->request, &run->memory, &run->cut, NULL), COVEY_OK);
    assert_int_equal(schedule_create(run->cut.rules, &run->memory, &run->plan, NULL), COVEY_OK);
    assert_int_equal(ledger_begin(&run->book, &run->cut, &run->request.scheme, pages, run->plan,
                                  &run->memory, NULL),
                     COVEY_OK);
    for (size_t rank = 0; rank < RANKS; rank++)
        assert_int_equal(schedule_join(run->plan, rank, 1, NULL), COVEY_OK);
    for (size_t i = 1; i < run->book.segment_count; i++) {
        size_t first = run->book.segments[i].place.entries.first;
        assert_int_equal(first, run->book.segments[i - 1].place.entries.end);
        assert_int_equal((pages.lead + first) % pages.size, 0);
    }
    for (size_t step = 0; run->book.stored_count < run->book.segment_count; step++) {
        assert_true(step < 1000000);
        take_a_step(run);
    }
    assert_int_equal(run->stored_entries, shape.rows * shape.columns);
    for (size_t rank = 0; rank < RANKS; rank++)
        run_task(run, rank, false);
    for (uint64_t ticket = 0; ticket <= run->tickets; ticket++)
        assert_false(run->kept[ticket]);
}

static void despite_losses_all_is_stored_once_and_nothing_is_left(void **state)
{
    (void)state;
    const code_scheme schemes[] = {{&code_none, {1, 1, 1}, RANKS, COVEY_FLOAT64},
                                   {&code_polynomial, {3, 2, 1}, RANKS, COVEY_FLOAT64},
                                   {&code_replicate, {1, 3, 1}, RANKS, COVEY_FLOAT64},
                                   {&code_matdot, {1, 1, 3}, RANKS, COVEY_FLOAT32}};
    static trial run;
    for (uint64_t seed = 0; seed < 120; seed++) {
        run = (trial){.random = {seed}};
        run_trial(&run, schemes[seed % COUNT_OF(schemes)]);
        ledger_release(&run.book);
        arena_release(&run.memory);
    }
}

static void write_entry(const matrix_writer *writer, uint64_t offset, double value)
{
    assert_int_equal(file_write(&writer->target, offset, &value, sizeof value, NULL), COVEY_OK);
}

/* Task 1 has its permit and is given up on, task 2 never asked in time, and task 3 stands in. */
static void stand_in_for_a_writer(bool it_reports)
{
    char path[] = "/tmp/covey-permits-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    output_file output = {0};
    matrix_writer writer = {.rows = 1, .columns = 1};
    assert_int_equal(output_claim(&output, path, NULL), COVEY_OK);
    assert_int_equal(matrix_create(&writer, &output.partial, "/C", NULL), COVEY_OK);
    uint64_t size = file_size(&output.partial), late, refused, spare;
    permit_book book = {.target = &(product_target){.file = &writer, .output = &output}};
    for (uint64_t ticket = 1; ticket <= 3; ticket++)
        assert_int_equal(permits_offer(&book, ticket, (entry_range){0, 1}, NULL), COVEY_OK);
    assert_true(permits_grant(&book, 1, &late) && late == writer.offset);
    permits_withdraw(&book, 1);
    permits_withdraw(&book, 2);
    assert_false(permits_grant(&book, 2, &refused));
    assert_true(permits_grant(&book, 3, &spare) && spare >= size);
    write_entry(&writer, spare, 3);
    permits_close(&book, 3, true);
    write_entry(&writer, late, 1);
    if (it_reports)
        permits_close(&book, 1, false);

    assert_int_equal(permits_seal(&book, &(stop_source){0}, NULL), COVEY_OK);
    assert_int_equal(output_commit(&output, NULL), COVEY_OK);
    if (!it_reports)
        write_entry(&writer, late, 1);
    double found;
    struct stat named = {0}, old = {0};
    assert_int_equal(file_read(&output.partial, late, &found, sizeof found, NULL), COVEY_OK);
    assert_true(stat(path, &named) == 0 && fstat(writer.target.descriptor, &old) == 0);
    assert_true(found == 3 && (uint64_t)named.st_size == size && (named.st_mode & 0777) == 0600);
    assert_int_equal(named.st_ino == old.st_ino, it_reports);
    permits_release(&book);
    matrix_writer_close(&writer);
    output_release(&output);
    unlink(path);
}

static void the_file_is_copied_only_for_a_writer_that_never_reports(void **state)
{
    (void)state;
    stand_in_for_a_writer(true);
    stand_in_for_a_writer(false);
}

static void a_job_that_was_taken_over_gives_no_permit(void **state)
{
    (void)state;
    char path[] = "/tmp/covey-permits-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    output_file output = {0}, successor = {.takes_over = true};
    matrix_writer writer = {.rows = 1, .columns = 1};
    assert_int_equal(output_claim(&output, path, NULL), COVEY_OK);
    assert_int_equal(matrix_create(&writer, &output.partial, "/C", NULL), COVEY_OK);
    permit_book book = {.target = &(product_target){.file = &writer, .output = &output}};
    assert_int_equal(permits_offer(&book, 1, (entry_range){0, 1}, NULL), COVEY_OK);
    assert_int_equal(output_claim(&successor, path, NULL), COVEY_OK);
    assert_false(permits_grant(&book, 1, &(uint64_t){0}));
    assert_int_equal(permits_offer(&book, 2, (entry_range){0, 1}, NULL), COVEY_FAILED);
    permits_release(&book);
    matrix_writer_close(&writer);
    output_release(&output);
    output_release(&successor);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(despite_losses_all_is_stored_once_and_nothing_is_left),
        cmocka_unit_test(the_file_is_copied_only_for_a_writer_that_never_reports),
        cmocka_unit_test(a_job_that_was_taken_over_gives_no_permit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
