/* A fit comes back from the journal exactly when everything that it depends on is the same. */
#include "src/base/sizes.h"
#include "src/train/fit_journal.h"
#include "tests/support/designs.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { FITS = 3, ALL = (1 << FITS) - 1 };

static const char JOURNAL[] = "model.journal", ASIDE[] = "model.journal.1";
static char folder[] = "/tmp/covey-test-XXXXXX";

typedef struct {
    design_fixture fixture;
    output_file output;
    training_data data; /* borrows from the fixture */
    listed_fit fits[FITS];
    char heard[4096];
} job;

static void hear(void *user, covey_event event, const char *text, double fraction)
{
    (void)event;
    (void)fraction;
    job *self = user;
    size_t length = strlen(self->heard);
    snprintf(self->heard + length, sizeof self->heard - length, "%s\n", text);
}

static void begin(job *self, const char *csv, uint64_t seed)
{
    *self = (job){.fits = {{.order = {.seed = 11, .spec = "tree"}},
                           {.order = {.fold = 1, .seed = 12, .spec = "tree"}},
                           {.order = {.seed = 13, .spec = "gbt:trees=5"}}}};
    assert_int_equal(fixture_design(&self->fixture, csv, 100, (design_request){.seed = seed}),
                     COVEY_OK);
    self->data = (training_data){
        .table = self->fixture.table, .design = self->fixture.design, .folds_wanted = 2};
    assert_int_equal(output_claim(&self->output, "model", NULL), COVEY_OK);
}

static void begin_usual(job *self)
{
    begin(self, "x,y\n1,a\n2,b\n2,a\n5,b\n", 0);
}

static void end(job *self)
{
    output_release(&self->output);
    fixture_release(&self->fixture);
}

/* A fit's result is its spec. Returns a bit for each fit recalled, and finishes those in `todo`. */
static unsigned run(job *self, unsigned todo)
{
    fit_journal *journal;
    listener audience = {hear, self};
    member_list list = {.fits = self->fits, .fit_count = FITS};
    *self->heard = 0;
    assert_int_equal(fit_journal_open(&journal, &self->output, &self->data, &list, &audience, NULL),
                     COVEY_OK);
    unsigned recalled = 0;
    for (unsigned i = 0; i < FITS; i++) {
        listed_fit fit = self->fits[i];
        int rank = (int)fit.order.seed;
        if (fit_journal_recall(journal, &fit, &fit.result)) {
            recalled |= 1U << i;
            assert_true(fit.resumed && fit.rank == rank && fit.seconds == rank / 8.0);
            assert_int_equal(fit.result.size, strlen(fit.order.spec));
            assert_memory_equal(fit.result.data, fit.order.spec, fit.result.size);
        } else {
            fit.rank = rank;
            fit.seconds = rank / 8.0;
            buffer_append(&fit.result, fit.order.spec);
        }
        if (todo >> i & 1)
            fit_journal_append(journal, &fit);
        buffer_release(&fit.result);
    }
    fit_journal_close(journal, COVEY_STOPPED);
    return recalled;
}

static off_t size_of(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 ? about.st_size : -1;
}

