/* Trains on arrays in memory and predicts from them, on a communicator of the program's own.
 *
 *     cc in_memory.c $(pkg-config --cflags --libs covey) -o in_memory
 *     mpiexec -n 4 ./in_memory
 */
#include <covey/covey.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 40, ROWS = SIDE * SIDE, CLASSES = 2 };

typedef struct {
    double x, y;
} point;

/* A failure on one rank must not leave the others waiting. */
static void check(covey_status status, const covey_error *error)
{
    if (status == COVEY_OK)
        return;
    fprintf(stderr, "%s\n", error->message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

/* The table borrows the points. A stride lets it read one field of an array of structs. */
static covey_table *table_of(const point *points, size_t count)
{
    const size_t stride = sizeof(point) / sizeof(double);
    covey_error error;
    covey_table *table = NULL;
    check(covey_table_create(count, &table, &error), &error);
    check(covey_table_add_numbers(table, "x", &points->x, stride, &error), &error);
    check(covey_table_add_numbers(table, "y", &points->y, stride, &error), &error);
    return table;
}

/* A grid of points, each labelled by whether it lies in a circle. */
static covey_table *training_table(void)
{
    static point points[ROWS];
    static const char *places[ROWS];
    for (int row = 0; row < ROWS; row++) {
        div_t cell = div(row, SIDE);
        point at = {2.0 * cell.quot / SIDE - 1, 2.0 * cell.rem / SIDE - 1};
        points[row] = at;
        places[row] = at.x * at.x + at.y * at.y < 0.5 ? "inside" : "outside";
    }
    covey_error error;
    covey_table *table = table_of(points, ROWS);
    check(covey_table_add_strings(table, "place", places, &error), &error);
    return table;
}

/* Collective. Only the root needs the data, and only the root gets the model. */
static covey_model *train(covey_context *context, int rank)
{
    covey_error error;
    covey_options *options = NULL;
    check(covey_options_create(&options, &error), &error);
    check(covey_options_set(options, "target", "place", &error), &error);
    check(covey_options_set(options, "member", "gbt:trees=100", &error), &error);
    check(covey_options_set(options, "member", "mlp:hidden=32x32,epochs=20", &error), &error);

    covey_table *table = rank == 0 ? training_table() : NULL;
    covey_model *model = NULL;
    check(covey_train(context, table, options, &model, &error), &error);
    covey_table_free(table);
    covey_options_free(options);
    return model;
}

static void print_prediction(const covey_model *model, point at)
{
    covey_error error;
    double probabilities[CLASSES];
    covey_table *table = table_of(&at, 1);
    check(covey_model_predict(model, table, NULL, probabilities, CLASSES, NULL, &error), &error);
    covey_table_free(table);

    size_t likelier = probabilities[1] > probabilities[0];
    printf("(%g, %g) is %s, with probability %.3f\n", at.x, at.y,
           covey_model_class_label(model, likelier), probabilities[likelier]);
}

static void train_and_predict(MPI_Comm team, int world_size)
{
    int rank, size;
    MPI_Comm_rank(team, &rank);
    MPI_Comm_size(team, &size);

    covey_error error;
    covey_context *context = NULL;
    check(covey_context_create(team, &context, &error), &error);
    covey_model *model = train(context, rank);
    if (model) {
        printf("Trained on %d of %d ranks\n", size, world_size);
        print_prediction(model, (point){0.1, 0.1});
        print_prediction(model, (point){0.9, -0.9});
        fflush(stdout);
    }
    covey_model_free(model);

    if (covey_context_lost_ranks(context, NULL) > 0) /* MPI_Finalize would wait for them */
        MPI_Abort(MPI_COMM_WORLD, EXIT_SUCCESS);
    covey_context_free(context);
}

int main(int argc, char **argv)
{
    int provided, rank, size;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    /* Covey gets the even ranks. The odd ones are free for the rest of an application. */
    MPI_Comm team;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &team);
    if (rank % 2 == 0)
        train_and_predict(team, size);

    MPI_Comm_free(&team);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
