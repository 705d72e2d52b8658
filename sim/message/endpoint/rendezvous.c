/* The rendezvous protocol: the sender offers a message, and it moves once a receive has matched the offer.
 *
 * The sender delivers the front of the message, as far as the receiver fetches it, and the receiver copies
 * the back itself. Where that line falls makes the three methods: at the start, a single copy; in the middle,
 * both ends copying at once; at the end, a stream of frames. When a copy is denied, the line moves back. */
#include "message/endpoint/protocol.h"

enum { CACHE_LINE = 64 };

static void take_ticket(struct dp_request *request)
{
    struct dp_endpoint *endpoint = dp_endpoint_of(request->channel);
    request->ticket = ++endpoint->last_ticket;
    dp_map_put(&endpoint->rendezvous, request->ticket, request);
}

/* Null unless a rendezvous on this channel has the ticket, and we are at the given end of it. */
static struct dp_request *holder_of(const struct dp_channel *channel, uint64_t ticket, bool is_send)
{
    struct dp_request *request = dp_map_get(&dp_endpoint_of(channel)->rendezvous, ticket);
    return request && request->channel == channel && dp_request_is_send(request) == is_send ? request : NULL;
}

static void conclude(struct dp_request *request)
{
    struct dp_endpoint *endpoint = dp_endpoint_of(request->channel);
    dp_list_remove(&request->match.link);
    dp_map_remove(&endpoint->rendezvous, request->ticket);
    dp_request_finish(endpoint, request);
}

/* Where the peer can reach a request's data, or 0. */
static uint64_t address_of(const struct dp_request *request)
{
    const bool is_reachable = request->channel->copies_directly && request->buffer.type->is_dense;
    return is_reachable ? (uintptr_t)dp_buffer_start(request->buffer) : 0;
}

static bool has_copied(struct dp_channel *channel, enum dp_io outcome)
{
    if (outcome == DP_IO_DENIED)
        channel->copies_directly = false;
    return outcome == DP_IO_DONE;
}

static bool send_ticket(struct dp_channel *channel, enum dp_frame_kind kind, uint64_t ticket, size_t size)
{
    struct dp_ticket_frame frame = {{.kind = (uint16_t)kind}, ticket, size};
    return dp_channel_send(channel, &frame, sizeof frame, NULL, 0);
}

static void hold_offer(struct dp_channel *channel, const struct dp_offer_frame *frame)
{
    struct dp_message *message = dp_message_new(channel, frame->key, 0);
    message->offer = frame->offer;
    message->is_waited = frame->is_waited;
    dp_match_add(&dp_endpoint_of(channel)->unexpected, &message->match);
    dp_map_put(&dp_endpoint_of(channel)->offers, dp_offer_key(channel, frame->offer.ticket), message);
}

/* ---- The sender ---- */

static struct dp_offer_frame offer_of(const struct dp_request *send)
{
    return (struct dp_offer_frame){
        .header = {.kind = DP_FRAME_OFFER},
        .key = send->match.key,
        .is_waited = send->is_waited,
        .offer = {dp_buffer_size(send->buffer), send->ticket, address_of(send)},
    };
}

void dp_offer(struct dp_request *send)
{
    take_ticket(send);
    if (send->channel->rank == send->channel->all->process->rank) {
        const struct dp_offer_frame frame = offer_of(send);
        send->stage = DP_STAGE_OFFERED;
        hold_offer(send->channel, &frame);
    } else {
        send->stage = DP_STAGE_OFFER;
        dp_submit(send);
    }
}

static bool emit_offer(struct dp_request *send)
{
    struct dp_offer_frame frame = offer_of(send);
    if (!dp_channel_send(send->channel, &frame, sizeof frame, NULL, 0))
        return false;
    send->stage = DP_STAGE_OFFERED;
    return true;
}

