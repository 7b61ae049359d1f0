/* Sizes and durations as users type them. Both must be above zero. */
#ifndef COVEY_BASE_QUANTITY_H
#define COVEY_BASE_QUANTITY_H

#include <stdbool.h>

/* Bytes, or a number and K, M, G or T in either case, which count in 1024s as in Slurm. A "B" or
 * "iB" may follow. */
bool quantity_to_bytes(const char *text, double *bytes);

/* Seconds, a number and s, m, h or d, or Slurm's MM:SS, HH:MM:SS and D-HH[:MM[:SS]]. */
bool quantity_to_seconds(const char *text, double *seconds);

#endif
