#include "checkpoint/corrupt.h"

#include "checkpoint/part.h"

static bool find_copy(const struct dp_depot *depot, struct dp_rank_part part, enum dp_level level,
                      struct dp_location *file)
{
    if (level != DP_LEVEL_SCRATCH && level != DP_LEVEL_PERSISTENT) {
        *file = dp_locate(depot, DP_TIER_LOCAL, &part, DP_FILE_PARITY);
        return true;
    }
    struct dp_error ignored;
    const enum dp_tier tier = level == DP_LEVEL_SCRATCH ? DP_TIER_LOCAL : DP_TIER_SHARED;
    return depot->directories[tier] && dp_part_find(depot, tier, &part, file, &ignored) == DP_FOUND;
}

/* Changes the middle byte. Unlike inverting it, counting it up is not undone by a second fault. */
static bool damage(const struct dp_depot *depot, const struct dp_location *file)
{
    const int64_t size = dp_depot_size(depot, file);
    const uint64_t middle = (uint64_t)size / 2;
    struct dp_error ignored;
    unsigned char byte;
    if (size <= 0 || !dp_depot_read(depot, file, middle, &byte, 1, &ignored))
        return false;
    byte++;
    return dp_depot_patch(depot, file, middle, &byte, 1, (uint64_t)size, &ignored);
}

static enum dp_moment moment_of(const struct dp_trigger *trigger)
{
    if (trigger->at >= 0)
        return DP_MOMENT_TIMED;
    return trigger->phase == DP_PHASE_RESTART ? DP_MOMENT_RESTORING : DP_MOMENT_STORED;
}

static bool waits_for(const struct dp_trigger *trigger, struct dp_process *self, int version,
                      enum dp_moment moment)
{
    return trigger->corrupts && trigger->rank == self->rank && moment_of(trigger) == moment &&
           (trigger->version == DP_ANY_VERSION || trigger->version == version) &&
           (moment != DP_MOMENT_TIMED || self->realm->now(self) >= trigger->at);
}

void dp_corrupt_if_due(const struct dp_depot *depot, const struct dp_rank_part *part, enum dp_moment moment,
                       bool *fired)
{
    struct dp_process *self = depot->self;
    struct dp_depot timeless = *depot;
    timeless.is_free = true;
    for (int i = 0; i < self->job->facts.trigger_count; i++) {
        const struct dp_trigger *trigger = &self->job->triggers[i];
        struct dp_location file;
        if (waits_for(trigger, self, part->version, moment) && !fired[i] &&
            find_copy(&timeless, *part, trigger->level, &file) && damage(&timeless, &file)) {
            fired[i] = true;
            dp_tell(self, (struct dp_control){.kind = DP_CONTROL_TRIGGERED, .number = trigger->fault});
        }
    }
}
