/* The table of options, as front ends see it. */
#include "coding/algebra/code.h"
#include "ensembles/learner.h"

#include <covey/core.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static json_t *options_of(const char *job)
{
    char *text;
    assert_int_equal(covey_options_describe(job, &text, NULL), COVEY_OK);
    json_t *described = json_loads(text, 0, NULL);
    covey_free(text);
    assert_non_null(described);
    return described;
}

static bool takes(const char *name, const char *value)
{
    covey_options *options;
    assert_int_equal(covey_options_create(&options, NULL), COVEY_OK);
    covey_status status = covey_options_set(options, name, value, NULL);
    covey_options_free(options);
    return status == COVEY_OK;
}

static void check_option(const char *name, json_t *option)
{
    const char *type, *placeholder, *help;
    json_t *choices;
    assert_int_equal(json_unpack(option, "{ss so ss ss}", "type", &type, "choices", &choices,
                                 "placeholder", &placeholder, "help", &help),
                     0);
    assert_int_equal(!*placeholder, strcmp(type, "switch") == 0);
    assert_null(strchr(help, '%'));
    for (size_t i = 0; i < json_array_size(choices); i++)
        assert_true(takes(name, json_string_value(json_array_get(choices, i))));

    static const char *const values[][2] = {{"true", "switch text list path"},
                                            {"7", "whole size time text list path"},
                                            {"4G", "size text list path"},
                                            {"90s", "time text list path"},
                                            {"", "text list"}};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (takes(name, values[i][0]) !=
            (json_array_size(choices) == 0 && strstr(values[i][1], type)))
            fail_msg("--%s is a %s, and is wrong about \"%s\"", name, type, values[i][0]);
}

static void each_option_takes_what_its_description_says(void **unused)
{
    (void)unused;
    static const char *const jobs[] = {"train",  "predict", "eval",   "matmul",    "plan",
                                       "import", "info",    "export", "calibrate", "report"};
    for (size_t j = 0; j < COUNT_OF(jobs); j++) {
        json_t *described = options_of(jobs[j]);
        for (void *at = json_object_iter(described); at; at = json_object_iter_next(described, at))
            check_option(json_object_iter_key(at), json_object_iter_value(at));
        json_decref(described);
    }
}

static bool offers(const char *job, const char *name, const char *choice)
{
    json_t *described = options_of(job);
    const json_t *choices = json_object_get(json_object_get(described, name), "choices");
    bool found = false;
    for (size_t i = 0; i < json_array_size(choices); i++)
        found |= strcmp(json_string_value(json_array_get(choices, i)), choice) == 0;
    json_decref(described);
    return found;
}

static void every_learner_and_code_is_offered_by_its_jobs_alone(void **unused)
{
    (void)unused;
    for (size_t i = 0; learner_kind_at(i); i++)
        assert_true(offers("train", "member", learner_kind_at(i)->name));
    for (size_t i = 0; code_at(i); i++)
        assert_true(offers("matmul", "code", code_name(code_at(i))));
    assert_false(offers("predict", "member", "gbt"));
}

static void an_unknown_job_is_refused(void **unused)
{
    (void)unused;
    char *text;
    assert_int_equal(covey_options_describe("trai", &text, NULL), COVEY_BAD_INPUT);
    assert_int_equal(covey_options_describe(NULL, &text, NULL), COVEY_BAD_INPUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_option_takes_what_its_description_says),
        cmocka_unit_test(every_learner_and_code_is_offered_by_its_jobs_alone),
        cmocka_unit_test(an_unknown_job_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
