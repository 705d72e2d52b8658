/* Timers, kept in the order in which they will run. */
#include "message/post.h"

struct timer {
    struct dp_link link;
    int id;
    double due, period;
    uint64_t next_turn; /* how many letters are to have been handled by its next beat */
    void (*handler)(void *context);
    void *context;
};

static struct timer *timer_at(struct dp_link *link)
{
    return DP_CONTAINER_OF(link, struct timer, link);
}

static bool runs_before(const struct timer *one, const struct timer *other)
{
    return one->due < other->due || (one->due == other->due && one->id < other->id);
}

/* A new timer is usually the last. */
static void schedule(struct dp_post *post, struct timer *timer)
{
    struct dp_link *later = &post->timers;
    while (later->previous != &post->timers && runs_before(timer, timer_at(later->previous)))
        later = later->previous;
    dp_list_append(later, &timer->link);
}

int dp_timer_add(struct dp_post *post, double delay, double period, void (*handler)(void *), void *context)
{
    struct timer *timer = DP_NEW(post->heap, struct timer);
    *timer = (struct timer){.id = dp_post_new_id(post),
                            .due = dp_post_now(post) + delay,
                            .period = period,
                            .handler = handler,
                            .context = context};
    schedule(post, timer);
    return timer->id;
}

int dp_timer_remove(struct dp_post *post, int id)
{
    DP_LIST_EACH (link, &post->timers) {
        if (timer_at(link)->id == id) {
            dp_list_remove(link);
            dp_free(timer_at(link));
            return 0;
        }
    }
    return dp_post_fail(post, DOPPEL_ERROR, "timer %d is not set", id);
}

double dp_timer_next(const struct dp_post *post)
{
    return dp_list_is_empty(&post->timers) ? DP_FOREVER : timer_at(post->timers.next)->due;
}

bool dp_timer_has_had_turn(const struct dp_post *post)
{
    return post->handled < timer_at(post->timers.next)->next_turn;
}

void dp_timer_run_next(struct dp_post *post)
{
    struct timer *timer = timer_at(post->timers.next);
    const struct timer copy = *timer;
    dp_list_remove(&timer->link);
    if (timer->period > 0) {
        const double now = dp_post_now(post), missed = floor((now - timer->due) / timer->period);
        timer->due = fmax(timer->due + (missed + 1) * timer->period, nextafter(now, DP_FOREVER));
        timer->next_turn = post->handled + 1;
        schedule(post, timer);
    } else {
        dp_free(timer);
    }
    dp_leave_call(post->self);
    copy.handler(copy.context);
    dp_resume_call(post->self);
}
