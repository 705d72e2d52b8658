/* Tasks that come and go. The supervisor's word decides: a lost channel alone may mean that the whole job is
 * about to restart, so it counts only after failover.timeout. */
#include "message/tasks.h"

static const struct {
    enum doppel_event_kind event;
    enum dp_control_kind notice;
} signs[] = {
    [DP_PEER_READY] = {DOPPEL_PEER_JOINED, DP_NOTICE_TASK_READY},
    [DP_PEER_LEFT] = {DOPPEL_PEER_LEFT, DP_NOTICE_TASK_ENDED},
    [DP_PEER_LOST] = {DOPPEL_PEER_LOST, DP_NOTICE_TASK_LOST},
};

static struct dp_peer *peer_of(struct dp_post *post, int task)
{
    struct dp_peer *peer = dp_map_get(&post->peers_by_task, (uint64_t)task);
    if (peer)
        return peer;
    peer = DP_NEW(post->heap, struct dp_peer);
    peer->task = task;
    if (task == post->task) {
        peer->state = peer->told = DP_PEER_READY;
        peer->is_watched = peer->is_connected = true;
    }
    dp_list_init(&peer->busy);
    dp_list_init(&peer->arriving);
    dp_list_init(&peer->leaving);
    dp_list_init(&peer->sockets);
    dp_map_put(&post->peers_by_task, (uint64_t)task, peer);
    DP_APPEND(post->heap, post->peers, post->peer_count, peer);
    return peer;
}

struct dp_peer *dp_peer_watch(struct dp_post *post, int task)
{
    struct dp_peer *peer = peer_of(post, task);
    if (!peer->is_watched) {
        peer->is_watched = true;
        peer->is_unknown = false;
        dp_tell(post->self, (struct dp_control){.kind = DP_CONTROL_WATCH, .task = task});
    }
    return peer;
}

static void queue_event(struct dp_post *post, struct dp_peer *peer)
{
    const struct doppel_event event = {
        .kind = signs[peer->state].event, .task = peer->task, .status = peer->status};
    if (peer->told == peer->state || !(post->event_kinds & event.kind))
        return;
    peer->told = peer->state;
    const struct dp_letter_head head = {.kind = DP_LETTER_EVENT};
    dp_inbox_add(post, dp_letter_new(post->heap, head, "", &event, sizeof event));
}

static void advance(struct dp_post *post, struct dp_peer *peer, enum dp_peer_state state)
{
    if (peer->state > DP_PEER_READY)
        return;
    peer->state = state;
    if (state > DP_PEER_READY) {
        dp_endpoint_retire(post->self, peer->task);
        dp_post_tend(post, peer);
    }
    const struct dp_job_facts *facts = &post->self->job->facts;
    const int rank = peer->task - facts->first_task;
    post->self->has_lost_peer |= state == DP_PEER_LOST && rank >= 0 && rank < facts->rank_count;
    queue_event(post, peer);
}

void dp_post_take_notice(struct dp_post *post, const struct dp_control *notice)
{
    if (notice->kind == DP_NOTICE_EVENT)
        dp_mail_take_event(post, notice);
    if (notice->kind == DP_NOTICE_NO_TASK) {
        struct dp_peer *peer = peer_of(post, notice->task);
        peer->is_unknown = true;
        peer->is_watched = false;
    }
    for (enum dp_peer_state state = DP_PEER_READY; state <= DP_PEER_LOST; state++) {
        if (notice->kind == signs[state].notice) {
            struct dp_peer *peer = peer_of(post, notice->task);
            peer->node = notice->node;
            peer->status = notice->number;
            advance(post, peer, state);
        }
    }
}

void dp_post_listen(struct dp_post *post, unsigned kinds)
{
    unsigned notices = 0;
    for (enum dp_peer_state state = DP_PEER_READY; state <= DP_PEER_LOST; state++)
        notices |= kinds & signs[state].event ? DP_NOTICE_BIT(signs[state].notice) : 0;
    dp_tell(post->self, (struct dp_control){.kind = DP_CONTROL_LISTEN, .number = (int)notices});
    if (kinds & DOPPEL_HOST_ADDED)
        dp_daemon_subscribe(post, DP_EVENT_HOST_ADDED, DP_ANY_NODE, DP_EVENT_FOR_HANDLER, -1);
    if (kinds & DOPPEL_HOST_LEFT)
        dp_daemon_subscribe(post, DP_EVENT_HOST_LEFT, DP_ANY_NODE, DP_EVENT_FOR_HANDLER, -1);
    for (size_t i = 0; i < post->peer_count; i++)
        queue_event(post, post->peers[i]);
}

void dp_post_tell_event(struct dp_post *post, struct doppel_event event)
{
    if (!(post->event_kinds & event.kind))
        return;
    dp_leave_call(post->self);
    post->on_event(&event, post->event_context);
    dp_resume_call(post->self);
}

static void bear_loss(struct dp_post *post, struct dp_peer *peer)
{
    if (peer->state > DP_PEER_READY || !dp_endpoint_has_lost(post->self, peer->task))
        return;
    const double now = dp_post_now(post);
    if (peer->give_up_at == 0)
        peer->give_up_at = now + post->self->job->facts.params.failover_timeout;
    if (now < peer->give_up_at)
        post->alarm = fmin(post->alarm, peer->give_up_at);
    else
        advance(post, peer, DP_PEER_LOST);
}

bool dp_post_bear_losses(struct dp_post *post)
{
    const size_t losses = dp_endpoint_losses(post->self);
    if (losses == post->losses && (post->alarm == DP_FOREVER || dp_post_now(post) < post->alarm))
        return false;
    post->losses = losses;
    post->alarm = DP_FOREVER;
    for (size_t i = 0; i < post->peer_count; i++)
        bear_loss(post, post->peers[i]);
    return true;
}

int dp_peer_check(struct dp_post *post, struct dp_peer *peer)
{
    bear_loss(post, peer);
    if (peer->is_unknown)
        return dp_post_fail(post, DOPPEL_GONE, "the job has no task %d", peer->task);
    if (peer->state > DP_PEER_READY)
        return dp_post_fail(post, DOPPEL_GONE, "task %d %s", peer->task,
                            peer->state == DP_PEER_LEFT ? "has ended" : "is lost");
    return 0;
}

int dp_peer_reach(struct dp_post *post, struct dp_peer *peer, double deadline)
{
    dp_peer_watch(post, peer->task);
    int status;
    while ((status = dp_peer_check(post, peer)) == 0 && !peer->is_connected) {
        if (peer->state == DP_PEER_READY) {
            dp_endpoint_meet(post->self, peer->task, peer->node);
            peer->is_connected = true;
        } else if (!dp_post_wait(post, deadline)) {
            return dp_post_fail(post, DOPPEL_TIMEOUT, "task %d takes no messages yet", peer->task);
        }
    }
    return status;
}
