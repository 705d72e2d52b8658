/* Taking a checkpoint. Each rank writes a draft, and two votes commit it:
 *
 *   1. All drafts are written. Their checksums together name the attempt.
 *      Each rank stages and seals its part, and the sets encode.
 *   2. All parts are sealed, so the attempt is whole in scratch.
 *      Only now does a rank replace or prune anything, and start its flush. */
#include "checkpoint/protocol/state.h"

#include "base/daly.h"
#include "base/os/files.h"
#include "checkpoint/format/part.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static double time_since(const struct dp_checkpointer *checkpointer, double moment)
{
    return checkpointer->self->realm->now(checkpointer->self) - moment;
}

/* Ten steps of a tenth must add up to an interval of one. */
static bool has_passed(const struct dp_checkpointer *checkpointer, double moment, double interval)
{
    return time_since(checkpointer, moment) >= interval * (1 - 1e-9);
}

/* Collective. Whether, by rank 0, `interval` has passed since the program's state was last safe. */
static bool agree_on_passing(const struct dp_checkpointer *checkpointer, double interval)
{
    struct dp_process *self = checkpointer->self;
    bool is_due = has_passed(checkpointer, checkpointer->timing.safe_at, interval);
    self->realm->weigh_frames(self, self->job->facts.checkpoint_time >= 0 ? 0 : 1);
    dp_checkpoint_group_broadcast(&checkpointer->group, &is_due, sizeof is_due);
    self->realm->weigh_frames(self, 1);
    return is_due;
}

bool dp_checkpoint_is_due(struct dp_checkpointer *checkpointer, bool *is_due)
{
    const struct dp_job_facts *facts = &checkpointer->self->job->facts;
    const double mtbf = checkpointer->config.mtbf > 0 ? checkpointer->config.mtbf : facts->mtbf;
    if (mtbf <= 0 || isinf(mtbf)) {
        if (!checkpointer->timing.has_missed_mtbf && checkpointer->group.rank == 0 && facts->incarnation == 0)
            dp_say("cannot tell when a checkpoint is due: set 'mtbf' in the config file, or give --mtbf");
        checkpointer->timing.has_missed_mtbf = true;
        return false;
    }
    /* With no cost known the interval is 0, so the first checkpoint comes at once and measures it. */
    const double cost = checkpointer->timing.costs_measured > 0
                            ? checkpointer->timing.total_cost / checkpointer->timing.costs_measured
                            : fmax(facts->checkpoint_time, 0);
    const struct dp_daly job = {.mtbf = mtbf / facts->node_count, .checkpoint = cost};
    *is_due = agree_on_passing(checkpointer, dp_daly_interval(job));
    return true;
}

static bool open_draft(struct dp_checkpointer *checkpointer, const char *name, int version)
{
    if (!dp_become_idle(checkpointer, "begin a checkpoint"))
        return false;
    dp_take_up(checkpointer, name, version);
    checkpointer->data = dp_locate(&checkpointer->dirs, DP_TIER_LOCAL, &checkpointer->part, DP_FILE_DRAFT);
    dp_free(checkpointer->draft.original);
    checkpointer->draft = (struct dp_draft){.error.text = "it wrote neither regions nor a routed file"};
    const double every = checkpointer->self->job->facts.checkpoint_every;
    checkpointer->activity = every <= 0 || agree_on_passing(checkpointer, every) ? DP_WRITING : DP_SKIPPING;
    if (checkpointer->activity == DP_WRITING) {
        dp_enter_phase(checkpointer, DP_PHASE_CHECKPOINT, version);
        checkpointer->timing.began_at = time_since(checkpointer, 0);
    }
    return true;
}

static void start_clock(const struct dp_checkpointer *checkpointer)
{
    struct dp_process *self = checkpointer->self;
    const double fixed_time = self->job->facts.checkpoint_time;
    if (fixed_time >= 0)
        dp_pace_sleep(self, DP_PHASE_CHECKPOINT, checkpointer->part.version, fixed_time);
    else
        dp_progress_mark(self, DP_PHASE_CHECKPOINT, checkpointer->part.version, 0);
}

