#include "src/train/refit.h"

static size_t usable_rows(const training_data *data, size_t shard)
{
    return shard == ALL_SHARDS ? data->design.rows
                               : training_data_view_shard(data, shard).labels.usable_rows;
}

/* Of a fit that was cut short, the last round is taken for the best. */
static covey_status list_refit(const fitting *first, const listed_member *member, member_spec *spec,
                               member_list *refits, covey_error *error)
{
    const listed_fit *fit = &first->list->fits[member->first_fit];
    double most = fit->outcome.cut_short ? 0 : member_list_cost(first->list, fit).rounds;
    TRY(spec_without_stopping(member->spec, (double)size_max(fit->outcome.rounds, 1), most, spec,
                              error));
    listed_member again = *member;
    fit_shape shape = fit->shape;
    again.spec = spec;
    shape.chosen_rows = usable_rows(first->data, member->shard);
    shape.held_out_rows = 0;
    return member_list_add(refits, first->data, again, REFIT_FOLD, fit->order.seed, &shape, error);
}

static covey_status refit(const fitting *first, member_list *refits, arena *memory,
                          covey_error *error)
{
    member_list *list = first->list;
    member_spec *specs = ARENA_ARRAY(memory, member_spec, list->member_count);
    size_t *origins = ARENA_ARRAY(memory, size_t, list->member_count);
    if (memory->failed)
        return NO_MEMORY(error);
    for (int distributed = 0; distributed < 2; distributed++)
        for (size_t i = 0; i < list->member_count; i++) {
            const listed_member *member = &list->members[i];
            if (member->weight == 0 || member->is_distributed != distributed)
                continue;
            origins[refits->member_count] = i;
            TRY(list_refit(first, member, &specs[refits->member_count], refits, error));
        }
    TRY(fit_forecast_estimate(first->forecast, refits, first->data, error));
    TRY(fitting_run_more(first, refits, time_budget_of(first->job, refits, 1), "refitting", error));
    for (size_t i = 0; i < refits->member_count; i++) {
        listed_fit *old = &list->fits[list->members[origins[i]].first_fit], *new = &refits->fits[i];
        buffer_release(&old->result);
        new->member = old->member;
        new->seconds += old->seconds;
        new->predicted_seconds += old->predicted_seconds;
        *old = *new;
        new->result = (buffer){0};
    }
    return COVEY_OK;
}

covey_status refit_run(const fitting *first, arena *memory, covey_error *error)
{
    member_list refits = {0};
    covey_status status =
        training_data_refits(first->data) ? refit(first, &refits, memory, error) : COVEY_OK;
    member_list_release(&refits);
    return status;
}