static int enter_folder(void **unused)
{
    (void)unused;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_journals(void **unused)
{
    (void)unused;
    glob_t found;
    glob("model.journal*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    return 0;
}

static int remove_folder(void **unused)
{
    (void)unused;
    return rmdir(folder);
}

static void fits_gather_over_runs_and_are_stored_once(void **unused)
{
    (void)unused;
    job self;
    begin_usual(&self);
    assert_int_equal(run(&self, 0), 0);
    assert_int_equal(size_of(JOURNAL), -1);
    assert_int_equal(run(&self, 4), 0);
    assert_non_null(strstr(self.heard, "keeps 1 finished task. To resume"));
    assert_int_equal(run(&self, ALL), 4);
    off_t size = size_of(JOURNAL);
    assert_int_equal(run(&self, ALL), ALL);
    assert_int_equal(size_of(JOURNAL), size);
    end(&self);
}

static void a_fit_is_known_by_its_order_and_not_its_place(void **unused)
{
    (void)unused;
    const fit_order others[] = {{1, 0, 11, "tree", 0, 0},
                                {0, 1, 11, "tree", 0, 0},
                                {0, 0, 12, "tree", 0, 0},
                                {0, 0, 11, "tree:depth=2", 0, 0}};
    job self;
    begin_usual(&self);
    run(&self, ALL);
    self.fits[1] = self.fits[2];
    self.fits[2] = self.fits[0];
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        self.fits[0].order = others[i];
        assert_int_equal(run(&self, 0), 6);
        assert_non_null(strstr(self.heard, "also has 1 task of other members"));
    }
    end(&self);
}

static void expect_set_aside(job *other, const char *reason)
{
    off_t size = size_of(JOURNAL);
    assert_int_equal(run(other, 0), 0);
    assert_non_null(strstr(other->heard, reason));
    assert_int_equal(size_of(ASIDE), size);
    assert_int_equal(rename(ASIDE, JOURNAL), 0);
    end(other);
}

static void a_foreign_journal_is_set_aside_whole(void **unused)
{
    (void)unused;
    job self;
    begin_usual(&self);
    run(&self, ALL);
    self.data.folds_wanted = 3;
    expect_set_aside(&self, "other folds");
    begin(&self, "x,y\n1,a\n2,b\n2,a\n5,b\n", 1);
    expect_set_aside(&self, "seed");
    begin(&self, "x,y\n1,a\n2,a\n2,b\n5,b\n", 0);
    expect_set_aside(&self, "another table");
    begin_usual(&self);
    for (size_t i = 0; i < FITS; i++)
        self.fits[i].order.spec = "linear";
    expect_set_aside(&self, "other members");

    begin(&self, "x;y\r\n1.0;a\r\n2;b\r\n2;a\r\n5;b", 0);
    assert_int_equal(run(&self, 0), ALL);
    end(&self);
}

static void one_set_aside_never_replaces_another(void **unused)
{
    (void)unused;
    job self;
    begin_usual(&self);
    for (; self.data.folds_wanted < 5; self.data.folds_wanted++)
        assert_int_equal(run(&self, ALL), 0);
    assert_true(size_of(ASIDE) > 0 && size_of("model.journal.2") > 0);
    end(&self);
}

static void flip_byte(off_t at)
{
    FILE *stream = fopen(JOURNAL, "r+");
    assert_non_null(stream);
    fseeko(stream, at, SEEK_SET);
    int byte = fgetc(stream);
    fseeko(stream, at, SEEK_SET);
    fputc(byte ^ 0x10, stream);
    fclose(stream);
}

static void damage_loses_only_later_fits_and_is_told(void **unused)
{
    (void)unused;
    job self;
    begin_usual(&self);
    off_t ends[FITS];
    for (unsigned i = 0; i < FITS; i++) {
        run(&self, 1U << i);
        ends[i] = size_of(JOURNAL);
    }
    for (off_t at = 0; at < ends[FITS - 1]; at += 5) {
        unsigned intact = at >= ends[1] ? 3 : at >= ends[0];
        flip_byte(at);
        assert_int_equal(run(&self, ALL), intact);
        assert_non_null(strstr(self.heard, "damaged"));
        assert_int_equal(truncate(JOURNAL, at), 0);
        assert_int_equal(run(&self, ALL), intact);
        assert_null(strstr(self.heard, "afresh"));
    }
    assert_int_equal(run(&self, 0), ALL);
    end(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(fits_gather_over_runs_and_are_stored_once, remove_journals),
        cmocka_unit_test_teardown(a_fit_is_known_by_its_order_and_not_its_place, remove_journals),
        cmocka_unit_test_teardown(a_foreign_journal_is_set_aside_whole, remove_journals),
        cmocka_unit_test_teardown(one_set_aside_never_replaces_another, remove_journals),
        cmocka_unit_test_teardown(damage_loses_only_later_fits_and_is_told, remove_journals),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
