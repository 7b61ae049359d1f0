#include "ensembles/model_join.h"

#include "ensembles/inference.h"

/* Of each output. With the limit on bytes, these bound a model over any number of updates. */
enum { JOINED_MEMBER_LIMIT = 24 };
static const double LEAST_WEIGHT = 0.005;

bool model_flatten(covey_model *model)
{
    size_t feeders = 0;
    double handed = 0;
    for (const model_member *each = model->members; each < model->members + model->member_count;
         each++) {
        feeders += each->level == 0;
        handed += each->level > 0 ? each->weight : 0;
    }
    for (size_t i = 0; i < feeders; i++)
        model->members[i].weight += handed / (double)feeders;
    model->member_count = feeders;
    model->level_count = 1;
    model->temperature = 1;
    model->target.is_never_negative = false;
    memset(model->offsets, 0, sizeof model->offsets);
    return handed > 0;
}

uint32_t *map_classes(const target_encoding *earlier, const target_encoding *later, arena *memory)
{
    uint32_t *places = ARENA_ARRAY(memory, uint32_t, earlier->class_count);
    for (size_t k = 0; places && k < earlier->class_count; k++)
        places[k] = (uint32_t)(earlier->class_values
                                   ? target_class_of_number(later, earlier->class_values[k])
                                   : target_class_of_text(later, earlier->labels[k]));
    return places;
}

typedef struct {
    const join_request *request;
    arena memory;
    trained_member *members;
    const model_member **origins;
    size_t count, earlier_count;
    feature_set generated; /* of both models */
    bool *is_seen;         /* for each of its columns */
} joining;

static covey_status list_members(joining *self, const covey_model *source, covey_error *error)
{
    const covey_model *added = self->request->added;
    const uint32_t *places = map_classes(&source->target, &added->target, &self->memory);
    size_t own = source->generated.own_count;
    size_t shift = source == added ? self->request->earlier->generated.columns.count - own : 0;
    for (const model_member *each = source->members; each < source->members + source->member_count;
         each++) {
        double share = self->request->added_shares[each->output];
        size_t classes = each->classes.count > 0 ? each->classes.count : source->target.class_count;
        uint32_t *known = ARENA_ARRAY(&self->memory, uint32_t, classes);
        cursor *fitted = ARENA_ARRAY(&self->memory, cursor, each->fold_count);
        cursor folds = {shift > 0
                            ? arena_copy(&self->memory, each->fitted.next, each->fitted.left, 1)
                            : each->fitted.next,
                        each->fitted.left, false};
        if (self->memory.failed)
            return NO_MEMORY(error);
        for (size_t k = 0; k < classes; k++)
            known[k] = places[each->classes.count > 0 ? each->classes.places[k] : k];
        for (size_t fold = 0, count; fold < each->fold_count; fold++) {
            cursor view = fitted[fold] = cursor_sized(&folds);
            uint32_t *position = (uint32_t *)view_take(&view, &count);
            for (size_t f = 0; shift > 0 && f < count; f++)
                position[f] += position[f] >= own ? (uint32_t)shift : 0;
        }
        self->origins[self->count] = each;
        self->members[self->count++] =
            (trained_member){.spec = each->spec,
                             .output = each->output,
                             .weight = each->weight * (source == added ? share : 1 - share),
                             .fold_count = each->fold_count,
                             .fitted = fitted,
                             .importance = source->importance,
                             .classes = {known, classes < added->target.class_count ? classes : 0}};
    }
    return COVEY_OK;
}

/* An output keeps a member at least, and one that has every class. */
static bool is_spare(const joining *self, size_t index)
{
    const trained_member *member = &self->members[index];
    for (const trained_member *other = self->members; other < self->members + self->count; other++)
        if (other != member && other->weight > 0 && other->output == member->output &&
            other->classes.count == 0)
            return member->weight > 0;
    return false;
}

