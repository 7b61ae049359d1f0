#include "tests/support/designs.h"

#include "src/table/read/prepare.h"

#include <stdio.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

file fixture_scratch_file(void)
{
    file scratch = {0};
    assert_int_equal(file_create_unique(&scratch, ".", NULL), COVEY_OK);
    return scratch;
}

void fixture_open(design_fixture *fixture, const char *csv)
{
    fixture->text = fixture_scratch_file();
    assert_int_equal(file_write(&fixture->text, 0, csv, strlen(csv), NULL), COVEY_OK);
    assert_int_equal(covey_table_open(fixture->text.path, &fixture->source, NULL), COVEY_OK);
}

static void keep_note(void *user, covey_event event, const char *text, double fraction)
{
    (void)event, (void)fraction;
    design_fixture *fixture = user;
    size_t used = strlen(fixture->notes);
    snprintf(fixture->notes + used, sizeof fixture->notes - used, "%s\n", text);
}

covey_status fixture_design(design_fixture *fixture, const char *csv, size_t shard_rows,
                            design_request request)
{
    fixture_open(fixture, csv);
    fixture->prepared = fixture_scratch_file();
    if (table_prepare(fixture->source, &(read_options){0}, shard_rows, false, &fixture->prepared,
                      &fixture->error) != COVEY_OK ||
        prepared_open(&fixture->table, fixture->prepared.path, &fixture->error) != COVEY_OK)
        fail_msg("%s", fixture->error.message);
    request.source = "table.csv";
    request.target = request.target ? request.target : "y";
    request.audience = (listener){keep_note, fixture};
    return design_make(&fixture->design, &fixture->table, &request, &fixture->error);
}

void fixture_release(design_fixture *fixture)
{
    design_release(&fixture->design);
    prepared_close(&fixture->table);
    covey_table_free(fixture->source);
    file_release(&fixture->text);
    file_release(&fixture->prepared);
    *fixture = (design_fixture){0};
}
