/* Letters that are answered: the program's calls, and the post's own. */
#include "message/post.h"

#include <stdio.h>
#include <string.h>

enum { PROBE_ROUNDS = 5 };

struct call {
    struct dp_peer *callee;
    struct dp_letter *answer;
};

/* ---- The caller ---- */

static void forget(struct dp_post *post, int id)
{
    struct call *call = dp_map_remove(&post->calls, (uint64_t)id);
    if (call->answer)
        dp_letter_free(call->answer);
    dp_free(call);
}

int dp_call_start(struct dp_post *post, struct dp_peer *peer, struct dp_letter *letter, double deadline)
{
    const int id = dp_post_new_id(post);
    struct call *call = DP_NEW(post->heap, struct call);
    call->callee = peer;
    letter->head.ticket = (uint64_t)id;
    dp_map_put(&post->calls, (uint64_t)id, call);
    if (dp_post_send(post, peer, letter, deadline) == 0)
        return id;
    forget(post, id);
    return post->error.code;
}

void dp_call_take_answer(struct dp_post *post, struct dp_letter *answer)
{
    struct call *call = dp_map_get(&post->calls, answer->head.ticket);
    if (call) {
        call->answer = answer;
        return;
    }
    answer->message.from->was_turned_away |= answer->head.ticket == 0;
    dp_letter_free(answer);
}

static int await_answer(struct dp_post *post, const struct call *call, double deadline)
{
    dp_progress(post->self);
    while (!call->answer) {
        if (dp_peer_check(post, call->callee) < 0)
            return post->error.code;
        if (!dp_post_wait(post, deadline))
            return dp_post_fail(post, DOPPEL_TIMEOUT, "task %d did not answer in time", call->callee->task);
    }
    struct dp_letter *answer = call->answer;
    if (answer->head.kind != DP_LETTER_REFUSAL)
        return 0;
    dp_post_fail(post, answer->head.version, "%s", dp_letter_body(answer));
    snprintf(post->error_host, sizeof post->error_host, "%s", answer->name);
    post->error.task = answer->head.origin;
    post->error.host = post->error_host;
    return post->error.code;
}

int dp_call_finish(struct dp_post *post, int id, double deadline, struct dp_letter **answer)
{
    struct call *call = dp_map_get(&post->calls, (uint64_t)id);
    if (!call)
        return dp_post_fail(post, DOPPEL_ERROR, "call %d is not under way", id);
    const int status = await_answer(post, call, deadline);
    if (status == 0 && answer) {
        *answer = call->answer;
        call->answer = NULL;
    }
    forget(post, id);
    return status;
}

int dp_call(struct dp_post *post, struct dp_peer *peer, struct dp_letter *letter, double deadline,
            struct dp_letter **answer)
{
    const int id = dp_call_start(post, peer, letter, deadline);
    return id < 0 ? id : dp_call_finish(post, id, deadline, answer);
}

/* ---- The callee ---- */

struct dp_letter_head dp_call_reply_head(const struct dp_post *post, const struct dp_letter *call,
                                         enum dp_letter_kind kind)
{
    struct dp_letter_head head = dp_socket_head(post, call->message.from, kind);
    head.ticket = call->head.ticket;
    return head;
}

static void reply(struct dp_post *post, struct dp_letter *call, struct dp_letter *letter)
{
    struct dp_peer *caller = call->message.from->peer;
    call->is_answered = true;
    if (caller->state > DP_PEER_READY)
        dp_letter_free(letter);
    else
        dp_post_dispatch(post, caller, letter);
}

void dp_call_serve(struct dp_post *post, struct dp_letter *call, const void *body, size_t size)
{
    reply(post, call,
          dp_letter_new(post->heap, dp_call_reply_head(post, call, DP_LETTER_SERVED), "", body, size));
}

void dp_call_refuse(struct dp_post *post, struct dp_letter *call, struct doppel_error error)
{
    struct dp_letter_head head = dp_call_reply_head(post, call, DP_LETTER_REFUSAL);
    head.version = error.code;
    head.origin = error.task;
    reply(post, call, dp_letter_new(post->heap, head, error.host, error.text, strlen(error.text) + 1));
}

/* ---- The probe ---- */

static int time_echo(struct dp_post *post, const doppel_socket *socket, size_t size, double deadline,
                     double *seconds)
{
    struct dp_letter *echo =
        dp_letter_new(post->heap, dp_socket_head(post, socket, DP_LETTER_ECHO), "", NULL, size);
    memset(dp_letter_body(echo), 0, size);
    const double start = dp_post_now(post);
    const int status = dp_call(post, socket->peer, echo, deadline, NULL);
    *seconds = dp_post_now(post) - start;
    return status;
}

/* The first round pays for the connection and for waking the peer, so the fastest counts. */
int dp_post_probe(struct dp_post *post, const doppel_socket *socket, size_t size, double deadline,
                  struct doppel_path *path)
{
    double round_trip = DP_FOREVER, seconds;
    for (int round = 0; round < PROBE_ROUNDS; round++) {
        if (time_echo(post, socket, 0, deadline, &seconds) < 0)
            return post->error.code;
        round_trip = fmin(round_trip, seconds);
    }
    if (time_echo(post, socket, size, deadline, &seconds) < 0)
        return post->error.code;
    *path = (struct doppel_path){.latency = round_trip / 2,
                                 .bandwidth =
                                     (double)size / (seconds > round_trip ? seconds - round_trip : seconds)};
    return 0;
}
