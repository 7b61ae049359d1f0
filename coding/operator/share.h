/* A rank's side of a resident operator. */
#ifndef COVEY_OPERATOR_SHARE_H
#define COVEY_OPERATOR_SHARE_H

#include "coding/operator/source.h"
#include "src/runtime/context.h"
#include "src/runtime/stage.h"

typedef struct operator_share operator_share;

/* Quick: the first tasks do the encoding. */
covey_status operator_share_of(const covey_context *context, const operator_shape *shape,
                               operator_source source, operator_share **share, covey_error *error);

/* Safe from several threads. Refuses a source that holds NaN or infinity, naming the place. */
covey_status operator_share_run(operator_share *share, const task_call *call, covey_error *error);

/* Not while a task runs. Accepts NULL. */
void operator_share_free(operator_share *share);

#endif
