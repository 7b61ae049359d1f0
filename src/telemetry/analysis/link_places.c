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

/* A place explains its slow links if they carry most of what leaves it, or of what enters it. The
 * other way may well be slow too, since its receipts queue behind the data. */
static size_t count_explained(const link_search *all, const suspect *place)
{
    double slow_lead[2] = {0};
    size_t open_cases[2] = {0};
    for (const link_account *link = all->links; link < all->links + all->count; link++) {
        bool leaves;
        if (!crosses(all->whole, place, link, &leaves))
            continue;
        slow_lead[leaves] += link->blamed.kind == BLAME_SLOW ? link->bytes : -link->bytes;
        open_cases[leaves] += is_open_case(link);
    }
    bool explains = (open_cases[0] && slow_lead[0] >= 0) || (open_cases[1] && slow_lead[1] >= 0);
    return explains ? open_cases[0] + open_cases[1] : 0;
}

/* The switch or node `depth` levels from the top, or the node if that lies higher. */
static suspect place_above(const study *self, uint32_t end, size_t depth)
{
    const char *path = path_of(self, end);
    size_t length = strcspn(path, "/");
    for (; depth > 0 && path[length]; depth--)
        length += 1 + strcspn(path + length + 1, "/");
    return (suspect){end, self->links->ends_are_ranks ? 0 : length};
}

static size_t depth_of(const study *self, const suspect *place)
{
    size_t depth = 0;
    for (size_t i = 0; i < place->length; i++)
        depth += path_of(self, place->end)[i] == '/';
    return depth;
}

static const char *name_of(study *self, const suspect *place)
{
    const char *path = path_of(self, place->end);
    size_t end = place->length ? place->length : strlen(path), start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    return WORDS(self, "%.*s", (int)(end - start), path + start);
}

/* Of equals, the lowest on the sender's side is taken. If none explains it, that is the sender. */
static suspect best_suspect(const link_search *all, const link_account *link)
{
    const study *self = all->whole;
    suspect best = place_above(self, link->sender, SIZE_MAX);
    size_t most = 0;
    const uint32_t ends[] = {link->sender, link->receiver};
    for (size_t side = 0; side < 2; side++) {
        suspect lowest = place_above(self, ends[side], SIZE_MAX);
        for (size_t depth = depth_of(self, &lowest) + 1; depth-- > 0;) {
            bool leaves;
            suspect place = place_above(self, ends[side], depth);
            size_t explained =
                crosses(self, &place, link, &leaves) ? count_explained(all, &place) : 0;
            best = explained > most ? place : best;
            most = size_max(most, explained);
        }
    }
    return best;
}

/* Closes the cases of `place`. True if they all lead to `opposite`, which is then as much a
 * suspect.
 */
static bool explain(const link_search *all, const suspect *place, const suspect *opposite)
{
    bool is_one_cut = true, leaves;
    for (link_account *link = all->links; link < all->links + all->count; link++) {
        if (!is_open_case(link) || !crosses(all->whole, place, link, &leaves))
            continue;
        link->is_explained = true;
        is_one_cut &= holds(all->whole, opposite, leaves ? link->receiver : link->sender);
    }
    return is_one_cut;
}

static void report_place(const link_search *all, const link_account *link)
{
    study *self = all->whole;
    suspect place = best_suspect(all, link);
    suspect opposite =
        place_above(self, holds(self, &place, link->sender) ? link->receiver : link->sender,
                    depth_of(self, &place));
    bool is_ambiguous = explain(all, &place, &opposite);
    blame worst = link->blamed;
    culprit found = {.kind = BLAME_SLOW,
                     .level = place.length == 0                        ? LEVEL_RANK
                              : path_of(self, place.end)[place.length] ? LEVEL_SWITCH
                                                                       : LEVEL_NODE,
                     .name = name_of(self, &place),
                     .ranks = self->chosen};
    if (is_ambiguous)
        found.other_end =
            place.length ? name_of(self, &opposite) : words_for_ranks(self, &opposite.end, 1);
    for (uint32_t rank = 0; rank < self->run->rank_count; rank++)
        if (holds(self, &place, rank))
            self->chosen[found.rank_count++] = rank;
    worst.round_seconds = worst.lost_seconds / (double)found.rank_count;
    for (size_t i = 0; i < found.rank_count; i++) {
        self->ranks[found.ranks[i]].blamed = worst;
        self->result->ranks[found.ranks[i]].transfer_factor = worst.factor;
    }
    report_culprit(self, &found);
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

static const link_account *worst_open_case(const link_search *all)
{
    const link_account *worst = NULL;
    for (const link_account *link = all->links; link < all->links + all->count; link++)
        if (is_open_case(link) &&
            (!worst || link->blamed.lost_seconds > worst->blamed.lost_seconds))
            worst = link;
    return worst;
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
    const link_account *worst;
    for (size_t places = 0; places < MOST_PLACES && (worst = worst_open_case(&all)); places++)
        report_place(&all, worst);
}
