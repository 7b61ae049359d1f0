#include "src/predict/divided/part_policy.h"

#include "src/runtime/pace.h"

/* What taking on a part is thought to cost. */
static const double TAKEOVER_SECONDS = 0.25, LOADED_BYTES_PER_SECOND = 2e8;

typedef struct {
    int rank; /* of the latest copy */
    double started;
    bool finished;
} task_state;

/* How long tasks have taken, from being handed out to their result. */
typedef struct {
    double count, mean;
} turnaround;

/* The tasks of one part, which start in the order of their blocks. */
typedef struct {
    size_t first_unfinished, first_unstarted;
    turnaround usual;
} lane;

typedef enum { FOREIGN, OWN, TAKEN_ON } relation;

typedef struct {
    relation *relations; /* to each lane */
    size_t bytes;        /* of the parts that are not foreign */
    size_t latest_part;
    size_t slots, running;
    bool silent, is_idle;
    double idle_since, idled; /* since it last took on a part */
} rank_state;

typedef struct {
    part_rules rules;
    size_t last_step;
    lane *lanes;
    task_state *tasks;
    size_t *steps_done; /* of each block */
    rank_state *ranks;
    turnaround usual;
} pipeline;

static size_t task_number(const pipeline *self, size_t block, size_t part)
{
    return block * (self->last_step + 1) + part;
}

static size_t fresh_task(const pipeline *self, size_t part)
{
    size_t block = self->lanes[part].first_unstarted;
    size_t awaited =
        part == self->last_step ? part : self->rules.division->parts[part].earlier_parts;
    bool is_ready = block < self->rules.block_count &&
                    block < self->lanes[self->last_step].first_unfinished + self->rules.window &&
                    self->steps_done[block] >= awaited;
    return is_ready ? task_number(self, block, part) : NOTHING_TO_RUN;
}

static size_t stuck_task(const pipeline *self, size_t part, int rank, double now)
{
    const lane *queue = &self->lanes[part];
    double expected = queue->usual.count > 0 ? queue->usual.mean : self->usual.mean;
    for (size_t block = queue->first_unfinished; block < queue->first_unstarted; block++) {
        const task_state *task = &self->tasks[task_number(self, block, part)];
        if (!task->finished && task->rank != rank &&
            (self->ranks[task->rank].silent || pace_is_overdue(expected, now - task->started)))
            return task_number(self, block, part);
    }
    return NOTHING_TO_RUN;
}

/* A stuck task comes first, since it holds up the window. */
static size_t task_in(const pipeline *self, size_t part, int rank, double now)
{
    return size_min(stuck_task(self, part, rank, now), fresh_task(self, part));
}

static bool may_take_on(const pipeline *self, const rank_state *helper, size_t part, double now)
{
    const model_part *wanted = &self->rules.division->parts[part];
    if (helper->bytes == 0 || self->ranks[wanted->owner].silent)
        return true;
    size_t displaced = helper->bytes + wanted->bytes > self->rules.capacity ? helper->bytes : 0;
    double price = TAKEOVER_SECONDS + (double)(wanted->bytes + displaced) / LOADED_BYTES_PER_SECOND;
    return helper->idled + (now - helper->idle_since) >= price;
}

static size_t earliest_task(const pipeline *self, int rank, relation among, double now)
{
    const rank_state *asking = &self->ranks[rank];
    size_t earliest = NOTHING_TO_RUN;
    for (size_t part = 0; part <= self->last_step; part++)
        if (asking->relations[part] == among &&
            (among != FOREIGN || may_take_on(self, asking, part, now)))
            earliest = size_min(earliest, task_in(self, part, rank, now));
    return earliest;
}

static bool must_swap(const pipeline *self, const rank_state *asking)
{
    return asking->bytes > self->rules.capacity;
}

/* A rank that swaps parts stays with one for as long as it can, so that a load serves a window. */
static size_t choose_held(const pipeline *self, int rank, double now)
{
    const rank_state *asking = &self->ranks[rank];
    size_t task = task_in(self, self->last_step, rank, now);
    if (task == NOTHING_TO_RUN && must_swap(self, asking))
        task = task_in(self, asking->latest_part, rank, now);
    if (task == NOTHING_TO_RUN)
        task = earliest_task(self, rank, OWN, now);
    return task != NOTHING_TO_RUN ? task : earliest_task(self, rank, TAKEN_ON, now);
}

