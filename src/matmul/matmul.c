/* The product job: the root checks the operands and chooses a method, and the ranks compute either
 * shares of panels, or all together through ScaLAPACK. */
#include "coding/algebra/split.h"
#include "coding/scalapack/file_product.h"
#include "src/matmul/code_choice.h"
#include "src/matmul/matmul_output.h"

#include <covey/matmul.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    covey_context *context;
    product_state product;

    /* The root's. */
    const covey_matrix *a, *b, *c;
    job_lead *job;
    matmul_output output;
    product_shape shape;
    const code_kind *kind; /* NULL for ScaLAPACK */
    code_split split;
    size_t tolerate;
    product_report report;
} multiplication;

static covey_status refuse_shapes(const matrix_reader *a, const matrix_reader *b,
                                  const covey_options *options, covey_error *error)
{
    bool flip_b = a->columns == b->columns || (a->rows != b->rows && a->rows == b->columns);
    bool flip_a = a->columns != b->columns && (a->rows == b->rows || flip_b);
    static const char *const advice[2][2] = {
        {" They would fit with neither transposed.", " They would fit with --transpose-b alone."},
        {" They would fit with --transpose-a alone.",
         " They would fit with --transpose-a and --transpose-b."}};
    return BAD_INPUT(
        error,
        "the shapes don't fit: %s%s is %zu x %zu and %s%s is %zu x %zu, but needs "
        "%zu rows.%s",
        a->name, options->transpose_a ? ", transposed," : "", a->rows, a->columns, b->name,
        options->transpose_b ? ", transposed," : "", b->rows, b->columns, a->columns,
        flip_a || flip_b ? advice[options->transpose_a != flip_a][options->transpose_b != flip_b]
                         : "");
}

static covey_status open_operands(multiplication *self, covey_error *error)
{
    const covey_options *options = self->job->options;
    matrix_reader *a = &self->product.operands.a, *b = &self->product.operands.b;
    if (!self->a || !self->b || !self->c)
        return BAD_INPUT(error, "multiplying takes two matrices, and a third for their product");
    TRY(matrix_open(a, self->a, options->transpose_a, error));
    TRY(matrix_open(b, self->b, options->transpose_b, error));
    if (a->columns != b->rows)
        return refuse_shapes(a, b, options, error);
    self->shape = (product_shape){a->rows, b->columns, a->columns};
    return COVEY_OK;
}

static covey_status take_split(multiplication *self, const char *text, covey_error *error)
{
    TRY(code_split_parse(text, &self->split, error));
    return code_check_split(self->kind, self->split, (size_t)self->context->size, self->tolerate,
                            error);
}

static bool has_work(const multiplication *self)
{
    return self->shape.rows > 0 && self->shape.columns > 0 && self->shape.inner > 0;
}

static covey_status ask_planner(multiplication *self, covey_error *error)
{
    plan_request request = {.shape = self->shape,
                            .type = self->output.writer.precision,
                            .ranks = (size_t)self->context->size,
                            .threads = coordinator_threads(&self->job->root),
                            .cores =
                                (double)((size_t)self->context->size * self->context->mask_cores) /
                                (double)self->context->mask_sharers,
                            .tolerate = self->tolerate};
    plan_candidate chosen = {.kind = &code_none, .split = self->split};
    buffer candidates = {0};
    covey_status status = COVEY_OK;
    if (has_work(self))
        status = code_choose(&request, self->job->options, &self->job->files, false, &candidates,
                             &chosen, error);
    buffer_release(&candidates);
    self->kind = chosen.kind;
    self->split = chosen.split;
    return status;
}

static covey_status choose_method(multiplication *self, covey_error *error)
{
    const covey_options *options = self->job->options;
    const char *name = options->code ? options->code : "auto";
    TRY(options_tolerance(options, self->context->size, &self->tolerate, error));
    self->kind = code_find(name);
    self->split = (code_split){1, 1, 1};
    if (options->split && !self->kind)
        return BAD_INPUT(error,
                         "--code %s chooses its own split. Drop --split, or name a code, such as "
                         "--code polynomial.",
                         name);
    if (options->memory_limit > 0 && strcmp(name, "auto") != 0)
        listener_warn(self->job->audience, "--memory only guides --code auto, so it has no effect");
    if (options->split)
        return take_split(self, options->split, error);
    if (strcmp(name, "auto") == 0)
        return ask_planner(self, error);
    if (!self->kind) {
        if (options->tolerate.given && self->tolerate > 0)
            listener_warn(self->job->audience,
                          "ScaLAPACK waits for every rank, despite --tolerate");
        self->tolerate = 0;
    } else if (self->kind != &code_none) {
        self->split =
            code_best_split(self->kind, self->shape, (size_t)self->context->size, self->tolerate);
    }
    return COVEY_OK;
}

