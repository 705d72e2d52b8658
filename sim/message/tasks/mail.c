/* Pack buffers between tasks. They travel as native messages, and wait in a mailbox of their own. */
#include "message/tasks.h"

struct dp_tasks *dp_tasks_of(struct dp_native *native)
{
    if (!native->tasks) {
        native->tasks = DP_NEW(native->heap, struct dp_tasks);
        dp_match_queue_init(&native->tasks->mailbox, native->heap, false);
        native->tasks->keys.heap = native->heap;
    }
    return native->tasks;
}

static struct dp_pack_buffer *buffer_at(struct dp_match *match)
{
    return DP_CONTAINER_OF(match, struct dp_pack_buffer, match);
}

#define EACH_PACK_BUFFER(match, mailbox) \
    for (struct dp_match *match = dp_match_next(mailbox, NULL); match; match = dp_match_next(mailbox, match))

/* The two change places, because a pack buffer's tag may be negative and DP_ANY_TAG would not match that. */
static struct dp_match_key key_of(int source, int tag)
{
    return (struct dp_match_key){.source = tag == DP_ANY_PACK_BUFFER ? DP_ANY_SOURCE : tag,
                                 .tag = source == DP_ANY_PACK_BUFFER ? DP_ANY_TAG : source};
}

/* ---- In ---- */

struct dp_pack_buffer *dp_mail_deposit(struct dp_native *native, int source, int tag)
{
    struct dp_pack_buffer *buffer = dp_pack_buffer_new(native->heap);
    buffer->source = source;
    buffer->tag = tag;
    buffer->match.key = key_of(source, tag);
    buffer->mailbox = &dp_tasks_of(native)->mailbox;
    dp_match_add(buffer->mailbox, &buffer->match);
    return buffer;
}

void dp_mail_take_message(struct dp_native *native, struct dp_native_message *message)
{
    struct dp_pack_buffer *buffer = dp_mail_deposit(native, message->head.origin, message->head.version);
    buffer->role = (enum dp_pack_buffer_role)message->head.call_id;
    dp_text_append(&buffer->contents, dp_native_message_body(message), dp_native_message_body_size(message));
}

static void queue_host_event(struct dp_native *native, const struct dp_control *notice)
{
    const struct doppel_event event = {.kind = notice->event.kind == DP_EVENT_HOST_ADDED ? DOPPEL_HOST_ADDED
                                                                                         : DOPPEL_HOST_LEFT,
                                       .task = native->task,
                                       .host = notice->event.subject};
    const struct dp_native_head head = {.kind = DP_NATIVE_EVENT};
    dp_inbox_add(native, dp_native_message_new(native->heap, head, "", &event, sizeof event));
}

void dp_mail_take_event(struct dp_native *native, const struct dp_control *notice)
{
    enum { TIMES_OF_AN_EXIT = 4 };
    if (notice->event.tag == DP_EVENT_FOR_HANDLER) {
        queue_host_event(native, notice);
        return;
    }
    const bool is_exit = notice->event.kind == DP_EVENT_TASK_ENDED;
    const bool is_for_manager = notice->event.tag == DP_EVENT_FOR_MANAGER;
    const int tag = !is_for_manager ? notice->event.tag : is_exit ? SM_TASKX : SM_HOSTX;
    struct dp_pack_buffer *buffer = dp_mail_deposit(native, dp_host_id(0), tag);
    if (notice->event.kind == DP_EVENT_HOST_ADDED)
        dp_pack_buffer_put_int(buffer, 1);
    dp_pack_buffer_put_int(buffer,
                           is_exit ? dp_task_id(notice->event.subject) : dp_host_id(notice->event.subject));
    if (tag != SM_TASKX)
        return;
    dp_pack_buffer_put_int(buffer, notice->event.wait_status);
    for (int i = 0; i < TIMES_OF_AN_EXIT; i++)
        dp_pack_buffer_put_int(buffer, 0);
}

/* ---- Out ---- */

static int send_as(struct dp_native *native, int task, struct dp_pack_buffer label,
                   const struct dp_text *contents)
{
    const struct dp_native_head head = {
        .kind = DP_NATIVE_PACK_BUFFER, .origin = label.source, .version = label.tag, .call_id = label.role};
    struct dp_peer *peer = dp_peer_watch(native, task);
    dp_native_send(native, peer,
                   dp_native_message_new(native->heap, head, "", contents->bytes, contents->length),
                   DP_FOREVER);
    return peer->is_unknown ? DP_REFUSED_NO_TASK : 0;
}