bool dp_on_fetch(struct dp_channel *channel, const void *frame, size_t size)
{
    const struct dp_fetch_frame *fetch = frame;
    struct dp_request *send = holder_of(channel, fetch->ticket, true);
    if (size != sizeof *fetch || !send || fetch->end < send->end || fetch->end > dp_buffer_size(send->buffer))
        return false;
    dp_list_remove(&send->match.link);
    send->stage = DP_STAGE_SUPPLY;
    send->peer_ticket = fetch->reply_ticket;
    send->end = fetch->end;
    send->is_final = !fetch->address;
    if (fetch->address && address_of(send)) {
        struct dp_socket *socket = channel->socket;
        if (has_copied(channel,
                       socket->ops->put(socket, dp_buffer_start(send->buffer), fetch->address, send->end)))
            send->placed = send->end;
    }
    if (send->is_final && send->cursor == send->end)
        conclude(send);
    else
        dp_submit(send);
    return true;
}

static bool emit_supply(struct dp_request *send)
{
    if (send->cursor < send->placed) {
        if (!send_ticket(send->channel, DP_FRAME_PLACED, send->peer_ticket, send->placed - send->cursor))
            return false;
        send->cursor = send->placed;
    }
    while (send->cursor < send->end) {
        struct dp_ticket_frame head = {{.kind = DP_FRAME_DATA}, .ticket = send->peer_ticket};
        if (!dp_send_part(send, &head, sizeof head))
            return false;
    }
    dp_retention_keep(&send->channel->retention);
    if (send->is_final)
        conclude(send);
    else
        send->stage = DP_STAGE_OFFERED;
    return true;
}

/* ---- The receiver ---- */

static bool send_fetch(const struct dp_request *receive, uint64_t address)
{
    struct dp_fetch_frame frame = {
        {.kind = DP_FRAME_FETCH}, receive->peer_ticket, receive->ticket, receive->end, address};
    return dp_channel_send(receive->channel, &frame, sizeof frame, NULL, 0);
}

/* With ranks taking turns on a processor, the sender's half would not be copied at the same time as ours. */
static bool is_worth_splitting(const struct dp_process *self, size_t size)
{
    const struct dp_job_facts *facts = &self->job->facts;
    return size >= (size_t)facts->params.shm_split_copy && !facts->is_oversubscribed;
}

/* Copies what it can of an offered message, and leaves `end` where the sender's share ends. */
static void copy_directly(struct dp_request *receive, uint64_t address, bool is_waited)
{
    struct dp_channel *channel = receive->channel;
    const size_t size = receive->status.size;
    receive->end =
        is_waited && is_worth_splitting(channel->all->process, size) ? size / 2 & -(size_t)CACHE_LINE : 0;
    if (receive->end && !send_fetch(receive, address_of(receive)))
        receive->end = 0;
    char *back = (char *)dp_buffer_start(receive->buffer) + receive->end;
    struct dp_socket *socket = channel->socket;
    if (!has_copied(channel, socket->ops->get(socket, back, address + receive->end, size - receive->end)))
        receive->end = size;
}

static void accept_offer(struct dp_request *receive, struct dp_channel *channel, struct dp_match_key key,
                         struct dp_offer offer, bool is_waited)
{
    receive->stage = DP_STAGE_FETCH;
    receive->channel = channel;
    receive->peer_ticket = offer.ticket;
    receive->cursor = 0;
    receive->end = dp_note_match(receive, key, offer.size);
    take_ticket(receive);
    if (receive->end && offer.address && address_of(receive))
        copy_directly(receive, offer.address, is_waited);
    dp_submit(receive);
}

void dp_deliver_offered(struct dp_request *receive, struct dp_message *message)
{
    struct dp_channel *channel = message->channel;
    if (channel->rank == channel->all->process->rank) {
        struct dp_request *send = holder_of(channel, message->offer.ticket, true);
        dp_note_match(receive, message->match.key, message->offer.size);
        dp_buffer_copy(receive->buffer, send->buffer);
        conclude(send);
        dp_request_finish(dp_endpoint_of(channel), receive);
    } else {
        accept_offer(receive, channel, message->match.key, message->offer, message->is_waited);
    }
    dp_message_free(message);
}

bool dp_on_offer(struct dp_channel *channel, const void *frame, size_t size)
{
    const struct dp_offer_frame *head = frame;
    if (size != sizeof *head || !head->offer.ticket)
        return false;
    struct dp_request *receive = dp_take_posted(dp_endpoint_of(channel), head->key);
    if (receive)
        accept_offer(receive, channel, head->key, head->offer, head->is_waited);
    else
        hold_offer(channel, head);
    return true;
}

