/* Requests about tasks and hosts, and their replies. A manager is the user's code, so no reply is trusted. */
#include "message/tasks.h"

const char *dp_refusal_text(int refusal)
{
    static const char *const texts[] = {
        [-PvmOk] = "no error",
        [-PvmBadParam] = "an argument is not valid",
        [-PvmNoData] = "the message has no more data",
        [-PvmNoHost] = "there is no such host",
        [-PvmNoFile] = "there is no such program",
        [-PvmDenied] = "only the resource manager may do that",
        [-PvmBadMsg] = "a message from or to the resource manager is malformed",
        [-PvmSysErr] = "the resource manager or the job ended first",
        [-PvmNoBuf] = "there is no current buffer",
        [-PvmNoSuchBuf] = "there is no such buffer",
        [-PvmNoParent] = "the task has no parent",
        [-PvmNotImpl] = "that is not supported",
        [-PvmOutOfRes] = "resources ran out",
        [-PvmDupHost] = "the job has that host already",
        [-PvmCantStart] = "the host is off",
        [-PvmNoTask] = "there is no such task",
    };
    const bool is_listed = refusal <= 0 && refusal > -(int)DP_COUNT_OF(texts) && texts[-refusal];
    return is_listed ? texts[-refusal] : "the resource manager refused";
}

/* Takes the request over. If the manager ends first, the reply holds only a refusal. */
static struct dp_pack_buffer *submit(struct dp_native *native, int tag, struct dp_pack_buffer *request)
{
    struct dp_pack_buffer *reply = NULL;
    do {
        dp_pack_buffer_free(reply);
        const int manager = dp_daemon_find_manager(native);
        if (manager >= 0 && manager != native->task) {
            reply = dp_mail_ask(native, manager, tag, request);
        } else {
            reply = dp_pack_buffer_new(native->heap);
            dp_daemon_serve(native, tag, request, reply);
        }
    } while (reply && reply->role == DP_PACK_BUFFER_RETURNED);
    dp_pack_buffer_free(request);
    if (!reply) {
        reply = dp_pack_buffer_new(native->heap);
        dp_pack_buffer_put_int(reply, DP_REFUSED_FAILURE);
    }
    return reply;
}

static int verdict_on(const struct dp_pack_buffer *reply, int result)
{
    return reply->is_overdrawn ? DP_REFUSED_BAD_MESSAGE : result;
}

/* ---- Tasks ---- */

static struct dp_pack_buffer *spawn_request(struct dp_native *native, const char *program,
                                            const char *const *arguments, int flags, const char *where,
                                            int count)
{
    struct dp_pack_buffer *request = dp_pack_buffer_new(native->heap);
    dp_pack_buffer_put_text(request, program);
    dp_pack_buffer_put_int(request, flags);
    dp_pack_buffer_put_text(request, where ? where : "");
    dp_pack_buffer_put_int(request, count);
    int argument_count = 0;
    while (arguments && arguments[argument_count])
        argument_count++;
    dp_pack_buffer_put_int(request, 1 + argument_count);
    dp_pack_buffer_put_text(request, program);
    for (int i = 0; i < argument_count; i++)
        dp_pack_buffer_put_text(request, arguments[i]);
    for (int i = 0; i < DP_SINK_FIELDS + 1; i++) /* no sinks, and no variables */
        dp_pack_buffer_put_int(request, 0);
    return request;
}

/* Those that started come first, and the refusals after them. */
int dp_tasks_spawn(struct dp_native *native, const char *program, const char *const *arguments, int flags,
                   const char *where, int count, int *ids)
{
    struct dp_pack_buffer *reply =
        submit(native, SM_SPAWN, spawn_request(native, program, arguments, flags, where, count));
    const int answered = dp_pack_buffer_take_int(reply);
    const int status = answered > count ? DP_REFUSED_BAD_MESSAGE : verdict_on(reply, answered);
    int started = 0, refused = 0;
    for (int i = 0; i < count; i++) {
        int id = status < 0     ? status
                 : i < answered ? dp_pack_buffer_take_int(reply)
                                : DP_REFUSED_NO_RESOURCES;
        if (id >= 0 && dp_daemon_locate(native, id, NULL) < 0)
            id = DP_REFUSED_BAD_MESSAGE;
        const int place = id > 0 ? started++ : count - ++refused;
        if (ids)
            ids[place] = id;
    }
    dp_pack_buffer_free(reply);
    return status < 0 ? status : started;
}

int dp_tasks_list(struct dp_native *native, int where)
{
    struct dp_tasks *tasks = dp_tasks_of(native);
    struct dp_pack_buffer *request = dp_pack_buffer_new(native->heap);
    dp_pack_buffer_put_int(request, where);
    dp_pack_buffer_free(tasks->tasks_reply);
    dp_free(tasks->tasks);
    tasks->tasks = NULL;
    struct dp_pack_buffer *reply = tasks->tasks_reply = submit(native, SM_TASK, request);
    const int status = dp_pack_buffer_take_int(reply);
    int count = 0;
    while (status >= 0 && dp_pack_buffer_left(reply) > 0 && !reply->is_overdrawn) {
        struct pvmtaskinfo task = {.ti_tid = dp_pack_buffer_take_int(reply)};
        task.ti_ptid = dp_pack_buffer_take_int(reply);
        task.ti_host = dp_pack_buffer_take_int(reply);
        task.ti_flag = dp_pack_buffer_take_int(reply);
        task.ti_a_out = dp_pack_buffer_take_text(reply);
        task.ti_pid = dp_pack_buffer_take_int(reply);
        DP_APPEND(native->heap, tasks->tasks, count, task);
    }
    return verdict_on(reply, status < 0 ? status : count);
}

