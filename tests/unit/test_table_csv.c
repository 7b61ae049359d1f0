/* CSV files as people save them: each gives the clean file's table, or a message with the cause. */
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/table/read/describe.h"
#include "tests/support/tables.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define ONE(text)                 \
    {                             \
        (const char *[]){text}, 1 \
    }
#define EIGHT_ROWS "1,a\n2,a\n3,a\n4,a\n5,a\n6,a\n7,a\n8,a\n"

static const char clean[] = "x:n,tint:c,y:n|1.5,red,10|-2,blue,20|3,red,30";

typedef struct {
    const char *text;
    const char *rendering; /* NULL for a refusal */
    const char *phrase;
    read_options options;
} csv_case;

static void check_cases(const csv_case *cases, size_t count, const prepared_table *like)
{
    for (size_t i = 0; i < count; i++) {
        table_trial trial;
        write_text("t.csv", cases[i].text);
        trial_read_like(&trial, "t.csv", cases[i].options, like);
        trial_expect(&trial, cases[i].rendering, cases[i].phrase);
    }
}

static void layouts_give_the_clean_table(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"x,tint,y\n1.5,red,10\n-2,blue,20\n3,red,30\n", ""},
        {"\ufeffx;tint;y\r\n1.5;red;10\r\n-2;blue;20\r\n3;red;30", ""},
        {"x\ttint\ty\r1.5\tred\t10\r-2\tblue\t20\r3\tred\t30\r", ""},
        {"x|tint|y\n1.5|red|10\n\u22122|blue|20\n3|red|3e1\n", ""},
        {"\"x\", \"tint\" ,y\n \"1.5\", red ,10\u00a0\n\n  \n-2,\"blue\",20\n3,red,30\n\n", ""},
        {"x,tint,y,\n1.5,red,10,\n-2,blue,20,\n3,red,30,\n", ""},
        {"x,tint,y\n1.5,red,10,\n-2,blue,20,\n3,red,30,\n", ""},
        {"x,tint,y\n1.5,red,10\n,,\n-2,blue,20\n3,red,30\n,,\n",
         "t.csv:3: rows without any value (2)"},
        {"sep=;\nx;tint;y\n1.5;red;10\n-2;blue;20\n3;red;30\n",
         "t.csv:2: this line is taken as the header"},
        {"Sales\n\nx,tint,y\n1.5,red,10\n-2,blue,20\n3,red,30\n", "t.csv:3: this line"},
        {"Sales,,\nMade,2024,\n,,\nx,tint,y\n1.5,red,10\n-2,blue,20\n3,red,30\n",
         "t.csv:4: this line"},
        {"In,In,Out\nx,tint,y\n1.5,red,10\n-2,blue,20\n3,red,30\n", "t.csv:2: this line"},
        {"x,tint,y\nkg,,m\n1.5,red,10\n-2,blue,20\n3,red,30\n", "t.csv:2: this line has words"},
        {"x,tint,y\n1.5,red,10\n-2,blue,20\n3,red,30\nTotal:,,60\n", "t.csv:5: the last row"},
        {"x,tint,y\n-,,-\n1.5,red,10\n-2,blue,20\n3,red,30\n", "t.csv:2: this line has words"},
        {"# run 7, fast, v2\nx,tint,y\n1.5,red,10\n-2,blue,20\n3,red,30\n",
         "t.csv:2: this line is"},
        {"\ufeffx,tint,y\n1.5,red,10\n\ufeffx,tint,y\n-2,blue,20\n3,red,30\n",
         "t.csv:3: rows that repeat the header (1)"},
        {"x,tint,y\n0.15D+01,red,10\n-2.d+0,blue,20\n3,red,30\n", ""},
        {"x;tint;y\n1,5;red;10\n-2;blue;20\n3;red;30\n", ""},
        {"x,tint,y\n1.5 kg,red,$10\n-2kg,blue,$ 20\n3\u00a0kg,red,$30.00\n", ""},
        {"   x  tint   y\n 1.5   red  10\n-2.0  blue  20 \n 3.0   red  30\n", ""},
        {"  x  tint   y\n1,5   red  10\n-2,0  blue  20\n3,0   red  30\n", ""},
        {"     x  tint   y\n0  1.5   red  10\n1   -2  blue  20\n2    3   red  30\n", "row index"},
        {"\"x\" \"tint\" \"y\"\n\"1\" 1.5 \"red\" 10\n\"2\" -2 \"blue\" 20\n\"3\" 3 \"red\" 30\n",
         "row index"},
        {"# x tint y\n1.5e+00 red 1.0e+01\n-2.0e+00 blue 2.0e+01\n3.0e+00 red 3.0e+01\n", ""},
        {"x,tint,y\n1.5,red,10\ny,x,tint\n20,-2,blue\nx,tint,y\n3,red,30\n",
         "repeat the header (2)"},
        {",x,tint,y\n0,1.5,red,10\n,tint,y,x\n0,blue,20,-2\n1,red,30,3\n", "repeat the header (1)"},
        {",x,tint,y\n0,1.5,red,10\n1,-2,blue,20\n2,3,red,30\n", "row index"},
        {"x,tint,y\n\"1\",1.5,red,10\n\"2\",-2,blue,20\n\"3\",3,red,30\n", "row index"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_cases(&(csv_case){cases[i][0], clean, cases[i][1], {0}}, 1, NULL);
}

