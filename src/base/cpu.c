#include "src/base/cpu.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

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

/* Looked up, since only OpenBLAS knows which OpenMP library it has, if any. */
static struct {
    int (*get_threads)(void);
    void (*set_threads)(int);
} openmp;

static void find_openmp(void)
{
    if (openblas_get_parallel() != OPENBLAS_OPENMP)
        return;
    *(void **)&openmp.get_threads = dlsym(RTLD_DEFAULT, "omp_get_max_threads");
    *(void **)&openmp.set_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads");
}

/* For this thread alone. Returns the number that it had. */
static int swap_openmp_threads(int threads)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_openmp);
    if (!openmp.get_threads || !openmp.set_threads)
        return threads;
    int before = openmp.get_threads();
    openmp.set_threads(threads);
    return before;
}

void blas_keep_thread_serial(void)
{
    swap_openmp_threads(1);
}

static pthread_mutex_t blas_lock = PTHREAD_MUTEX_INITIALIZER;
static int blas_users, callers_blas_threads;
static _Thread_local int own_depth, own_openmp_threads;

void blas_enter_serial(void)
{
    if (own_depth++ > 0)
        return;
    own_openmp_threads = swap_openmp_threads(1);
    pthread_mutex_lock(&blas_lock);
    if (blas_users++ == 0) {
        callers_blas_threads = openblas_get_num_threads();
        openblas_set_num_threads(1);
    }
    pthread_mutex_unlock(&blas_lock);
}

void blas_leave_serial(void)
{
    if (--own_depth > 0)
        return;
    pthread_mutex_lock(&blas_lock);
    if (--blas_users == 0)
        openblas_set_num_threads(callers_blas_threads);
    pthread_mutex_unlock(&blas_lock);
    swap_openmp_threads(own_openmp_threads);
}

size_t cpu_count(void)
{
    cpu_set_t mask[8] = {0}; /* room for 8192 */
    return sched_getaffinity(0, sizeof mask, mask) == 0 ? (size_t)CPU_COUNT_S(sizeof mask, mask)
                                                        : 1;
}
