#include "coding/product/schedule.h"

#include "src/base/sizes.h"

#include <math.h>
#include <string.h>

/* The root, and its share. */
enum { LEAD = 0 };

/* A rank helps the root out once the root is this many panels per thread behind it. */
enum { LEAD_BACKLOG = 2 };

/* A root that is late rests this many times as long as its last share took, and then tries again.
 */
static const double LEAD_REST = 4;

/* Whoever fetches from a rank that is behind waits about this long. */
static const double SLOW_FETCH_SECONDS = 0.1;

#define NO_PANEL SIZE_MAX

/* What can be expected of a share of a panel. Each is better than the one before. */
typedef enum { SHARE_OPEN, SHARE_STUCK, SHARE_LATE, SHARE_COMING, SHARE_IN_HAND } prospect;

typedef struct {
    duty *duties;                            /* oldest first */
    size_t duty_count, chore_count, threads; /* the duties include the chores */
    double busy_since;                       /* when it last ended a duty, or got one while idle */
    rank_pace pace;
    bool overdue; /* with its oldest duty */
} participant;

typedef struct {
    size_t results, wanted;
    bool complete, reopened;
} panel_state;

struct schedule {
    product_rules rules;
    arena *memory;
    pace_estimator *paces;
    participant *ranks;
    panel_state *panels;
    size_t first_incomplete, open_end;
    double lead_rests_until;
    uint8_t *prospects; /* a row of shares for each panel */
    bool outdated;      /* the prospects are, but for the shares in hand */
    bool *reachable;    /* working memory, by share */
};

covey_status schedule_create(product_rules rules, arena *memory, schedule **made,
                             covey_error *error)
{
    schedule *plan = ARENA_ARRAY(memory, schedule, 1);
    if (!plan)
        return NO_MEMORY(error);
    *plan = (schedule){.rules = rules,
                       .memory = memory,
                       .paces = pace_create(rules.ranks, memory),
                       .ranks = ARENA_ARRAY(memory, participant, rules.ranks),
                       .panels = ARENA_ARRAY(memory, panel_state, rules.panels),
                       .prospects = arena_alloc(memory, rules.panels, rules.shares),
                       .open_end = rules.window,
                       .reachable = ARENA_ARRAY(memory, bool, rules.shares)};
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t panel = 0; panel < rules.panels; panel++)
        plan->panels[panel].wanted = rules.needed;
    *made = plan;
    return COVEY_OK;
}

covey_status schedule_join(schedule *plan, size_t rank, size_t threads, covey_error *error)
{
    participant *joined = &plan->ranks[rank];
    joined->duties = ARENA_ARRAY(plan->memory, duty, 2 * (threads + 1));
    joined->threads = joined->duties ? threads : 0;
    return joined->duties ? COVEY_OK : NO_MEMORY(error);
}

static double work_of(const schedule *plan, const duty *held)
{
    return plan->rules.work[held->panel] * (double)(held->whole ? plan->rules.needed : 1);
}

static double expected_of(const schedule *plan, const duty *held)
{
    return held->kind == DUTY_SHARE ? pace_expected_seconds(plan->paces, work_of(plan, held))
                                    : held->expected_seconds;
}

void schedule_observe(schedule *plan, size_t rank, bool silent, double now)
{
    participant *who = &plan->ranks[rank];
    double expected = who->duty_count > 0 ? expected_of(plan, who->duties) : 0;
    who->overdue = pace_is_overdue(expected, now - who->busy_since);
    pace_set_silent(plan->paces, (int)rank, silent);
    rank_pace seen = pace_of(plan->paces, (int)rank, expected, now - who->busy_since);
    /* A setup holds up heartbeats, so silence in it counts only once another rank has a result. */
    if (who->threads == 0 && (!silent || pace_typical_speed(plan->paces) == 0))
        seen = PACE_LATE;
    plan->outdated |= seen != who->pace;
    who->pace = seen;
}

