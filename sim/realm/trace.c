#include "realm/trace.h"

#include <string.h>

static const double PAUSE_SECONDS = 50e-6;

struct dp_tracer {
    struct dp_trace_ring *ring;
    void (*on_call)(struct dp_process *self);
    void (*on_return)(struct dp_process *self);
};

static void record(struct dp_process *self, struct dp_trace_entry entry)
{
    struct dp_trace_ring *ring = self->tracer->ring;
    entry.time = self->realm->now(self);
    const unsigned written = atomic_load(&ring->written);
    while (written - atomic_load(&ring->read) == DP_TRACE_RING_SIZE) /* only a live supervisor can lag */
        self->realm->sleep(self, PAUSE_SECONDS);
    ring->entries[written % DP_TRACE_RING_SIZE] = entry;
    atomic_store(&ring->written, written + 1);
    if ((written + 1) % (DP_TRACE_RING_SIZE / 2) == 0)
        dp_tell(self, (struct dp_control){.kind = DP_CONTROL_TRACE, .number = DP_TRACE_RING_FILLS});
}

static void on_call(struct dp_process *self)
{
    if (self->tracer->on_call)
        self->tracer->on_call(self);
    struct dp_trace_entry entry = {.kind = DP_TRACE_BEGIN, .call = ""};
    if (self->call)
        memcpy(entry.call, self->call, strnlen(self->call, sizeof entry.call - 1));
    record(self, entry);
}

static void on_return(struct dp_process *self)
{
    record(self, (struct dp_trace_entry){.kind = DP_TRACE_END});
    if (self->tracer->on_return)
        self->tracer->on_return(self);
}

void dp_trace_attach(struct dp_process *self, struct dp_trace_ring *ring)
{
    self->tracer = DP_NEW(&self->heap, struct dp_tracer);
    *self->tracer = (struct dp_tracer){ring, self->on_call, self->on_return};
    self->on_call = on_call;
    self->on_return = on_return;
}

void dp_trace_message(struct dp_process *self, enum dp_trace_kind kind, struct dp_traced_message message)
{
    message.receiver += self->job->facts.first_task;
    record(self, (struct dp_trace_entry){.kind = kind, .message = message});
}

void dp_trace_flush(struct dp_process *self, enum dp_trace_news news, int version)
{
    /* Not dp_tell, which reads the counters that the rank may be writing. */
    if (self->tracer)
        self->realm->tell(self, &(struct dp_control){.kind = DP_CONTROL_TRACE,
                                                     .number = (int)news,
                                                     .version = version,
                                                     .time = self->realm->now(self)});
}
