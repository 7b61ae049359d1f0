/* papi-host STEP...
 *
 * A program that uses both PAPI and Covey, for running over fake-pmu.c. The steps are
 *
 *     start     starts PAPI, without threads, and counts instructions
 *     threads   tells PAPI about threads
 *     train     trains on train.csv, with a trace in model.trace.h5
 *     check     expects the count to follow the page faults that it provokes
 *     shutdown  stops counting, and shuts PAPI down
 */
#include <covey/covey.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef HAVE_PAPI

#include <papi.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 300, SLACK = 20 };

static int event_set;

static int start(void)
{
    event_set = PAPI_NULL;
    return PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
           PAPI_create_eventset(&event_set) == PAPI_OK &&
           PAPI_add_named_event(event_set, "PAPI_TOT_INS") == PAPI_OK &&
           PAPI_start(event_set) == PAPI_OK;
}

static unsigned long thread_identity(void)
{
    return (unsigned long)pthread_self();
}

static int threads(void)
{
    return PAPI_thread_init(thread_identity) == PAPI_OK;
}

static int train(void)
{
    static const char *const settings[][2] = {{"target", "y"},
                                              {"member", "gbt:trees=20"},
                                              {"threads", "3"},
                                              {"no-history", "true"},
                                              {"output", "model.h5"},
                                              {"trace", "model.trace.h5"},
                                              {"counters", "cycles,cpu_nanoseconds"}};
    covey_context *context = NULL;
    covey_options *options = NULL;
    covey_table *table = NULL;
    covey_model *model = NULL;
    int good = covey_context_create(MPI_COMM_WORLD, &context, NULL) == COVEY_OK &&
               covey_options_create(&options, NULL) == COVEY_OK &&
               covey_table_open("train.csv", &table, NULL) == COVEY_OK;
    for (size_t i = 0; good && i < sizeof settings / sizeof *settings; i++)
        good = covey_options_set(options, settings[i][0], settings[i][1], NULL) == COVEY_OK;
    good = good && covey_train(context, table, options, &model, NULL) == COVEY_OK;
    covey_model_free(model);
    covey_table_free(table);
    covey_options_free(options);
    covey_context_free(context);
    return good;
}

static int check(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *fresh =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long long before, after;
    if (fresh == MAP_FAILED || PAPI_read(event_set, &before) != PAPI_OK)
        return 0;
    madvise(fresh, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        fresh[i * page] = 1;
    return PAPI_read(event_set, &after) == PAPI_OK && llabs(after - before - PAGES) <= SLACK;
}

static int shut_down(void)
{
    int stopped = PAPI_stop(event_set, NULL) == PAPI_OK;
    PAPI_shutdown();
    return stopped;
}

static int take_step(const char *name)
{
    static const struct {
        const char *name;
        int (*take)(void);
    } steps[] = {{"start", start},
                 {"threads", threads},
                 {"train", train},
                 {"check", check},
                 {"shutdown", shut_down}};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (strcmp(name, steps[i].name) == 0)
            return steps[i].take();
    return 0;
}

#else

static int take_step(const char *name)
{
    (void)name;
    return 0;
}

#endif

int main(int argc, char **argv)
{
    int provided, step = 1;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    while (step < argc && take_step(argv[step]))
        step++;
    if (step < argc)
        fprintf(stderr, "step %d failed: %s\n", step, argv[step]);
    MPI_Finalize();
    return step < argc ? EXIT_FAILURE : EXIT_SUCCESS;
}