static void headers_and_rows_are_not_mistaken_for_each_other(void **state)
{
    (void)state;
    const csv_case cases[] = {
        {"1.5,a\n2,b\n3,a\n", "1.5:n,a:c|2,b|3,a", "--no-header", {0}},
        {"1.5,a\n2,b\n", "column_1:n,column_2:c|1.5,a|2,b", "", {.no_header = true}},
        {"0,1,y\n5,6,a\n7,8,b\n", "0:n,1:n,y:c|5,6,a|7,8,b", "", {0}},
        {"a,a,a.1\n1,2,3\n", "a:n,a.2:n,a.1:n|1,2,3", "column 2 is called \"a.2\"", {0}},
        {"a,,c\n1,2,3\n", "a:n,column_2:n,c:n|1,2,3", "", {0}},
        {"k,v\nTotal,1\npart,2\nTotal,3\n", "k:c,v:n|Total,1|part,2|Total,3", "", {0}},
        {"k,v\nEsso,4\nShell,2\nTotal,3\n", "k:c,v:n|Esso,4|Shell,2|Total,3", "", {0}},
        {"k,v\na,2\nb,3\nTotal,5\nc,4\n", NULL, "t.csv:4: this row holds the totals", {0}},
        {"k,v\na,2\nb,3\nTotal,5\nc,4\n",
         "k:c,v:n|a,2|b,3|Total,5|c,4",
         "",
         {.categorical = ONE("k")}},
        {"a,b\n-,-\n+,-\n-,+\n", "a:c,b:c|-,-|+,-|-,+", "", {0}},
        {"a,b,c\nx,y,z\nb,a,d\nx,y,z\n", NULL, "t.csv:3: this line is another header", {0}},
        {"id when y\n1 2024-01-01 12:00 5\n2 2024-01-02 12:00 6\n",
         NULL,
         "Where spaces separate",
         {0}},
        {"day\n03 Jan 2020\n04 Jan 2020\n", "day:d|1578009600|1578096000", "", {0}},
        {"a y\n1 0.1 5\n2 0.2 6\n", "a:n,y:n|0.1,5|0.2,6", "row index", {0}},
        {"a,b\n1,200,2\n", NULL, "this row has 3 fields", {0}},
        {"k,2020,2021\na,1,2\nk,2021,2020\nb,4,3\n",
         "k:c,2020:n,2021:n|a,1,2|b,3,4",
         "repeat",
         {0}},
        {"y\n2\n4\n8\n16\n30\n", "y:n|2|4|8|16|30", "", {0}},
        {"name\nAda King\nAlan Turing\nKurt Otto\n",
         "name:c|Ada King|Alan Turing|Kurt Otto",
         "",
         {0}},
        {"red,a\nblue,a\nred,b\n", "red:c,a:c|blue,a|red,b", "--no-header", {0}},
        {"# a, b\n# x,y\n1,2\n3,4\n", "# x:n,y:n|1,2|3,4", "t.csv:2: this line is taken", {0}},
        {"#,y\n1,2\n3,4\n", "#:n,y:n|1,2|3,4", "", {0}},
        {"#,y\n#a,\n#b,4\n", "#:c,y:n|#a,~|#b,4", "", {0}},
        {"k,v\na,1\na,2\na,4\na,5\n,12\n", "k:c,v:n|a,1|a,2|a,4|a,5", "a row of totals", {0}},
        {"note\nab\nc;d\nef\ngh\nij\n", "note:c|ab|c;d|ef|gh|ij", "", {0}},
        {"a b\n1 2\n", "a:n,b:n|1,2", "", {.delimiter = " "}},
        {"a,b\n\"x, \"\"y\"\"\",\"l\r\nm\"\n", "a:c,b:c|x, \"y\",l\r\nm", "", {0}},
    };
    check_cases(cases, COUNT_OF(cases), NULL);
}