/* A receive is not done before its final fetch has left, or the sender would wait on a rank that computes. */
static bool emit_fetch(struct dp_request *receive)
{
    if (!send_fetch(receive, 0))
        return false;
    receive->stage = DP_STAGE_COLLECT;
    if (receive->cursor == receive->end)
        conclude(receive);
    return true;
}

bool dp_on_data(struct dp_channel *channel, const void *frame, size_t size)
{
    const struct dp_ticket_frame *head = frame;
    const size_t carried = size - sizeof *head;
    const size_t part = head->header.kind == DP_FRAME_PLACED ? head->size : carried;
    struct dp_request *receive = holder_of(channel, head->ticket, false);
    if (!receive || carried > part || part > receive->end - receive->cursor)
        return false;
    dp_store_bytes(receive->buffer, receive->cursor, head + 1, carried);
    receive->cursor += part;
    if (receive->stage == DP_STAGE_COLLECT && receive->cursor == receive->end)
        conclude(receive);
    return true;
}

/* ---- Cancelling a send ---- */

/* False if a receive or a probe has claimed the offer. */
static bool drop_offer(struct dp_channel *channel, uint64_t ticket)
{
    struct dp_endpoint *endpoint = dp_endpoint_of(channel);
    struct dp_message *message = dp_map_get(&endpoint->offers, dp_offer_key(channel, ticket));
    if (!message)
        return false;
    dp_message_unqueue(endpoint, message);
    dp_message_free(message);
    return true;
}

static void conclude_cancelled(struct dp_request *send)
{
    dp_note_cancelled_send(send);
    conclude(send);
}

void dp_recall(struct dp_request *send)
{
    if (send->channel->rank == send->channel->all->process->rank) {
        if (drop_offer(send->channel, send->ticket))
            conclude_cancelled(send);
    } else if (send->stage == DP_STAGE_OFFER) {
        conclude_cancelled(send);
    } else if (send->stage == DP_STAGE_OFFERED) {
        send->stage = DP_STAGE_RECALL;
        dp_submit(send);
    }
}

static bool emit_recall(struct dp_request *send)
{
    if (!send_ticket(send->channel, DP_FRAME_RECALL, send->ticket, 0))
        return false;
    send->stage = DP_STAGE_OFFERED;
    return true;
}

/* An offer that was claimed needs no answer here: its fetch is one. */
bool dp_on_recall(struct dp_channel *channel, const void *frame, size_t size)
{
    const struct dp_ticket_frame *recall = frame;
    if (size != sizeof *recall || !recall->ticket)
        return false;
    if (drop_offer(channel, recall->ticket)) {
        struct dp_request *answer = DP_NEW(&channel->all->process->heap, struct dp_request);
        answer->stage = DP_STAGE_RETURN;
        answer->channel = channel;
        answer->peer_ticket = recall->ticket;
        dp_submit(answer);
    }
    return true;
}

static bool emit_return(struct dp_request *answer)
{
    if (!send_ticket(answer->channel, DP_FRAME_RETURN, answer->peer_ticket, 0))
        return false;
    dp_free(answer);
    return true;
}

bool dp_on_return(struct dp_channel *channel, const void *frame, size_t size)
{
    const struct dp_ticket_frame *answer = frame;
    struct dp_request *send = holder_of(channel, answer->ticket, true);
    if (size != sizeof *answer || !send)
        return false;
    conclude_cancelled(send);
    return true;
}

bool dp_emit_rendezvous(struct dp_request *request)
{
    switch (request->stage) {
    case DP_STAGE_OFFER:
        return emit_offer(request);
    case DP_STAGE_SUPPLY:
        return emit_supply(request);
    case DP_STAGE_RECALL:
        return emit_recall(request);
    case DP_STAGE_FETCH:
        return emit_fetch(request);
    default:
        DP_ASSERT(request->stage == DP_STAGE_RETURN);
        return emit_return(request);
    }
}