static uint8_t *prospects_of(const schedule *plan, size_t panel)
{
    return plan->prospects + panel * plan->rules.shares;
}

static void expect(schedule *plan, const duty *running)
{
    static const uint8_t by_pace[] = {
        [PACE_PROMPT] = SHARE_COMING, [PACE_LATE] = SHARE_LATE, [PACE_STUCK] = SHARE_STUCK};
    if (running->kind != DUTY_SHARE || running->cancelled)
        return;
    uint8_t *known = &prospects_of(plan, running->panel)[running->share];
    *known = (uint8_t)size_max(*known, by_pace[plan->ranks[running->rank].pace]);
}

/* Only prompt ranks recompute, so when there is none the root must count as one. */
static void keep_one_prompt(schedule *plan)
{
    for (size_t rank = 0; rank < plan->rules.ranks; rank++)
        if (plan->ranks[rank].pace == PACE_PROMPT)
            return;
    plan->ranks[LEAD].pace = PACE_PROMPT;
}

static void update_prospects(schedule *plan)
{
    if (!plan->outdated)
        return;
    keep_one_prompt(plan);
    size_t shares = plan->rules.shares;
    for (size_t i = plan->first_incomplete * shares; i < plan->open_end * shares; i++)
        if (plan->prospects[i] != SHARE_IN_HAND)
            plan->prospects[i] = SHARE_OPEN;
    for (size_t rank = 0; rank < plan->rules.ranks; rank++)
        for (size_t i = 0; i < plan->ranks[rank].duty_count; i++)
            expect(plan, &plan->ranks[rank].duties[i]);
    plan->outdated = false;
}

rank_pace schedule_pace(schedule *plan, size_t rank)
{
    update_prospects(plan);
    return plan->ranks[rank].pace;
}

void schedule_open_until(schedule *plan, size_t end)
{
    plan->open_end = size_clamp(end, plan->open_end, plan->rules.panels);
}

static size_t own_share(const schedule *plan, size_t rank, size_t panel)
{
    size_t others = plan->rules.ranks - 1;
    if (rank != LEAD && others > 1)
        rank = 1 + (rank - 1 + plan->rules.turns[panel]) % others;
    return rank % size_max(plan->rules.shares, 1);
}

/* Where several ranks own a share, a prompt one backs up another that is behind. */
static bool is_free_for_owner(const schedule *plan, size_t rank, size_t panel)
{
    prospect known = prospects_of(plan, panel)[own_share(plan, rank, panel)];
    return known == SHARE_OPEN || (known < SHARE_COMING && plan->ranks[rank].pace == PACE_PROMPT &&
                                   plan->rules.shares < plan->rules.ranks);
}

static bool is_short(const schedule *plan, size_t panel)
{
    const uint8_t *prospects = prospects_of(plan, panel);
    size_t expected = 0;
    for (size_t share = 0; share < plan->rules.shares; share++)
        expected += prospects[share] >= SHARE_COMING;
    return !plan->panels[panel].complete && expected < plan->panels[panel].wanted;
}

/* True if ranks of this pace or better can complete the panel. Marks the shares they can give. */
static bool is_within_reach(const schedule *plan, size_t panel, rank_pace slowest)
{
    const uint8_t *prospects = prospects_of(plan, panel);
    prospect least = slowest == PACE_PROMPT ? SHARE_COMING : SHARE_LATE;
    for (size_t share = 0; share < plan->rules.shares; share++)
        plan->reachable[share] = prospects[share] >= least;
    plan->reachable[LEAD] |= prospects[LEAD] == SHARE_OPEN; /* it is anyone's */
    for (size_t rank = 0; rank < plan->rules.ranks; rank++)
        plan->reachable[own_share(plan, rank, panel)] |=
            plan->ranks[rank].pace <= slowest && is_free_for_owner(plan, rank, panel);
    size_t count = 0;
    for (size_t share = 0; share < plan->rules.shares; share++)
        count += plan->reachable[share];
    return count >= plan->panels[panel].wanted;
}