static void broken_files_are_refused_at_their_line(void **state)
{
    (void)state;
    const csv_case cases[] = {
        {"", NULL, "t.csv is empty", {0}},
        {"a,b\n", NULL, "t.csv has no rows", {0}},
        {"a,b\r\n1,\"x\r\ny\"\r\n\r\n2,z\r\n3\r\n", NULL, "t.csv:6: this row has 1 field,", {0}},
        {"a,b\n1,2\n3,4\n5,6,7\n", NULL, "t.csv:4: this row has 3 fields", {0}},
        {"a,b\n1,2,3\n1,4,5\n", NULL, "t.csv:2: this row has 3 fields", {0}},
        {"a,b\n1,2\n3,\"x\n4,y\n", NULL, "t.csv:3: a quote is never closed", {0}},
        {"a,b\n1,2\n3,5\" disk\n", NULL, "t.csv:3: a quote is out of place", {0}},
        {"a,b\n1,x\n2,Z\xfcrich\n",
         NULL,
         "t.csv:3: this text is not UTF-8. Name the file's encoding, as in --encoding",
         {0}},
        {"a\n5 m\xb2\n", NULL, "t.csv:2: this text is not UTF-8", {0}},
        {"a,b\n1,x\n2,\x81\n", NULL, "t.csv:3: these bytes", {.encoding = "WINDOWS-1252"}},
        {"a\n1\n", NULL, "--encoding \"klingon\" is unknown", {.encoding = "klingon"}},
        {"a\n1\n", NULL, "--delimiter takes", {.delimiter = "::"}},
        {"a\n1\n", NULL, "two different marks", {.decimal = ",", .thousands = ","}},
        {"price\n1\n", NULL, "for --ignore. Did you mean \"price\"?", {.ignore = ONE("prize")}},
    };
    check_cases(cases, COUNT_OF(cases), NULL);
}

