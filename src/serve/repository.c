#include "src/serve/repository.h"

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/table/parse/reading.h"

#include <stdlib.h>

/* A file is read once it has stayed the same from one look to the next. */
static const double LOOK_SECONDS = 0.1;

/* Drift is judged on so many rows at least, and a column is not named again for so long. */
enum { JUDGED_ROWS = 200, QUIET_SECONDS = 600 };

void served_model_return(served_model *lent)
{
    if (!lent || --lent->users > 0)
        return;
    for (size_t i = 0; lent->predictors && i < lent->predictor_count; i++)
        covey_predictor_free(lent->predictors[i]);
    lexicon_release(&lent->inputs);
    model_free(lent->model);
    arena_release(&lent->memory);
    pthread_mutex_destroy(&lent->tally_lock);
    free(lent);
}

static covey_status fill(served_model *made, const char *path, covey_error *error)
{
    TRY(model_read(path, &made->model, error));
    const schema *features = &made->model->levels[0].features;
    made->version = model_version_of(made->model);
    made->predictors = ARENA_ARRAY(&made->memory, covey_predictor *, made->predictor_count);
    made->has_drifted = ARENA_ARRAY(&made->memory, bool, features->count);
    made->quiet_until = ARENA_ARRAY(&made->memory, double, features->count);
    made->tally = drift_tally_make(made->model, &made->memory);
    if (made->memory.failed)
        return NO_MEMORY(error);
    for (uint32_t f = 0; f < features->count; f++)
        TRY(lexicon_add(&made->inputs, features->columns[f].name, f, error));
    return predictor_create_in_order(made->model, &made->predictors[0], error);
}

static covey_status load(const repository *self, const char *path, served_model **loaded,
                         covey_error *error)
{
    *loaded = calloc(1, sizeof **loaded);
    if (!*loaded)
        return NO_MEMORY(error);
    (*loaded)->users = 1;
    (*loaded)->predictor_count = self->workers;
    pthread_mutex_init(&(*loaded)->tally_lock, NULL);
    covey_status status = fill(*loaded, path, error);
    if (status != COVEY_OK) {
        served_model_return(*loaded);
        *loaded = NULL;
    }
    return status;
}

static bool is_unchanged(file_stamp one, file_stamp other)
{
    return one.is_file == other.is_file &&
           (!one.is_file || (stamps_agree(one, other) && one.mode == other.mode));
}

static void reload_if_changed(repository *self, model_slot *slot)
{
    file_stamp before = slot->seen;
    slot->seen = stamp_of_path(slot->path);
    if (is_unchanged(slot->seen, slot->tried) || !is_unchanged(slot->seen, before))
        return;
    slot->tried = slot->seen;
    served_model *loaded, *replaced = NULL;
    covey_error outcome = {0};
    outcome.status = load(self, slot->path, &loaded, &outcome);
    ++*(loaded ? &slot->reloads : &slot->failed_reloads);
    pthread_mutex_lock(&self->lock);
    if (loaded) {
        replaced = slot->current;
        slot->current = loaded;
    }
    slot->news = outcome;
    slot->has_news = true;
    pthread_mutex_unlock(&self->lock);
    served_model_return(replaced);
}

static void *keep_up_to_date(void *user)
{
    repository *self = user;
    while (self->is_reloading) {
        for (size_t i = 0; i < self->count; i++)
            reload_if_changed(self, &self->slots[i]);
        clock_sleep(LOOK_SECONDS);
    }
    return NULL;
}

static model_slot *slot_named(const repository *self, const char *name, suggestion *nearest)
{
    for (size_t i = 0; i < self->count; i++) {
        if (strcmp(self->slots[i].name, name) == 0)
            return &self->slots[i];
        if (nearest)
            suggestion_offer(nearest, self->slots[i].name);
    }
    return NULL;
}

