/* Tables for people that several subcommands print. */
#ifndef COVEY_CLI_LISTINGS_H
#define COVEY_CLI_LISTINGS_H

#include "src/cli/command.h"

/* The members of a model or of a training job, and the ensemble's score. */
void show_members(const json_t *result);

/* The size and the columns of a table. */
void show_table(const invocation *call, const json_t *described);

/* The last line of a distributed job. */
void show_job_ending(const invocation *call, const json_t *summary);

#endif
