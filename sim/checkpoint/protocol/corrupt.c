#include "checkpoint/protocol/corrupt.h"

#include "checkpoint/format/part.h"

static bool find_copy(const struct dp_checkpoint_dirs *dirs, struct dp_rank_part part, enum dp_level level,
                      struct dp_location *file)
{
    if (level != DP_LEVEL_SCRATCH && level != DP_LEVEL_PERSISTENT) {
        *file = dp_locate(dirs, DP_TIER_LOCAL, &part, DP_FILE_PARITY);
        return true;
    }
    struct dp_error ignored;
    const enum dp_tier tier = level == DP_LEVEL_SCRATCH ? DP_TIER_LOCAL : DP_TIER_SHARED;
    return dirs->paths[tier] && dp_part_find(dirs, tier, &part, file, &ignored) == DP_FOUND;
}

/* Changes the middle byte. Unlike inverting it, counting it up is not undone by a second fault. */
static bool damage(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file)
{
    int64_t size;
    struct dp_error ignored;
    if (!dp_dirs_size(dirs, file, &size, &ignored) || size <= 0)
        return false;
    const uint64_t middle = (uint64_t)size / 2;
    unsigned char byte;
    if (!dp_dirs_read(dirs, file, middle, &byte, 1, &ignored))
        return false;
    byte++;
    return dp_dirs_patch(dirs, file, middle, &byte, 1, (uint64_t)size, &ignored);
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

bool dp_is_corruption_late(struct dp_process *self, const bool *fired)
{
    for (int i = 0; i < self->job->facts.trigger_count; i++)
        if (!fired[i] &&
            waits_for(&self->job->triggers[i], self, self->job->triggers[i].version, DP_MOMENT_TIMED))
            return true;
    return false;
}

/* What has just been stored is the job's own, and that moment comes in background work, which cannot ask. */
static bool may_damage(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file,
                       enum dp_moment moment)
{
    return moment == DP_MOMENT_STORED ||
           dp_store_of(dirs)->may_damage(dp_client_of(dirs, file->tier, 0), file->path);
}

void dp_corrupt_if_due(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                       enum dp_moment moment, bool *fired)
{
    struct dp_process *self = dirs->self;
    struct dp_checkpoint_dirs timeless = *dirs;
    timeless.is_free = true;
    for (int i = 0; i < self->job->facts.trigger_count; i++) {
        const struct dp_trigger *trigger = &self->job->triggers[i];
        struct dp_location file;
        if (waits_for(trigger, self, part->version, moment) && !fired[i] &&
            find_copy(&timeless, *part, trigger->level, &file) && may_damage(dirs, &file, moment) &&
            damage(&timeless, &file)) {
            fired[i] = true;
            dp_tell(self, (struct dp_control){.kind = DP_CONTROL_TRIGGERED, .fault = trigger->fault});
        }
    }
}