static covey_status add_slot(repository *self, const char *path, covey_error *error)
{
    model_slot *slot = &self->slots[self->count];
    slot->path = path;
    slot->name = path_stem(path, &self->memory);
    if (!slot->name)
        return NO_MEMORY(error);
    if (!text_is_utf8(slot->name))
        return BAD_INPUT(error, "the name of %s is not UTF-8. Rename the file.", path);
    const model_slot *namesake = slot_named(self, slot->name, NULL);
    if (namesake)
        return BAD_INPUT(error,
                         "%s and %s would both be served as \"%s\". Rename one, or link to it.",
                         namesake->path, path, slot->name);
    slot->tried = slot->seen = stamp_of_path(path);
    TRY(load(self, path, &slot->current, error));
    self->count++;
    return COVEY_OK;
}

covey_status repository_open(repository *self, const char *const *paths, size_t count,
                             size_t workers, covey_error *error)
{
    self->workers = workers;
    self->slots = ARENA_ARRAY(&self->memory, model_slot, count);
    if (!self->slots)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        TRY(add_slot(self, paths[i], error));
    self->is_reloading = true;
    if (pthread_create(&self->reloader, NULL, keep_up_to_date, self) == 0)
        return COVEY_OK;
    self->is_reloading = false;
    return FAIL(error, COVEY_FAILED, "cannot start a thread");
}

served_model *repository_borrow_current(repository *self, model_slot *slot)
{
    pthread_mutex_lock(&self->lock);
    served_model *lent = slot->current;
    lent->users++;
    pthread_mutex_unlock(&self->lock);
    return lent;
}

covey_status repository_borrow(repository *self, const char *name, const char *version,
                               model_slot **slot, served_model **lent, covey_error *error)
{
    *lent = NULL;
    *slot = slot_named(self, name, NULL);
    if (!*slot) {
        excerpt typed = excerpt_of(name);
        suggestion nearest = {.typed = typed.text};
        slot_named(self, typed.text, &nearest);
        return BAD_INPUT(error, "there is no model \"%s\".%s", typed.text, nearest.hint);
    }
    served_model *current = repository_borrow_current(self, *slot);
    if (!*version || strcmp(version, current->version.text) == 0) {
        *lent = current;
        return COVEY_OK;
    }
    error_format(error, COVEY_BAD_INPUT, "the model \"%s\" is at version %s, not %s", name,
                 current->version.text, excerpt_of(version).text);
    served_model_return(current);
    return COVEY_BAD_INPUT;
}

static void judge_drift(served_model *served, const char *name, const listener *audience)
{
    double now = clock_now();
    for (size_t f = 0, place = 0; f < inference_feature_count(served->model); f++) {
        drift_finding found = drift_of(served->model, &served->tally, f, &place);
        served->has_drifted[f] = *found.text;
        if (*found.text && now >= served->quiet_until[f]) {
            listener_warn(audience, "%s: %s", name, found.text);
            served->quiet_until[f] = now + QUIET_SECONDS;
        }
    }
    drift_tally_clear(&served->tally);
}

void repository_tell(repository *self, const listener *audience)
{
    for (model_slot *slot = self->slots; slot < self->slots + self->count; slot++) {
        pthread_mutex_lock(&self->lock);
        bool has_news = slot->has_news;
        covey_error news = slot->news;
        slot->has_news = false;
        pthread_mutex_unlock(&self->lock);

        served_model *served = repository_borrow_current(self, slot);
        if (has_news && news.status == COVEY_OK)
            listener_note(audience, "%s: reloaded, now at version %s", slot->name,
                          served->version.text);
        else if (has_news)
            listener_warn(audience, "%s stays at version %s: %s", slot->name, served->version.text,
                          news.message);
        pthread_mutex_lock(&served->tally_lock);
        if (served->tally.rows >= JUDGED_ROWS)
            judge_drift(served, slot->name, audience);
        pthread_mutex_unlock(&served->tally_lock);
        served_model_return(served);
    }
}

void repository_close(repository *self)
{
    if (atomic_exchange(&self->is_reloading, false))
        pthread_join(self->reloader, NULL);
    for (size_t i = 0; i < self->count; i++)
        served_model_return(self->slots[i].current);
    arena_release(&self->memory);
    pthread_mutex_destroy(&self->lock);
}
