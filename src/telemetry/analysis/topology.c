/* Maps blamed ranks to the highest switch or node that explains them. */
#include "src/base/order.h"
#include "src/telemetry/analysis/culprit.h"
#include "src/telemetry/analysis/wording.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path;
    uint32_t rank;
} located_rank;

/* A switch or node: the ranks whose paths agree up to `name_end`. */
typedef struct {
    const located_rank *members;
    size_t count;
    size_t name_start, name_end;
} branch;

/* The separator sorts first, so that the ranks of every branch lie together. */
static int compare_paths(const void *a, const void *b)
{
    const located_rank *first = a, *second = b;
    const char *x = first->path, *y = second->path;
    for (; *x && *x == *y; x++)
        y++;
    int left = *x == '/' ? 1 : 2 * (unsigned char)*x, right = *y == '/' ? 1 : 2 * (unsigned char)*y;
    return left != right ? left - right : ORDER(first->rank, second->rank);
}

/* The branch that starts with `members`, at the level whose name starts at `name_start`. */
static branch first_branch(const located_rank *members, size_t count, size_t name_start)
{
    const char *path = members->path;
    size_t end = name_start + strcspn(path + name_start, "/"), size = 1;
    while (size < count && strncmp(members[size].path, path, end + 1) == 0)
        size++;
    return (branch){members, size, name_start, end};
}

static bool is_node(const branch *place)
{
    return place->members->path[place->name_end] == '\0';
}

/* Chooses the ranks of `place` that have this kind of blame, and returns their number. */
static size_t choose_blamed(study *self, const branch *place, blame_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < place->count; i++)
        if (self->ranks[place->members[i].rank].blamed.kind == kind)
            self->chosen[count++] = place->members[i].rank;
    return count;
}

/* The factor that is half way, in proportion, from healthy to the chosen ranks. */
static double half_way(study *self, slow_cause cause, size_t blamed)
{
    size_t count = 0;
    for (size_t i = 0; i < blamed; i++) {
        double factor = overall_factor(self, cause, self->chosen[i]);
        if (!isnan(factor))
            self->scratch[count++] = (weighted){(float)factor, 1};
    }
    return fmax(1.25, sqrt(quantile(self->scratch, count, 0.5)));
}

/* A place explains its blamed ranks if hardly any there was healthy. Ranks that look much like them
 * on too little evidence are chosen too, and those that did no work say nothing. */
static bool explains(study *self, const branch *place, culprit *found)
{
    size_t blamed = found->rank_count, chosen = 0, healthy = 0;
    slow_cause cause = self->ranks[self->chosen[0]].blamed.cause;
    double limit = half_way(self, cause, blamed);
    for (size_t i = 0; i < place->count; i++) {
        uint32_t rank = place->members[i].rank;
        blame_kind kind = self->ranks[rank].blamed.kind;
        double factor = found->kind == BLAME_SLOW ? overall_factor(self, cause, rank) : 0;
        if (kind == found->kind || (kind == BLAME_NONE && factor >= limit))
            self->chosen[chosen++] = rank;
        else
            healthy += factor < limit;
    }
    found->rank_count = chosen;
    found->has_exceptions = healthy > 0;
    return 10 * healthy <= chosen && 2 * chosen > place->count && 2 * blamed >= chosen;
}

static void descend(study *self, const located_rank *members, size_t count, size_t name_start,
                    blame_kind kind);

/* A level that holds the whole job explains nothing, and a switch no more than its only branch. */
static void examine(study *self, const branch *place, blame_kind kind)
{
    culprit found = {.kind = kind,
                     .level = is_node(place) ? LEVEL_NODE : LEVEL_SWITCH,
                     .ranks = self->chosen,
                     .rank_count = choose_blamed(self, place, kind)};
    if (found.rank_count == 0)
        return;
    size_t below = place->name_end + 1;
    bool may_explain =
        place->count < self->run->rank_count && place->name_end > place->name_start &&
        (is_node(place) || first_branch(place->members, place->count, below).count < place->count);
    if (!may_explain || !explains(self, place, &found)) {
        if (!is_node(place)) {
            descend(self, place->members, place->count, below, kind);
            return;
        }
        found.level = LEVEL_RANK;
        found.rank_count = choose_blamed(self, place, kind);
    }
    found.name = WORDS(self, "%.*s", (int)(place->name_end - place->name_start),
                       place->members->path + place->name_start);
    report_culprit(self, &found);
}

static void descend(study *self, const located_rank *members, size_t count, size_t name_start,
                    blame_kind kind)
{
    for (size_t done = 0; done < count;) {
        branch place = first_branch(members + done, count - done, name_start);
        examine(self, &place, kind);
        done += place.count;
    }
}

void find_blamed_places(study *self)
{
    size_t count = self->run->rank_count;
    located_rank *members = ARENA_ARRAY(&self->memory, located_rank, count);
    if (!members)
        return;
    for (uint32_t rank = 0; rank < count; rank++)
        members[rank] = (located_rank){self->run->ranks[rank].place.path, rank};
    qsort(members, count, sizeof *members, compare_paths);
    descend(self, members, count, 0, BLAME_SLOW);
    descend(self, members, count, 0, BLAME_FROZEN);
}
