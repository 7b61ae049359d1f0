#include "src/train/update/update.h"

#include "ensembles/model_join.h"
#include "src/base/text.h"
#include "src/table/parse/reading.h"
#include "src/table/read/prepare.h"

#include <inttypes.h>

/* In a smaller table, one hold-out would be too few rows to stop and weigh members by. */
enum { FEWEST_ROWS_FOR_ONE_FIT = 5000 };

/* The heaviest members are fitted again, up to the share of the weight that is this many times the
 * growth of the table. The lightest never repay their time. */
static const double WEIGHT_PER_GROWTH = 10, MOST_REFITTED_WEIGHT = 0.85;

/* A member with this weight is fitted twice, where the table has grown enough for all of them. */
static const double DOUBLED_WEIGHT = 0.33;

static covey_status check_options(const covey_options *asked, const target_encoding *target,
                                  covey_error *error)
{
    const char *fixed =
        asked->target && !text_same_folded(asked->target, target->name) ? "--target"
        : asked->task && (strcmp(asked->task, "classify") == 0) != (target->class_count > 0)
            ? "--task"
        : asked->loss                          ? "--loss"
        : asked->quantiles                     ? "--quantiles"
        : asked->monotone.count > 0            ? "--monotone"
        : asked->text.count > 0                ? "--text"
        : asked->reading.categorical.count > 0 ? "--categorical"
        : asked->reading.ignore.count > 0      ? "--ignore"
                                               : NULL;
    if (fixed)
        return BAD_INPUT(
            error, "--update takes %s from the earlier model. Drop it, or train without --update.",
            fixed);
    if (asked->oof || asked->stack || (asked->preset && strcmp(asked->preset, "best") == 0))
        return BAD_INPUT(error,
                         "--oof, --stack and --preset best can't apply together with --update");
    return COVEY_OK;
}

