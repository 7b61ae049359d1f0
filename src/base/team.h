/* A few threads that share the parts of one step of work, and sleep between steps. */
#ifndef COVEY_BASE_TEAM_H
#define COVEY_BASE_TEAM_H

#include <stddef.h>

/* NULL is the team of the calling thread alone. */
typedef struct team team;

/* `member` is below team_size(), and no two parts run as the same member at once. Which member
 * gets a part is left to chance, so it should only choose working memory. */
typedef void team_work(void *context, size_t part, size_t member);

/* A team of `size` threads, the caller included, or of fewer if the system has no more to give. */
team *team_start(size_t size);

size_t team_size(const team *crew);

/* Runs parts [0, part_count) and returns when all are done. Parts must not call it in turn. */
void team_run(team *crew, size_t part_count, team_work *work, void *context);

void team_stop(team *crew);

#endif