static struct dp_pack_buffer *first_unseen_request(struct dp_tasks *tasks)
{
    EACH_PACK_BUFFER (match, &tasks->mailbox)
        if (buffer_at(match)->role == DP_PACK_BUFFER_REQUEST && !buffer_at(match)->handle)
            return buffer_at(match);
    return NULL;
}

/* Requests that a former manager has not seen go to its successor: through their senders, who wait on one
 * manager's life, or straight if nobody waits. True if there were any. */
static bool pass_requests_on(struct dp_native *native)
{
    struct dp_tasks *tasks = dp_tasks_of(native);
    bool has_any = false;
    for (struct dp_pack_buffer *request; tasks->has_handed_off && (request = first_unseen_request(tasks));) {
        const int manager = dp_daemon_find_manager(native);
        tasks->has_handed_off = manager != native->task;
        if (!tasks->has_handed_off)
            break;
        dp_pack_buffer_unqueue(request);
        const struct dp_pack_buffer returned = {
            .source = dp_task_id(native->task), .tag = request->tag, .role = DP_PACK_BUFFER_RETURNED};
        if (request->tag != SM_NOTIFY)
            send_as(native, dp_task_of_id(request->source), returned, &returned.contents);
        else if (manager >= 0)
            send_as(native, manager, *request, &request->contents);
        dp_pack_buffer_free(request);
        has_any = true;
    }
    return has_any;
}

int dp_mail_send(struct dp_native *native, int destination, int tag, const struct dp_pack_buffer *buffer)
{
    const int task = dp_task_of_id(destination);
    const int node = destination == TIDPVMD ? native->self->node : dp_node_of_id(destination);
    if (task != DP_NO_TASK)
        return send_as(native, task, (struct dp_pack_buffer){.source = dp_task_id(native->task), .tag = tag},
                       &buffer->contents);
    if (node < 0)
        return DP_REFUSED_BAD_REQUEST;
    const int status =
        dp_daemon_obey(native, node, tag, (struct dp_pack_buffer){.contents = buffer->contents});
    pass_requests_on(native);
    return status;
}

/* ---- Waiting ---- */

struct dp_pack_buffer *dp_mail_await(struct dp_native *native, int source, int tag, double deadline)
{
    const struct dp_match_key key = key_of(source, tag);
    for (bool has_looked = false;; has_looked = true) {
        pass_requests_on(native);
        struct dp_match *match = dp_match_search(&dp_tasks_of(native)->mailbox, &key);
        if (match)
            return buffer_at(match);
        if (dp_native_wait(native, deadline))
            continue;
        if (has_looked)
            return NULL;
        if (!dp_progress(native->self))
            native->self->realm->idle(native->self);
        dp_progress(native->self);
    }
}

/* It may come from a task to which the manager has passed the request. */
static struct dp_pack_buffer *take_reply(struct dp_native *native, int tag)
{
    EACH_PACK_BUFFER (match, &dp_tasks_of(native)->mailbox) {
        if (buffer_at(match)->tag == tag && buffer_at(match)->role != DP_PACK_BUFFER_REQUEST &&
            !buffer_at(match)->handle) {
            dp_pack_buffer_unqueue(buffer_at(match));
            return buffer_at(match);
        }
    }
    return NULL;
}

struct dp_pack_buffer *dp_mail_ask(struct dp_native *native, int manager, int tag,
                                   const struct dp_pack_buffer *request)
{
    struct dp_pack_buffer *reply;
    while ((reply = take_reply(native, tag)))
        dp_pack_buffer_free(reply); /* it came too late for an earlier request */
    const struct dp_pack_buffer label = {
        .source = dp_task_id(native->task), .tag = tag, .role = DP_PACK_BUFFER_REQUEST};
    send_as(native, manager, label, &request->contents);
    while (tag != SM_NOTIFY && !(reply = take_reply(native, tag)) &&
           dp_peer_check(native, dp_peer_watch(native, manager)) == 0)
        if (!pass_requests_on(native))
            dp_native_wait(native, DP_FOREVER);
    return reply;
}
