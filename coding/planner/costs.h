/* What a code and split cost a healthy rank, for the panels that the job would really cut. */
#ifndef COVEY_PLANNER_COSTS_H
#define COVEY_PLANNER_COSTS_H

#include "coding/planner/rates.h"
#include "coding/product/tiling.h"

/* In seconds of one thread. */
typedef struct {
    double task;     /* one share of one panel */
    double share;    /* one plain share of all panels, which for `none` is the whole product */
    double encoding; /* what a share with parity takes more */
    double reading;  /* the operands that one rank comes to need */
    double decoding; /* all panels, with the fetching of their shares */
    double storing;  /* all segments, with the fetching of their panels */

    double panels, bands, turns;
    double parity; /* the part of the shares that have it */
} product_costs;

product_costs costs_of(const tiling_request *request, const machine_rates *rates);

#endif
