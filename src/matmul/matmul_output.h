/* Where a product goes: a dataset in a file that appears whole or not at all, or an array. */
#ifndef COVEY_MATMUL_MATMUL_OUTPUT_H
#define COVEY_MATMUL_MATMUL_OUTPUT_H

#include "coding/product/product.h"
#include "src/job/job.h"

/* Zero it first, and release it afterwards, on failure too. */
typedef struct {
    matrix_writer writer; /* has the product's shape and precision, even if there is no file */
    product_target target;
    file scratch;
} matmul_output;

/* Claims the job's files, and makes `c` ready to take a b. */
covey_status matmul_output_claim(matmul_output *output, job_lead *job,
                                 const product_operands *operands, const covey_matrix *c,
                                 covey_error *error);

/* For a method that can only write to a file: gives an array a scratch file to go through. */
covey_status matmul_output_need_file(matmul_output *output, job_lead *job, covey_error *error);

covey_status matmul_output_commit(matmul_output *output, job_lead *job, covey_error *error);
void matmul_output_release(matmul_output *output);

#endif