static bool write_regions(struct dp_checkpointer *checkpointer, const struct dp_table *regions,
                          struct dp_error *error)
{
    const struct dp_checkpoint_dirs *dirs = &checkpointer->dirs;
    struct dp_rank_part *part = &checkpointer->part;
    part->size = dp_table_file_size(regions);
    struct dp_stream output;
    if (!dp_stream_open(&output, dirs, &checkpointer->data, DP_ACCESS_WRITE, dp_part_weight(dirs, part->size),
                        error))
        return false;
    struct dp_pace pace = dp_pace_start(checkpointer->self, DP_PHASE_CHECKPOINT, part->version, part->size);
    output.pace = &pace;
    const bool is_written = dp_table_write(regions, &output, error) &&
                            dp_finish_file(output.file, DP_TIER_LOCAL, part->size, error);
    part->crc = output.crc;
    dp_stream_close(&output);
    return is_written;
}

static bool note_write(struct dp_checkpointer *checkpointer, bool is_written)
{
    checkpointer->has_failed_write |= !is_written && !dp_checkpoint_group_is_broken(&checkpointer->group);
    return is_written;
}

static bool write_draft(struct dp_checkpointer *checkpointer, struct dp_selection selection)
{
    struct dp_draft *draft = &checkpointer->draft;
    dp_reclaim(checkpointer, 0, &draft->error);
    struct dp_snapshot snapshot;
    draft->is_written = dp_regions_capture(dp_regions_in_use(checkpointer), selection, checkpointer->self,
                                           &snapshot, &draft->error) &&
                        note_write(checkpointer, write_regions(checkpointer, &snapshot.table, &draft->error));
    dp_snapshot_release(&snapshot);
    return draft->is_written;
}

/* Takes in a file that the program wrote at `lent_path`. */
static bool adopt_routed_file(struct dp_checkpointer *checkpointer, struct dp_error *error)
{
    const struct dp_checkpoint_dirs *dirs = &checkpointer->dirs;
    struct dp_rank_part *part = &checkpointer->part;
    struct stat status;
    if (stat(checkpointer->lent_path, &status) != 0)
        return DP_FAIL(error, "it wrote no file at the routed path");
    part->size = (uint64_t)status.st_size;
    struct dp_pace pace = dp_pace_start(checkpointer->self, DP_PHASE_CHECKPOINT, part->version, part->size);
    const struct dp_pass pass = {.from = &checkpointer->data,
                                 .size = part->size,
                                 .weight = dp_part_weight(dirs, part->size),
                                 .pace = &pace};
    return note_write(checkpointer, dp_reclaim(checkpointer, pass.weight, error) &&
                                        dp_run_pass(dirs, pass, &part->crc, error));
}

static void remove_draft(struct dp_checkpointer *checkpointer)
{
    struct dp_error ignored;
    dp_reclaim(checkpointer, 0, &ignored);
    dp_dirs_remove(&checkpointer->dirs, &checkpointer->data);
}

static unsigned levels_due(const struct dp_checkpointer *checkpointer)
{
    const struct dp_config *config = &checkpointer->config;
    unsigned flags = 0;
    if (config->persistent &&
        has_passed(checkpointer, checkpointer->timing.flushed_at, config->persistent_interval))
        flags |= DP_FLAG_FLUSH_DUE;
    if (checkpointer->has_redundancy &&
        has_passed(checkpointer, checkpointer->timing.encoded_at, config->ec_interval))
        flags |= DP_FLAG_ENCODING_DUE;
    return flags;
}

/* Collective. */
static bool name_attempt(struct dp_checkpointer *checkpointer, uint64_t fingerprint)
{
    struct dp_series *series = checkpointer->series;
    if ((!series->is_surveyed && !dp_survey(checkpointer)) || !dp_require_replaceable(checkpointer))
        return false;
    checkpointer->part.attempt =
        dp_catalog_new_attempt(&series->catalog, checkpointer->part.version, fingerprint);
    return true;
}

/* So that a restart can finish the flush. Most need no mark: without an interval, every version
 * is flushed. */
static bool mark_flush_due(const struct dp_checkpointer *checkpointer, struct dp_error *error)
{
    const char *original = checkpointer->draft.original ? checkpointer->draft.original : "";
    if (checkpointer->config.persistent_interval == 0 && !*original)
        return true;
    const struct dp_location mark =
        dp_locate(&checkpointer->dirs, DP_TIER_LOCAL, &checkpointer->part, DP_FILE_FLUSH_DUE);
    return dp_dirs_write(&checkpointer->dirs, &mark, original, strlen(original), error);
}

