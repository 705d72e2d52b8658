/* Letters in and out. Whatever arrives is taken from the endpoint as soon as the task is in any call that
 * waits, so two tasks that flood each other cannot block each other. */
#include "message/post.h"

#include "base/hash.h"
#include "message/tasks.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int dp_post_fail(struct dp_post *post, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(post->error_text.text, sizeof post->error_text.text, format, arguments);
    va_end(arguments);
    post->error = dp_local_error(post, code, post->error_text.text);
    return code;
}

int dp_post_new_id(struct dp_post *post)
{
    return (int)(post->last_serial++ % INT_MAX) + 1;
}

static struct dp_envelope envelope_for(const struct dp_post *post, int task)
{
    return (struct dp_envelope){.communicator = post->communicator, .lane = DP_LANE_DIRECT, .peer = task};
}

static struct dp_buffer bytes_of(const struct dp_letter *letter)
{
    return dp_bytes(&letter->head, letter->size);
}

static void enqueue(struct dp_post *post, struct dp_peer *peer, struct dp_link *queue,
                    struct dp_letter *letter)
{
    dp_list_append(queue, &letter->link);
    if (dp_list_is_empty(&peer->busy))
        dp_list_append(&post->busy_peers, &peer->busy);
}

/* ---- In ---- */

/* True if the letter has been kept. */
static bool deliver(struct dp_post *post, struct dp_letter *letter)
{
    doppel_socket *from = letter->message.from;
    switch (letter->head.kind) {
    case DP_LETTER_MESSAGE:
    case DP_LETTER_CALL:
        if (from->side == DOPPEL_SERVER && !dp_post_serves(post, from->port)) {
            dp_call_refuse(post, letter, dp_local_error(post, DOPPEL_GONE, "the port is closed"));
            return false;
        }
        from->is_closed = false;
        dp_inbox_add(post, letter);
        return true;
    case DP_LETTER_ECHO:
        dp_call_serve(post, letter, NULL, 0);
        return false;
    case DP_LETTER_PUT:
    case DP_LETTER_GET:
        dp_region_serve(post, letter);
        return false;
    case DP_LETTER_PACK_BUFFER:
        dp_mail_take_letter(post, letter);
        return false;
    case DP_LETTER_FLUSH:
        return false;
    default:
        dp_call_take_answer(post, letter);
        return true;
    }
}

static void take_in(struct dp_post *post, struct dp_peer *sender, struct dp_letter *letter)
{
    if (!letter->request.receipt.is_cancelled && !post->is_closing) {
        DP_ASSERT(dp_letter_is_sound(letter));
        letter->message.from = dp_socket_of_letter(post, sender, letter->head);
        if (deliver(post, letter))
            return;
    }
    dp_letter_free(letter);
}

/* The oldest letter of a queue, taken out of it, if it has come or gone; otherwise null. */
static struct dp_letter *take_finished(struct dp_link *queue)
{
    if (dp_list_is_empty(queue) || !dp_letter_at(queue->next)->request.is_done)
        return NULL;
    struct dp_letter *letter = dp_letter_at(queue->next);
    dp_list_remove(&letter->link);
    return letter;
}

bool dp_post_tend(struct dp_post *post, struct dp_peer *peer)
{
    if (peer->state > DP_PEER_READY) {
        DP_LIST_EACH (link, &peer->arriving)
            dp_cancel(&dp_letter_at(link)->request);
        DP_LIST_EACH (link, &peer->leaving)
            dp_cancel(&dp_letter_at(link)->request);
    }
    bool has_moved = false;
    for (struct dp_letter *letter; (letter = take_finished(&peer->arriving)); has_moved = true)
        take_in(post, peer, letter);
    for (struct dp_letter *letter; (letter = take_finished(&peer->leaving)); has_moved = true) {
        peer->has_missed_letters |= letter->request.receipt.is_cancelled;
        dp_letter_free(letter);
    }
    if (dp_list_is_empty(&peer->arriving) && dp_list_is_empty(&peer->leaving))
        dp_list_remove(&peer->busy);
    return has_moved;
}

/* A large letter takes a while, and those behind it wait their turn. */
static bool collect(struct dp_post *post)
{
    bool has_any = false;
    for (struct dp_message *message; (message = dp_probe(envelope_for(post, DP_ANY_SOURCE)));
         has_any = true) {
        const struct dp_receipt receipt = dp_message_receipt(message);
        struct dp_peer *peer = dp_peer_watch(post, receipt.source);
        struct dp_letter *letter = dp_letter_blank(post->heap, receipt.size);
        peer->is_connected = true;
        enqueue(post, peer, &peer->arriving, letter);
        dp_message_claim(post->self, message);
        dp_receive_claimed(&letter->request, post->communicator, message, bytes_of(letter));
    }
    return has_any;
}

/* What a peer sent before it went is collected before its going is believed. */
static bool serve(struct dp_process *self)
{
    struct dp_post *post = self->post;
    if (post->is_serving)
        return false;
    post->is_serving = true;
    bool has_happened = collect(post);
    for (struct dp_control notice; dp_take_notice(self, &notice); has_happened = true) {
        dp_progress(self);
        collect(post);
        dp_post_take_notice(post, &notice);
    }
    has_happened |= dp_post_bear_losses(post);
    DP_LIST_EACH (link, &post->busy_peers)
        has_happened |= dp_post_tend(post, DP_CONTAINER_OF(link, struct dp_peer, busy));
    post->is_serving = false;
    return has_happened;
}

