#include "src/base/cpu.h"

#include <cblas.h>
#include <pthread.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

enum { FLUSH_BITS = 0x8040 }; /* MXCSR: flush to zero, and denormals are zero */

bool cpu_has_avx2(void)
{
    return __builtin_cpu_supports("avx2");
}

static uint64_t current_mode(void)
{
    return _mm_getcsr();
}

void cpu_restore_mode(uint64_t mode)
{
    _mm_setcsr((unsigned)mode);
}

#elif defined(__aarch64__)

enum { FLUSH_BITS = 1 << 24 }; /* FPCR.FZ */

bool cpu_has_avx2(void)
{
    return false;
}

static uint64_t current_mode(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

void cpu_restore_mode(uint64_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}

#else
#error "Covey runs on x86-64 and 64-bit Arm"
#endif

uint64_t cpu_flush_subnormals(void)
{
    uint64_t mode = current_mode();
    cpu_restore_mode(mode | FLUSH_BITS);
    return mode;
}

static pthread_mutex_t blas_lock = PTHREAD_MUTEX_INITIALIZER;
static int blas_users, callers_blas_threads;

void blas_enter_serial(void)
{
    pthread_mutex_lock(&blas_lock);
    if (blas_users++ == 0) {
        callers_blas_threads = openblas_get_num_threads();
        openblas_set_num_threads(1);
    }
    pthread_mutex_unlock(&blas_lock);
}

void blas_leave_serial(void)
{
    pthread_mutex_lock(&blas_lock);
    if (--blas_users == 0)
        openblas_set_num_threads(callers_blas_threads);
    pthread_mutex_unlock(&blas_lock);
}
