/* Timers, kept in the order in which they will run. */
#include "message/native.h"

struct dp_native_timer {
    size_t place; /* in the heap */
    int id;
    double due, period;
    uint64_t next_turn; /* how many messages are to have been handled by its next beat */
    void (*handler)(void *context);
    void *context;
};

static bool runs_before(const struct dp_native_timer *one, const struct dp_native_timer *other)
{
    return one->due < other->due || (one->due == other->due && one->id < other->id);
}

static void move(struct dp_native *native, struct dp_native_timer *timer, size_t place)
{
    native->timers[timer->place = place] = timer;
}

/* Puts the timer where it belongs in the heap, starting from the vacant `place`. */
static void settle(struct dp_native *native, struct dp_native_timer *timer, size_t place)
{
    const size_t count = native->timers_by_id.count;
    for (; place > 0 && runs_before(timer, native->timers[(place - 1) / 2]); place = (place - 1) / 2)
        move(native, native->timers[(place - 1) / 2], place);
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && runs_before(native->timers[child + 1], native->timers[child]);
        if (!runs_before(native->timers[child], timer))
            break;
        move(native, native->timers[child], place);
    }
    move(native, timer, place);
}

int dp_timer_add(struct dp_native *native, double delay, double period, void (*handler)(void *),
                 void *context)
{
    struct dp_native_timer *timer = DP_NEW(native->heap, struct dp_native_timer);
    *timer = (struct dp_native_timer){.id = dp_native_new_id(native),
                                      .due = dp_native_now(native) + delay,
                                      .period = period,
                                      .handler = handler,
                                      .context = context};
    const size_t place = native->timers_by_id.count;
    native->timers = dp_grow(native->heap, native->timers, place, sizeof(struct dp_native_timer *));
    dp_map_put(&native->timers_by_id, (uint64_t)timer->id, timer);
    settle(native, timer, place);
    return timer->id;
}

int dp_timer_remove(struct dp_native *native, int id)
{
    struct dp_native_timer *timer = dp_map_remove(&native->timers_by_id, (uint64_t)id);
    if (!timer)
        return dp_native_fail(native, DOPPEL_ERROR, "timer %d is not set", id);
    struct dp_native_timer *last = native->timers[native->timers_by_id.count];
    if (last != timer)
        settle(native, last, timer->place);
    dp_free(timer);
    return 0;
}

double dp_timer_next(const struct dp_native *native)
{
    return native->timers_by_id.count ? native->timers[0]->due : DP_FOREVER;
}

bool dp_timer_has_had_turn(const struct dp_native *native)
{
    return native->handled < native->timers[0]->next_turn;
}

void dp_timer_run_next(struct dp_native *native)
{
    struct dp_native_timer *timer = native->timers[0];
    const struct dp_native_timer copy = *timer;
    if (timer->period > 0) {
        const double now = dp_native_now(native), missed = floor((now - timer->due) / timer->period);
        timer->due = fmax(timer->due + (missed + 1) * timer->period, nextafter(now, DP_FOREVER));
        timer->next_turn = native->handled + 1;
        settle(native, timer, 0);
    } else {
        dp_timer_remove(native, timer->id);
    }
    dp_leave_call(native->self);
    copy.handler(copy.context);
    dp_resume_call(native->self);
}
