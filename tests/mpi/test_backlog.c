/* Messages to a rank that doesn't read them hold up nobody else's, and arrive in order later. */
#include "src/runtime/context.h"
#include "tests/support/ranks.h"

#include <signal.h>

enum { SKIPPED = 77, DEAF = 1, PARTING = 1 };
enum { MESSAGES = 1000 /* far more than MPICH has cells */ };

static void send_numbers(mailbox *mail, int peer)
{
    for (uint64_t number = 0; number < MESSAGES; number++) {
        buffer body = {0};
        buffer_put_u64(&body, number);
        mailbox_send(mail, peer, 0, &body);
    }
}

static void receive_numbers(mailbox *mail)
{
    for (uint64_t number = 0; number < MESSAGES; number++) {
        message received = await_message(mail);
        cursor body = cursor_over(&received.body);
        CHECK(cursor_u64(&body) == number);
        buffer_release(&received.body);
    }
}

static atomic_bool woken;

/* sigwait() would miss a signal that came early: the threads of BLAS start before main() could
 * block it, and one of them would take it. */
static void wake(int number)
{
    (void)number;
    atomic_store(&woken, true);
}

static void test_the_others_are_served(covey_context *context)
{
    mailbox *mail = &context->mail;
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = wake, .sa_flags = SA_RESTART}, NULL);
    pid_t deaf = process_of_rank(DEAF);
    if (context->rank != ROOT) {
        while (context->rank == DEAF && !atomic_load(&woken))
            clock_sleep(1e-3);
        receive_numbers(mail);
        return;
    }
    send_numbers(mail, DEAF);
    for (int rank = DEAF + 1; rank < context->size; rank++) {
        send_numbers(mail, rank);
        await_delivery(mail, rank);
    }
    CHECK(mailbox_unsent(mail, DEAF) >= MESSAGES - UNREAD_MESSAGES);
    CHECK(kill(deaf, SIGUSR2) == 0);
    await_delivery(mail, DEAF);
}

static void test_flushed_messages_need_no_further_look(covey_context *context)
{
    if (context->rank == ROOT) {
        send_numbers(&context->mail, DEAF);
        mailbox_flush(&context->mail);
    } else if (context->rank == DEAF) {
        receive_numbers(&context->mail);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (context->rank == ROOT)
        await_delivery(&context->mail, DEAF);
}

/* Whatever its place among the messages that ask for a receipt, and however many come in a row.
 * The peer reads a parting only after the barrier, so one that waited for that would hang. */
static void test_partings_leave_unread(covey_context *context)
{
    mailbox *mail = &context->mail;
    for (int parting = 0; parting < 3 * UNREAD_MESSAGES; parting++) {
        if (context->rank == ROOT) {
            mailbox_send_parting(mail, DEAF, PARTING);
            await_delivery(mail, DEAF);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        if (context->rank == DEAF) {
            message received = await_message(mail);
            CHECK(received.kind == PARTING && received.body.size == 0);
            buffer_release(&received.body);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (context->rank == ROOT) {
        send_numbers(mail, DEAF);
        await_delivery(mail, DEAF);
    } else if (context->rank == DEAF) {
        receive_numbers(mail);
    }
}

int main(void)
{
    covey_context *context = ranks_begin();
    bool runs = context->size > DEAF;
    if (runs) {
        test_the_others_are_served(context);
        MPI_Barrier(MPI_COMM_WORLD);
        test_flushed_messages_need_no_further_look(context);
        test_partings_leave_unread(context);
    }
    int status = ranks_end(context);
    return runs ? status : SKIPPED;
}
