#include "src/runtime/exchange.h"

#include "src/base/words.h"
#include "src/runtime/protocol.h"

enum { COLLECTOR_FAN_IN = 4 };

/* Members form groups that have a collector for each slice, and those left over join the groups in
 * turn. The collectors of a slice form a heap, with the owner at its top. */
sum_route exchange_route(const sum_plan *plan, size_t member, size_t slice)
{
    size_t slices = plan->slice_count, groups = plan->member_count / slices;
    size_t grouped = groups * slices, left_over = plan->member_count - grouped;
    size_t group = member < grouped ? member / slices : (member - grouped) % groups;
    if (member != group * slices + slice)
        return (sum_route){plan->members[group * slices + slice], 1};
    size_t first_below = size_min(group * COLLECTOR_FAN_IN + 1, groups);
    size_t parts = slices + left_over / groups + (group < left_over % groups) +
                   size_min(groups - first_below, COLLECTOR_FAN_IN);
    return (sum_route){group > 0 ? plan->members[(group - 1) / COLLECTOR_FAN_IN * slices + slice]
                                 : NO_RANK,
                       (int32_t)parts};
}

/* The trailer of a MESSAGE_PEER. A parcel's is zeroed. */
typedef struct {
    uint64_t number, slice;
} part_label;

typedef struct {
    part_label label;
    sum_route route;
    buffer body;
} post;

static void add_post(buffer *posts, post added)
{
    buffer_put(posts, &added, 1, sizeof added);
    if (posts->failed)
        buffer_release(&added.body);
}

void exchange_post_parts(buffer *posts, const sum_plan *plan, size_t member, buffer *parts)
{
    for (size_t slice = 0; slice < plan->slice_count; slice++)
        add_post(posts, (post){{plan->number, slice},
                               exchange_route(plan, member, slice),
                               buffer_take(&parts[slice])});
}

void exchange_post_parcel(buffer *posts, int peer, buffer *parcel)
{
    add_post(posts, (post){.route.next = peer, .body = buffer_take(parcel)});
}

size_t exchange_posted_bytes(const buffer *posts)
{
    size_t bytes = 0;
    for (size_t i = 0; i < BUFFER_COUNT(posts, post); i++)
        bytes += BUFFER_ITEMS(posts, post)[i].body.size;
    return bytes;
}

void exchange_drop_posts(buffer *posts)
{
    for (size_t i = 0; i < BUFFER_COUNT(posts, post); i++)
        buffer_release(&BUFFER_ITEMS(posts, post)[i].body);
    buffer_release(posts);
}

static void drop_sum(exchange *self)
{
    for (size_t slice = 0; slice < EXCHANGE_SLICE_LIMIT; slice++) {
        buffer_release(&self->slices[slice].words);
        self->slices[slice] = (struct partial_sum){0};
    }
    buffer_release(&self->total);
}

/* May take `part`. `own` is its route if it is this rank's, and otherwise NULL. */
static covey_status add_part(exchange *self, part_label label, buffer *part, const sum_route *own,
                             covey_error *error)
{
    if (label.number < self->number)
        return COVEY_OK;
    if (label.number > self->number)
        drop_sum(self);
    self->number = label.number;
    struct partial_sum *sum = &self->slices[label.slice];
    if (sum->added++ == 0)
        sum->words = buffer_take(part);
    else if (part->size == sum->words.size)
        words_add(BUFFER_ITEMS(part, uint64_t), BUFFER_COUNT(part, uint64_t),
                  BUFFER_ITEMS(&sum->words, uint64_t));
    else
        return FAIL(error, COVEY_FAILED, "the ranks' parts of a sum differ in size");
    if (own)
        sum->route = *own;
    if (sum->added != sum->route.parts)
        return COVEY_OK;
    if (sum->route.next == NO_RANK)
        self->total = buffer_take(&sum->words);
    else
        message_send(self->mail, sum->route.next, MESSAGE_PEER, &sum->words, &label, sizeof label);
    return COVEY_OK;
}

covey_status exchange_send(exchange *self, buffer *posts, covey_error *error)
{
    covey_status status = buffer_status(posts, error);
    for (size_t i = 0; status == COVEY_OK && i < BUFFER_COUNT(posts, post); i++) {
        post *next = &BUFFER_ITEMS(posts, post)[i];
        if (next->label.number > 0)
            status = add_part(self, next->label, &next->body, &next->route, error);
        else
            message_send(self->mail, next->route.next, MESSAGE_PEER, &next->body, &next->label,
                         sizeof next->label);
    }
    exchange_drop_posts(posts);
    return status;
}

covey_status exchange_hear(exchange *self, message *received, covey_error *error)
{
    part_label label;
    message_strip(&received->body, &label, sizeof label);
    if (label.number > 0)
        return add_part(self, label, &received->body, NULL, error);
    buffer_put_sized(&self->parcels, received->body.data, received->body.size);
    return buffer_status(&self->parcels, error);
}

void exchange_release(exchange *self)
{
    drop_sum(self);
    buffer_release(&self->parcels);
}
