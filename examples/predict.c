/* Predicts several tables with one model, each on a thread of its own, without starting MPI.
 *
 *     cc predict.c $(pkg-config --cflags --libs covey) -pthread -o predict
 *     ./predict model.h5 monday.csv tuesday.csv
 */
#include <covey/model.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_TABLES = 64, CAPACITY = 1 << 22 };

typedef struct {
    const covey_model *model; /* shared: it never changes once it is loaded */
    const char *path;
    covey_error error; /* each thread needs its own */
    covey_status status;
} request;

static void *serve(void *user)
{
    request *self = user;
    double *predictions = calloc(CAPACITY, sizeof *predictions);
    covey_table *table = NULL;
    size_t rows = 0;
    self->status = covey_table_open(self->path, &table, &self->error);
    if (self->status == COVEY_OK)
        self->status = covey_model_predict(self->model, table, NULL, predictions, CAPACITY, &rows,
                                           &self->error);
    if (self->status != COVEY_OK)
        fprintf(stderr, "%s\n", self->error.message);
    else if (predictions)
        printf("%s: %zu rows, starting with %g\n", self->path, rows, predictions[0]);
    covey_table_free(table);
    free(predictions);
    return NULL;
}

int main(int argc, char **argv)
{
    int count = argc - 2;
    if (count < 1 || count > MOST_TABLES) {
        fprintf(stderr, "Give a model and 1 to %d tables.\n", MOST_TABLES);
        return EXIT_FAILURE;
    }
    covey_error error;
    covey_model *model = NULL;
    if (covey_model_load(argv[1], &model, &error) != COVEY_OK) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    static request requests[MOST_TABLES];
    pthread_t threads[MOST_TABLES];
    int started = 0, served = 0;
    for (; started < count; started++) {
        requests[started] = (request){.model = model, .path = argv[2 + started]};
        if (pthread_create(&threads[started], NULL, serve, &requests[started]) != 0)
            break;
    }
    for (int i = 0; i < started; i++) {
        pthread_join(threads[i], NULL);
        served += requests[i].status == COVEY_OK;
    }
    covey_model_free(model);
    return served == count ? EXIT_SUCCESS : EXIT_FAILURE;
}
