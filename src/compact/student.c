#include "src/compact/student.h"

#include "ensembles/dense/network.h"
#include "ensembles/spec.h"
#include "src/compact/lesson.h"

enum { TREES, NETWORK, KIND_COUNT };

/* With more classes, a tree for each of them buys far less than a network's weights do. */
enum { MOST_BOOSTED_OUTPUTS = 4 };

/* Of the bytes, beside trees. */
static const double NETWORK_SHARE = 0.3;

/* A generated feature may bring their bytes up to this many times its share of a first fit's gain,
 * as a share of the budget. One with NEEDED_IMPORTANCE is kept whatever its size. */
static const double ROOM_PER_IMPORTANCE = 20, MOST_FEATURE_SHARE = 0.6;
static const double NEEDED_IMPORTANCE = 0.15, LEAST_IMPORTANCE = 0.002;

enum { TREE_LEAVES = 128, FEWEST_TREES = 100, MOST_TREES = 1500, LEAF_BYTES = 20 };
enum {
    NETWORK_VISITS = 12000000,
    MOST_EPOCHS = 200,
    WIDEST_LAYER = 256,
    LAYER_STEP = 8,
    WAVES = 8
};
enum { WEIGHT_STEPS = 10, PILOT_ROWS = 30000 };

typedef struct {
    const student_request *request;
    const lesson *taught;
    member_spec spec;
    size_t threads;
    buffer fitted; /* empty for a kind that takes no part */
    double *importance;
    float *outputs; /* for the held-out rows */
    arena memory;
    covey_error outcome;
} student_member;

typedef struct {
    const student_request *request;
    arena memory;
    training_design design;
    feature_set set; /* the teacher's, with the directions of its training */
    feature_view view;
    student_member members[1 + QUANTILE_LIMIT][KIND_COUNT];
    trained_member trained[(1 + QUANTILE_LIMIT) * KIND_COUNT];
    size_t trained_count;
} school;

static covey_status fit_member(student_member *self, const feature_view *view, covey_error *error)
{
    const lesson *taught = self->taught;
    problem posed = {view->posed.features, taught->goal};
    self->importance = ARENA_ARRAY(&self->memory, double, posed.features.count);
    self->outputs = ARENA_ARRAY(&self->memory, float, taught->held_out.rows *posed.goal.width);
    if (self->memory.failed)
        return NO_MEMORY(error);
    task_control control = {0};
    fit_request request = {.posed = &posed,
                           .settings = self->spec.settings,
                           .seed = self->request->options->seed,
                           .shard = taught->rows,
                           .chosen = taught->all,
                           .chosen_count = taught->rows.rows.rows,
                           .threads = self->threads,
                           .control = &control};
    TRY(self->spec.kind->fit(
        &request, &(fit_result){.fitted = &self->fitted, .importance = self->importance}, error));
    const void *model;
    if (self->spec.kind->load(&posed, cursor_over(&self->fitted), &self->memory, &model) !=
        COVEY_OK)
        return NO_MEMORY(error);
    return self->spec.kind->predict(model, &taught->held_out, self->outputs, error);
}

static void release_member(student_member *self)
{
    buffer_release(&self->fitted);
    arena_release(&self->memory);
}

/* Sets the view to the own features, and the entries that are `kept`, or all if that is NULL. */
static covey_status look_at(school *self, const bool *kept, covey_error *error)
{
    const feature_set *set = &self->set;
    uint32_t *position = ARENA_ARRAY(&self->memory, uint32_t, set->columns.count);
    size_t count = 0;
    for (uint32_t c = 0; position && c < set->columns.count; c++)
        if (c < set->own_count ? !column_is_text_alone(&set->columns.columns[c])
                               : !kept || kept[feature_set_entry_of(set, c) - set->entries])
            position[count++] = c;
    return position && view_of_columns(set, self->design.posed.goal, position, count, &self->memory,
                                       &self->view)
               ? COVEY_OK
               : NO_MEMORY(error);
}

