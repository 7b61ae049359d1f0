/* A message of more than 2^31 bytes arrives whole. It takes 2 GiB of memory, so it is sent once. */
#include "src/runtime/context.h"
#include "tests/support/ranks.h"

#include <stdlib.h>

enum { SKIPPED = 77, KIND = 4095, MARK_SPACING = 999983 };

static const size_t SIZE = ((size_t)1 << 31) + 4099;

static uint8_t mark_at(size_t place)
{
    return (uint8_t)(1 + place % 251);
}

/* Pages that are never written take no memory. */
static void send_messages(mailbox *mail)
{
    buffer body = {0};
    uint8_t *bytes = buffer_extend(&body, SIZE, 1);
    CHECK(bytes);
    for (size_t place = (SIZE - 1) % MARK_SPACING; place < SIZE; place += MARK_SPACING)
        bytes[place] = mark_at(place);
    mailbox_send(mail, 1, KIND, &body);
    mailbox_send(mail, 1, 0, NULL);
    await_delivery(mail, 1);
}

static void receive_messages(mailbox *mail)
{
    message large = await_message(mail), empty = await_message(mail);
    CHECK(large.kind == KIND && large.body.size == SIZE);
    for (size_t place = (SIZE - 1) % MARK_SPACING; place < SIZE; place += MARK_SPACING)
        CHECK(large.body.data[place] == mark_at(place));
    CHECK(empty.kind == 0 && empty.body.size == 0);
    buffer_release(&large.body);
    buffer_release(&empty.body);
}

int main(void)
{
    covey_context *context = ranks_begin();
    bool runs = context->size == 2;
    if (runs && context->rank == ROOT)
        send_messages(&context->mail);
    else if (runs)
        receive_messages(&context->mail);
    int status = ranks_end(context);
    return runs ? status : SKIPPED;
}
