/* Predicts one row, which is given as COLUMN=VALUE arguments, without MPI.
 *
 *     cc one_row.c $(pkg-config --cflags --libs covey) -o one_row
 *     ./one_row model.h5 age=39 education=Bachelors
 */
#include <covey/predictor.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 256, MOST_PREDICTIONS = 1000 };

int main(int argc, char **argv)
{
    const char *names[MOST_COLUMNS];
    covey_cell cells[MOST_COLUMNS];
    size_t count = 0;
    for (char *value;
         (int)count + 2 < argc && count < MOST_COLUMNS && (value = strchr(argv[count + 2], '='));
         count++) {
        *value = '\0';
        names[count] = argv[count + 2];
        cells[count] = (covey_cell){.text = value + 1}; /* or {.number = 39} */
    }

    covey_error error;
    covey_model *model = NULL;
    covey_predictor *predictor = NULL;
    double predictions[MOST_PREDICTIONS];
    covey_status status = covey_model_load(argv[1], &model, &error);
    if (status == COVEY_OK)
        status = covey_predictor_create(model, names, count, &predictor, &error);
    if (status == COVEY_OK) /* the only call that a program repeats for further rows */
        status = covey_predictor_run(predictor, cells, 1, predictions, &error);
    for (size_t k = 0; status == COVEY_OK && k < covey_predictor_width(predictor); k++)
        printf("%.17g\n", predictions[k]);
    if (status != COVEY_OK)
        fprintf(stderr, "%s\n", error.message);
    covey_predictor_free(predictor);
    covey_model_free(model);
    return status == COVEY_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