static void numbers_are_read_in_the_notation_given(void **state)
{
    (void)state;
    const csv_case cases[] = {
        {"a,b\n1,12\n2,\"12,5\"\n",
         NULL,
         "t.csv:3: column \"b\" holds numbers, but this row has \"12,5\". For decimal commas, pass "
         "--decimal ','.",
         {0}},
        {"a;b\n1;12\n2;12,5\n", "a:n,b:n|1,12|2,12.5", "", {0}},
        {"a;b\n1.234;1,234\n2;0,5\n", "a:n,b:n|1234,1.234|2,0.5", "", {0}},
        {"a;b\n1;1.234\n2;1.234,5\n", "a:n,b:n|1,1234|2,1234.5", "", {0}},
        {"a;b\n1;1 234,5\n", "a:n,b:n|1,1234.5", "", {0}},
        {"a,b\n0.5,\"1,234\"\n", "a:n,b:n|0.5,1234", "", {0}},
        {"a;b\n1;1,234\n", NULL, "--decimal ','; for thousands commas", {0}},
        {"a;b\n1;0,5\n2;0.5\n", NULL, "t.csv:3: column \"b\" holds numbers", {0}},
        {"a;b\n1;12\n2;12,5\n", "a:n,b:n|1,12|2,12.5", "", {.decimal = ","}},
        {"a;b\n1;1.234,5\n", NULL, "--thousands '.'", {.decimal = ","}},
        {"a;b\n1;-1.234,5\n", "a:n,b:n|1,-1234.5", "", {.thousands = "."}},
        {"a;b\n1;1\u202f234,5\n", "a:n,b:n|1,1234.5", "", {.decimal = ",", .thousands = " "}},
        {"a,b\n1,\"1,234\"\n", NULL, "--decimal ','; for thousands commas, --thousands ','", {0}},
        {"a,b\n1,\"1,234,567.5\"\n", "a:n,b:n|1,1234567.5", "", {.thousands = ","}},
        {"a,b\n1,\"12,5\"\n", NULL, "--decimal ','", {.thousands = ","}},
        {"a;b\n1;1.234\n2;999\n", NULL, "pass --thousands '.'", {0}},
        {"a;b\n1;1.234\n2;0.5\n", "a:n,b:n|1,1.234|2,0.5", "", {0}},
        {"a,b\n1,12 kg\n2,0\n", "a:n,b:n|1,12|2,0", "", {0}},
        {"a,b\n1,\"$1,200\"\n2,-$3\n3,($4)\n", "a:n,b:n|1,1200|2,-3|3,-4", "", {0}},
        {"a;b\n5%;1.200,50 \u20ac\n7,5 %;3 \u20ac\n", "a:n,b:n|5,1200.5|7.5,3", "", {0}},
        {"a,b\n1 day,EUR 5\n2 days,EUR 6\n", "a:n,b:n|1,5|2,6", "", {0}},
        {"a,b\n1,\"$ (2,033.5)\"\n2,$ -\n", "a:n,b:n|1,-2033.5|2,0", "", {0}},
        {"a\tb\n1\t1.372 \u20ac\n2\t850 \u20ac\n", NULL, "pass --thousands '.'", {0}},
        {"a\n2XL\n3XL\n2XL\n3XL\n2XL\n3XL\n2XL\n3XL\n",
         "a:c|2XL|3XL|2XL|3XL|2XL|3XL|2XL|3XL",
         "",
         {0}},
        {"a\n2 kg\n3 kg\n2 kg\n3 kg\n2 kg\n3 kg\n2 kg\n3 kg\n", "a:n|2|3|2|3|2|3|2|3", "", {0}},
        {"a,b\n4G,5th\n5G,6th\n", "a:c,b:c|4G,5th|5G,6th", "\"5th\" is not a plain number", {0}},
        {"a,b\n1,12 kg\n2,3 g\n", "a:n,b:c|1,12 kg|2,3 g", "\"3 g\" is not a plain number", {0}},
        {"a,b\n1,12k\n2,900\n", "a:n,b:c|1,12k|2,900", "\"900\" is not", {0}},
        {"a,b\n1700000000,3e38\n1700000001,1e-8\n0,-inf\n",
         "a:n,b:n|1700000000,3e+38|1700000001,1e-08|0,-inf",
         "",
         {0}},
    };
    check_cases(cases, COUNT_OF(cases), NULL);
}

static void words_among_numbers_are_never_passed_over(void **state)
{
    (void)state;
    const csv_case cases[] = {
        {"x,y\n" EIGHT_ROWS "oops,a\n", NULL, "t.csv:10: column \"x\" holds numbers", {0}},
        {"x,y\noops,a\n" EIGHT_ROWS, NULL, "t.csv:2: column \"x\" holds numbers", {0}},
        {"x\n1\n2\n3+\n3+\n3+\n",
         "x:c|1|2|3+|3+|3+",
         "t.csv:4: column \"x\" is read as categories",
         {0}},
        {"x\n1\n1.0\n007\n7\n", "x:c|1|1|007|7", "", {.categorical = ONE("X")}},
        {"x,y\n1,a\n\xff,b\n", "x:n,y:c|~,a|~,b", "", {.ignore = ONE("x")}},
        {"x\nNA\n1\nnone\n#DIV/0!\n?\n-\n", "x:n|~|1|~|~|~|~", "", {0}},
        {"x\nNone\nNA\nDE\n", "x:c|None|~|DE", "t.csv:3: \"NA\" is read as missing", {0}},
        {"x\nNA\nDE\n", "x:c|NA|DE", "", {.na = ONE("")}},
        {"x\nNA\n1\n", "x:n|~|1", "", {.na = ONE("")}},
        {"x;y\n-9,5;1\n0,5;2\n", "x:n,y:n|~,1|0.5,2", "", {.na = ONE("-9,5")}},
        {"x\ncaf\u00e9\ncafe\u0301\n", "x:c|caf\u00e9|caf\u00e9", "", {0}},
        {"x\n-999.0\n1\n", "x:n|~|1", "", {.na = ONE("-999")}},
        {"x\nTrue\nTRUE\nfalse\n", "x:c|True|True|false", "", {0}},
        {"x\nRed\nred\n", "x:c|Red|red", "both \"Red\" and \"red\"", {0}},
    };
    check_cases(cases, COUNT_OF(cases), NULL);
}