/* Everything between the two votes, and the second. */
static bool seal(struct dp_checkpointer *checkpointer, bool flushes, bool encodes, const char *what)
{
    const struct dp_rank_part *part = &checkpointer->part;
    struct dp_ballot ballot = dp_ballot_on("seal", part->name, part->version);
    bool is_sealed = (!flushes || mark_flush_due(checkpointer, &ballot.reason)) &&
                     dp_part_adopt_draft(&checkpointer->dirs, part, &ballot.reason);
    if (encodes && dp_is_in_redundancy_set(checkpointer)) {
        struct dp_error later;
        const struct dp_location staged =
            dp_locate(&checkpointer->dirs, DP_TIER_LOCAL, part, DP_FILE_STAGED_DATA);
        is_sealed &=
            dp_encode(dp_coder_of(checkpointer), part, &staged, true, is_sealed ? &ballot.reason : &later);
    }
    ballot.verdict = note_write(checkpointer, is_sealed) ? DP_CONTENT : DP_OBJECTION;
    if (dp_vote(&checkpointer->group, &ballot, what))
        return true;
    if (!dp_checkpoint_group_is_broken(&checkpointer->group)) /* or others may have committed it */
        dp_part_remove(&checkpointer->dirs, DP_TIER_LOCAL, part);
    return false;
}

static void publish_and_prune(struct dp_checkpointer *checkpointer, bool is_encoded)
{
    const struct dp_rank_part *part = &checkpointer->part;
    struct dp_catalog *catalog = &checkpointer->series->catalog;
    struct dp_heap *heap = &checkpointer->self->heap;
    struct dp_cleanups cleanups = {0};
    DP_APPEND(heap, cleanups.items, cleanups.count,
              (struct dp_cleanup){.tier = DP_TIER_LOCAL, .part = *part, .publishes = true});
    dp_catalog_entry(catalog, heap, part)->parities = is_encoded ? part->ranks : 0;
    dp_plan_pruning(catalog, DP_TIER_LOCAL, part, checkpointer->config.scratch_versions, heap, &cleanups);
    dp_run_cleanups(&checkpointer->dirs, &cleanups);
    dp_cleanups_clear(&cleanups);
    checkpointer->data = dp_locate(&checkpointer->dirs, DP_TIER_LOCAL, part, DP_FILE_DATA);
}

static bool commit(struct dp_checkpointer *checkpointer)
{
    const struct dp_rank_part *part = &checkpointer->part;
    char what[2 * DP_NAME_SIZE];
    snprintf(what, sizeof what, "version %d of '%s' is discarded", part->version, part->name);
    struct dp_ballot ballot = dp_ballot_on("commit", part->name, part->version);
    ballot.sum = dp_part_fingerprint(part);
    ballot.flags = checkpointer->group.rank == 0 ? levels_due(checkpointer) : 0;
    if (!checkpointer->draft.is_written) {
        ballot.verdict = DP_OBJECTION;
        ballot.reason = checkpointer->draft.error;
    } else if (checkpointer->draft.tells_of_flush && !dp_collect_flush(checkpointer, &ballot.reason)) {
        ballot.verdict = DP_REMARK;
    }
    const bool is_written = dp_vote_after_flush(checkpointer, &ballot, what);
    const bool flushes = ballot.flags & DP_FLAG_FLUSH_DUE, encodes = ballot.flags & DP_FLAG_ENCODING_DUE;
    if (ballot.verdict == DP_REMARK && checkpointer->group.rank == 0)
        dp_say("a checkpoint is only in scratch: %s", dp_ballot_explain(&checkpointer->group, &ballot).text);
    if (!is_written || !name_attempt(checkpointer, ballot.sum) ||
        !seal(checkpointer, flushes, encodes, what)) {
        remove_draft(checkpointer);
        dp_finish_cleanups(checkpointer);
        return false;
    }
    dp_announce(checkpointer, DP_CONTROL_COMMITTED, DP_LEVEL_SCRATCH);
    checkpointer->has_committed = checkpointer->series->is_written = true;
    checkpointer->self->counters->checkpoint_bytes += part->size;
    publish_and_prune(checkpointer, encodes);
    if (flushes)
        checkpointer->timing.flushed_at = checkpointer->timing.began_at;
    if (encodes)
        checkpointer->timing.encoded_at = checkpointer->timing.began_at;
    const bool is_flushed = dp_start_flush(checkpointer, flushes);
    dp_progress_mark(checkpointer->self, DP_PHASE_CHECKPOINT, part->version, 1);
    checkpointer->timing.safe_at = time_since(checkpointer, 0);
    checkpointer->timing.total_cost += checkpointer->timing.safe_at - checkpointer->timing.began_at;
    checkpointer->timing.costs_measured++;
    return is_flushed && ballot.verdict == DP_CONTENT;
}

