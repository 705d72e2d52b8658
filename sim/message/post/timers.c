/* Timers, kept in the order in which they will run. */
#include "message/post.h"

struct dp_post_timer {
    size_t place; /* in the heap */
    int id;
    double due, period;
    uint64_t next_turn; /* how many letters are to have been handled by its next beat */
    void (*handler)(void *context);
    void *context;
};

static bool runs_before(const struct dp_post_timer *one, const struct dp_post_timer *other)
{
    return one->due < other->due || (one->due == other->due && one->id < other->id);
}

static void move(struct dp_post *post, struct dp_post_timer *timer, size_t place)
{
    post->timers[timer->place = place] = timer;
}

/* Puts the timer where it belongs in the heap, starting from the vacant `place`. */
static void settle(struct dp_post *post, struct dp_post_timer *timer, size_t place)
{
    const size_t count = post->timers_by_id.count;
    for (; place > 0 && runs_before(timer, post->timers[(place - 1) / 2]); place = (place - 1) / 2)
        move(post, post->timers[(place - 1) / 2], place);
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && runs_before(post->timers[child + 1], post->timers[child]);
        if (!runs_before(post->timers[child], timer))
            break;
        move(post, post->timers[child], place);
    }
    move(post, timer, place);
}

int dp_timer_add(struct dp_post *post, double delay, double period, void (*handler)(void *), void *context)
{
    struct dp_post_timer *timer = DP_NEW(post->heap, struct dp_post_timer);
    *timer = (struct dp_post_timer){.id = dp_post_new_id(post),
                                    .due = dp_post_now(post) + delay,
                                    .period = period,
                                    .handler = handler,
                                    .context = context};
    const size_t place = post->timers_by_id.count;
    post->timers = dp_grow(post->heap, post->timers, place, sizeof(struct dp_post_timer *));
    dp_map_put(&post->timers_by_id, (uint64_t)timer->id, timer);
    settle(post, timer, place);
    return timer->id;
}

int dp_timer_remove(struct dp_post *post, int id)
{
    struct dp_post_timer *timer = dp_map_remove(&post->timers_by_id, (uint64_t)id);
    if (!timer)
        return dp_post_fail(post, DOPPEL_ERROR, "timer %d is not set", id);
    struct dp_post_timer *last = post->timers[post->timers_by_id.count];
    if (last != timer)
        settle(post, last, timer->place);
    dp_free(timer);
    return 0;
}

double dp_timer_next(const struct dp_post *post)
{
    return post->timers_by_id.count ? post->timers[0]->due : DP_FOREVER;
}

bool dp_timer_has_had_turn(const struct dp_post *post)
{
    return post->handled < post->timers[0]->next_turn;
}

void dp_timer_run_next(struct dp_post *post)
{
    struct dp_post_timer *timer = post->timers[0];
    const struct dp_post_timer copy = *timer;
    if (timer->period > 0) {
        const double now = dp_post_now(post), missed = floor((now - timer->due) / timer->period);
        timer->due = fmax(timer->due + (missed + 1) * timer->period, nextafter(now, DP_FOREVER));
        timer->next_turn = post->handled + 1;
        settle(post, timer, 0);
    } else {
        dp_timer_remove(post, timer->id);
    }
    dp_leave_call(post->self);
    copy.handler(copy.context);
    dp_resume_call(post->self);
}