/* The seconds are those that `date -u +%s` gives. */
static void dates_become_unix_seconds_or_are_named(void **state)
{
    (void)state;
    const csv_case cases[] = {
        {"t\n2024-02-29\n2024/02/29\n29.02.2024\n29 Feb 2024\n\"February 29, 2024\"\n",
         "t:d|1709164800|1709164800|1709164800|1709164800|1709164800",
         "",
         {0}},
        {"t\n2024-02-29T12:00:01Z\n2024-02-29 14:00:02.5+02:00\n1969-12-31 11:59 PM\nNaT\n",
         "t:d|1709208001|1709208002.5|-60|~",
         "",
         {0}},
        {"t\n01/02/2024\n29/02/2024\n", "t:d|1706745600|1709164800", "", {0}},
        {"t\n2/1/2024\n2/29/2024\n", "t:d|1706745600|1709164800", "", {0}},
        {"t\n01/02/2024\n01/03/2024\n", NULL, "t.csv:2: column \"t\" holds dates", {0}},
        {"t\n2024-02\nFeb 2024\n20240201T000001Z\n2024-02-01T01\n\"Thu, 01 Feb 2024 00:01 GMT\"\n1 "
         "Sept 2024\n",
         "t:d|1706745600|1706745600|1706745601|1706749200|1706745660|1725148800",
         "",
         {0}},
        {"t\n10JAN24\n11JAN24\n", "t:c|10JAN24|11JAN24", "not a plain date", {0}},
        {"t\n12:30\n2024-W05\n", "t:c|12:30|2024-W05", "not a plain date", {0}},
        {"t\n4711-02\nMarket 2\nMay\n", "t:c|4711-02|Market 2|May", "", {0}},
        {"t\n1/31/24\n2/1/24\n", "t:d|1706659200|1706745600", "", {0}},
        {"t\n31.01.24\n01-Feb-24\n", "t:d|1706659200|1706745600", "", {0}},
        {"t\n1/31/55\n1/31/75\n1/31/01\n", "t:d|-470793600|160358400|980899200", "", {0}},
        {"t\n1/31/35\n1/31/55\n", "t:d|-1101945600|-470793600", "", {0}},
        {"t\n15-01-01\n16-02-01\n17-03-01\n", NULL, "with the day or with the year", {0}},
        {"t\n1.1.10\n3.4.12\n", "t:c|1.1.10|3.4.12", "not a plain date", {0}},
        {"t\n24/01/05\n24/01/06\n24/01/17\n24/01/28\n", NULL, "with the day or with the year", {0}},
        {"t\n2023-02-28\n2023-02-29\n", "t:c|2023-02-28|2023-02-29", "\"2023-02-29\" is not", {0}},
    };
    check_cases(cases, COUNT_OF(cases), NULL);
}

static void later_tables_conform_to_the_first(void **state)
{
    (void)state;
    const csv_case cases[] = {
        {"more,T,K,X\n?,01/02/2024,NA,-9\n?,,1.0,true\n",
         "x:n,k:c,t:d|~,NA,1706745600|1,1,~",
         "",
         {0}},
        {"x,k,t\n1,new,\n", "x:n,k:c,t:d|1,?,~", "t.csv:2: column \"k\" has \"new\"", {0}},
        {"x,k,t\n1,1,29/02/24\n", "x:n,k:c,t:d|1,1,1709164800", "", {0}},
        {"x,k,t\n-9,1,\n-8,1,\n", "x:n,k:c,t:d|~,1,~|~,1,~", "", {.na = ONE("-8")}},
        {"x,k,t\n1,1,\n", NULL, "--categorical can't apply", {.categorical = ONE("x")}},
        {"x,k,t\n1,1,\none,1,\n", NULL, "t.csv:3: column \"x\" holds numbers", {0}},
        {"x,k,t\n1,1,45321\n", NULL, "column \"t\" holds dates", {0}},
        {"x,k,t\n1,1,02/29/2024\n", NULL, "column \"t\" holds dates", {0}},
        {"x,t\n1,\n", NULL, "has no column \"k\"", {0}},
    };
    table_trial first;
    write_text("first.csv", "x,k,t\n1,NA,29/02/2024\n-9,1,\n");
    trial_read(&first, "first.csv", (read_options){.na = ONE("-9"), .categorical = ONE("k")});
    check_cases(cases, COUNT_OF(cases), &first.table);
    prepared_close(&first.table);
}

static void check_later_tables(const char *text, read_options options, const csv_case *cases,
                               size_t count)
{
    table_trial first;
    write_text("first.csv", text);
    trial_read(&first, "first.csv", options);
    check_cases(cases, count, &first.table);
    prepared_close(&first.table);
}

