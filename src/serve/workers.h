/* The threads that answer requests for inference.
 *
 * A free worker takes what is waiting, and never waits for more. So a lone request starts at once,
 * and batches grow with the load.
 */
#ifndef COVEY_SERVE_WORKERS_H
#define COVEY_SERVE_WORKERS_H

#include "src/serve/exchange.h"

typedef struct worker_pool worker_pool;

/* Starts as many as the repository was opened for. Call workers_stop() on failure too. */
covey_status workers_start(repository *models, size_t row_limit, worker_pool **pool,
                           covey_error *error);

/* Becomes readable when there are answers to collect. */
int workers_descriptor(const worker_pool *pool);

/* Both move all exchanges from one queue to the end of another. */
void workers_submit(worker_pool *pool, exchange_queue *arrived);
void workers_collect(worker_pool *pool, exchange_queue *answered);

/* Waits for the batches under way, and appends all exchanges that it still has. Accepts NULL. */
void workers_stop(worker_pool *pool, exchange_queue *left);

#endif
