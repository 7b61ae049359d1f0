#include "src/cli/listings.h"

#include "src/cli/console.h"

#include <stdio.h>
#include <string.h>

enum { UNWEIGHTED_MEMBERS_SHOWN = 20 };

static void show_member(const json_t *member, bool timed)
{
    print_number(json_object_get(member, "score"), 12, 5);
    printf("  %6.3f", number_at(member, "weight"));
    if (timed)
        printf("  %8.2f", number_at(member, "seconds"));
    printf("  ");
    print_text(text_at(member, "member"), 0);
    puts(number_at(member, "level") > 0      ? " (stacked)"
         : number_at(member, "quantile") > 0 ? " (pinball loss)"
                                             : "");
}

void show_members(const json_t *result)
{
    const json_t *members = json_object_get(result, "members");
    bool timed = json_object_get(json_array_get(members, 0), "seconds") != NULL;
    printf("%12s  %6s%s  member\n", text_at(result, "metric"), "weight", timed ? "   seconds" : "");
    size_t unweighted = 0;
    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *member = json_array_get(members, i);
        if (number_at(member, "weight") > 0 || ++unweighted <= UNWEIGHTED_MEMBERS_SHOWN)
            show_member(member, timed);
    }
    if (unweighted > UNWEIGHTED_MEMBERS_SHOWN)
        printf("%12s  and %zu more with no weight\n", "", unweighted - UNWEIGHTED_MEMBERS_SHOWN);
    const json_t *score = json_object_get(result, "score");
    print_number(score, 12, 5);
    printf("  %6s%*s  ensemble, %s\n", "", timed ? 10 : 0, "",
           json_is_number(score) ? "on held-out rows" : "with no rows held out");
}

void show_table(const invocation *call, const json_t *described)
{
    (void)call;
    const json_t *columns = json_object_get(described, "columns");
    int width = widest_text(columns, "name", "column");
    printf("%.0f rows, %zu columns\n", number_at(described, "rows"), json_array_size(columns));
    printf("%-*s  %-8s  %10s  %8s  %16s\n", width, "column", "kind", "missing", "levels", "median");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        print_text(text_at(column, "name"), width);
        printf("  %-8s  %10.0f  ", text_at(column, "kind"), number_at(column, "missing"));
        print_number(json_object_get(column, "levels"), 8, 10);
        printf("  ");
        if (strcmp(text_at(column, "kind"), "date") == 0)
            print_date(json_object_get(column, "median"), 16);
        else
            print_number(json_object_get(column, "median"), 16, 10);
        putchar('\n');
    }
}

void show_job_ending(const invocation *call, const json_t *summary)
{
    printf("Wrote ");
    print_text(call->output, 0);
    printf(" in %.2f s", number_at(summary, "seconds"));
    const json_t *passed_over = json_object_get(summary, "not_waited_for");
    size_t count = json_array_size(passed_over);
    if (count > 0)
        printf(", without waiting for rank%s", count > 1 ? "s" : "");
    for (size_t i = 0; i < count; i++)
        printf("%s %.0f", i > 0 ? "," : "", json_number_value(json_array_get(passed_over, i)));
    puts(".");
}