static void later_numbers_are_read_as_in_training_unless_they_show_otherwise(void **state)
{
    (void)state;
    const csv_case after_points[] = {
        {"x\n1.234\n", "x:n|1234", "", {0}},
        {"x\n1.234\n", "x:n|1.234", "", {.decimal = "."}},
        {"x\n1.234\n0.25\n", "x:n|1.234|0.25", "", {0}},
        {"a:b\n1:2\n", NULL, "for --weight. It has only one: pass --delimiter", {.weight = "x"}},
    };
    check_later_tables("x\n1.500\n900\n", (read_options){.thousands = "."}, after_points,
                       COUNT_OF(after_points));
    const csv_case after_plain[] = {
        {"x;y\n1,234;0,5\n", "x:n,y:n|1.234,0.5", "", {0}},
        {"x;y\n1,234;5\n", NULL, "--decimal ','; for thousands commas", {0}},
        {"x;y\n1.234;5\n", "x:n,y:n|1.234,5", "", {0}},
        {"x;y\n1;5.000\n", NULL, "pass --thousands '.'", {0}},
        {"x,y\n$1,2 kg\n", "x:n,y:n|1,2", "", {0}},
        {"x,y\n1 kg,2\n1 g,2\n", NULL, "t.csv:3: column \"x\" holds numbers", {0}},
        {"x,y\n1.5 Mio,2\n", NULL, "in the unit that they had in training", {0}},
        {"x,y\nunknown,unknown\n1,2\n2,2\n", NULL, "t.csv:2: column \"x\" holds numbers", {0}},
        {"# x,y\n1,2\n", "x:n,y:n|1,2", "", {0}},
        {"x,y\n5%,2\n", NULL, "in the unit that they had in training", {0}},
    };
    check_later_tables("x,y\n1.5,4000\n2,7000\n", (read_options){0}, after_plain,
                       COUNT_OF(after_plain));
    const csv_case after_commas[] = {
        {"x,y\n2.125,1\n", "x:n,y:n|2.125,1", "", {0}},
        {"x;y\n2,125;1\n", "x:n,y:n|2.125,1", "", {0}},
        {"x;y\n2.125;1\n", NULL, "pass --thousands '.'", {0}},
    };
    check_later_tables("x;y\n0,5;1\n3;2\n", (read_options){0}, after_commas,
                       COUNT_OF(after_commas));
    const csv_case after_units[] = {
        {"x,y\n3,4%\n", "x:n,y:n|3,4", "", {0}},
        {"x,y\n3 lb,4%\n", NULL, "in the unit that they had in training", {0}},
        {"x,y\n3 kg,0.04\n", NULL, "in the unit that they had in training", {0}},
    };
    check_later_tables("x,y\n1 kg,5%\n2 kg,6%\n", (read_options){0}, after_units,
                       COUNT_OF(after_units));
}

static void later_levels_and_names_match_in_any_case_and_form(void **state)
{
    (void)state;
    const csv_case cases[] = {
        {"GRO\u0308SSE\nZU\u0308RICH\nstrasse\nMW\nmW\n",
         "gr\u00f6\u00dfe:c|Z\u00fcrich|Stra\u00dfe|MW|mW",
         "",
         {0}},
        {"gr\u00f6\u00dfe\nmw\n", "gr\u00f6\u00dfe:c|?", "has \"mw\"", {0}},
    };
    check_later_tables("gr\u00f6\u00dfe\nZ\u00fcrich\nStra\u00dfe\nmW\nMW\n", (read_options){0},
                       cases, COUNT_OF(cases));
}