static double worth_of(const joining *self, size_t index)
{
    return self->members[index].weight / (double)self->origins[index]->fitted.left;
}

/* Of the members that have a weight, and the generated features that they see. */
static size_t kept_bytes(const joining *self)
{
    const feature_set *set = &self->generated;
    size_t bytes = 0;
    memset(self->is_seen, false, set->columns.count);
    for (size_t i = 0; i < self->count; i++) {
        const trained_member *each = &self->members[i];
        bytes += each->weight > 0 ? self->origins[i]->fitted.left : 0;
        for (size_t fold = 0, count; each->weight > 0 && fold < each->fold_count; fold++) {
            cursor fitted = each->fitted[fold];
            const uint32_t *position = view_take(&fitted, &count);
            for (size_t f = 0; f < count; f++)
                self->is_seen[position[f]] = true;
        }
    }
    for (size_t e = 0; e < set->entry_count; e++)
        bytes += self->is_seen[set->entries[e].first] ? set->entries[e].stored.left : 0;
    return bytes;
}

static bool drop_one(joining *self)
{
    size_t bytes = kept_bytes(self), kept[1 + QUANTILE_LIMIT] = {0}, worst = SIZE_MAX;
    for (size_t i = 0; i < self->count; i++)
        kept[self->members[i].output] += self->members[i].weight > 0;
    for (size_t i = 0; i < self->earlier_count; i++) {
        const trained_member *each = &self->members[i];
        bool is_too_much = bytes > self->request->byte_limit ||
                           kept[each->output] > JOINED_MEMBER_LIMIT || each->weight < LEAST_WEIGHT;
        if (is_too_much && is_spare(self, i) &&
            (worst == SIZE_MAX || worth_of(self, i) < worth_of(self, worst)))
            worst = i;
    }
    if (worst != SIZE_MAX)
        self->members[worst].weight = 0;
    return worst != SIZE_MAX;
}

static void prune(joining *self)
{
    while (drop_one(self))
        continue;
    double totals[1 + QUANTILE_LIMIT] = {0};
    for (size_t i = 0; i < self->count; i++)
        totals[self->members[i].output] += self->members[i].weight;
    for (size_t i = 0; i < self->count; i++)
        self->members[i].weight /= totals[self->members[i].output];
}

static covey_status join(joining *self, model_parts parts, covey_model **joined, covey_error *error)
{
    const covey_model *earlier = self->request->earlier, *added = self->request->added;
    size_t count = earlier->member_count + added->member_count;
    cursor first = earlier->generated.stored, second = added->generated.stored;
    uint8_t *entries = ARENA_ARRAY(&self->memory, uint8_t, first.left + second.left);
    self->members = ARENA_ARRAY(&self->memory, trained_member, count);
    self->origins = ARENA_ARRAY(&self->memory, const model_member *, count);
    if (self->memory.failed)
        return NO_MEMORY(error);
    memcpy(mempcpy(entries, first.next, first.left), second.next, second.left);
    if (feature_set_read(&added->levels[0], (cursor){entries, first.left + second.left, false},
                         &self->memory, &self->generated) != COVEY_OK)
        return NO_MEMORY(error);
    self->is_seen = ARENA_ARRAY(&self->memory, bool, self->generated.columns.count);
    TRY(list_members(self, earlier, error));
    self->earlier_count = self->count;
    TRY(list_members(self, added, error));
    prune(self);
    parts.members = self->members;
    parts.member_count = self->count;
    parts.generated = &self->generated;
    TRY(model_build(&parts, joined, error));
    for (size_t i = 0, kept = 0; i < self->count; i++)
        if (self->members[i].weight > 0)
            (*joined)->members[kept++].score = self->origins[i]->score;
    return COVEY_OK;
}

covey_status model_join(const join_request *request, model_parts parts, covey_model **joined,
                        covey_error *error)
{
    joining self = {.request = request};
    covey_status status = join(&self, parts, joined, error);
    arena_release(&self.memory);
    return status;
}
