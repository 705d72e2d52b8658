/* Restoring the version that a search has chosen. */
#include "checkpoint/protocol/state.h"

#include "checkpoint/format/part.h"
#include "checkpoint/protocol/stop.h"

#include <stdio.h>
#include <string.h>

/* After this many restarts of a job, only those that meet damage are described. */
enum { MOST_RESTARTS_TOLD = 10 };

bool dp_narrates(const struct dp_checkpointer *checkpointer)
{
    return checkpointer->group.rank == 0 &&
           (checkpointer->self->job->facts.incarnation <= MOST_RESTARTS_TOLD || checkpointer->has_met_damage);
}

/* Collective. Lets the last flush end, and searches unless all ranks hold a choice of exactly `least`. */
static bool choose(struct dp_checkpointer *checkpointer, const char *name, int least, int most)
{
    struct dp_ballot ballot = dp_ballot_on("restart", name, most);
    if (!checkpointer->choice.is_valid || least != most || checkpointer->part.version != most ||
        strcmp(checkpointer->part.name, name) != 0)
        ballot.flags = DP_FLAG_SEARCH_NEEDED;
    if (!dp_vote_after_flush(checkpointer, &ballot, "cannot restart"))
        return false;
    dp_finish_cleanups(checkpointer);
    if (!(ballot.flags & DP_FLAG_SEARCH_NEEDED))
        return true;
    dp_take_up(checkpointer, name, most);
    return dp_search(checkpointer, least, most);
}

bool dp_restart_find(struct dp_checkpointer *checkpointer, const char *name, int most, int *version)
{
    if (!dp_become_idle(checkpointer, "look for a version to restart from"))
        return false;
    dp_enter_phase(checkpointer, DP_PHASE_RESTART, DP_ANY_VERSION);
    const bool has_searched = choose(checkpointer, name, 0, most);
    *version = checkpointer->choice.is_valid ? checkpointer->part.version : DP_NO_VERSION;
    dp_leave_phase(checkpointer, DP_ANY_VERSION);
    return has_searched;
}

/* Collective. Leaves scratch as the checkpoint left it, so that the version also survives the next failure.
 * The restart itself needs none of this. */
static void mend(struct dp_checkpointer *checkpointer)
{
    const struct dp_checkpoint_dirs *dirs = &checkpointer->dirs;
    const struct dp_rank_part *part = &checkpointer->part;
    const struct dp_location staged = dp_locate(dirs, DP_TIER_LOCAL, part, DP_FILE_STAGED_DATA);
    struct dp_error error;
    if (checkpointer->choice.is_publishable && strcmp(checkpointer->data.path, staged.path) == 0 &&
        dp_part_publish(dirs, DP_TIER_LOCAL, part, DP_FILE_STAGED_DATA, &error))
        checkpointer->data = dp_locate(dirs, DP_TIER_LOCAL, part, DP_FILE_DATA);
    if (!checkpointer->choice.has_parity)
        return;
    struct dp_ballot ballot = dp_ballot_on("mend", part->name, part->version);
    if (dp_is_in_redundancy_set(checkpointer) &&
        !dp_encode(dp_coder_of(checkpointer), part, &checkpointer->data, false, &ballot.reason))
        ballot.verdict = DP_OBJECTION;
    dp_vote(&checkpointer->group, &ballot, "the restored version is left without its redundancy");
}

bool dp_restart_begin(struct dp_checkpointer *checkpointer, const char *name, int version)
{
    struct dp_process *self = checkpointer->self;
    if (!dp_become_idle(checkpointer, "begin a restart"))
        return false;
    dp_enter_phase(checkpointer, DP_PHASE_RESTART, version);
    const bool has_searched = choose(checkpointer, name, version, version);
    if (!has_searched || !checkpointer->choice.is_valid) {
        if (has_searched && checkpointer->group.rank == 0)
            dp_say("cannot restart: no version %d of '%s' is stored whole", version, name);
        dp_leave_phase(checkpointer, DP_ANY_VERSION);
        return false;
    }
    if (dp_narrates(checkpointer))
        dp_say("restoring version %d of '%s' from %s", version, name, checkpointer->choice.account.text);
    dp_progress_mark(self, DP_PHASE_RESTART, version, 0);
    mend(checkpointer);
    if (self->job->facts.restart_time >= 0)
        dp_pace_sleep(self, DP_PHASE_RESTART, version, self->job->facts.restart_time);
    checkpointer->activity = DP_RESTORING;
    return true;
}