static void predictions_keep_every_row_and_scores_skip_what_is_no_data(void **state)
{
    (void)state;
    const csv_case cases[] = {
        {"k,x\n,\na,1\n,\n\n\"\",\na,2\n,\n", "k:c,x:n|~,~|a,1|~,~|~,~|a,2|~,~", "", {0}},
        {"k,x\na,2\na,3\nTotal,5\n", "k:c,x:n|a,2|a,3|Total,5", "", {0}},
        {"k,x\na,2\na,3\nTotal,5\n", "k:c,x:n|a,2|a,3|Total,5", "", {.target = "x"}},
        {"k,x\na,2\na,3\nSum,5\n", "k:c,x:n|a,2|a,3|?,5", "has \"Sum\"", {0}},
        {"k,x\na,2\na,3\nSum,5\n", "k:c,x:n|a,2|a,3", "a row of totals", {.target = "x"}},
        {"x,k\n2,a\n3,a\nSum,\n", "k:c,x:n|a,2|a,3|~,~", "", {0}},
        {"k,x\n,-\na,2\na,3\n", "k:c,x:n|~,~|a,2|a,3", "", {0}},
        {"k,x\n,kg\na,2\na,3\n", "k:c,x:n|a,2|a,3", "a row of units", {0}},
    };
    check_later_tables("k,x\nTotal,1\na,2\n", (read_options){0}, cases, COUNT_OF(cases));
    const csv_case single[] = {
        {"x\r\n\r\n1\r\n\r\n\"\"\r\n3\r\n\r\n", "x:c|~|1|~|~|3|~", "", {0}},
        {"x\nmany\n1\n3\n", "x:c|many|1|3", "", {0}},
    };
    check_later_tables("x\n1\n3\nmany\n", (read_options){.categorical = ONE("x")}, single,
                       COUNT_OF(single));
}

static void codes_are_no_measurements(void **state)
{
    (void)state;
    static const char *const joints[] = {"-", "", " ", "_"};
    for (size_t i = 0; i < COUNT_OF(joints); i++) {
        char text[2000] = "id\n", *end = text + strlen(text);
        for (int row = 0; row < 60; row++)
            end += sprintf(end, "%d%sK%c%c\n", 4821 + 7 * row, joints[i], 'A' + row % 26,
                           'Z' - row / 3);
        table_trial trial;
        write_text("t.csv", text);
        trial_read(&trial, "t.csv", (read_options){0});
        assert_string_equal(trial.said, "");
        assert_int_equal(trial.table.columns.columns[0].level_count, 60);
        prepared_close(&trial.table);
    }
}

static void other_formats_are_named(void **state)
{
    (void)state;
    const csv_case cases[] = {
        {"% \"weather\"\n\n@RELATION w\n@attribute a real\n@data\n1\n",
         NULL,
         "is an ARFF file",
         {0}},
        {"+1 1:0.5 7:-2e-3\n-1 2:1\n", NULL, "LIBSVM", {0}},
        {"ARROW1\x01", NULL, "is an Arrow or Feather file", {0}},
        {"PK\x03\x04\x14", NULL, "(xlsx)", {0}},
        {"\x93NUMPY\x01", NULL, "(npy)", {0}},
        {"{\"a\": 1}\n{\"a\": 2}\n", NULL, "is JSON", {0}},
        {"PAR1,PAR2\n1,2\n", "PAR1:n,PAR2:n|1,2", "", {0}},
    };
    check_cases(cases, COUNT_OF(cases), NULL);
}

static void append_bytes(const char *bytes, size_t size)
{
    FILE *out = fopen("t.csv.gz", "ab");
    assert_int_equal(fwrite(bytes, 1, size, out), size);
    fclose(out);
}

static void gzip_members_are_joined_and_nothing_else_may_follow(void **state)
{
    (void)state;
    for (int member = 0; member < 2; member++) {
        gzFile packed = gzopen("t.csv.gz", member ? "ab" : "wb");
        gzputs(packed, member ? "2\n" : "x\n1\n");
        gzclose(packed);
    }
    table_trial trial;
    append_bytes("\0\0", 3);
    trial_read(&trial, "t.csv.gz", (read_options){0});
    trial_expect(&trial, "x:n|1|2", "");
    append_bytes("3", 1);
    trial_read(&trial, "t.csv.gz", (read_options){0});
    trial_expect(&trial, NULL, "t.csv.gz:4: the gzip data ends here, but more bytes follow");
}

static void other_encodings_need_their_name(void **state)
{
    (void)state;
    static const char utf16[] = "\xff\xfe"
                                "a\0\n\0Z\0\xfc\0\n";
    table_trial trial;
    write_bytes("t.csv", utf16, sizeof utf16);
    trial_read(&trial, "t.csv", (read_options){0});
    trial_expect(&trial, NULL, "--encoding UTF-16");
    trial_read(&trial, "t.csv", (read_options){.encoding = "UTF-16"});
    trial_expect(&trial, "a:c|Z\u00fc", "");
    write_text("t.csv", "a\nHue");
    trial_read(&trial, "t.csv", (read_options){.encoding = "WINDOWS-1258"});
    trial_expect(&trial, "a:c|Hue", "");
}