bool dp_post_wait(struct dp_post *post, double deadline)
{
    if (dp_post_now(post) >= deadline)
        return false;
    dp_progress_wait(post->self, fmin(deadline, post->alarm));
    return true;
}

/* ---- Out ---- */

void dp_post_dispatch(struct dp_post *post, struct dp_peer *peer, struct dp_letter *letter)
{
    const bool is_flush = letter->head.kind == DP_LETTER_FLUSH;
    peer->is_unflushed = !is_flush && peer->task != post->task;

    /* Starting may move messages on, and nothing may overtake this letter meanwhile. */
    const bool was_serving = post->is_serving;
    post->is_serving = true;
    dp_send_start(&letter->request, envelope_for(post, peer->task), bytes_of(letter),
                  is_flush ? DP_SEND_SYNCHRONOUS : DP_SEND_PROMPT);
    post->is_serving = was_serving;
    if (letter->request.is_done)
        dp_letter_free(letter);
    else
        enqueue(post, peer, &peer->leaving, letter);
}

int dp_post_send(struct dp_post *post, struct dp_peer *peer, struct dp_letter *letter, double deadline)
{
    const int status = dp_peer_reach(post, peer, deadline);
    if (status < 0) {
        dp_letter_free(letter);
        return status;
    }
    dp_post_dispatch(post, peer, letter);
    while (!dp_list_is_empty(&peer->leaving))
        if (!dp_post_wait(post, deadline))
            return dp_post_fail(post, DOPPEL_TIMEOUT, "task %d took no message in time", peer->task);
    return peer->has_missed_letters ? dp_peer_check(post, peer) : 0;
}

int dp_post_try_send(struct dp_post *post, struct dp_peer *peer, struct dp_letter *letter)
{
    if (peer->task == post->task)
        return dp_post_send(post, peer, letter, DP_FOREVER);
    dp_progress(post->self);
    int status = dp_peer_reach(post, peer, 0);
    if (status == 0 && dp_send_at_once(envelope_for(post, peer->task), bytes_of(letter))) {
        peer->is_unflushed = true;
    } else if (status == 0 || status == DOPPEL_TIMEOUT) {
        post->self->realm->idle(post->self);
        status = dp_post_fail(post, DOPPEL_BUSY, "the message cannot leave for task %d at once", peer->task);
    }
    dp_letter_free(letter);
    return status;
}

void dp_post_flush(struct dp_post *post)
{
    const struct dp_letter_head flush = {.kind = DP_LETTER_FLUSH};
    for (size_t i = 0; i < post->peer_count; i++)
        if (post->peers[i]->is_unflushed && post->peers[i]->state <= DP_PEER_READY)
            dp_post_dispatch(post, post->peers[i], dp_letter_new(post->heap, flush, "", NULL, 0));
    for (size_t i = 0; i < post->peer_count; i++)
        while (!dp_list_is_empty(&post->peers[i]->leaving))
            dp_post_wait(post, DP_FOREVER);
}

/* ---- Opening and closing ---- */

/* A letter that has left can still be lost with its path, and then only its sender can send it again. */
static void close_post(struct dp_process *self)
{
    struct dp_post *post = self->post;
    DP_LIST_EACH (link, &post->files)
        if (dp_file_close(post, DP_CONTAINER_OF(link, doppel_socket, link)) < 0)
            dp_abort(self, EXIT_FAILURE, "%s", post->error.text);
    post->is_closing = true;
    dp_post_flush(post);
}

struct dp_post *dp_post_of(struct dp_process *self)
{
    if (self->post)
        return self->post;
    struct dp_heap *heap = &self->heap;
    const int task = self->job->facts.first_task + self->rank;
    struct dp_post *post = self->post = DP_NEW(heap, struct dp_post);
    *post = (struct dp_post){
        .self = self,
        .heap = heap,
        .communicator = dp_comm_of_tasks(self),
        .task = task,
        .alarm = DP_FOREVER,
        .peers_by_task = {.heap = heap},
        .calls = {.heap = heap},
        .timers_by_id = {.heap = heap},
        .exposures = {.heap = heap},
        .random = dp_random_stream(dp_hash_add(self->job->facts.seed, (uint64_t)task), "program"),
    };
    post->error = dp_local_error(post, 0, "");
    struct dp_link *const lists[] = {&post->busy_peers, &post->listeners, &post->files, &post->inbox,
                                     &post->spare_exposures};
    for (size_t i = 0; i < DP_COUNT_OF(lists); i++)
        dp_list_init(lists[i]);
    dp_match_queue_init(&post->inbox_index, heap, false);

    char name[32];
    snprintf(name, sizeof name, "task %d", task);
    dp_post_set_name(post, name);
    dp_endpoint_lodge(self, serve);
    dp_tell(self, (struct dp_control){.kind = DP_CONTROL_READY});
    self->on_exit = close_post;
    self->close_descriptors = dp_files_abandon;
    return post;
}
