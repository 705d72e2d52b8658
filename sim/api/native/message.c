#include <doppel/message.h>

#include "api/native/front.h"

doppel_type *doppel_declare(const char *name, int version, const char *layout, size_t size)
{
    struct dp_post *post = DP_ENTER_POST();
    const bool is_valid = dp_require_short_name(post, name) && dp_require_given(post, layout, "layout") &&
                          DP_REQUIRE(post, version >= 0, "the version is %d, and must be 0 or more", version);
    return dp_conclude_with(post, is_valid ? dp_post_declare(post, name, version, layout, size) : NULL);
}

static struct dp_letter *compose(struct dp_post *post, struct dp_letter_head head, const doppel_type *type,
                                 const void *payload)
{
    return dp_require_given(post, type, "type") ? dp_letter_write(post, head, type, payload) : NULL;
}

static struct dp_letter *compose_for_peer(struct dp_post *post, const doppel_socket *to,
                                          enum dp_letter_kind kind, const doppel_type *type,
                                          const void *payload)
{
    return dp_require_peer(post, to) ? compose(post, dp_socket_head(post, to, kind), type, payload) : NULL;
}

static int write_to_file(struct dp_post *post, doppel_socket *to, const doppel_type *type,
                         const void *payload)
{
    if (!DP_REQUIRE(post, to->writes, "%s is open for reading", to->path))
        return post->error.code;
    struct dp_letter *letter = compose(post, dp_socket_head(post, to, DP_LETTER_MESSAGE), type, payload);
    return letter ? dp_file_write(post, to, letter) : post->error.code;
}

int doppel_send(doppel_socket *to, doppel_type *type, const void *payload)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!dp_require_socket(post, to))
        return dp_reject(post);
    if (to->side == DOPPEL_FILE)
        return dp_conclude(post, write_to_file(post, to, type, payload));
    struct dp_letter *letter = compose_for_peer(post, to, DP_LETTER_MESSAGE, type, payload);
    return letter ? dp_conclude(post, dp_post_send(post, to->peer, letter, DP_FOREVER)) : dp_reject(post);
}

int doppel_try_send(doppel_socket *to, doppel_type *type, const void *payload)
{
    struct dp_post *post = DP_ENTER_POST();
    struct dp_letter *letter = compose_for_peer(post, to, DP_LETTER_MESSAGE, type, payload);
    return letter ? dp_conclude(post, dp_post_try_send(post, to->peer, letter)) : dp_reject(post);
}

static bool require_source(struct dp_post *post, const doppel_socket *from)
{
    return !from || (dp_require_socket(post, from) &&
                     DP_REQUIRE(post, !from->writes, "%s is open for writing", from->path));
}

int doppel_receive(doppel_type *type, doppel_socket *from, double timeout, struct doppel_message **message)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!require_source(post, from) || !dp_require_seconds(post, timeout, "timeout") ||
        !dp_require_given(post, message, "place for the message"))
        return dp_reject(post);
    return dp_conclude(post, dp_post_receive(post, type, from, dp_post_now(post) + timeout, message));
}

void doppel_retain(struct doppel_message *message)
{
    if (message)
        dp_letter_of(message)->users++;
}

void doppel_release(struct doppel_message *message)
{
    struct dp_post *post = DP_ENTER_POST();
    if (message)
        dp_letter_release(post, dp_letter_of(message));
}

/* ---- Calls ---- */

static int start_call(struct dp_post *post, doppel_socket *to, const doppel_type *type, const void *payload,
                      double deadline)
{
    struct dp_letter *letter = compose_for_peer(post, to, DP_LETTER_CALL, type, payload);
    return letter ? dp_call_start(post, to->peer, letter, deadline) : post->error.code;
}

static int finish_call(struct dp_post *post, int call, doppel_type *type, double deadline,
                       struct doppel_message **answer)
{
    struct dp_letter *letter;
    if (dp_call_finish(post, call, deadline, &letter) < 0 ||
        dp_letter_open(post, letter, type ? type : dp_letter_type(post, letter)) < 0)
        return post->error.code;
    if (answer)
        *answer = &letter->message;
    else
        dp_letter_free(letter);
    return 0;
}

int doppel_call(doppel_socket *to, doppel_type *type, const void *payload, doppel_type *answer_type,
                double timeout, struct doppel_message **answer)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!dp_require_seconds(post, timeout, "timeout"))
        return dp_reject(post);
    const double deadline = dp_post_now(post) + timeout;
    const int call = start_call(post, to, type, payload, deadline);
    return dp_conclude(post, call < 0 ? call : finish_call(post, call, answer_type, deadline, answer));
}

int doppel_call_start(doppel_socket *to, doppel_type *type, const void *payload)
{
    struct dp_post *post = DP_ENTER_POST();
    return dp_conclude(post, start_call(post, to, type, payload, DP_FOREVER));
}

int doppel_call_wait(int call, doppel_type *answer_type, double timeout, struct doppel_message **answer)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!dp_require_seconds(post, timeout, "timeout"))
        return dp_reject(post);
    return dp_conclude(post, finish_call(post, call, answer_type, dp_post_now(post) + timeout, answer));
}

static bool require_open_call(struct dp_post *post, struct doppel_message *call)
{
    return dp_require_given(post, call, "call") &&
           DP_REQUIRE(post, call->is_call, "the message is not a call") &&
           DP_REQUIRE(post, !dp_letter_of(call)->is_answered, "the call has been answered");
}

int doppel_answer(struct doppel_message *call, doppel_type *type, const void *payload)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!require_open_call(post, call))
        return dp_reject(post);
    struct dp_letter *answer =
        compose(post, dp_call_reply_head(post, dp_letter_of(call), DP_LETTER_ANSWER), type, payload);
    if (!answer)
        return dp_reject(post);
    dp_letter_of(call)->is_answered = true;
    return dp_conclude(post, dp_post_send(post, call->from->peer, answer, DP_FOREVER));
}

int doppel_refuse(struct doppel_message *call, const char *reason)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!require_open_call(post, call) || !dp_require_given(post, reason || post->error.code, "reason"))
        return dp_reject(post);
    struct doppel_error error = reason ? dp_local_error(post, 0, reason) : post->error;
    error.code = DOPPEL_REFUSED;
    dp_call_refuse(post, dp_letter_of(call), error);
    return 0;
}