static double keep_best_entries(const feature_set *set, const double *shares, double budget,
                                bool *kept)
{
    double bytes = 0;
    for (;;) {
        size_t best = SIZE_MAX;
        for (size_t e = 0; e < set->entry_count; e++) {
            double room = budget * fmin(ROOM_PER_IMPORTANCE * shares[e], MOST_FEATURE_SHARE);
            bool fits = shares[e] >= NEEDED_IMPORTANCE ||
                        (shares[e] >= LEAST_IMPORTANCE &&
                         bytes + (double)set->entries[e].stored.left <= room);
            best = !kept[e] && fits && (best == SIZE_MAX || shares[e] > shares[best]) ? e : best;
        }
        if (best == SIZE_MAX)
            return bytes;
        kept[best] = true;
        bytes += (double)set->entries[best].stored.left;
    }
}

/* By a quick fit on all of them. `*bytes` gets what those that are kept take. */
static covey_status choose_features(school *self, double *bytes, covey_error *error)
{
    const feature_set *set = &self->set;
    double *shares = ARENA_ARRAY(&self->memory, double, set->entry_count), total = 0;
    bool *kept = ARENA_ARRAY(&self->memory, bool, set->entry_count);
    TRY(look_at(self, NULL, error));
    if (set->entry_count == 0 || self->memory.failed)
        return self->memory.failed ? NO_MEMORY(error) : COVEY_OK;
    lesson taught = {0};
    student_member pilot = {.request = self->request,
                            .taught = &taught,
                            .threads = thread_pool_size(self->request->threads)};
    covey_status status =
        spec_parse("gbt:trees=60,rate=0.2,leaves=31,columns=0.5", &pilot.spec, error);
    if (status == COVEY_OK)
        status = lesson_make(self->request->teacher, self->request->set, &self->view, 0, PILOT_ROWS,
                             &taught, error);
    if (status == COVEY_OK)
        status = fit_member(&pilot, &self->view, error);
    for (size_t f = 0; status == COVEY_OK && f < self->view.posed.features.count; f++)
        total += pilot.importance[f];
    for (size_t f = 0; status == COVEY_OK && f < self->view.posed.features.count; f++)
        if (self->view.position[f] >= set->own_count)
            shares[feature_set_entry_of(set, self->view.position[f]) - set->entries] +=
                total > 0 ? pilot.importance[f] / total : 1;
    release_member(&pilot);
    arena_release(&taught.memory);
    TRY(status);
    *bytes = keep_best_entries(set, shares, self->request->bytes, kept);
    return look_at(self, kept, error);
}

static covey_status size_trees(student_member *member, double bytes, covey_error *error)
{
    double leaves = bytes / LEAF_BYTES / (double)member->taught->goal.width;
    double each = fmin(fmax(leaves / FEWEST_TREES, 4), TREE_LEAVES),
           trees = fmin(fmax(leaves / each, 1), MOST_TREES);
    char text[SPEC_TEXT_LIMIT];
    snprintf(text, sizeof text, "gbt:trees=%.0f,leaves=%.0f,rate=0.%02.0f,columns=0.6,patience=0",
             trees, each, fmin(fmax(3000 / trees, 8), 30));
    return spec_parse(text, &member->spec, error);
}

static covey_status size_network(student_member *member, const problem *posed, double bytes,
                                 covey_error *error)
{
    bool is_alone = posed->goal.width > MOST_BOOSTED_OUTPUTS;
    uint32_t width = is_alone ? WIDEST_LAYER : WIDEST_LAYER / 2, waves = is_alone ? 0 : WAVES;
    while (width > LAYER_STEP &&
           (double)(sizeof(float) *
                    network_sizes(posed, &(layer_list){3, {width, width, width}}, waves)
                        .parameter_count) > bytes)
        width -= LAYER_STEP;
    char text[SPEC_TEXT_LIMIT];
    snprintf(text, sizeof text,
             "mlp:hidden=%ux%ux%u,embed=%u,frequency=3,rate=0.01,decay=0.02,dropout=0,epochs=%zu,"
             "patience=0",
             width, width, width, waves,
             size_clamp(NETWORK_VISITS / member->taught->rows.rows.rows, 1, MOST_EPOCHS));
    return spec_parse(text, &member->spec, error);
}

