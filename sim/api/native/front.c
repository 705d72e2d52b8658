#include "api/native/front.h"

#include <string.h>

int dp_conclude(struct dp_post *post, int status)
{
    const struct doppel_error *error = &post->error;
    const struct dp_process *self = post->self;
    dp_leave_call(post->self);
    const char *who = self->job->facts.first_task ? "task" : "rank";
    if (status >= 0 || status == DOPPEL_TIMEOUT || status == DOPPEL_BUSY || status == DOPPEL_END)
        return status;
    if (post->on_error)
        post->on_error(error, post->error_context);
    else if (error->task == post->task)
        dp_say("%s %d: %s: %s", who, post->task, self->call, error->text);
    else
        dp_say("%s %d: %s: task %d on %s: %s", who, post->task, self->call, error->task, error->host,
               error->text);
    return status;
}

void *dp_conclude_with(struct dp_post *post, void *result)
{
    dp_conclude(post, result ? 0 : post->error.code);
    return result;
}

bool dp_require_given(struct dp_post *post, bool is_given, const char *what)
{
    return DP_REQUIRE(post, is_given, "the %s is null", what);
}

bool dp_require_seconds(struct dp_post *post, double seconds, const char *what)
{
    return DP_REQUIRE(post, seconds >= 0, "the %s is %g, and must be 0 or more", what, seconds);
}

bool dp_require_short_name(struct dp_post *post, const char *name)
{
    return DP_REQUIRE(post, name && name[0] && strlen(name) <= DP_LONGEST_NAME, "a name has 1 to %d bytes",
                      DP_LONGEST_NAME);
}

bool dp_require_socket(struct dp_post *post, const doppel_socket *socket)
{
    return dp_require_given(post, socket, "socket") &&
           DP_REQUIRE(post, !socket->is_closed, "the socket is closed");
}

bool dp_require_peer(struct dp_post *post, const doppel_socket *socket)
{
    return dp_require_socket(post, socket) &&
           DP_REQUIRE(post, socket->peer, "%s leads to no task",
                      socket->side == DOPPEL_FILE ? "a file" : "a listening socket") &&
           dp_socket_check(post, socket) == 0;
}

const struct doppel_error *doppel_last_error(void)
{
    return &DP_ENTER_POST()->error;
}

void doppel_on_error(void (*handler)(const struct doppel_error *error, void *context), void *context)
{
    struct dp_post *post = DP_ENTER_POST();
    post->on_error = handler;
    post->error_context = context;
}
