/* Which links of a program were slow, and the node or switch that they have in common. */
#include "src/telemetry/analysis/culprit.h"
#include "src/telemetry/analysis/links.h"
#include "src/telemetry/analysis/wording.h"

#include <string.h>

/* Each takes a look at all links. */
enum { MOST_PLACES = 64 };

/* The first `length` bytes of an end's path, or with 0 that rank alone. */
typedef struct {
    uint32_t end;
    size_t length;
    bool is_slow[2]; /* on the way in, and on the way out */
    size_t explained;
} suspect;

typedef struct {
    study *whole;
    link_account *links;
    size_t count;
} link_search;

static const char *path_of(const study *self, uint32_t rank)
{
    return self->run->ranks[rank].place.path;
}

static bool holds(const study *self, const suspect *place, uint32_t rank)
{
    if (place->length == 0)
        return rank == place->end;
    const char *path = path_of(self, rank);
    return strncmp(path, path_of(self, place->end), place->length) == 0 &&
           (path[place->length] == '/' || path[place->length] == '\0');
}

static bool crosses(const study *self, const suspect *place, const link_account *link, bool *leaves)
{
    *leaves = holds(self, place, link->sender);
    return link->counts && *leaves != holds(self, place, link->receiver);
}

static bool is_open_case(const link_account *link)
{
    return link->blamed.kind == BLAME_SLOW && !link->is_explained;
}

/* A place explains the slow links that leave it if they carry most of what does, and likewise those
 * that enter it. */
static suspect examine(const link_search *all, uint32_t end, size_t length)
{
    suspect place = {.end = end, .length = length};
    double slow_lead[2] = {0};
    size_t open_cases[2] = {0};
    for (const link_account *link = all->links; link < all->links + all->count; link++) {
        bool leaves;
        if (!crosses(all->whole, &place, link, &leaves))
            continue;
        slow_lead[leaves] += link->blamed.kind == BLAME_SLOW ? link->bytes : -link->bytes;
        open_cases[leaves] += is_open_case(link);
    }
    for (size_t way = 0; way < 2; way++) {
        place.is_slow[way] = slow_lead[way] >= 0;
        place.explained += place.is_slow[way] ? open_cases[way] : 0;
    }
    return place;
}

/* Of equals, the lowest on the sender's side is taken. If none explains it, that is the sender. */
static suspect best_suspect(const link_search *all, const link_account *link)
{
    const study *self = all->whole;
    size_t own = self->links->ends_are_ranks ? 0 : strlen(path_of(self, link->sender));
    suspect best = {.end = link->sender, .length = own, .is_slow = {true, true}};
    const uint32_t ends[] = {link->sender, link->receiver};
    for (size_t side = 0; side < 2; side++) {
        const char *path = path_of(self, ends[side]);
        for (size_t length = own ? strlen(path) : 0;; length--) {
            bool leaves, ends_level = !own || path[length] == '/' || path[length] == '\0';
            suspect place = {.end = ends[side], .length = length};
            if (ends_level && crosses(self, &place, link, &leaves)) {
                place = examine(all, ends[side], length);
                best = place.is_slow[leaves] && place.explained > best.explained ? place : best;
            }
            if (length <= 1)
                break;
        }
    }
    return best;
}

/* The blame of the link that lost most. `far_end` is NULL unless all lead to one. */
static blame explain(const link_search *all, const suspect *place, const uint32_t **far_end)
{
    blame worst = {0};
    for (link_account *link = all->links; link < all->links + all->count; link++) {
        bool leaves;
        if (!is_open_case(link) || !crosses(all->whole, place, link, &leaves) ||
            !place->is_slow[leaves])
            continue;
        const uint32_t *other = leaves ? &link->receiver : &link->sender;
        bool is_first = worst.kind == BLAME_NONE;
        *far_end = is_first || (*far_end && **far_end == *other) ? other : NULL;
        link->is_explained = true;
        if (is_first || link->blamed.lost_seconds > worst.lost_seconds)
            worst = link->blamed;
    }
    return worst;
}

static void report_place(const link_search *all, const suspect *place)
{
    study *self = all->whole;
    const uint32_t *far_end = NULL;
    blame worst = explain(all, place, &far_end);
    const char *path = path_of(self, place->end);
    size_t end = place->length ? place->length : strlen(path), name = end;
    while (name > 0 && path[name - 1] != '/')
        name--;
    culprit found = {.kind = BLAME_SLOW,
                     .level = place->length == 0 ? LEVEL_RANK
                              : path[end]        ? LEVEL_SWITCH
                                                 : LEVEL_NODE,
                     .name = WORDS(self, "%.*s", (int)(end - name), path + name),
                     .ranks = self->chosen};
    for (uint32_t rank = 0; rank < self->run->rank_count; rank++)
        if (holds(self, place, rank))
            self->chosen[found.rank_count++] = rank;
    worst.round_seconds = worst.lost_seconds / (double)found.rank_count;
    for (size_t i = 0; i < found.rank_count; i++) {
        self->ranks[found.ranks[i]].blamed = worst;
        self->result->ranks[found.ranks[i]].transfer_factor = worst.factor;
    }
    report_culprit(self, &found);
    if (!far_end || self->findings.failed || self->result->memory.failed)
        return;
    finding *made =
        BUFFER_ITEMS(&self->findings, finding) + BUFFER_COUNT(&self->findings, finding) - 1;
    made->text = WORDS(self, "%s; the fault may also lie with the other end, %s", made->text,
                       place->length ? place_node(&self->run->ranks[*far_end].place)
                                     : words_for_ranks(self, far_end, 1));
}

/* A rank that is slow or frozen is late with its messages too, so its links say nothing. */
static void judge_links(const link_search *all, bool *is_blamed, effort *healthy)
{
    study *self = all->whole;
    const uint32_t *end_of = self->links->end_of;
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        is_blamed[end_of[rank]] |= self->ranks[rank].blamed.kind != BLAME_NONE;
    for (link_account *link = all->links; link < all->links + all->count; link++) {
        link->counts = !is_blamed[link->sender] && !is_blamed[link->receiver];
        if (link->counts)
            link->blamed = judge_windows(self, CAUSE_TRANSFER, link->windows);
        if (link->counts && link->blamed.kind == BLAME_NONE)
            effort_add(&healthy[link->receiver], effort_over(link->windows, 0, WINDOWS));
    }
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        self->result->ranks[rank].transfer_factor = effort_factor(healthy[end_of[rank]]);
}

void find_slow_links(study *self)
{
    if (!self->links)
        return;
    link_search all = {self, BUFFER_ITEMS(&self->links->links, link_account),
                       BUFFER_COUNT(&self->links->links, link_account)};
    bool *is_blamed = ARENA_ARRAY(&self->memory, bool, self->run->rank_count);
    effort *healthy = ARENA_ARRAY(&self->memory, effort, self->run->rank_count);
    if (self->memory.failed || all.count == 0)
        return;
    judge_links(&all, is_blamed, healthy);
    for (size_t i = 0, places = 0; i < all.count && places < MOST_PLACES; i++) {
        if (!is_open_case(&all.links[i]))
            continue;
        suspect place = best_suspect(&all, &all.links[i]);
        report_place(&all, &place);
        places++;
    }
}
