/* What tests/system/export.sh can't reach: a graph that is too large for its file. */
#include "ensembles/onnx/graph.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

static void a_graph_past_two_gibibytes_is_refused_with_its_size(void **state)
{
    (void)state;
    size_t size = (size_t)5 << 29;
    void *zeros = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(zeros != MAP_FAILED);
    onnx_graph graph = {.prefix = "_"};
    onnx_vector(&graph, ONNX_FLOAT, zeros, size / sizeof(float));
    covey_error error;
    assert_int_equal(onnx_write(&graph, "{}", &(file){0}, &error), COVEY_BAD_INPUT);
    assert_non_null(strstr(error.message, "2.50 GiB"));
    onnx_release(&graph);
    munmap(zeros, size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_graph_past_two_gibibytes_is_refused_with_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
