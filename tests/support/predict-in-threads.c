/* predict-in-threads MODEL TABLE TABLE
 *
 * Predicts two files, and a table in memory with the columns of make-table.awk, from many threads.
 * Each uses a shared model and one that it loads itself. Fails unless all get the bits that one
 * thread gets afterwards, so that anything done on first use is raced for too.
 */
#include <covey/covey.h>

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 12, TABLES = 3, ROUNDS = 4, ROWS = 500, CAPACITY = 3 * ROWS };

typedef struct {
    const char *model_path;
    const covey_model *shared;
    const covey_table *table;
    pthread_barrier_t *start;
    double predictions[ROUNDS][CAPACITY];
} trial;

static void require(int holds, const char *complaint)
{
    if (holds)
        return;
    fprintf(stderr, "%s\n", complaint);
    _Exit(EXIT_FAILURE);
}

static void check(covey_status status, const covey_error *error)
{
    require(status == COVEY_OK, error->message);
}

static covey_table *table_in_memory(void)
{
    static double numbers[3 * ROWS];
    static const char *colours[ROWS];
    for (int i = 0; i < 3 * ROWS; i++) {
        numbers[i] = i % 17 ? 2 * sin(i) : NAN;
        colours[i / 3] = (const char *[]){"red", "blue", "mauve", NULL}[i % 4];
    }
    covey_error error;
    covey_table *table = NULL;
    check(covey_table_create(ROWS, &table, &error), &error);
    check(covey_table_add_numbers(table, "a", numbers, 3, &error), &error);
    check(covey_table_add_numbers(table, "b", numbers + 1, 3, &error), &error);
    check(covey_table_add_numbers(table, "noise", numbers + 2, 3, &error), &error);
    check(covey_table_add_strings(table, "colour", colours, &error), &error);
    return table;
}

static void predict(const covey_model *model, const covey_table *table, double *predictions)
{
    covey_error error;
    size_t rows = 0;
    check(covey_model_predict(model, table, NULL, predictions, CAPACITY, &rows, &error), &error);
    require(rows == ROWS, "rows are missing");
}

static void *run_trial(void *user)
{
    trial *self = user;
    pthread_barrier_wait(self->start);
    for (int round = 0; round < ROUNDS; round++) {
        covey_error error;
        covey_model *own = NULL;
        if (round % 2)
            check(covey_model_load(self->model_path, &own, &error), &error);
        predict(own ? own : self->shared, self->table, self->predictions[round]);
        covey_model_free(own);
    }
    return NULL;
}

static void compare_with_one_thread(const trial *done)
{
    double alone[CAPACITY] = {0};
    predict(done->shared, done->table, alone);
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < CAPACITY; i++)
            require(done->predictions[round][i] == alone[i], "a thread's prediction differs");
}

int main(int argc, char **argv)
{
    require(argc == 4, "usage: predict-in-threads MODEL TABLE TABLE");
    covey_error error;
    covey_model *model = NULL;
    covey_table *tables[TABLES] = {NULL, NULL, table_in_memory()};
    check(covey_model_load(argv[1], &model, &error), &error);
    for (int i = 0; i < 2; i++)
        check(covey_table_open(argv[2 + i], &tables[i], &error), &error);

    static trial trials[THREADS];
    static pthread_barrier_t start;
    pthread_t threads[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        trials[i] = (trial){argv[1], model, tables[i % TABLES], .start = &start};
        require(pthread_create(&threads[i], NULL, run_trial, &trials[i]) == 0, "no more threads");
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        compare_with_one_thread(&trials[i]);

    int initialised = 1;
    MPI_Initialized(&initialised);
    require(!initialised, "MPI was initialised");
    for (int i = 0; i < TABLES; i++)
        covey_table_free(tables[i]);
    covey_model_free(model);
    return EXIT_SUCCESS;
}
