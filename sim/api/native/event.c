#include <doppel/event.h>

#include "api/native/front.h"

#include <string.h>

int doppel_handle(double timeout)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!dp_require_seconds(post, timeout, "timeout"))
        return dp_reject(post);
    return dp_conclude(post, dp_post_handle(post, dp_post_now(post) + timeout));
}

int doppel_add_handler(doppel_type *type, doppel_handler *handler, void *context)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!dp_require_given(post, type, "type") || !dp_require_given(post, handler, "handler"))
        return dp_reject(post);
    DP_APPEND(post->heap, type->handlers, type->handler_count,
              (struct dp_handler){handler, context, ++post->last_serial});
    return 0;
}

int doppel_remove_handler(doppel_type *type, doppel_handler *handler, void *context)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!dp_require_given(post, type, "type"))
        return dp_reject(post);
    for (size_t i = type->handler_count; i-- > 0;) {
        struct dp_handler *entry = &type->handlers[i];
        if (entry->function == handler && entry->context == context) {
            memmove(entry, entry + 1, (--type->handler_count - i) * sizeof *entry);
            return 0;
        }
    }
    return dp_conclude(post, dp_post_fail(post, DOPPEL_ERROR, "'%s' has no such handler", type->name));
}

int doppel_add_timer(double delay, double period, void (*handler)(void *context), void *context)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!dp_require_seconds(post, delay, "delay") || !dp_require_seconds(post, period, "period") ||
        !dp_require_given(post, handler, "handler"))
        return dp_reject(post);
    return dp_timer_add(post, delay, period, handler, context);
}

int doppel_remove_timer(int timer)
{
    struct dp_post *post = DP_ENTER_POST();
    return dp_conclude(post, dp_timer_remove(post, timer));
}

int doppel_on_event(unsigned kinds, void (*handler)(const struct doppel_event *event, void *context),
                    void *context)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!DP_REQUIRE(post, kinds < 2 * DOPPEL_HOST_LEFT, "%#x is not a set of events", kinds) ||
        !dp_require_given(post, handler || !kinds, "handler"))
        return dp_reject(post);
    post->event_kinds = kinds;
    post->on_event = handler;
    post->event_context = context;
    dp_post_listen(post, kinds);
    return 0;
}
