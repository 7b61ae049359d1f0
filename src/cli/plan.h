/* Showing each kind of plan to people. */
#ifndef COVEY_CLI_PLAN_H
#define COVEY_CLI_PLAN_H

#include "src/cli/console.h"

void show_training_plan(const json_t *plan);
void show_prediction_plan(const json_t *plan);
void show_product_plan(const json_t *plan);

typedef struct {
    char text[32];
} duration;

/* The seconds under `key`, in a unit that suits them. */
duration duration_at(const json_t *object, const char *key);

#endif