/* A rank that is behind takes the panel that will be wanted last, unless one depends on it. */
static size_t panel_for_own_share(const schedule *plan, size_t rank)
{
    rank_pace own = plan->ranks[rank].pace;
    size_t last = NO_PANEL;
    for (size_t panel = plan->first_incomplete; panel < plan->open_end; panel++) {
        if (!is_free_for_owner(plan, rank, panel) || !is_short(plan, panel))
            continue;
        if (own == PACE_PROMPT || (own == PACE_LATE && !is_within_reach(plan, panel, PACE_PROMPT)))
            return panel;
        last = panel;
    }
    return last;
}

/* Looks for another rank's share, in the panels before `end`. A rank helps the root only once its
 * own share is in, so that freezing can't take two shares from one panel. */
static bool choose_foreign_share(const schedule *plan, size_t end, duty *chosen)
{
    for (size_t panel = plan->first_incomplete; panel < end; panel++) {
        if (!is_short(plan, panel))
            continue;
        *chosen = (duty){.rank = chosen->rank, .panel = panel, .share = LEAD};
        const uint8_t *prospects = prospects_of(plan, panel);
        if (prospects[LEAD] == SHARE_OPEN &&
            prospects[own_share(plan, chosen->rank, panel)] == SHARE_IN_HAND)
            return true;
        if (is_within_reach(plan, panel, PACE_LATE))
            continue;
        while (plan->reachable[chosen->share])
            chosen->share++;
        chosen->recomputes = true;
        return true;
    }
    return false;
}

static bool choose(const schedule *plan, size_t rank, duty *chosen)
{
    const participant *who = &plan->ranks[rank];
    size_t own = panel_for_own_share(plan, rank);
    size_t backlog = LEAD_BACKLOG * size_max(plan->ranks[LEAD].threads, 1);
    size_t end = own == NO_PANEL ? plan->open_end : own + 1 - size_min(own + 1, backlog);
    chosen->rank = rank;
    if (who->pace == PACE_PROMPT && choose_foreign_share(plan, end, chosen))
        return true;
    if (own == NO_PANEL)
        return false;
    *chosen = (duty){.rank = rank, .panel = own, .share = own_share(plan, rank, own)};
    chosen->backs_up = prospects_of(plan, own)[chosen->share] != SHARE_OPEN;
    return true;
}

/* A duty in the queue hides the round trip to the root, but ties its share to a rank that may turn
 * out slow. So the root, ranks of unknown speed and the last panel go without. */
static bool may_queue(const schedule *plan, const duty *chosen)
{
    return chosen->rank != LEAD && plan->ranks[chosen->rank].pace == PACE_PROMPT &&
           pace_speed(plan->paces, (int)chosen->rank) > 0 &&
           (plan->rules.panels - chosen->panel) * plan->rules.needed > plan->rules.ranks;
}

static duty *enqueue(schedule *plan, duty added, double now)
{
    participant *who = &plan->ranks[added.rank];
    if (who->duty_count == 0)
        who->busy_since = now;
    who->chore_count += added.kind != DUTY_SHARE;
    who->duties[who->duty_count] = added;
    return &who->duties[who->duty_count++];
}

duty *schedule_next(schedule *plan, size_t rank, double now)
{
    participant *who = &plan->ranks[rank];
    size_t shares = who->duty_count - who->chore_count;
    if (who->threads == 0 || shares > who->threads)
        return NULL;
    if (schedule_pace(plan, rank) != PACE_PROMPT && rank == LEAD && now < plan->lead_rests_until)
        return NULL;
    duty chosen;
    if (!choose(plan, rank, &chosen) || (shares == who->threads && !may_queue(plan, &chosen)))
        return NULL;
    duty *started = enqueue(plan, chosen, now);
    started->whole = plan->panels[chosen.panel].reopened;
    started->expected_seconds = expected_of(plan, started);
    expect(plan, started);
    return started;
}