static bool is_inside_checkpoint(const struct dp_checkpointer *checkpointer, const char *deed)
{
    if (checkpointer->activity == DP_WRITING || checkpointer->activity == DP_SKIPPING)
        return true;
    dp_say("cannot %s a checkpoint: none has begun", deed);
    return false;
}

bool dp_checkpoint_begin(struct dp_checkpointer *checkpointer, const char *name, int version)
{
    if (!open_draft(checkpointer, name, version))
        return false;
    if (checkpointer->activity == DP_WRITING)
        start_clock(checkpointer);
    return true;
}

bool dp_checkpoint_write(struct dp_checkpointer *checkpointer, struct dp_selection selection)
{
    if (!is_inside_checkpoint(checkpointer, "write"))
        return false;
    if (checkpointer->activity == DP_SKIPPING || write_draft(checkpointer, selection))
        return true;
    dp_say("cannot write version %d of '%s': %s", checkpointer->part.version, checkpointer->part.name,
           checkpointer->draft.error.text);
    return false;
}

bool dp_checkpoint_end(struct dp_checkpointer *checkpointer, bool keeps)
{
    if (!is_inside_checkpoint(checkpointer, "end"))
        return false;
    struct dp_draft *draft = &checkpointer->draft;
    const bool is_skipped = checkpointer->activity == DP_SKIPPING;
    checkpointer->activity = DP_IDLE;
    if (is_skipped) {
        dp_reclaim(checkpointer, 0, &draft->error);
        return true;
    }
    if (!keeps)
        draft->is_written = DP_FAIL(&draft->error, "the program reported a failure");
    else if (checkpointer->lent_path)
        draft->is_written = adopt_routed_file(checkpointer, &draft->error);
    const bool is_committed = commit(checkpointer);
    dp_leave_phase(checkpointer, checkpointer->part.version);
    return is_committed || !keeps;
}

bool dp_checkpoint_take(struct dp_checkpointer *checkpointer, const char *name, int version)
{
    if (!open_draft(checkpointer, name, version))
        return false;
    if (checkpointer->activity == DP_WRITING) {
        dp_join_flush(checkpointer);
        checkpointer->draft.tells_of_flush = true;
        start_clock(checkpointer);
        write_draft(checkpointer, (struct dp_selection){0});
    }
    return dp_checkpoint_end(checkpointer, true);
}

static bool lend(struct dp_checkpointer *checkpointer, const char *original, struct dp_error *error)
{
    struct dp_process *self = checkpointer->self;
    const struct dp_checkpoint_dirs *dirs = &checkpointer->dirs;
    const bool is_draft = checkpointer->activity == DP_WRITING || checkpointer->activity == DP_SKIPPING;
    if (!checkpointer->series)
        return DP_FAIL(error, "no checkpoint or restart has begun");
    if (is_draft) {
        dp_free(checkpointer->draft.original);
        const bool is_named = original && *original;
        checkpointer->draft.original = is_named ? dp_absolute_path(&self->heap, NULL, original) : NULL;
    }
    if (checkpointer->lent_path)
        return true;
    if (is_draft && !checkpointer->draft.is_written)
        dp_dirs_remove(dirs, &checkpointer->data); /* it may hold a pruned version */
    const double weight = is_draft ? 0 : dp_part_weight(dirs, checkpointer->part.size);
    checkpointer->lent_path = dp_store_of(dirs)->lend(dp_client_of(dirs, checkpointer->data.tier, weight),
                                                      checkpointer->data.path, &self->heap, error);
    return checkpointer->lent_path != NULL;
}

bool dp_checkpoint_route(struct dp_checkpointer *checkpointer, const char *original, char *path, size_t size)
{
    struct dp_error error;
    if (lend(checkpointer, original, &error)) {
        if (strlen(checkpointer->lent_path) < size)
            return snprintf(path, size, "%s", checkpointer->lent_path) > 0;
        dp_error_set(&error, "its path would be longer than %zu bytes", size - 1);
    }
    dp_say("cannot route a file: %s", error.text);
    return false;
}
