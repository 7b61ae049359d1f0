#include "src/train/time_budget.h"

#include "src/base/order.h"
#include "src/base/sizes.h"

#include <math.h>
#include <stdlib.h>

/* For starting MPI, the last rounds of overdue fits, combining and writing. */
static const double RESERVED_SECONDS = 0.4, RESERVED_SHARE = 0.06;

/* Tasks don't pack perfectly, and a first member that is too long leaves others a little room. */
static const double USABLE_SHARE = 0.95, FIRST_MEMBERS_SHARE = 0.85;

/* Of the time left, the part that is shared out evenly, whatever the predictions. */
static const double EVEN_SHARE = 0.1;

/* A fit is negligible if all of a rank's fits, were they as short, would take no longer. */
static const double NEGLIGIBLE_SECONDS = 0.1;

typedef struct {
    double seconds, slots;
    double work;        /* of the members kept so far, in seconds of one slot */
    double distributed; /* the seconds of those with span=all */
} capacity;

typedef struct {
    double work, longest;
} member_time;

/* A distributed member keeps every slot busy, but gains about half of what they could give. */
static member_time cost_of(const member_list *list, const listed_member *member, double slots)
{
    member_time cost = {0};
    for (size_t i = 0; i < member->fit_count; i++) {
        const listed_fit *fit = &list->fits[member->first_fit + i];
        double seconds = listed_fit_is_finished(fit) ? 0 : fit->predicted_seconds;
        bool is_distributed = member->is_distributed;
        seconds /= is_distributed ? fmax(slots / 2, 1) : 1;
        cost.work += is_distributed ? seconds * slots : seconds;
        cost.longest = fmax(cost.longest, seconds);
    }
    return cost;
}

static void shrink_estimates(member_list *list, const listed_member *member, double factor)
{
    for (size_t i = 0; i < member->fit_count; i++) {
        task_estimate *estimate = &list->fits[member->first_fit + i].estimate;
        estimate->seconds *= factor;
        estimate->low *= factor;
        estimate->high *= factor;
        estimate->steps *= factor;
    }
}

/* The first member always stays. Its spec may be cut short on other shards too, where there are
 * slots for that: or else these would idle, and the shards' rows go unused. */
static bool admit(capacity *room, member_list *list, const listed_member *member,
                  const listed_member *first)
{
    member_time cost = cost_of(list, member, room->slots);
    if (cost.work == 0)
        return true;
    double total = room->seconds * room->slots, factor = 1;
    if (member == first && cost.work > USABLE_SHARE * total)
        factor = FIRST_MEMBERS_SHARE * total / cost.work;
    if (cost.longest > room->seconds) {
        if (member->spec != first->spec)
            return false;
        factor = fmin(factor, FIRST_MEMBERS_SHARE * room->seconds / cost.longest);
    }
    if (member != first && room->work + factor * cost.work > USABLE_SHARE * total)
        return false;
    shrink_estimates(list, member, factor);
    room->work += factor * cost.work;
    room->distributed += member->is_distributed ? factor * cost.longest : 0;
    return true;
}

/* Specs are listed most useful first, and one spec on every shard beats several on a few. */
static int compare_usefulness(const void *left, const void *right)
{
    const listed_member *a = *(const listed_member *const *)left;
    const listed_member *b = *(const listed_member *const *)right;
    return a->spec != b->spec ? ORDER(a->spec, b->spec) : ORDER(a, b);
}

static covey_status keep_what_fits(capacity *room, member_list *list, arena *memory,
                                   covey_error *error)
{
    const listed_member **ranked = ARENA_ARRAY(memory, const listed_member *, list->member_count);
    bool *kept = ARENA_ARRAY(memory, bool, list->member_count);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < list->member_count; i++)
        ranked[i] = &list->members[i];
    qsort(ranked, list->member_count, sizeof(const listed_member *), compare_usefulness);
    const listed_member *firsts[1 + QUANTILE_LIMIT] = {NULL};
    for (size_t i = 0; i < list->member_count; i++) {
        const listed_member **first = &firsts[ranked[i]->output];
        *first = *first ? *first : ranked[i];
        kept[ranked[i] - list->members] = admit(room, list, ranked[i], *first);
    }
    member_list_keep(list, kept);
    return COVEY_OK;
}

double time_budget_slots(const job_lead *job)
{
    const coordinator *root = &job->root;
    return root->context->size * (double)size_min(coordinator_threads(root), root->context->cores);
}

time_budget time_budget_of(const job_lead *job, const member_list *list, double share)
{
    double limit = job->options->time_limit, now = lead_now(job), distributed = 0, total = 0;
    if (limit == 0)
        return (time_budget){INFINITY, INFINITY};
    double left =
        share * (job->root.record.origin + limit * (1 - RESERVED_SHARE) - RESERVED_SECONDS - now);
    for (const listed_member *each = list->members; each < list->members + list->member_count;
         each++) {
        double work = cost_of(list, each, time_budget_slots(job)).work;
        distributed += each->is_distributed ? work : 0;
        total += work;
    }
    return (time_budget){now + left * (1 - distributed / fmax(total, 1e-9)), now + left};
}

covey_status time_budget_choose_members(time_budget *budget, const job_lead *job, member_list *list,
                                        double share, covey_error *error)
{
    double limit = job->options->time_limit;
    *budget = time_budget_of(job, list, share);
    if (limit == 0)
        return COVEY_OK;
    if (lead_now(job) > job->root.record.origin + limit)
        listener_warn(
            job->audience,
            "reading the table took all of --time-limit, so the model will be a poor one. "
            "Allow more time, or `covey import` the table beforehand.");

    capacity room = {.seconds = fmax(budget->deadline - lead_now(job), 1e-3),
                     .slots = time_budget_slots(job)};
    size_t wanted = list->member_count;
    arena memory = {0};
    covey_status status = keep_what_fits(&room, list, &memory, error);
    arena_release(&memory);
    if (list->member_count < wanted)
        listener_note(job->audience, "--time-limit leaves time for %zu of the %zu members",
                      list->member_count, wanted);
    budget->pooled_deadline = budget->deadline - room.distributed;
    return status;
}

/* With time to spare, a task may use half of it. Without, all tasks shrink alike, but not so
 * far that one long task would ruin others that cost next to nothing. */
double time_budget_allowance(double predicted, double needed, double left, double tasks_per_rank)
{
    double allowed =
        fmax(predicted * left / fmax(needed, 1e-9), EVEN_SHARE * left / fmax(tasks_per_rank, 1));
    if (left > needed)
        allowed = fmax(allowed, predicted + (left - needed) / 2);
    return fmax(fmin(allowed, left), 0);
}

double time_budget_least_allowance(double unshrunk, double tasks_per_rank)
{
    return unshrunk * fmax(tasks_per_rank, 1) <= NEGLIGIBLE_SECONDS ? RESERVED_SECONDS : 0;
}