double schedule_load(const schedule *plan, size_t rank)
{
    const participant *who = &plan->ranks[rank];
    bool has_room = who->threads > 0 && who->chore_count <= who->threads;
    return has_room ? (double)who->duty_count / (double)who->threads : INFINITY;
}

void schedule_add_chore(schedule *plan, duty chore, double now)
{
    enqueue(plan, chore, now);
}

/* A short share only shows whether a rank that is behind has recovered, if others can do without.
 */
static bool is_worth_fetching(schedule *plan, const duty *ended)
{
    return schedule_pace(plan, ended->rank) == PACE_PROMPT ||
           expected_of(plan, ended) > SLOW_FETCH_SECONDS ||
           !is_within_reach(plan, ended->panel, PACE_PROMPT);
}

bool schedule_end(schedule *plan, size_t rank, uint64_t ticket, bool finished, double seconds,
                  double now, duty *ended)
{
    participant *who = &plan->ranks[rank];
    size_t index = 0;
    while (who->duties[index].ticket != ticket)
        index++;
    *ended = who->duties[index];
    who->duty_count--;
    memmove(who->duties + index, who->duties + index + 1, (who->duty_count - index) * sizeof(duty));
    who->busy_since = now;
    who->overdue = false;
    who->chore_count -= ended->kind != DUTY_SHARE;
    if (ended->kind != DUTY_SHARE)
        return false;
    pace_note(plan->paces, (int)rank, work_of(plan, ended), seconds, finished);
    if (rank == LEAD)
        plan->lead_rests_until = now + LEAD_REST * seconds;

    uint8_t *known = &prospects_of(plan, ended->panel)[ended->share];
    if (!finished || ended->cancelled || plan->panels[ended->panel].complete ||
        *known == SHARE_IN_HAND)
        return false;
    if (!is_worth_fetching(plan, ended)) {
        plan->outdated = true;
        return false;
    }
    *known = SHARE_IN_HAND;
    plan->panels[ended->panel].results++;
    return true;
}

bool schedule_has_enough(const schedule *plan, size_t panel)
{
    return plan->panels[panel].results >= plan->panels[panel].wanted;
}

bool schedule_want_more(schedule *plan, size_t panel)
{
    return ++plan->panels[panel].wanted <= plan->rules.shares;
}

void schedule_complete(schedule *plan, size_t panel)
{
    plan->panels[panel].complete = true;
    while (plan->first_incomplete < plan->rules.panels &&
           plan->panels[plan->first_incomplete].complete)
        plan->first_incomplete++;
}

void schedule_forget(schedule *plan, size_t panel, size_t share)
{
    uint8_t *known = &prospects_of(plan, panel)[share];
    plan->panels[panel].results -= *known == SHARE_IN_HAND;
    plan->panels[panel].complete = false;
    *known = SHARE_OPEN;
    plan->first_incomplete = size_min(plan->first_incomplete, panel);
    plan->outdated = true;
}

void schedule_restart(schedule *plan, size_t panel)
{
    for (size_t share = 0; share < plan->rules.shares; share++)
        schedule_forget(plan, panel, share);
}

void schedule_reopen(schedule *plan, size_t panel)
{
    schedule_restart(plan, panel);
    plan->panels[panel] = (panel_state){.wanted = 1, .reopened = true};
}

const duty *schedule_next_needless(schedule *plan, size_t rank)
{
    participant *who = &plan->ranks[rank];
    bool must_rest = rank == LEAD && who->overdue && schedule_pace(plan, LEAD) != PACE_PROMPT;
    for (duty *held = who->duties; held && held < who->duties + who->duty_count; held++) {
        if (held->kind == DUTY_SHARE && !held->cancelled &&
            (must_rest || plan->panels[held->panel].complete)) {
            held->cancelled = true;
            plan->outdated |= must_rest;
            return held;
        }
    }
    return NULL;
}
