/* One option: how its value is read, and how it is described to front ends. */
#ifndef COVEY_JOB_OPTION_ROW_H
#define COVEY_JOB_OPTION_ROW_H

#include "src/job/options.h"

#include <jansson.h>

typedef enum {
    OPTION_AGAIN, /* another row defines the option; this one may give it other words */
    OPTION_SWITCH,
    OPTION_TEXT,
    OPTION_LIST,
    OPTION_MEMBER, /* a list of members */
    OPTION_PATH,
    OPTION_OUTPUT, /* a path, or "-" */
    OPTION_WHOLE,
    OPTION_OPTIONAL_WHOLE,
    OPTION_SIZE,
    OPTION_TIME
} option_type;

typedef struct {
    const char *name;
    const char *placeholder; /* for its value; NULL for a switch, or to show the choices */
    const char *help;        /* "%s" stands for the names of `name_at` */
    option_type type;
    size_t offset;     /* of its field in covey_options */
    uint64_t range[2]; /* of a whole number */

    /* The choices are these words, as in "one|two", and then the names that the function gives
     * until it gives NULL. Without either, any text will do. */
    const char *choices;
    const char *(*name_at)(size_t index);
    bool takes_parameter; /* after a choice and a colon; the job checks it */

    const char *jobs; /* only of a heading: those that take the options below it */
} option_row;

/* `text` must live as long as the options. */
covey_status option_set(const option_row *row, const char *text, covey_options *options,
                        covey_error *error);

/* As covey_options_describe() has it, in the words of `shown`; NULL without memory. */
json_t *option_describe(const option_row *row, const option_row *shown, const char *group);

#endif
