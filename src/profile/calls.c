#include "src/profile/calls.h"

#define CALL_KIND(call, its_phase, ...) \
    [CALL_##call] = {.name = "MPI_" #call, .phase = PHASE_##its_phase, __VA_ARGS__},

const call_kind call_kinds[CALL_COUNT] = {[CALL_NONE] = {.phase = PHASE_COMPUTE},
                                          ALL_CALLS(CALL_KIND)};