static bool can_be_watched(int event, int id)
{
    return event == PvmTaskExit ? dp_task_of_id(id) != DP_NO_TASK : dp_node_of_id(id) >= 0;
}

int dp_tasks_notify(struct dp_native *native, int kind, int tag, int count, const int *ids)
{
    const int event = kind & ~PvmNotifyCancel, id_count = event == PvmHostAdd ? 0 : count;
    if (event == PvmRouteAdd || event == PvmRouteDelete)
        return DP_REFUSED_UNSUPPORTED;
    if (event < PvmTaskExit || event > PvmHostAdd || tag < 0 || id_count < 0 || (id_count > 0 && !ids))
        return DP_REFUSED_BAD_REQUEST;
    for (int i = 0; i < id_count; i++)
        if (!can_be_watched(event, ids[i]))
            return DP_REFUSED_BAD_REQUEST;

    const int manager = dp_daemon_find_manager(native);
    struct dp_pack_buffer *request = dp_pack_buffer_new(native->heap);
    dp_pack_buffer_put_int(request, kind);
    dp_pack_buffer_put_int(request, PvmBaseContext);
    dp_pack_buffer_put_int(request, tag);
    dp_pack_buffer_put_int(request, count);
    for (int i = 0; i < id_count; i++) {
        dp_pack_buffer_put_int(request, ids[i]);
        /* A manager cannot tell of its own end. */
        if (event == PvmTaskExit && manager >= 0 && dp_task_of_id(ids[i]) == manager)
            dp_daemon_subscribe(native, DP_EVENT_TASK_ENDED, manager, tag, kind == event);
    }
    dp_pack_buffer_free(submit(native, SM_NOTIFY, request));
    return 0;
}

/* ---- Hosts ---- */

static struct pvmhostinfo take_host(struct dp_pack_buffer *reply)
{
    struct pvmhostinfo host = {.hi_tid = dp_pack_buffer_take_int(reply)};
    host.hi_name = dp_pack_buffer_take_text(reply);
    host.hi_arch = dp_pack_buffer_take_text(reply);
    host.hi_speed = dp_pack_buffer_take_int(reply);
    host.hi_dsig = dp_pack_buffer_take_int(reply);
    return host;
}

int dp_tasks_list_hosts(struct dp_native *native)
{
    struct dp_tasks *tasks = dp_tasks_of(native);
    dp_pack_buffer_free(tasks->hosts_reply);
    dp_free(tasks->hosts);
    tasks->hosts = NULL;
    struct dp_pack_buffer *reply = tasks->hosts_reply =
        submit(native, SM_CONFIG, dp_pack_buffer_new(native->heap));
    const int count = dp_pack_buffer_take_int(reply);
    if (count >= 0)
        dp_pack_buffer_take_int(reply);
    for (int taken = 0; taken < count && !reply->is_overdrawn;)
        DP_APPEND(native->heap, tasks->hosts, taken, take_host(reply));
    return verdict_on(reply, count);
}

int dp_tasks_change_hosts(struct dp_native *native, int tag, const char *const *names, int count,
                          int *results)
{
    struct dp_pack_buffer *request = dp_pack_buffer_new(native->heap);
    dp_pack_buffer_put_int(request, count);
    for (int i = 0; i < count; i++)
        dp_pack_buffer_put_text(request, names[i]);
    struct dp_pack_buffer *reply = submit(native, tag, request);
    const int answered = dp_pack_buffer_take_int(reply);
    int status = answered < 0 ? answered : answered == count ? 0 : DP_REFUSED_BAD_MESSAGE;
    if (status == 0 && tag == SM_ADDHOST)
        dp_pack_buffer_take_int(reply);
    int changed = 0;
    for (int i = 0; i < count; i++) {
        const int result = status < 0          ? status
                           : tag == SM_ADDHOST ? take_host(reply).hi_tid
                                               : dp_pack_buffer_take_int(reply);
        status = verdict_on(reply, status);
        changed += result >= 0;
        if (results)
            results[i] = status < 0 ? status : result;
    }
    dp_pack_buffer_free(reply);
    return status < 0 ? status : changed;
}

int dp_tasks_register(struct dp_native *native)
{
    struct dp_tasks *tasks = dp_tasks_of(native);
    dp_pack_buffer_free(tasks->registration_reply);
    struct dp_pack_buffer *reply = tasks->registration_reply =
        submit(native, SM_SCHED, dp_pack_buffer_new(native->heap));
    const int previous = dp_pack_buffer_take_int(reply);
    if (previous >= 0)
        tasks->first_host = take_host(reply);
    return verdict_on(reply, previous);
}
