#include "coding/product/ledger.h"

typedef struct {
    uint64_t ticket;
    uint64_t told_with; /* the first task whose order listed it, or 0 */
} litter_entry;

static void move_window(ledger *book)
{
    while (book->first_unstored < book->segment_count &&
           book->segments[book->first_unstored].stored)
        book->first_unstored++;
    if (book->first_unstored == book->segment_count)
        return;
    const segment *next = &book->segments[book->first_unstored].place;
    const product_rules *rules = &book->cut->rules;
    book->first_open = next->first_panel;
    book->open_end = size_min(next->end_panel + rules->window, rules->panels);
    schedule_open_until(book->plan, book->open_end);
}

static void link_segments(ledger *book, const segment *places)
{
    for (size_t i = 0; i < book->segment_count; i++) {
        book->segments[i].place = places[i];
        for (size_t panel = places[i].first_panel; panel < places[i].end_panel; panel++) {
            bool needs = ledger_overlap(book, i, panel).rows > 0;
            book->segments[i].missing += needs;
            book->panels[panel].unstored += needs;
        }
    }
}

covey_status ledger_begin(ledger *book, const tiling *cut, const code_scheme *scheme,
                          page_grid pages, schedule *plan, arena *memory, covey_error *error)
{
    const product_rules *rules = &cut->rules;
    matrix_block last = cut->panels[rules->panels - 1];
    buffer places = {0};
    segments_cut(cut, pages, rules->ranks, &places);
    size_t count = BUFFER_COUNT(&places, segment);
    *book = (ledger){.cut = cut,
                     .scheme = scheme,
                     .plan = plan,
                     .columns = last.column + last.columns,
                     .panels = ARENA_ARRAY(memory, panel_record, rules->panels),
                     .segments = ARENA_ARRAY(memory, segment_record, count),
                     .segment_count = count,
                     .litter = ARENA_ARRAY(memory, buffer, rules->ranks)};
    holding *shares = ARENA_ARRAY(memory, holding, size_product(rules->panels, rules->shares));
    bool failed = memory->failed || places.failed;
    if (!failed)
        link_segments(book, BUFFER_ITEMS(&places, segment));
    buffer_release(&places);
    if (failed)
        return NO_MEMORY(error);
    for (size_t panel = 0; panel < rules->panels; panel++)
        book->panels[panel].shares = shares + panel * rules->shares;
    move_window(book);
    return decoder_create(scheme, scheme->shares, &book->judge, error);
}

void ledger_drop(ledger *book, holding result)
{
    if (result.ticket)
        buffer_put(&book->litter[result.rank], &(litter_entry){result.ticket, 0}, 1,
                   sizeof(litter_entry));
}

static void let_go(ledger *book, holding *result)
{
    ledger_drop(book, *result);
    *result = (holding){0};
}

static void let_shares_go(ledger *book, size_t panel)
{
    for (size_t share = 0; share < book->cut->rules.shares; share++)
        let_go(book, &book->panels[panel].shares[share]);
    book->panels[panel].decodable = false;
}

/* Tells the segments that the panel has come, or gone. */
static void count_panel(ledger *book, size_t panel, bool has_come)
{
    for (size_t i = book->first_unstored;
         i < book->segment_count && book->segments[i].place.first_panel <= panel; i++) {
        size_t *missing = &book->segments[i].missing;
        if (ledger_overlap(book, i, panel).rows > 0)
            *missing = has_come ? *missing - 1 : *missing + 1;
    }
    book->whole_count = has_come ? book->whole_count + 1 : book->whole_count - 1;
}

void ledger_add_decoded(ledger *book, size_t panel, holding result)
{
    let_shares_go(book, panel);
    book->panels[panel].whole = result;
    count_panel(book, panel, true);
}

void ledger_distrust(ledger *book, size_t panel)
{
    let_shares_go(book, panel);
    schedule_reopen(book->plan, panel);
}

/* Whether shares decode well depends only on which they are. */
static covey_status judge_shares(ledger *book, size_t panel, covey_error *error)
{
    panel_record *record = &book->panels[panel];
    decoder_reset(book->judge);
    for (size_t share = 0; share < book->cut->rules.shares; share++)
        if (record->shares[share].ticket)
            decoder_offer(book->judge, share, (matrix){0});
    record->decodable = decoder_is_ready(book->judge);
    if (record->decodable)
        schedule_complete(book->plan, panel);
    else if (schedule_has_enough(book->plan, panel) && !schedule_want_more(book->plan, panel))
        return FAIL(error, COVEY_FAILED,
                    "all the shares of the %s code together don't decode accurately. Pass a "
                    "smaller --split, or another --code.",
                    code_name(book->scheme->kind));
    return COVEY_OK;
}

covey_status ledger_add_share(ledger *book, const duty *done, covey_error *error)
{
    holding result = {done->rank, done->ticket};
    if (done->whole || split_products(book->scheme->split) == 1) {
        schedule_complete(book->plan, done->panel);
        ledger_add_decoded(book, done->panel, result);
        return COVEY_OK;
    }
    book->panels[done->panel].shares[done->share] = result;
    return judge_shares(book, done->panel, error);
}

void ledger_note_stored(ledger *book, size_t index)
{
    segment_record *record = &book->segments[index];
    record->stored = true;
    book->stored_count++;
    for (size_t panel = record->place.first_panel; panel < record->place.end_panel; panel++)
        if (ledger_overlap(book, index, panel).rows > 0 && --book->panels[panel].unstored == 0)
            let_go(book, &book->panels[panel].whole);
    move_window(book);
}

static bool is_on(holding result, size_t rank)
{
    return result.ticket && result.rank == rank;
}

covey_status ledger_lose(ledger *book, size_t rank, covey_error *error)
{
    for (size_t panel = book->first_open; panel < book->open_end; panel++) {
        panel_record *record = &book->panels[panel];
        if (is_on(record->whole, rank)) {
            let_go(book, &record->whole);
            count_panel(book, panel, false);
            schedule_restart(book->plan, panel);
        }
        bool lost_shares = false;
        for (size_t share = 0; share < book->cut->rules.shares; share++) {
            if (!is_on(record->shares[share], rank))
                continue;
            let_go(book, &record->shares[share]);
            schedule_forget(book->plan, panel, share);
            lost_shares = true;
        }
        if (lost_shares)
            TRY(judge_shares(book, panel, error));
    }
    return COVEY_OK;
}

void ledger_list_litter(ledger *book, holding task, buffer *tickets)
{
    buffer *litter = &book->litter[task.rank];
    tickets->failed |= litter->failed;
    for (size_t i = 0; i < BUFFER_COUNT(litter, litter_entry); i++) {
        litter_entry *entry = &BUFFER_ITEMS(litter, litter_entry)[i];
        entry->told_with = entry->told_with ? entry->told_with : task.ticket;
        buffer_put_u64(tickets, entry->ticket);
    }
}

void ledger_note_done(ledger *book, holding task)
{
    buffer *litter = &book->litter[task.rank];
    litter_entry *entries = BUFFER_ITEMS(litter, litter_entry);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(litter, litter_entry); i++)
        if (entries[i].told_with == 0 || entries[i].told_with > task.ticket)
            entries[kept++] = entries[i];
    litter->size = kept * sizeof *entries;
}

void ledger_release(ledger *book)
{
    for (size_t rank = 0; book->litter && rank < book->cut->rules.ranks; rank++)
        buffer_release(&book->litter[rank]);
    decoder_free(book->judge);
}
