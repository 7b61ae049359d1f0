/* What the preloaded library defines in the place of the program's MPI.
 *
 * It takes both MPI_X and PMPI_X, since the bindings for Fortran are libraries of their own that
 * call one or the other. Each goes on to the next definition of its own name, so other PMPI tools
 * still work. Only the outermost call of the thread that started MPI is recorded. */
#include "src/profile/preload/attachment.h"
#include "src/profile/preload/meter.h"
#include "src/profile/preload/sampler.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { EXIT_UNRESOLVED = 127 };

static _Thread_local enum {
    NOT_RECORDED,
    COMPUTING,
    IN_CALL
} thread_state __attribute__((tls_model("initial-exec")));

/* Polls that may pass without being timed. */
static _Thread_local int free_polls __attribute__((tls_model("initial-exec")));
static int polls_granted;

static board *shared;
static bool program_uses_papi;

typedef int handler(mpi_call call, mpi_function *real, const word *arguments, const void *caller);

static bool moves_messages(call_role role)
{
    return role >= ROLE_SEND && role <= ROLE_MAY_COMPLETE;
}

/* Returns the time. */
static int64_t begin_call(mpi_call call)
{
    thread_state = IN_CALL;
    tally_set(&shared->peer, NO_PEER);
    int64_t now = meter_enter(call, polls_granted - free_polls);
    free_polls = 0;
    return now;
}

static int record(mpi_call call, mpi_function *real, const word *arguments, const void *caller)
{
    const call_kind *kind = &call_kinds[call];
    if (thread_state != COMPUTING) {
        if (thread_state == NOT_RECORDED && moves_messages(kind->role))
            sampler_lose_count();
        return call_with(real, arguments);
    }
    int64_t now = begin_call(call);
    bool has_partner = kind->peer && kind->phase != PHASE_COLLECTIVE; /* roots often take turns */
    if (!kind->is_irregular)
        meter_sign(call, caller, has_partner ? int_argument(arguments, kind->peer) : NO_PEER);
    int outcome = sampler_call(kind, real, arguments, now);
    if (outcome == 0 && kind->count)
        tally_add(&shared->calls[call].bytes, binding_bytes(kind, arguments));
    free_polls = polls_granted = meter_leave();
    thread_state = COMPUTING;
    return outcome;
}

static int start(mpi_call call, mpi_function *real, const word *arguments, const void *caller)
{
    (void)call, (void)caller;
    if (shared || !(shared = attachment_begin()))
        return call_with(real, arguments);
    thread_state = IN_CALL;
    meter_start(shared, !program_uses_papi);
    int outcome = call_with(real, arguments);
    if (outcome != 0 || !binding_begin()) {
        meter_stop();
        attachment_announce(RANK_FOREIGN);
        return outcome;
    }
    INVOKE(mpi.comm_rank, mpi.world, (word)&shared->rank);
    INVOKE(mpi.comm_size, mpi.world, (word)&shared->ranks);
    sampler_start(shared);
    meter_leave();
    attachment_announce(RANK_RUNNING);
    thread_state = COMPUTING;
    return outcome;
}

static int finish(mpi_call call, mpi_function *real, const word *arguments, const void *caller)
{
    (void)caller;
    if (thread_state != COMPUTING)
        return call_with(real, arguments);
    begin_call(call);
    INVOKE(mpi.group_free, (word)&mpi.world_group);
    int outcome = call_with(real, arguments);
    meter_stop();
    attachment_announce(RANK_FINALIZED);
    attachment_await_monitor();
    return outcome;
}

/* As the dynamic linker would. A program that ignores the status must not go on without its call.
 */
static _Noreturn void give_up(const char *name)
{
    dprintf(STDERR_FILENO,
            "covey: %s calls %s, but has loaded no MPI. Run it without covey profile.\n",
            program_invocation_name, name);
    _exit(EXIT_UNRESOLVED);
}

static int enter(handler *handle, mpi_call call, const char *name, _Atomic(mpi_function *) *next,
                 const word *arguments, const void *caller)
{
    mpi_function *real = *next;
    if (!real) {
        real = (mpi_function *)binding_find(name);
        if (!real)
            give_up(name);
        *next = real;
    }
    return handle(call, real, arguments, caller);
}

#define ENTRY(name, call, handle)                                                             \
    EXPORTED int name(word a, word b, word c, word d, word e, word f, word g, word h, word i, \
                      word j, word k, word l, word m)                                         \
    {                                                                                         \
        static _Atomic(mpi_function *) next;                                                  \
        const word arguments[MOST_ARGUMENTS] = {a, b, c, d, e, f, g, h, i, j, k, l, m};       \
        return enter(handle, call, #name, &next, arguments, __builtin_return_address(0));     \
    }

/* Their arguments all come in registers, so an untimed one is a count and a jump. */
typedef int poll_function(word, word, word, word, word, word);
#define POLL_ENTRY(name, call)                                                            \
    EXPORTED int name(word a, word b, word c, word d, word e, word f)                     \
    {                                                                                     \
        static _Atomic(mpi_function *) next;                                              \
        poll_function *real = (poll_function *)(void (*)(void))next;                      \
        if (__builtin_expect(free_polls > 0 && real, true)) {                             \
            free_polls--;                                                                 \
            tally_add(&shared->calls[call].calls, 1);                                     \
            return real(a, b, c, d, e, f);                                                \
        }                                                                                 \
        const word arguments[MOST_ARGUMENTS] = {a, b, c, d, e, f};                        \
        return enter(record, call, #name, &next, arguments, __builtin_return_address(0)); \
    }

#define ENTRIES(name, call, handle) ENTRY(MPI_##name, call, handle) ENTRY(PMPI_##name, call, handle)
#define TIMED_ENTRIES(name, ...) ENTRIES(name, CALL_##name, record)
#define POLL_ENTRIES(name, ...) \
    POLL_ENTRY(MPI_##name, CALL_##name) POLL_ENTRY(PMPI_##name, CALL_##name)

ENTRIES(Init, CALL_Init, start)
ENTRIES(Init_thread, CALL_Init, start)
ENTRIES(Finalize, CALL_Finalize, finish)
TIMED_CALLS(TIMED_ENTRIES)
POLLS(POLL_ENTRIES)

/* AddressSanitizer insists on being the first library, for the sake of functions that we lack. */
EXPORTED const char *__asan_default_options(void) // NOLINT: the name is the sanitizer's
{
    return "verify_asan_link_order=0";
}

/* A thread can run one set of PAPI's events, and the program's own comes first. */
EXPORTED int PAPI_library_init(int version)
{
    if (thread_state == COMPUTING)
        meter_leave_papi();
    program_uses_papi |= thread_state != IN_CALL;
    int (*real)(int) = binding_find("PAPI_library_init");
    return real ? real(version) : -1;
}
