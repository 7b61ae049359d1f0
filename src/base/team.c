#include "src/base/team.h"

#include "src/base/cpu.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

struct team {
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t work_posted, work_done;
    bool stopping;

    team_work *work;
    void *context;
    size_t part_count, parts_taken, parts_done;

    size_t helper_count, helpers_named;
    pthread_t helpers[];
};

/* Called with the lock held, which it lets go of while it works. */
static void take_parts(team *crew, size_t member)
{
    while (crew->parts_taken < crew->part_count) {
        size_t part = crew->parts_taken++;
        pthread_mutex_unlock(&crew->lock);
        crew->work(crew->context, part, member);
        pthread_mutex_lock(&crew->lock);
        if (++crew->parts_done == crew->part_count)
            pthread_cond_signal(&crew->work_done);
    }
}

static void *help(void *argument)
{
    team *crew = argument;
    blas_keep_thread_serial();
    pthread_mutex_lock(&crew->lock);
    size_t member = ++crew->helpers_named;
    while (!crew->stopping) {
        if (crew->parts_taken < crew->part_count)
            take_parts(crew, member);
        else
            pthread_cond_wait(&crew->work_posted, &crew->lock);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

team *team_start(size_t size)
{
    team *crew = size > 1 ? calloc(1, sizeof *crew + (size - 1) * sizeof(pthread_t)) : NULL;
    if (!crew)
        return NULL;
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->work_posted, NULL);
    pthread_cond_init(&crew->work_done, NULL);
    while (crew->helper_count < size - 1 &&
           pthread_create(&crew->helpers[crew->helper_count], NULL, help, crew) == 0)
        crew->helper_count++;
    return crew;
}

size_t team_size(const team *crew)
{
    return crew ? crew->helper_count + 1 : 1;
}

void team_run(team *crew, size_t part_count, team_work *work, void *context)
{
    if (!crew || part_count == 1) {
        for (size_t part = 0; part < part_count; part++)
            work(context, part, 0);
        return;
    }
    pthread_mutex_lock(&crew->lock);
    crew->work = work;
    crew->context = context;
    crew->part_count = part_count;
    crew->parts_taken = crew->parts_done = 0;
    pthread_cond_broadcast(&crew->work_posted);
    take_parts(crew, 0);
    while (crew->parts_done < part_count)
        pthread_cond_wait(&crew->work_done, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

void team_stop(team *crew)
{
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->stopping = true;
    pthread_cond_broadcast(&crew->work_posted);
    pthread_mutex_unlock(&crew->lock);
    for (size_t i = 0; i < crew->helper_count; i++)
        pthread_join(crew->helpers[i], NULL);
    pthread_cond_destroy(&crew->work_done);
    pthread_cond_destroy(&crew->work_posted);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}