/* The file spans many blocks, which cut through quotes, line ends and characters. */
static void awkward_text_survives_gzip_and_block_bounds(void **state)
{
    (void)state;
    static const char *const pieces[][2] = {
        {"\"\"", "\""}, {",", ","}, {"\r\n", "\r\n"}, {"\u20ac", "\u20ac"}};
    random_stream stream = {1};
    buffer expected = {0};
    gzFile packed = gzopen("t.csv.gz", "wb1");
    gzputs(packed, "n,text\r\n");
    buffer_append(&expected, "n:n,text:c");
    for (int row = 0; row < 30000; row++) {
        const char *const *a = pieces[random_below(&stream, 4)], *const *b = pieces[row % 4];
        char cells[64];
        gzprintf(packed, "%d,\"[%s%s]\"\r\n", row, a[0], b[0]);
        snprintf(cells, sizeof cells, "|%d,[%s%s]", row, a[1], b[1]);
        buffer_append(&expected, cells);
    }
    buffer_put(&expected, "", 1, 1);
    gzclose(packed);
    table_trial trial;
    trial_read(&trial, "t.csv.gz", (read_options){.encoding = "UTF-8"});
    trial_expect(&trial, (const char *)expected.data, "");
    assert_int_equal(truncate("t.csv.gz", 50000), 0);
    trial_read(&trial, "t.csv.gz", (read_options){0});
    trial_expect(&trial, NULL, "cut short");
    buffer_release(&expected);
}

static void an_endless_field_is_refused(void **state)
{
    (void)state;
    static char text[2 << 20] = "a,b\n1,\"";
    memset(text + strlen(text), 'x', sizeof text - strlen(text));
    write_bytes("t.csv", text, sizeof text);
    table_trial trial;
    trial_read(&trial, "t.csv", (read_options){0});
    trial_expect(&trial, NULL, "t.csv:2: a field is longer than 1 MiB");
}

static void random_text_is_read_or_refused(void **state)
{
    (void)state;
    static const char *const pieces[] = {",",    ",",      ";",    "\n", "\n",  "\r",    "\"",
                                         "1",    "2.5",    "a",    " ",  "NA",  "Total", "1/2/2024",
                                         "\xc2", "\u00a0", "sep=", "$",  " kg", "#",     "1/2/24"};
    random_stream stream = {2};
    size_t read = 0;
    for (int attempt = 0; attempt < 3000; attempt++) {
        char text[400] = "", *end = text;
        for (size_t left = random_below(&stream, 30); left > 0; left--)
            end = stpcpy(end, pieces[random_below(&stream, COUNT_OF(pieces))]);
        write_text("t.csv", text);
        covey_table *source;
        json_t *description;
        assert_int_equal(covey_table_open("t.csv", &source, NULL), COVEY_OK);
        covey_status status =
            source_describe(source, &(read_options){.no_header = attempt % 2}, &description, NULL);
        assert_true(status == COVEY_OK || status == COVEY_BAD_INPUT);
        read += status == COVEY_OK;
        json_decref(description);
        covey_table_free(source);
    }
    assert_in_range(read, 100, 2900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layouts_give_the_clean_table),
        cmocka_unit_test(headers_and_rows_are_not_mistaken_for_each_other),
        cmocka_unit_test(broken_files_are_refused_at_their_line),
        cmocka_unit_test(numbers_are_read_in_the_notation_given),
        cmocka_unit_test(words_among_numbers_are_never_passed_over),
        cmocka_unit_test(dates_become_unix_seconds_or_are_named),
        cmocka_unit_test(later_tables_conform_to_the_first),
        cmocka_unit_test(later_numbers_are_read_as_in_training_unless_they_show_otherwise),
        cmocka_unit_test(later_levels_and_names_match_in_any_case_and_form),
        cmocka_unit_test(predictions_keep_every_row_and_scores_skip_what_is_no_data),
        cmocka_unit_test(codes_are_no_measurements),
        cmocka_unit_test(other_formats_are_named),
        cmocka_unit_test(gzip_members_are_joined_and_nothing_else_may_follow),
        cmocka_unit_test(other_encodings_need_their_name),
        cmocka_unit_test(awkward_text_survives_gzip_and_block_bounds),
        cmocka_unit_test(an_endless_field_is_refused),
        cmocka_unit_test(random_text_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, tables_enter_folder, tables_remove_folder);
}
