#include "checkpoint/protocol/pace.h"

static void mark(struct dp_pace *pace)
{
    dp_progress_mark(pace->self, pace->phase, pace->version, pace->next);
    pace->next = dp_next_progress_mark(pace->self, pace->phase, pace->version, pace->next);
}

struct dp_pace dp_pace_start(struct dp_process *self, enum dp_phase phase, int version, uint64_t total)
{
    struct dp_pace pace = {.self = self, .phase = phase, .version = version, .total = total};
    mark(&pace);
    return pace;
}

static uint64_t next_stop(const struct dp_pace *pace)
{
    return pace->next < 1 ? (uint64_t)(pace->next * (double)pace->total) : UINT64_MAX;
}

size_t dp_pace_allow(struct dp_pace *pace, size_t wanted)
{
    if (!pace)
        return wanted;
    while (pace->done >= next_stop(pace))
        mark(pace);
    const uint64_t room = next_stop(pace) - pace->done;
    const size_t allowed = wanted < room ? wanted : (size_t)room;
    pace->done += allowed;
    return allowed;
}

void dp_pace_sleep(struct dp_process *self, enum dp_phase phase, int version, double seconds)
{
    struct dp_pace pace = dp_pace_start(self, phase, version, 0);
    double slept = 0;
    while (pace.next < 1) {
        self->realm->sleep(self, (pace.next - slept) * seconds);
        slept = pace.next;
        mark(&pace);
    }
    self->realm->sleep(self, (1 - slept) * seconds);
}
