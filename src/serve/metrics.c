#include "src/serve/metrics.h"

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/telemetry/export/prometheus.h"

#include <stdlib.h>

static const double latency_bounds[LATENCY_BUCKETS] = {1e-4, 3e-4, 1e-3, 3e-3, 0.01,    0.03,
                                                       0.1,  0.3,  1,    10,   INFINITY};

void metrics_count_answer(server_metrics *self, const repository *models, const exchange *answered)
{
    model_counts *counts =
        &self->models[answered->slot ? (size_t)(answered->slot - models->slots) : models->count];
    counts->answers[answered->is_grpc][answered->code]++;
    if (answered->code != ANSWER_OK)
        return;
    double seconds = clock_now() - answered->received;
    counts->rows += answered->rows;
    counts->seconds += seconds;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        counts->within[i] += seconds <= latency_bounds[i];
}

typedef struct {
    FILE *out;
    const char *metric;
    const char *model;
    const model_slot *slot; /* NULL, as is the next, for the requests that reached none */
    const served_model *served;
    const model_counts *counts;
} series;

/* `labels` has names and values in turn, up to a NULL; or is NULL. */
static void put_sample(const series *to, const char *ending, const char *const *labels,
                       double value)
{
    fprintf(to->out, "%s%s", to->metric, ending);
    prometheus_put_label(to->out, '{', "model", to->model);
    for (; labels && *labels; labels += 2)
        prometheus_put_label(to->out, ',', labels[0], labels[1]);
    fprintf(to->out, "} %s\n", text_from_number(value).text);
}

/* Answers that share a status follow each other. */
static void put_requests(const series *to)
{
    for (size_t is_grpc = 0; is_grpc < 2; is_grpc++) {
        uint64_t count = 0;
        for (answer_code code = 0; code < ANSWER_COUNT; code++) {
            int status = status_of_answer(code).http;
            count += to->counts->answers[is_grpc][code];
            if (code + 1 < ANSWER_COUNT && status_of_answer(code + 1).http == status)
                continue;
            number_text shown = text_from_number(status);
            if (count > 0 || (code == ANSWER_OK && to->slot))
                put_sample(to, "",
                           (const char *[]){"protocol", is_grpc ? "grpc" : "http", "code",
                                            shown.text, NULL},
                           (double)count);
            count = 0;
        }
    }
}

static void put_latency(const series *to)
{
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        number_text bound = text_from_number(latency_bounds[i]);
        put_sample(to, "_bucket",
                   (const char *[]){"le", isinf(latency_bounds[i]) ? "+Inf" : bound.text, NULL},
                   (double)to->counts->within[i]);
    }
    put_sample(to, "_sum", NULL, to->counts->seconds);
    put_sample(to, "_count", NULL, (double)to->counts->within[LATENCY_BUCKETS - 1]);
}

static void put_rows(const series *to)
{
    put_sample(to, "", NULL, (double)to->counts->rows);
}

static void put_batches(const series *to)
{
    put_sample(to, "", NULL, (double)to->slot->batches);
}

static void put_version(const series *to)
{
    put_sample(to, "", (const char *[]){"version", to->served->version.text, NULL}, 1);
}

static void put_reloads(const series *to)
{
    put_sample(to, "", (const char *[]){"outcome", "loaded", NULL}, (double)to->slot->reloads);
    put_sample(to, "", (const char *[]){"outcome", "failed", NULL},
               (double)to->slot->failed_reloads);
}

static void put_drift(const series *to)
{
    const schema *features = &to->served->model->levels[0].features;
    for (size_t f = 0; f < features->count; f++)
        if (to->served->has_drifted[f])
            put_sample(to, "", (const char *[]){"column", features->columns[f].name, NULL}, 1);
}

static const struct {
    const char *name, *type, *help;
    void (*put)(const series *to);
} families[] = {
    {"covey_serve_requests_total", "counter",
     "Requests for inference, and refusals of any call, by HTTP's status.", put_requests},
    {"covey_serve_request_seconds", "histogram",
     "From a request's last byte until its predictions were ready.", put_latency},
    {"covey_serve_rows_total", "counter", "Rows that were predicted.", put_rows},
    {"covey_serve_batches_total", "counter", "Batches into which requests were joined.",
     put_batches},
    {"covey_serve_model_info", "gauge", "Always 1, with the model's version as a label.",
     put_version},
    {"covey_serve_reloads_total", "counter", "Changes of the model's file.", put_reloads},
    {"covey_serve_drifted", "gauge", "1 for each column that has drifted in the latest rows.",
     put_drift},
};

static void put_gauge(FILE *out, const char *name, const char *help, size_t value)
{
    prometheus_put_heading(out, name, "gauge", help);
    fprintf(out, "%s %zu\n", name, value);
}

static void put_all(const server_metrics *self, repository *models, FILE *out)
{
    put_gauge(out, "covey_serve_connections", "Connections that are open.", self->connections);
    put_gauge(out, "covey_serve_held_bytes", "Of the requests and answers that are under way.",
              self->held_bytes);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        prometheus_put_heading(out, families[i].name, families[i].type, families[i].help);
        for (size_t m = 0; m < models->count; m++) {
            model_slot *slot = &models->slots[m];
            served_model *served = repository_borrow_current(models, slot);
            families[i].put(
                &(series){out, families[i].name, slot->name, slot, served, &self->models[m]});
            served_model_return(served);
        }
        if (families[i].put == put_requests)
            put_requests(
                &(series){out, families[i].name, "", NULL, NULL, &self->models[models->count]});
    }
}

void metrics_write(const server_metrics *self, repository *models, buffer *out)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (stream)
        put_all(self, models, stream);
    out->failed |= !stream || fclose(stream) != 0;
    buffer_put(out, text, size, 1);
    free(text);
}

json_t *metrics_summarise(const server_metrics *self, const repository *models)
{
    uint64_t answered = 0, refused = 0, rows = 0;
    for (const model_counts *each = self->models; each <= self->models + models->count; each++) {
        rows += each->rows;
        for (answer_code code = 0; code < ANSWER_COUNT; code++)
            *(code == ANSWER_OK ? &answered : &refused) +=
                each->answers[0][code] + each->answers[1][code];
    }
    return json_pack("{sI sI sI}", "requests", (json_int_t)answered, "refused", (json_int_t)refused,
                     "rows", (json_int_t)rows);
}
