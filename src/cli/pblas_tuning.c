#include <covey/core.h>

/* PBLAS asks this routine how wide its panels should be, and leaves it to programs to replace. The
 * one that it ships answers 32, too narrow for a modern GEMM. The choice holds for the whole
 * process, so the command makes it and the library does not. */
COVEY_API int pilaenv_(const int *grid, const char *precision);

int pilaenv_(const int *grid, const char *precision)
{
    (void)grid;
    (void)precision;
    return 256;
}