static covey_status multiply_by_panels(multiplication *self, covey_error *error)
{
    product_order order = {.kind = self->kind,
                           .split = self->split,
                           .type = self->output.writer.precision,
                           .target = self->output.target,
                           .scratch_stem = self->job->files.scratch_stem};
    return product_lead(&self->job->root, &self->product, &order, &self->report, error);
}

static covey_status multiply_by_scalapack(multiplication *self, covey_error *error)
{
    TRY(matmul_output_need_file(&self->output, self->job, error));
    if (self->output.target.file) /* the ranks open it by name */
        TRY(file_check_named(&self->output.target.output->partial, error));
    file_product product = {&self->product.operands.a, &self->product.operands.b,
                            &self->output.writer, self->job->files.scratch_stem};
    file_product_report report;
    TRY(file_product_lead(&self->job->root, &product, &report, error));
    self->split = (code_split){(size_t)report.grid_rows, (size_t)report.grid_columns, 1};
    double roundoff = precision_roundoff(self->output.writer.precision);
    self->report = (product_report){.panels = 1,
                                    .error_estimate = roundoff * sqrt((double)self->shape.inner),
                                    .multiply_seconds = report.multiply_seconds,
                                    .machine_seconds = report.machine_seconds};
    return COVEY_OK;
}

static covey_status multiply(multiplication *self, covey_error *error)
{
    if (has_work(self))
        return self->kind ? multiply_by_panels(self, error) : multiply_by_scalapack(self, error);
    if (!self->output.target.file) /* a new dataset reads as zeros already */
        matrix_zero(self->output.target.array);
    return COVEY_OK;
}

static covey_status report(const multiplication *self, covey_error *error)
{
    const product_report *done = &self->report;
    self->job->decoded_blocks = done->decoded_blocks;
    self->job->recomputed_blocks = done->recomputed_blocks;
    char split[64];
    snprintf(split, sizeof split, "%zux%zux%zu", self->split.m, self->split.n, self->split.p);
    return lead_report(
        self->job,
        json_pack("{sI sI sI ss ss ss sI sI sf sf sf}", "rows", (json_int_t)self->shape.rows,
                  "columns", (json_int_t)self->shape.columns, "inner",
                  (json_int_t)self->shape.inner, "precision",
                  precision_name(self->output.writer.precision), "code",
                  self->kind ? code_name(self->kind) : "scalapack", "split", split, "tolerate",
                  (json_int_t)self->tolerate, "panels", (json_int_t)done->panels, "error_estimate",
                  done->error_estimate, "multiply_seconds", done->multiply_seconds,
                  "machine_seconds", done->machine_seconds),
        error);
}

static covey_status lead_multiplication(job_lead *job, void *user, covey_error *error)
{
    multiplication *self = user;
    self->job = job;
    TRY(open_operands(self, error));
    TRY(matmul_output_claim(&self->output, job, &self->product.operands, self->c, error));
    TRY(choose_method(self, error));
    TRY(multiply(self, error));
    TRY(report(self, error));
    return matmul_output_commit(&self->output, job, error);
}

covey_status covey_matmul(covey_context *context, const covey_matrix *a, const covey_matrix *b,
                          covey_matrix *c, const covey_options *options, covey_error *error)
{
    multiplication self = {.context = context, .product.context = context, .a = a, .b = b, .c = c};
    const job_stage stages[] = {
        {&product_stage, &self.product}, {&file_product_stage, context}, {0}};
    job_plan plan = {"matmul", stages, lead_multiplication, &self};
    covey_status status = job_run(context, &plan, options, error);
    matmul_output_release(&self.output);
    product_release(&self.product);
    return status;
}
