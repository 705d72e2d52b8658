/* A rank's side of the realm seam, against a realm that only listens. */
#include "base/text/text.h"
#include "realm/trace.h"
#include "support/harness.h"

#include <sys/mman.h>

static struct dp_control told[4];
static size_t told_count;

static double now(struct dp_process *self)
{
    (void)self;
    return 2.5;
}

static void tell(struct dp_process *self, const struct dp_control *message)
{
    (void)self;
    assert_in_range(told_count, 0, DP_COUNT_OF(told) - 1);
    told[told_count++] = *message;
}

static const struct dp_realm listener = {.now = now, .tell = tell};

/* The rank may be writing them, so here they cannot be read at all. */
static void a_flush_leaves_the_ranks_counters_alone(void **state)
{
    (void)state;
    static struct dp_trace_ring ring;
    const struct dp_trigger trigger = {.fault = 3, .version = 7, .phase = DP_PHASE_FLUSH, .spares = true};
    const struct dp_job job = {.facts.trigger_count = 1, .triggers = &trigger};
    struct dp_process rank = {.realm = &listener, .job = &job, .tracer = &ring};
    rank.counters = mmap(NULL, sizeof *rank.counters, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    dp_trace_flush(&rank, DP_TRACE_FLUSH_BEGINS, 7);
    dp_progress_mark(&rank, DP_PHASE_FLUSH, 7, 1);
    munmap(rank.counters, sizeof *rank.counters);
    assert_int_equal(told_count, 2);
    assert_int_equal(told[0].trace.version, 7);
    assert_int_equal(told[1].kind, DP_CONTROL_TRIGGERED);
    assert_int_equal(told[1].fault, 3);

    rank.counters = &(struct dp_counters){.waited = 1.5};
    dp_mark(&rank, DP_PHASE_CHECKPOINT, 8);
    assert_near(told[2].phase.waited, 1.5, 0);
    assert_near(told[2].time, 2.5, 0);
}

static struct dp_text heard;

static void outer(struct dp_process *self, enum dp_call_event event)
{
    dp_text_print(&heard, "%c%s ", "()[]"[event], self -> call);
}

static void inner(struct dp_process *self, enum dp_call_event event)
{
    (void)self;
    dp_text_print(&heard, "%c ", "()[]"[event]);
}

static void observers_nest(void **state)
{
    (void)state;
    struct dp_process rank = {0};
    dp_heap_init(&rank.heap);
    heard.heap = &rank.heap;
    dp_add_observer(&rank, outer);
    dp_add_observer(&rank, inner);
    dp_enter_call(&rank, "f", NULL);
    dp_note_callback(&rank, true);
    dp_note_callback(&rank, false);
    dp_leave_call(&rank);
    assert_string_equal(heard.bytes, "(f ( [f [ ] ]f ) )f ");
    dp_heap_release(&rank.heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(a_flush_leaves_the_ranks_counters_alone), TEST(observers_nest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
