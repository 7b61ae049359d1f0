#include "src/telemetry/analysis/links.h"

#include "src/base/order.h"
#include "src/telemetry/analysis/effort.h"

#include <stdlib.h>
#include <string.h>

/* Smaller messages all take about as long as one of this size. */
enum { SMALL_PACKET = 1 << 12 };

/* Seconds that a healthy message may seem to take: clocks differ, and a crowded rank must first get
 * its core. */
static const double HEALTHY_DELAY = 0.001, QUEUED_DELAY = 0.003;

/* Bytes a second, of gigabit Ethernet. Two ends have no other link to be compared with. */
static const double SLOWEST_NETWORK = 1e8;

static int compare_places(const void *a, const void *b)
{
    const rank_facts *first = *(const rank_facts *const *)a,
                     *second = *(const rank_facts *const *)b;
    int order = strcmp(first->place.path, second->place.path);
    return order ? order : ORDER(first, second);
}

bool links_begin(study *self)
{
    const rank_facts *facts = self->run->ranks;
    size_t ranks = self->run->rank_count;
    struct link_study *all = ARENA_ARRAY(&self->memory, struct link_study, 1);
    const rank_facts **order = ARENA_ARRAY(&self->memory, const rank_facts *, ranks);
    uint32_t *numbers = ARENA_ARRAY(&self->memory, uint32_t, 2 * ranks);
    if (self->memory.failed)
        return false;
    for (size_t rank = 0; rank < ranks; rank++)
        order[rank] = &facts[rank];
    qsort((void *)order, ranks, sizeof(const rank_facts *), compare_places);
    *all = (struct link_study){.end_of = numbers,
                               .size_of = numbers + ranks,
                               .ends_are_ranks =
                                   strcmp(order[0]->place.path, order[ranks - 1]->place.path) == 0};
    for (size_t i = 0, first = 0; i < ranks; i++) {
        if (all->ends_are_ranks || strcmp(order[i]->place.path, order[first]->place.path) != 0)
            first = i;
        all->end_count += first == i;
        all->end_of[order[i] - facts] = (uint32_t)(order[first] - facts);
        all->size_of[order[first] - facts]++;
    }
    self->links = all;
    return true;
}

static sample message_sample(const study *self, const span *message)
{
    const uint32_t *end_of = self->links->end_of;
    if (message->family >= self->run->rank_count ||
        end_of[message->family] == end_of[message->rank])
        return (sample){0};
    double bytes = fmax((double)message->bytes, SMALL_PACKET);
    double seconds = amount(message->transfer_seconds);
    account_key key = {.rank = end_of[message->rank],
                       .thread = end_of[message->family],
                       .family = (uint32_t)ilogb(bytes) / 2};
    return (sample){key, seconds > 0 ? bytes : 0, seconds, seconds};
}

/* If the receiver came last, the message may have gone part of its way before. */
static bool was_seen_whole(const span *message)
{
    return message->wait_seconds > 0;
}

bool links_survey(study *self, const span *message)
{
    return !was_seen_whole(message) || enter(&self->parts->paces[CAUSE_TRANSFER],
                                             message_sample(self, message), &self->links->latest);
}

static void take_paces(study *self)
{
    const buffer *accounts = &self->parts->paces[CAUSE_TRANSFER].accounts;
    for (size_t i = 0; i < BUFFER_COUNT(accounts, account); i++) {
        const account *one = &BUFFER_ITEMS(accounts, account)[i];
        self->links->paces[one->key.family] = one->pace;
    }
    self->links->has_paces = true;
}

/* A size that only slow links carried whole has no pace, and the slowest network's stands in. */
static double expected_seconds(const study *self, sample taken, const span *message)
{
    const struct link_study *all = self->links;
    double pace = all->paces[taken.key.family],
           slowest = all->size_of[taken.key.rank] / SLOWEST_NETWORK;
    if (pace == 0 || (all->end_count == 2 && pace > slowest))
        pace = slowest;
    bool crowded = self->ranks[message->rank].crowded || self->ranks[message->family].crowded;
    return fmax(pace * taken.work, fmin(taken.seconds, crowded ? QUEUED_DELAY : HEALTHY_DELAY));
}

static link_account *link_between(struct link_study *all, uint32_t sender, uint32_t receiver)
{
    bookmark found = book_find(&all->index, (account_key){.rank = receiver, .thread = sender});
    if (found > BUFFER_COUNT(&all->links, link_account))
        buffer_put(&all->links, &(link_account){.sender = sender, .receiver = receiver}, 1,
                   sizeof(link_account));
    return found && !all->links.failed ? &BUFFER_ITEMS(&all->links, link_account)[found - 1] : NULL;
}

bool links_measure(study *self, const span *message)
{
    sample taken = message_sample(self, message);
    if (taken.work == 0)
        return true;
    if (!self->links->has_paces)
        take_paces(self);
    link_account *link = link_between(self->links, taken.key.thread, taken.key.rank);
    if (!link)
        return false;
    double expected = expected_seconds(self, taken, message);
    if (!was_seen_whole(message))
        expected = fmin(expected, taken.seconds);
    double weight = amount(message->work) / self->links->size_of[link->receiver];
    spread(self, link->windows, message,
           (effort){(float)(weight * taken.seconds), (float)(weight * expected), 1});
    if (!was_seen_whole(message))
        return true;
    float factor = (float)(taken.seconds / expected);
    if (link->last_factor > 0)
        jitter_add(&self->parts->jitter[CAUSE_TRANSFER], factor / link->last_factor);
    link->last_factor = factor;
    link->bytes += amount(message->work) * taken.work;
    return true;
}

void links_release(study *self)
{
    if (!self->links)
        return;
    book_release(&self->links->index);
    buffer_release(&self->links->links);
}
