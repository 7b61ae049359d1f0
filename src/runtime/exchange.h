/* Bulk that goes between peers, and never through the root: sums, and parcels.
 *
 * In a *sum*, each of some ranks gives a part for every slice, and the total of a slice reaches one
 * of them, its owner. The parts are added on their way, so whatever the number of ranks, none sends
 * more than its own parts, or receives more than a few times that. They are 64-bit words, and so
 * their order doesn't matter. A sum waits for all of its members. To go on without one, the root
 * begins another, which ends any earlier one.
 *
 * A *parcel* goes with the next task that its receiver is given, and is lost if that is cancelled.
 */
#ifndef COVEY_RUNTIME_EXCHANGE_H
#define COVEY_RUNTIME_EXCHANGE_H

#include "src/runtime/mailbox.h"

enum { EXCHANGE_SLICE_LIMIT = 32 };

/* Slice s is owned by members[s]. */
typedef struct {
    uint64_t number; /* from coordinator_new_sum() */
    const int *members;
    size_t member_count, slice_count; /* there are no more slices than members */
} sum_plan;

enum { NO_RANK = -1 };

/* The place of a member in the adding of one slice. */
typedef struct {
    int32_t next;  /* the member that gets what it has added, or NO_RANK for the owner */
    int32_t parts; /* that it adds, its own included */
} sum_route;

sum_route exchange_route(const sum_plan *plan, size_t member, size_t slice);

/* For a task, whose `posts` leave once it is done. Both take the content of what they are given. */
void exchange_post_parts(buffer *posts, const sum_plan *plan, size_t member, buffer *parts);
void exchange_post_parcel(buffer *posts, int peer, buffer *parcel);

size_t exchange_posted_bytes(const buffer *posts);
void exchange_drop_posts(buffer *posts);

/* A rank's side, on its main thread. Set `mail`, and zero the rest. */
typedef struct {
    mailbox *mail;
    uint64_t number; /* of the latest sum */
    struct partial_sum {
        buffer words;
        int32_t added;
        sum_route route; /* zeroed until the rank's own part has come */
    } slices[EXCHANGE_SLICE_LIMIT];
    buffer total;   /* of the slice that this rank owns, once it is complete */
    buffer parcels; /* each as buffer_put_sized() writes it */
} exchange;

/* Takes a task's posts. */
covey_status exchange_send(exchange *self, buffer *posts, covey_error *error);

/* For a MESSAGE_PEER, whose body it may take. */
covey_status exchange_hear(exchange *self, message *received, covey_error *error);

void exchange_release(exchange *self);

#endif
