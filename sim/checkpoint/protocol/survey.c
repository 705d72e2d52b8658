/* Before a job uses a name: making sure that no one else does, and learning what is stored under it. */
#include "checkpoint/protocol/state.h"

#include "base/hash.h"
#include "checkpoint/format/part.h"
#include "checkpoint/protocol/stop.h"
#include "checkpoint/storage/relocate.h"

#include <errno.h>
#include <stdio.h>

/* The ranks of one name are neighbours, so that the kernel keeps one range for them all. */
static int64_t lock_number(const char *name, unsigned owner)
{
    return (int64_t)(dp_hash_mix(dp_hash_add_text(0, name)) >> 34 << 32 | owner);
}

/* The store's lock keeps other jobs out, and a key in the job's directory its own other processes. */
static void lock_tier(struct dp_checkpointer *checkpointer, enum dp_tier tier, const char *directory)
{
    struct dp_process *self = checkpointer->self;
    struct dp_series *series = checkpointer->series;
    char task[sizeof "-2147483648"];
    snprintf(task, sizeof task, "%d", self->job->facts.first_task + self->rank);
    series->claims[tier] =
        dp_format(&self->heap, "checkpoints/%s/%u/%s", series->name, checkpointer->owner, directory);
    if (!dp_ask(self,
                (struct dp_control){.kind = DP_CONTROL_CLAIM, .key = series->claims[tier], .text = task})
             .result)
        dp_stop_job(self,
                    "another process of this job also checkpoints '%s' in %s as %s %u: give each its own id, "
                    "name or directory",
                    series->name, directory, checkpointer->group.communicator ? "rank" : "id",
                    checkpointer->owner);

    struct dp_error error;
    if (self->realm->store->lock(dp_client_of(&checkpointer->dirs, tier, 0), directory,
                                 lock_number(series->name, checkpointer->owner), &error))
        return;
    if (error.code == EAGAIN)
        dp_stop_job(self,
                    "the checkpoints of '%s' in %s are in use by another job: let it end, or give this one "
                    "other directories",
                    series->name, directory);
    if (dp_gives_notices(checkpointer) && series == checkpointer->all_series && !series->next)
        dp_say("%s; start no second job that uses it", error.text);
}

void dp_lock_series(struct dp_checkpointer *checkpointer)
{
    if (dp_series_is_locked(checkpointer->series))
        return;
    lock_tier(checkpointer, DP_TIER_LOCAL, checkpointer->config.scratch);
    if (checkpointer->config.persistent)
        lock_tier(checkpointer, DP_TIER_SHARED, checkpointer->config.persistent);
}

void dp_unlock_series(struct dp_process *self, struct dp_series *series)
{
    for (int tier = 0; tier < DP_TIER_COUNT; tier++) {
        if (series->claims[tier])
            dp_tell(self, (struct dp_control){.kind = DP_CONTROL_WITHDRAW, .key = series->claims[tier]});
        dp_free(series->claims[tier]);
        series->claims[tier] = NULL;
    }
}

static const char CANNOT_LOOK[] = "cannot look for checkpoints";

/* Collective. Rank 0 also fetches the files of one rank too many, by which alone VeloC's show
 * their number. */
static bool relocate(struct dp_checkpointer *checkpointer)
{
    const struct dp_checkpoint_group *group = &checkpointer->group;
    const struct dp_checkpoint_dirs *dirs = &checkpointer->dirs;
    const char *name = checkpointer->series->name;
    bool is_needed = !group->communicator || (group->rank == 0 && dp_has_misplaced_files(dirs, group, name));
    dp_checkpoint_group_broadcast(group, &is_needed, sizeof is_needed);
    if (!is_needed)
        return true;
    struct dp_ballot ballot = dp_ballot_on("relocate", name, 0);
    if (!dp_relocate_files(dirs, name, checkpointer->owner, &ballot.reason) ||
        (group->communicator && group->rank == 0 &&
         !dp_relocate_files(dirs, name, (unsigned)group->size, &ballot.reason)))
        ballot.verdict = DP_OBJECTION;
    return dp_vote_or_stop(group, &ballot, CANNOT_LOOK);
}

bool dp_survey(struct dp_checkpointer *checkpointer)
{
    struct dp_series *series = checkpointer->series;
    if (!series->is_surveyed && !relocate(checkpointer))
        return false;
    struct dp_ballot ballot = dp_ballot_on("survey", series->name, 0);
    if (!dp_catalog_survey(&series->catalog, &checkpointer->group, &checkpointer->dirs, series->name,
                           checkpointer->owner, &ballot.reason))
        ballot.verdict = DP_OBJECTION;
    return series->is_surveyed = dp_vote_or_stop(&checkpointer->group, &ballot, CANNOT_LOOK);
}

static bool is_replaceable(const struct dp_checkpointer *checkpointer, const struct dp_attempt *attempt,
                           struct dp_error *error)
{
    struct dp_rank_part part = checkpointer->part;
    part.ranks = attempt->ranks;
    part.attempt = attempt->id;
    if (attempt->has_other_ranks)
        return dp_attempt_has_ranks(attempt, checkpointer->group.size, error);
    for (enum dp_tier tier = DP_TIER_LOCAL; tier <= DP_TIER_SHARED; tier++)
        if (attempt->has_files[tier] && !dp_part_is_readable(&checkpointer->dirs, tier, &part, error))
            return false;
    return true;
}

bool dp_require_replaceable(struct dp_checkpointer *checkpointer)
{
    const struct dp_rank_part *part = &checkpointer->part;
    const struct dp_attempts attempts = dp_catalog_attempts_at(&checkpointer->series->catalog, part->version);
    struct dp_ballot ballot = dp_ballot_on("replace", part->name, part->version);
    bool needs_vote = false;
    for (const struct dp_attempt *old = attempts.first; old != attempts.end && ballot.verdict == DP_CONTENT;
         old++) {
        const bool is_at_stake =
            old->is_surveyed && (old->has_files[DP_TIER_LOCAL] || old->has_files[DP_TIER_SHARED]);
        needs_vote |= is_at_stake;
        if (is_at_stake && !is_replaceable(checkpointer, old, &ballot.reason))
            ballot.verdict = DP_OBJECTION;
    }
    if (!needs_vote)
        return true;
    char what[2 * DP_NAME_SIZE];
    snprintf(what, sizeof what, "the stored version %d of '%s' must not be overwritten", part->version,
             part->name);
    return dp_vote_or_stop(&checkpointer->group, &ballot, what);
}