static void give_back_parts(const pipeline *self, rank_state *helper)
{
    for (size_t part = 0; part < self->last_step; part++)
        if (helper->relations[part] == TAKEN_ON) {
            helper->relations[part] = FOREIGN;
            helper->bytes -= self->rules.division->parts[part].bytes;
        }
}

static void turn_to_part(pipeline *self, rank_state *asking, size_t part)
{
    if (part != asking->latest_part && must_swap(self, asking))
        give_back_parts(self, asking);
    asking->latest_part = part;
    if (asking->relations[part] != FOREIGN)
        return;
    asking->relations[part] = TAKEN_ON;
    asking->bytes += self->rules.division->parts[part].bytes;
    asking->idled = 0;
    ++*self->rules.takeovers;
}

static void start(pipeline *self, size_t task, int rank, double now)
{
    part_task started = part_task_of(self->rules.division, task);
    rank_state *asking = &self->ranks[rank];
    if (started.block == self->lanes[started.part].first_unstarted)
        self->lanes[started.part].first_unstarted++;
    else
        self->ranks[self->tasks[task].rank].running--;
    self->tasks[task] = (task_state){.rank = rank, .started = now};
    asking->running++;
    asking->idled += asking->is_idle ? now - asking->idle_since : 0;
    asking->is_idle = false;
    if (started.part != self->last_step)
        turn_to_part(self, asking, started.part);
}

static size_t next(void *state, int rank, double now)
{
    pipeline *self = state;
    rank_state *asking = &self->ranks[rank];
    size_t task = choose_held(self, rank, now);
    if (task == NOTHING_TO_RUN && asking->running < asking->slots) {
        asking->idle_since = asking->is_idle ? asking->idle_since : now;
        asking->is_idle = true;
        task = earliest_task(self, rank, FOREIGN, now);
    }
    if (task != NOTHING_TO_RUN)
        start(self, task, rank, now);
    return task;
}

static void turnaround_add(turnaround *usual, double seconds)
{
    usual->mean += (seconds - usual->mean) / ++usual->count;
}

static void finish(pipeline *self, size_t task, double now)
{
    part_task ended = part_task_of(self->rules.division, task);
    lane *queue = &self->lanes[ended.part];
    self->tasks[task].finished = true;
    self->ranks[self->tasks[task].rank].running--;
    self->steps_done[ended.block]++;
    turnaround_add(&queue->usual, now - self->tasks[task].started);
    turnaround_add(&self->usual, now - self->tasks[task].started);
    while (queue->first_unfinished < queue->first_unstarted &&
           self->tasks[task_number(self, queue->first_unfinished, ended.part)].finished)
        queue->first_unfinished++;
}

static void hear(void *state, const pool_news *news)
{
    pipeline *self = state;
    if (news->kind == NEWS_JOINED)
        self->ranks[news->rank].slots = news->slots;
    else if (news->kind == NEWS_SILENT || news->kind == NEWS_BACK)
        self->ranks[news->rank].silent = news->kind == NEWS_SILENT;
    else if (news->kind == NEWS_FINISHED)
        finish(self, news->task, news->now);
}

covey_status part_policy_create(part_rules rules, size_t ranks, arena *memory, pool_policy *policy,
                                covey_error *error)
{
    size_t parts = rules.division->part_count, lanes = parts + 1;
    relation *relations = ARENA_ARRAY(memory, relation, ranks * lanes);
    pipeline made = {.rules = rules,
                     .last_step = parts,
                     .lanes = ARENA_ARRAY(memory, lane, lanes),
                     .tasks = ARENA_ARRAY(memory, task_state, rules.block_count * lanes),
                     .steps_done = ARENA_ARRAY(memory, size_t, rules.block_count),
                     .ranks = ARENA_ARRAY(memory, rank_state, ranks)};
    *policy = (pool_policy){
        .next = next, .hear = hear, .self = arena_copy(memory, &made, 1, sizeof made)};
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t rank = 0; rank < ranks; rank++) {
        made.ranks[rank] = (rank_state){.relations = relations + rank * lanes,
                                        .bytes = division_bytes_of(rules.division, (int)rank),
                                        .latest_part = parts};
        made.ranks[rank].relations[parts] = OWN;
    }
    for (size_t part = 0; part < parts; part++)
        made.ranks[rules.division->parts[part].owner].relations[part] = OWN;
    return COVEY_OK;
}