typedef struct {
    student_member *members;
    const feature_view *view;
} fitting_job;

static void fit_kind(void *context, size_t kind, size_t thread)
{
    (void)thread;
    const fitting_job *job = context;
    student_member *member = &job->members[kind];
    if (member->spec.kind)
        member->outcome.status = fit_member(member, job->view, &member->outcome);
}

static covey_status fit_members(school *self, student_member *members, const lesson *taught,
                                double bytes, covey_error *error)
{
    bool has_network = !design_has_directions(&self->design),
         has_trees = !has_network || taught->goal.width <= MOST_BOOSTED_OUTPUTS;
    double network_bytes = has_network * (has_trees ? NETWORK_SHARE : 1) * bytes;
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        members[kind] = (student_member){
            .request = self->request,
            .taught = taught,
            .threads = size_max(thread_pool_size(self->request->threads) - has_network, 1)};
    if (has_trees)
        TRY(size_trees(&members[TREES], bytes - network_bytes, error));
    if (has_network)
        TRY(size_network(&members[NETWORK], &self->view.posed, network_bytes, error));
    thread_pool_run(self->request->threads, KIND_COUNT, fit_kind,
                    &(fitting_job){members, &self->view});
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        if (members[kind].outcome.status != COVEY_OK)
            return FAIL(error, members[kind].outcome.status, "%s", members[kind].outcome.message);
    return COVEY_OK;
}

static covey_status enlist(school *self, const student_member *member, size_t output, double weight,
                           covey_error *error)
{
    buffer joined = {0};
    view_put(&self->view, &joined);
    buffer_put(&joined, member->fitted.data, member->fitted.size, 1);
    cursor fitted = {arena_copy(&self->memory, joined.data, joined.size, 1), joined.size, false};
    self->memory.failed |= joined.failed;
    buffer_release(&joined);
    double *importance = ARENA_ARRAY(&self->memory, double, self->set.own_count);
    self->trained[self->trained_count++] =
        (trained_member){.spec = member->spec.text,
                         .output = output,
                         .weight = weight,
                         .loss = NAN,
                         .fold_count = 1,
                         .fitted = arena_copy(&self->memory, &fitted, 1, sizeof fitted),
                         .importance = importance};
    if (self->memory.failed)
        return NO_MEMORY(error);
    view_credit(&self->view, &self->set, member->importance, importance);
    return COVEY_OK;
}

static covey_status weigh_members(school *self, size_t output, const lesson *taught, double *gap,
                                  covey_error *error)
{
    const student_member *members = self->members[output];
    const float *trees = members[TREES].outputs, *net = members[NETWORK].outputs;
    double best_share = net != NULL;
    *gap = INFINITY;
    for (int step = trees ? 0 : WEIGHT_STEPS; step <= (net ? WEIGHT_STEPS : 0); step++) {
        double share = (double)step / WEIGHT_STEPS,
               found = lesson_gap(taught, trees ? trees : net, net ? net : trees, share);
        best_share = found < *gap ? share : best_share;
        *gap = fmin(*gap, found);
    }
    if (best_share < 1)
        TRY(enlist(self, &members[TREES], output, 1 - best_share, error));
    return best_share > 0 ? enlist(self, &members[NETWORK], output, best_share, error) : COVEY_OK;
}

static covey_status teach_output(school *self, size_t output, double bytes, double *gap,
                                 covey_error *error)
{
    lesson taught = {0};
    covey_status status = lesson_make(self->request->teacher, self->request->set, &self->view,
                                      output, SIZE_MAX, &taught, error);
    if (status == COVEY_OK)
        status = fit_members(self, self->members[output], &taught, bytes, error);
    if (status == COVEY_OK)
        status = weigh_members(self, output, &taught, gap, error);
    arena_release(&taught.memory);
    return status;
}

