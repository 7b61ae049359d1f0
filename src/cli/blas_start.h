#ifndef COVEY_CLI_BLAS_START_H
#define COVEY_CLI_BLAS_START_H

/* As the command was given it, before it or its libraries added variables. */
const char *const *users_environment(void);

#endif