/* A program may ask for its regions one by one, so the table is read once. */
static bool read_table(struct dp_checkpointer *checkpointer, struct dp_stream *input, struct dp_error *error)
{
    if (!checkpointer->has_table)
        checkpointer->has_table = dp_table_read(input, checkpointer->part.size, &checkpointer->table,
                                                error) == DP_REGION_FORMAT_REGIONS;
    return checkpointer->has_table || DP_FAIL_WITHIN(error, "%s", checkpointer->data.path);
}

static bool read_regions(struct dp_checkpointer *checkpointer, struct dp_selection selection,
                         struct dp_error *error)
{
    const struct dp_checkpoint_dirs *dirs = &checkpointer->dirs;
    const struct dp_rank_part *part = &checkpointer->part;
    const struct dp_table *table = &checkpointer->table;
    struct dp_stream input;
    bool is_read = dp_stream_open(&input, dirs, &checkpointer->data, DP_ACCESS_READ,
                                  dp_part_weight(dirs, part->size), error) &&
                   read_table(checkpointer, &input, error);
    if (is_read) {
        const uint64_t size = table->count > 0 ? part->size - table->entries[0].offset : 0;
        struct dp_pace pace = dp_pace_start(checkpointer->self, DP_PHASE_RESTART, part->version, size);
        input.pace = &pace;
        bool is_whole;
        is_read =
            dp_regions_read(dp_regions_in_use(checkpointer), table, selection, &input, &is_whole, error) &&
            (!is_whole || input.crc == part->crc ||
             DP_FAIL(error, "%s has changed since it was verified", checkpointer->data.path));
    }
    dp_stream_close(&input);
    return is_read;
}

bool dp_restart_read(struct dp_checkpointer *checkpointer, struct dp_selection selection)
{
    struct dp_error error = {.text = "no restart has begun"};
    if (checkpointer->activity == DP_RESTORING && read_regions(checkpointer, selection, &error))
        return true;
    dp_say("cannot recover regions: %s", error.text);
    return false;
}

int64_t dp_restart_region_size(struct dp_checkpointer *checkpointer, int id)
{
    if (checkpointer->choice.is_valid && !checkpointer->has_table) {
        struct dp_stream input;
        struct dp_error error;
        const enum dp_region_format format =
            dp_stream_open(&input, &checkpointer->dirs, &checkpointer->data, DP_ACCESS_READ, 0, &error)
                ? dp_table_read(&input, checkpointer->part.size, &checkpointer->table, &error)
                : DP_REGION_FORMAT_UNREADABLE;
        dp_stream_close(&input);
        if (format == DP_REGION_FORMAT_UNREADABLE) /* or the program would think that it was not stored */
            dp_stop_job(checkpointer->self, "cannot tell the size of region %d: %s", id, error.text);
        checkpointer->has_table = format == DP_REGION_FORMAT_REGIONS;
    }
    const struct dp_table_entry *entry =
        checkpointer->choice.is_valid ? dp_table_find(&checkpointer->table, id) : NULL;
    return entry ? (int64_t)entry->size : -1;
}

void dp_restart_end(struct dp_checkpointer *checkpointer, bool is_restored)
{
    if (checkpointer->activity != DP_RESTORING)
        return;
    struct dp_process *self = checkpointer->self;
    struct dp_error ignored;
    dp_reclaim(checkpointer, 0, &ignored);
    checkpointer->activity = DP_IDLE;
    checkpointer->choice.is_valid = false;
    if (is_restored) {
        dp_progress_mark(self, DP_PHASE_RESTART, checkpointer->part.version, 1);
        dp_announce(checkpointer, DP_CONTROL_RESTORED, checkpointer->choice.dearest_level);
        checkpointer->timing.safe_at = self->realm->now(self);
    }
    dp_resume_flush(checkpointer);
    dp_leave_phase(checkpointer, is_restored ? checkpointer->part.version : DP_ANY_VERSION);
}

bool dp_restart_take(struct dp_checkpointer *checkpointer, const char *name, int version)
{
    if (!dp_restart_begin(checkpointer, name, version))
        return false;
    struct dp_ballot ballot = dp_ballot_on("recover", name, version);
    if (!read_regions(checkpointer, (struct dp_selection){0}, &ballot.reason))
        ballot.verdict = DP_OBJECTION;
    const bool is_restored = dp_vote(&checkpointer->group, &ballot, "cannot recover regions");
    dp_restart_end(checkpointer, is_restored);
    return is_restored;
}