static covey_status pose(school *self, covey_error *error)
{
    const covey_model *teacher = self->request->teacher;
    const char *roles = teacher->origin.roles;
    self->set = teacher->generated;
    self->design = (training_design){.posed = teacher->levels[0],
                                     .roles = roles,
                                     .target = teacher->target,
                                     .rows = teacher->rows};
    column *columns = arena_copy(&self->memory, self->set.columns.columns, self->set.columns.count,
                                 sizeof *columns);
    self->set.columns.columns = columns;
    for (size_t f = 0; columns && roles && f < self->set.own_count; f++)
        columns[f].direction = (roles[f] == ROLE_RISING) - (roles[f] == ROLE_FALLING);
    return columns ? COVEY_OK : NO_MEMORY(error);
}

/* It keeps the teacher's profile, and its reference rows less the features that are dropped. */
static covey_status inherit(const school *self, covey_model *student, covey_error *error)
{
    const covey_model *teacher = self->request->teacher;
    const chunk *reference = &teacher->reference;
    double *cells =
        ARENA_ARRAY(&student->memory, double, reference->rows *inference_cell_count(student));
    student->reference =
        (chunk){.rows = reference->rows, .width = inference_cell_count(student), .cells = cells};
    if (teacher->profile)
        student->profile = arena_copy(&student->memory, teacher->profile,
                                      profile_size(&teacher->levels[0].features), sizeof(float));
    if (student->memory.failed)
        return NO_MEMORY(error);
    for (const double *row = reference->cells;
         row < reference->cells + reference->rows * reference->width; row += reference->width) {
        cells = mempcpy(cells, row, self->set.own_count * sizeof *cells);
        for (size_t f = 0; f < self->view.posed.features.count; f++)
            if (self->view.position[f] >= self->set.own_count)
                *cells++ = row[self->view.position[f]];
    }
    return COVEY_OK;
}

static covey_status fit(school *self, covey_model **student, double *gap, covey_error *error)
{
    const covey_model *teacher = self->request->teacher;
    const read_options *asked = &self->request->options->reading;
    double feature_bytes = 0, outputs = 1 + (double)teacher->target.quantile_count,
           gaps[1 + QUANTILE_LIMIT] = {0};
    TRY(pose(self, error));
    TRY(choose_features(self, &feature_bytes, error));
    double bytes = fmax(self->request->bytes - feature_bytes, self->request->bytes / 4) / outputs;
    listener_note(&asked->audience, "fitting the small model to %zu rows, made from %zu real ones",
                  self->request->set->taught, self->request->set->real_rows);
    for (size_t output = 0; output <= teacher->target.quantile_count; output++) {
        TRY(stop_check(&asked->stop, error));
        TRY(teach_output(self, output, bytes, &gaps[output], error));
    }
    *gap = gaps[0] * teacher->target.deviation * teacher->target.deviation;
    lineage origin = teacher->origin;
    origin.usual_bytes = 0;
    model_parts parts = {.design = &self->design,
                         .members = self->trained,
                         .member_count = self->trained_count,
                         .temperature = 1,
                         .loss = NAN,
                         .generated = &self->set,
                         .factors = teacher->factors,
                         .origin = origin.base.rows > 0 ? &origin : NULL};
    TRY(model_build(&parts, student, error));
    return inherit(self, *student, error);
}

covey_status student_fit(const student_request *request, covey_model **student, double *gap,
                         covey_error *error)
{
    school self = {.request = request};
    covey_status status = fit(&self, student, gap, error);
    for (size_t output = 0; output <= QUANTILE_LIMIT; output++)
        for (size_t kind = 0; kind < KIND_COUNT; kind++)
            release_member(&self.members[output][kind]);
    arena_release(&self.memory);
    return status;
}
