#include "coding/planner/costs.h"

#include "coding/product/share.h"

#include <math.h>

/* A result is copied for the peer that asks, and MPI moves that into new memory too. */
static const double COPIES_PER_FETCH = 2;

/* After a message, a main thread looks about this often before the next one comes. A task does that
 * to its rank and to the root, and a fetch to both its ends. */
static const double LOOKS_PER_MESSAGE = 2 * 20;

/* Half the longest of those sleeps, which a chore waits for the holders of its inputs. */
static const double ANSWER_SECONDS = 2.5e-3;

typedef struct {
    const tiling_request *request;
    const machine_rates *rates;
    double m, n, p, ranks;
    double a, b, c;            /* bytes */
    double bands, across;      /* of panels */
    double turns, parity, mix; /* the last is 1 for a code that adds blocks up, and otherwise 0 */
} outline;

static double parity_fraction(const code_scheme *scheme)
{
    size_t products = split_products(scheme->split);
    if (products == 1 || code_share_is_plain(scheme, scheme->shares - 1, NULL))
        return 0;
    return code_share_is_plain(scheme, 0, NULL) ? 1 - (double)products / (double)scheme->shares : 1;
}

static double task_seconds(const outline *of, matrix_block panel)
{
    const code_scheme *scheme = &of->request->scheme;
    product_shape block = code_block_shape(
        scheme->split, (product_shape){panel.rows, panel.columns, of->request->shape.inner});
    double rows = (double)block.rows, columns = (double)block.columns, inner = (double)block.inner;
    double size = (double)precision_bytes(scheme->type);
    return LOOKS_PER_MESSAGE * of->rates->look_seconds +
           2 * rows * columns * inner / of->rates->flops +
           size * (rows + columns) * inner / of->rates->packed_bytes +
           size * rows * columns *
               (1 / of->rates->copied_bytes + of->mix / of->rates->surveyed_bytes);
}

/* An operand is surveyed, and if it is cut, added up into one block. Each turn starts anew on B. */
static double encoding_seconds(const outline *of)
{
    const machine_rates *rates = of->rates;
    double seconds = 0;
    const double bytes[] = {of->a, of->b * of->turns}, blocks[] = {of->m * of->p, of->n * of->p};
    for (size_t side = 0; side < 2; side++) {
        seconds += bytes[side] / rates->surveyed_bytes;
        if (blocks[side] > 1)
            seconds +=
                bytes[side] * (1 / rates->encoded_bytes + 1 / (blocks[side] * rates->copied_bytes));
    }
    return seconds;
}

/* How much of a whole is seen in so many looks at a random `part` of it. */
static double coverage(double part, double looks)
{
    return 1 - pow(1 - part, fmax(looks, 1));
}

/* A node's cache keeps what a rank has read. Tiles come from anywhere, and parity needs all blocks.
 */
static double bytes_read(const outline *of)
{
    if (of->m * of->n * of->p == 1) {
        double tiles = of->bands * of->across / of->ranks;
        return of->a * fmin(tiles / of->bands, coverage(1 / of->bands, 2 * tiles)) +
               of->b * coverage(1 / of->across, tiles);
    }
    double plain = 1 - of->parity;
    return of->a * (of->parity + plain / (of->m * of->p)) +
           of->b * coverage(of->parity + plain / (of->n * of->p), of->turns);
}

/* There is about one chore of each kind for each panel. */
static double fetching_seconds(const outline *of, double bytes)
{
    const machine_rates *rates = of->rates;
    double chore = 2 * LOOKS_PER_MESSAGE * rates->look_seconds + (bytes > 0 ? ANSWER_SECONDS : 0);
    return of->bands * of->across * chore +
           bytes * (COPIES_PER_FETCH / rates->copied_bytes + 1 / rates->transferred_bytes);
}

/* A block that is missing, or cut along the inner dimension, is a sum over all the results. */
static double decoding_seconds(const outline *of)
{
    const code_scheme *scheme = &of->request->scheme;
    double blocks = of->m * of->n;
    if (blocks * of->p == 1)
        return 0;
    double results = of->mix > 0
                         ? (double)code_results_needed(scheme->kind, scheme->split, scheme->shares)
                         : blocks;
    double gathered = of->c * results / blocks, summed = of->p > 1 ? 1 : of->parity;
    return fetching_seconds(of, gathered) + of->c / of->rates->copied_bytes +
           (summed > 0 ? gathered / of->rates->decoded_bytes : 0) +
           summed * of->c * (2 * results / of->rates->flops + 1 / of->rates->checked_bytes);
}

product_costs costs_of(const tiling_request *request, const machine_rates *rates)
{
    const code_scheme *scheme = &request->scheme;
    double rows = (double)request->shape.rows, columns = (double)request->shape.columns;
    double inner = (double)request->shape.inner, size = (double)precision_bytes(scheme->type);
    matrix_block panel = tiling_usual_panel(request);
    outline of = {.request = request,
                  .rates = rates,
                  .m = (double)scheme->split.m,
                  .n = (double)scheme->split.n,
                  .p = (double)scheme->split.p,
                  .ranks = (double)request->ranks,
                  .a = size * rows * inner,
                  .b = size * inner * columns,
                  .c = size * rows * columns,
                  .bands = ceil(rows / (double)panel.rows),
                  .across = ceil(columns / (double)panel.columns),
                  .parity = parity_fraction(scheme),
                  .mix = code_mixes(scheme->kind)};
    of.turns = fmin((double)tiling_turns(request), of.bands);
    double task = task_seconds(&of, panel);
    double moved = of.across > 1 ? of.c * (1 - 1 / of.ranks) : 0;
    return (product_costs){.task = task,
                           .share =
                               task * rows * columns / ((double)panel.rows * (double)panel.columns),
                           .encoding = of.parity > 0 ? encoding_seconds(&of) : 0,
                           .reading = bytes_read(&of) / rates->transferred_bytes,
                           .decoding = decoding_seconds(&of),
                           .storing = fetching_seconds(&of, moved) + of.c / rates->written_bytes,
                           .panels = of.bands * of.across,
                           .bands = of.bands,
                           .parity = of.parity,
                           .turns = of.turns};
}