covey_status update_begin(model_update *self, const covey_options *asked, covey_error *error)
{
    TRY(model_read(asked->update, &self->earlier, error));
    const target_encoding *target = &self->earlier->target;
    const lineage *origin = &self->earlier->origin;
    TRY(check_options(asked, target, error));
    covey_options *options = &self->options;
    *options = *asked;
    options->target = target->name;
    options->task = target->class_count > 0 ? "classify" : "regress";
    options->loss = target->objective_text;
    options->metric = asked->metric || !target->metric ? asked->metric : target->metric->name;
    options->weight = asked->weight ? asked->weight : origin->weight.name;
    options->group = asked->group || asked->time ? asked->group : origin->group;
    options->time = asked->group || asked->time ? asked->time : origin->time;
    options->seed = random_derive(asked->seed, origin->updates);
    for (size_t k = 0; k < target->quantile_count; k++)
        options->quantiles =
            arena_printf(&self->memory, "%s%s%s", options->quantiles ? options->quantiles : "",
                         k > 0 ? "," : "", text_from_number(target->quantiles[k]).text);
    return self->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

static void add_column(column *columns, size_t *count, const char *name, column added)
{
    added.name = name;
    if (name &&
        schema_find(&(schema){columns, *count}, name, "", "", &(size_t){0}, NULL) != COVEY_OK)
        columns[(*count)++] = added;
}

covey_status update_prepare_table(model_update *self, const covey_table *table,
                                  read_options reading, size_t shard_limit, const file *target,
                                  covey_error *error)
{
    const covey_model *earlier = self->earlier;
    size_t count = earlier->levels[0].features.count;
    column *columns = ARENA_ARRAY(&self->memory, column, count + 3);
    if (!columns)
        return NO_MEMORY(error);
    for (size_t f = 0; f < count; f++) {
        columns[f] = earlier->levels[0].features.columns[f];
        columns[f].first_level_count = column_first_levels(&columns[f]);
    }
    column plain = {.spread = 1, .deviation = 1}, labels = plain;
    labels.kind = COLUMN_CATEGORY;
    add_column(columns, &count, earlier->target.name, target_as_column(&earlier->target));
    add_column(columns, &count, self->options.weight,
               earlier->origin.weight.name ? earlier->origin.weight : plain);
    add_column(columns, &count, self->options.group, labels);
    reading.target = earlier->target.name;
    reading.weight = self->options.weight;
    return table_prepare_extending(table, &reading, &(schema){columns, count}, shard_limit, target,
                                   error);
}

void update_amend_request(const model_update *self, design_request *request)
{
    request->earlier_features = &self->earlier->levels[0].features;
    request->earlier_roles = self->earlier->origin.roles;
    request->earlier_target = &self->earlier->target;
}

static covey_status refuse_known_rows(const model_update *self, const training_data *data,
                                      covey_error *error)
{
    return BAD_INPUT(error,
                     "%s has no rows that %s has not learned from, so there is nothing to update. "
                     "For a few corrected rows, train without --update.",
                     data->source, self->options.update);
}

/* The rows that came alone since the base are taken to lie next to it. */
static covey_status find_base(model_update *self, training_data *data, covey_error *error)
{
    const lineage *origin = &self->earlier->origin;
    uint64_t rows = data->table.rows;
    for (int at_end = 0; at_end < 2 && rows >= origin->base.rows; at_end++) {
        row_sketch part = {.rows = origin->base.rows};
        TRY(sketch_rows(&data->design, &data->table, at_end ? rows - part.rows : 0, &part, error));
        if (!sketches_agree(&part, &origin->base))
            continue;
        if (rows == origin->base.rows)
            return refuse_known_rows(self, data, error);
        self->kind = rows > origin->input_rows ? UPDATE_GROWN : UPDATE_ANEW;
        data->design.new_rows =
            (row_stretch){at_end ? 0 : origin->input_rows,
                          self->kind == UPDATE_GROWN ? rows - origin->input_rows : 0};
        break;
    }
    return COVEY_OK;
}

/* Where rows repeat, new ones equal earlier ones by chance. A table that may be the grown one gets
 * no benefit of that doubt, since training afresh on it is safe. */
static covey_status find_new_rows(model_update *self, training_data *data, covey_error *error)
{
    const lineage *origin = &self->earlier->origin;
    uint64_t rows = self->sketch.rows = data->table.rows;
    self->kind = UPDATE_ALONE;
    TRY(sketch_rows(&data->design, &data->table, 0, &self->sketch, error));
    if (origin->base.rows == 0) {
        self->kind = rows < self->earlier->rows ? UPDATE_ALONE : UPDATE_ANEW;
        return COVEY_OK;
    }
    if (sketches_agree(&self->sketch, &origin->latest))
        return refuse_known_rows(self, data, error);
    TRY(find_base(self, data, error));
    bool is_short = rows < origin->input_rows;
    bool overlaps = sketches_overlap(&self->sketch, &origin->base, is_short) ||
                    sketches_overlap(&self->sketch, &origin->latest, is_short);
    if (self->kind != UPDATE_ALONE || !overlaps)
        return COVEY_OK;
    self->kind = UPDATE_ANEW;
    if (!is_short)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "%s has only a part of the rows that %s has learned from, which can't be told "
                     "from new ones. Pass the new rows alone, "
                     "or all rows with the new ones at one end, or train without --update.",
                     data->source, self->options.update);
}

/* Members that learn a new class must see what it differs from. */
static covey_status check_classes(model_update *self, const training_data *data, covey_error *error)
{
    size_t earlier = self->earlier->target.class_count,
           added = data->design.target.class_count - earlier;
    self->present_share =
        earlier > 0 ? 1 - (double)data->design.absent_classes / (double)earlier : 1;
    if (added == 0)
        return COVEY_OK;
    const target_encoding *now = &data->design.target;
    const uint32_t *places = map_classes(&self->earlier->target, now, &self->memory);
    if (!places)
        return NO_MEMORY(error);
    size_t first = 0;
    while (first < earlier && places[first] == first)
        first++;
    excerpt label = excerpt_of(now->labels[first]), known = excerpt_of(now->labels[places[0]]);
    if (self->present_share < 0.5)
        return BAD_INPUT(error,
                         "%s has the new class \"%s\", but rows of only %zu of the %zu earlier "
                         "ones, such as \"%s\". Spell the classes as before, or pass the "
                         "earlier rows too.",
                         data->source, label.text, earlier - data->design.absent_classes, earlier,
                         known.text);
    listener_warn(&self->options.reading.audience,
                  "the model gains the class \"%s\", and goes from %zu classes to %zu", label.text,
                  earlier, now->class_count);
    return COVEY_OK;
}

