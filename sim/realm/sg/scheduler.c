#include "realm/sg/scheduler.h"

#include <math.h>

static bool is_before(const struct dp_timer *one, const struct dp_timer *other)
{
    return one->time != other->time ? one->time < other->time : one->order < other->order;
}

static void put(struct dp_scheduler *scheduler, struct dp_timer *timer, size_t position)
{
    scheduler->queue[position] = timer;
    timer->position = position;
}

/* Moves the hole at `position` up or down to where `timer` belongs, and fills it. */
static void settle(struct dp_scheduler *scheduler, struct dp_timer *timer, size_t position)
{
    struct dp_timer **queue = scheduler->queue;
    for (; position > 1 && is_before(timer, queue[position / 2]); position /= 2)
        put(scheduler, queue[position / 2], position);
    for (size_t child = 2 * position; child <= scheduler->count; position = child, child *= 2) {
        if (child < scheduler->count && is_before(queue[child + 1], queue[child]))
            child++;
        if (!is_before(queue[child], timer))
            break;
        put(scheduler, queue[child], position);
    }
    put(scheduler, timer, position);
}

/* The bridge's timer is only ever brought forward: ringing for nothing is cheaper than moving it. */
static void wake_by(struct dp_scheduler *scheduler, double time)
{
    if (time < scheduler->wake_time) {
        scheduler->wake_time = time;
        dp_bridge_set_timer(scheduler->bridge, time);
    }
}

static void enqueue(struct dp_scheduler *scheduler, struct dp_timer *timer, double time)
{
    if (!timer->position) {
        if (++scheduler->count >= scheduler->capacity) {
            scheduler->capacity = 2 * scheduler->count;
            scheduler->queue = dp_resize(NULL, scheduler->queue, scheduler->capacity * sizeof timer);
        }
        timer->position = scheduler->count;
        scheduler->holds += !timer->is_background;
    }
    timer->time = fmax(time, dp_bridge_now());
    timer->order = scheduler->next_order++;
    settle(scheduler, timer, timer->position);
    wake_by(scheduler, timer->time);
}

void dp_scheduler_init(struct dp_scheduler *scheduler, void (*on_stall)(struct dp_timer *timer))
{
    *scheduler = (struct dp_scheduler){.wake_time = INFINITY, .stall = {on_stall, .is_background = true}};
}

void dp_scheduler_hold(struct dp_scheduler *scheduler)
{
    scheduler->holds++;
}

void dp_scheduler_release(struct dp_scheduler *scheduler)
{
    if (--scheduler->holds == 0)
        enqueue(scheduler, &scheduler->stall, 0);
}

void dp_timer_set(struct dp_scheduler *scheduler, struct dp_timer *timer, double time)
{
    if (time == INFINITY)
        dp_timer_cancel(scheduler, timer);
    else
        enqueue(scheduler, timer, time);
}

void dp_timer_cancel(struct dp_scheduler *scheduler, struct dp_timer *timer)
{
    if (!timer->position)
        return;
    struct dp_timer *last = scheduler->queue[scheduler->count--];
    if (last != timer)
        settle(scheduler, last, timer->position);
    timer->position = 0;
    if (!timer->is_background)
        dp_scheduler_release(scheduler);
}

void dp_scheduler_fire_timers(struct dp_scheduler *scheduler)
{
    const double now = dp_bridge_now();
    scheduler->wake_time = -INFINITY;
    while (scheduler->count > 0 && scheduler->queue[1]->time <= now) {
        struct dp_timer *timer = scheduler->queue[1];
        const bool holds = !timer->is_background; /* until it has had its effect */
        scheduler->holds += holds;
        dp_timer_cancel(scheduler, timer);
        timer->fire(timer);
        if (holds)
            dp_scheduler_release(scheduler);
    }
    scheduler->wake_time = INFINITY;
    if (scheduler->count > 0)
        wake_by(scheduler, scheduler->queue[1]->time);
}

