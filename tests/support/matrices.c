/* For the system tests:
 *
 *     matrices make FILE:/dataset ROWS COLUMNS     writes a random matrix
 *     matrices check A B C                         fails unless C = A B
 */
#include "tests/support/products.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double MOST_ERROR = 1e-10;

static bool is_product(char **places, arena *memory)
{
    matrix truth =
        plain_product(load_matrix(places[0], memory), load_matrix(places[1], memory), memory);
    double error = worst_row_error(load_matrix(places[2], memory), truth, memory);
    printf("The relative error of the worst row is %g.\n", error);
    return error <= MOST_ERROR;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return EXIT_FAILURE;
    arena memory = {0};
    bool good = true;
    if (strcmp(argv[1], "make") == 0)
        save_matrix(argv[2], random_factor(strtoul(argv[3], NULL, 10), strtoul(argv[4], NULL, 10),
                                           (uint64_t)*argv[2], &memory));
    else
        good = is_product(argv + 2, &memory);
    arena_release(&memory);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
