/* Letters to a rank that doesn't read them hold up nobody else's, and arrive in order later. */
#include "src/runtime/context.h"
#include "tests/support/ranks.h"

#include <signal.h>

enum { SKIPPED = 77, DEAF = 1, LETTERS = 1000 /* far more than MPICH has cells */ };

static void send_numbers(mailbox *post, int peer)
{
    for (uint64_t number = 0; number < LETTERS; number++) {
        buffer body = {0};
        buffer_put_u64(&body, number);
        mailbox_send(post, peer, 0, &body);
    }
}

static void await_delivery(mailbox *post, int peer)
{
    while (mailbox_unsent(post, peer) > 0)
        CHECK(post->failure.status == COVEY_OK);
}

static void receive_numbers(mailbox *post)
{
    for (uint64_t number = 0; number < LETTERS; number++) {
        letter received;
        while (!mailbox_receive(post, &received))
            CHECK(post->failure.status == COVEY_OK);
        cursor body = cursor_over(&received.body);
        CHECK(cursor_u64(&body) == number);
        buffer_release(&received.body);
    }
}

static void test_the_others_are_served(covey_context *context, const sigset_t *wake)
{
    mailbox *post = &context->post;
    pid_t deaf = process_of_rank(DEAF);
    if (context->rank != ROOT) {
        int caught;
        CHECK(context->rank != DEAF || sigwait(wake, &caught) == 0);
        receive_numbers(post);
        return;
    }
    send_numbers(post, DEAF);
    for (int rank = DEAF + 1; rank < context->size; rank++) {
        send_numbers(post, rank);
        await_delivery(post, rank);
    }
    CHECK(mailbox_unsent(post, DEAF) >= LETTERS - UNREAD_LETTERS);
    CHECK(kill(deaf, SIGUSR2) == 0);
    await_delivery(post, DEAF);
}

static void test_flushed_letters_need_no_further_look(covey_context *context)
{
    if (context->rank == ROOT) {
        send_numbers(&context->post, DEAF);
        mailbox_flush(&context->post);
    } else if (context->rank == DEAF) {
        receive_numbers(&context->post);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (context->rank == ROOT)
        await_delivery(&context->post, DEAF);
}

int main(void)
{
    sigset_t wake; /* blocked before MPI starts its threads */
    sigemptyset(&wake);
    sigaddset(&wake, SIGUSR2);
    sigprocmask(SIG_BLOCK, &wake, NULL);
    covey_context *context = ranks_begin();
    bool runs = context->size > DEAF;
    if (runs) {
        test_the_others_are_served(context, &wake);
        MPI_Barrier(MPI_COMM_WORLD);
        test_flushed_letters_need_no_further_look(context);
    }
    int status = ranks_end(context);
    return runs ? status : SKIPPED;
}