void dp_scheduler_clear(struct dp_scheduler *scheduler)
{
    while (scheduler->count > 0)
        dp_timer_cancel(scheduler, scheduler->queue[scheduler->count]);
    dp_free(scheduler->queue);
    scheduler->queue = NULL;
    scheduler->capacity = 0;
    scheduler->wake_time = INFINITY;
    dp_bridge_set_timer(scheduler->bridge, -1);
}

static void end(struct dp_thread *thread)
{
    thread->state = DP_THREAD_ENDED;
    dp_timer_cancel(thread->scheduler, &thread->timer);
    thread->on_end(thread);
    dp_scheduler_release(thread->scheduler);
}

static void run(void *argument)
{
    struct dp_thread *thread = argument;
    thread->scheduler->current = thread;
    if (!thread->is_killed)
        thread->body(thread);
    end(thread);
    thread->scheduler->current = NULL;
}

static void unblock(struct dp_thread *thread)
{
    thread->state = DP_THREAD_READY;
    dp_scheduler_hold(thread->scheduler);
    dp_timer_cancel(thread->scheduler, &thread->timer);
}

/* Does for a thread what can only be done in the engine. */
static void attend(struct dp_timer *timer)
{
    struct dp_thread *thread = DP_CONTAINER_OF(timer, struct dp_thread, timer);
    struct dp_bridge *bridge = thread->scheduler->bridge;
    if (thread->state == DP_THREAD_BLOCKED) {
        unblock(thread);
        dp_actor_wake(thread->actor);
    } else if (thread->state == DP_THREAD_WORKING) {
        dp_actor_kill(thread->actor);
    } else if (thread->state == DP_THREAD_NEW && dp_bridge_host_is_on(bridge, thread->host)) {
        thread->state = DP_THREAD_READY;
        thread->actor = dp_actor_start(bridge, thread->host, run, thread);
    } else if (thread->state == DP_THREAD_NEW) {
        end(thread);
    }
}

void dp_thread_start(struct dp_scheduler *scheduler, struct dp_thread *thread, int host)
{
    thread->scheduler = scheduler;
    thread->host = host;
    thread->timer.fire = attend;
    dp_scheduler_hold(scheduler);
    dp_timer_set(scheduler, &thread->timer, 0);
}

void dp_thread_wake(struct dp_thread *thread)
{
    if (thread->state != DP_THREAD_BLOCKED)
        return;
    if (thread->scheduler->current)
        dp_timer_set(thread->scheduler, &thread->timer, 0);
    else
        attend(&thread->timer);
}

void dp_thread_kill(struct dp_thread *thread)
{
    if (thread->is_killed)
        return;
    thread->is_killed = true;
    if (thread->state == DP_THREAD_WORKING)
        dp_timer_set(thread->scheduler, &thread->timer, 0);
    else
        dp_thread_wake(thread);
}

static bool come_back(struct dp_thread *thread, enum dp_actor_result outcome)
{
    if (thread->state == DP_THREAD_BLOCKED) /* its host has failed */
        unblock(thread);
    thread->state = DP_THREAD_READY;
    thread->scheduler->current = thread;
    thread->is_killed |= outcome == DP_ACTOR_RESULT_KILLED;
    return outcome == DP_ACTOR_RESULT_DONE;
}

void dp_thread_block(struct dp_thread *thread, double deadline)
{
    dp_timer_set(thread->scheduler, &thread->timer, deadline);
    thread->state = DP_THREAD_BLOCKED;
    thread->scheduler->current = NULL;
    dp_scheduler_release(thread->scheduler);
    come_back(thread, dp_actor_block(thread->actor));
}

static struct dp_actor *go_to_work(struct dp_thread *thread)
{
    thread->state = DP_THREAD_WORKING;
    thread->scheduler->current = NULL;
    return thread->actor;
}

void dp_thread_execute(struct dp_thread *thread, double flops)
{
    come_back(thread, dp_actor_execute(go_to_work(thread), flops));
}

bool dp_thread_use_disk(struct dp_thread *thread, struct dp_disk *disk, double bytes, bool writes)
{
    return come_back(thread, dp_actor_use_disk(go_to_work(thread), disk, bytes, writes));
}