/* Names the earlier model's members, the heaviest first, until they have this share of its weight.
 */
static covey_status repeat_members(model_update *self, double share, covey_error *error)
{
    const covey_model *earlier = self->earlier;
    text_list *named = &self->options.members;
    named->items = ARENA_ARRAY(&self->memory, const char *, 2 * earlier->member_count);
    if (!named->items)
        return NO_MEMORY(error);
    for (double taken = 0; taken < share;) {
        const char *heaviest = NULL;
        double most = -1;
        for (const model_member *each = earlier->members;
             each < earlier->members + earlier->member_count; each++) {
            double weight = 0;
            for (size_t i = 0; i < earlier->member_count; i++)
                weight += strcmp(earlier->members[i].spec, each->spec) == 0
                              ? earlier->members[i].weight
                              : 0;
            if (each->level == 0 && each->output == 0 && weight > most &&
                !text_list_has(*named, each->spec)) {
                heaviest = each->spec;
                most = weight;
            }
        }
        if (!heaviest)
            break;
        named->items[named->count++] = heaviest;
        if (most > DOUBLED_WEIGHT && share == MOST_REFITTED_WEIGHT)
            named->items[named->count++] = heaviest;
        taken += most;
    }
    return COVEY_OK;
}

const char *update_earlier_preset(const model_update *self)
{
    const lineage *origin = &self->earlier->origin;
    return origin->base.rows > 0 ? origin->preset : "default";
}

static covey_status choose_members(model_update *self, const training_data *data,
                                   covey_error *error)
{
    const covey_model *earlier = self->earlier;
    const char *preset = update_earlier_preset(self);
    if (self->options.members.count > 0 || self->options.preset)
        return COVEY_OK;
    bool has_new_classes = data->design.target.class_count > earlier->target.class_count;
    if (self->kind == UPDATE_GROWN && !has_new_classes) {
        double growth = (double)data->design.new_rows.count / (double)earlier->origin.input_rows;
        return repeat_members(self, fmin(WEIGHT_PER_GROWTH * growth, MOST_REFITTED_WEIGHT), error);
    }
    self->options.preset = preset && strcmp(preset, "best") == 0 ? "default" : preset;
    return preset ? COVEY_OK : repeat_members(self, INFINITY, error);
}

covey_status update_plan(model_update *self, training_data *data, covey_error *error)
{
    const listener *audience = &self->options.reading.audience;
    TRY(find_new_rows(self, data, error));
    if (self->kind == UPDATE_GROWN)
        listener_note(audience, "%s has the earlier rows, and %" PRIu64 " new ones", data->source,
                      data->design.new_rows.count);
    else if (self->kind == UPDATE_ALONE)
        listener_note(audience, "%s has new rows alone", data->source);
    else
        listener_note(audience,
                      "no member is reused, since the earlier rows can't be told from the new: %s",
                      self->earlier->origin.base.rows > 0
                          ? "they are not at one end of the table, unchanged and in their order"
                          : "the model has no record of them");
    TRY(check_classes(self, data, error));
    return choose_members(self, data, error);
}

bool update_shares_hold_out(const model_update *self, const training_data *data)
{
    return self->kind == UPDATE_GROWN && self->options.folds == 0 &&
           data->design.rows >= FEWEST_ROWS_FOR_ONE_FIT;
}

void update_release(model_update *self)
{
    model_free(self->earlier);
    arena_release(&self->memory);
}
