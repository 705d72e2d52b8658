/* The rank's side of flushes: starting them, waiting for them, and learning that they count. */
#include "checkpoint/protocol/state.h"

static void retire(struct dp_checkpointer *checkpointer)
{
    struct dp_flush *flush = &checkpointer->flusher.flush;
    dp_cleanups_clear(&flush->cleanups);
    dp_free(flush->original);
    if (flush->has_failed)
        checkpointer->flusher.untold_failure = flush->error;
    if (flush->has_failed || flush->copies || !checkpointer->config.persistent)
        dp_series_of(checkpointer, flush->part.name)->has_failed_flush = flush->has_failed;
}

void dp_join_flush(struct dp_checkpointer *checkpointer)
{
    struct dp_flusher *flusher = &checkpointer->flusher;
    if (!flusher->offload)
        return;
    checkpointer->self->realm->offload_join(flusher->offload);
    flusher->offload = NULL;
    retire(checkpointer);
}

bool dp_collect_flush(struct dp_checkpointer *checkpointer, struct dp_error *error)
{
    struct dp_error *failure = &checkpointer->flusher.untold_failure;
    dp_join_flush(checkpointer);
    if (!failure->text[0])
        return true;
    *error = *failure;
    failure->text[0] = '\0';
    return false;
}

static void confirm_flush(struct dp_checkpointer *checkpointer, bool is_whole)
{
    struct dp_flusher *flusher = &checkpointer->flusher;
    const struct dp_flush *flush = &flusher->flush;
    struct dp_heap *heap = &checkpointer->self->heap;
    struct dp_cleanups *cleanups = &flusher->cleanups;
    const bool is_undone = !is_whole && !flush->is_resumed; /* what a restart found there stays */
    const struct dp_cleanup cleanup = {.tier = DP_TIER_SHARED,
                                       .part = flush->part,
                                       .publishes = is_whole && flush->stays_staged,
                                       .removes_published = is_undone && !flush->stays_staged,
                                       .removes_checksum = is_undone && !flush->stays_staged,
                                       .removes_attempt = is_undone};
    if (cleanup.publishes || cleanup.removes_attempt)
        DP_APPEND(heap, cleanups->items, cleanups->count, cleanup);
    if (is_whole)
        dp_plan_pruning(&flusher->unconfirmed->catalog, DP_TIER_SHARED, &flush->part,
                        checkpointer->config.max_versions, heap, cleanups);
    flusher->unconfirmed = NULL;
}

bool dp_vote_after_flush(struct dp_checkpointer *checkpointer, struct dp_ballot *ballot, const char *what)
{
    struct dp_flusher *flusher = &checkpointer->flusher;
    dp_join_flush(checkpointer);
    if (!checkpointer->choice.is_valid) /* or a restart would trust what it has verified already */
        dp_corrupt_if_late(checkpointer);
    if (flusher->unconfirmed && flusher->flush.has_failed)
        ballot->flags |= DP_FLAG_FLUSH_FAILED;
    const bool is_agreed = dp_vote(&checkpointer->group, ballot, what);
    if (flusher->unconfirmed && !dp_checkpoint_group_is_broken(&checkpointer->group))
        confirm_flush(checkpointer, !(ballot->flags & DP_FLAG_FLUSH_FAILED));
    return is_agreed;
}

void dp_finish_cleanups(struct dp_checkpointer *checkpointer)
{
    struct dp_flusher *flusher = &checkpointer->flusher;
    dp_run_cleanups(&checkpointer->dirs, &flusher->cleanups);
    dp_cleanups_clear(&flusher->cleanups);
}

/* True if it has run to its end, and false if it goes on in the background. */
static bool launch(struct dp_checkpointer *checkpointer, bool copies, bool is_resumed)
{
    struct dp_flusher *flusher = &checkpointer->flusher;
    struct dp_process *self = checkpointer->self;
    flusher->flush = (struct dp_flush){
        .dirs = checkpointer->dirs,
        .cleanups = flusher->cleanups,
        .part = checkpointer->part,
        .source = checkpointer->data,
        .copies = copies,
        .is_resumed = is_resumed,
        .stays_staged =
            dp_catalog_has_rival(&checkpointer->series->catalog, DP_TIER_SHARED, &checkpointer->part),
        .original = checkpointer->draft.original,
        .fired = checkpointer->fired,
    };
    flusher->cleanups = (struct dp_cleanups){0};
    checkpointer->draft.original = NULL;
    flusher->unconfirmed = copies ? checkpointer->series : NULL;

    const bool can_fail = copies || checkpointer->config.chksum;
    if (checkpointer->config.mode == DP_MODE_ASYNC && (can_fail || flusher->flush.cleanups.count > 0)) {
        flusher->offload = self->realm->offload(self, dp_run_flush, &flusher->flush);
        return false;
    }
    dp_run_flush(&flusher->flush, &self->heap);
    retire(checkpointer);
    return true;
}

/* Null if the part is no routed file, or its mark went with its node. */
static char *recall_original(struct dp_checkpointer *checkpointer)
{
    const struct dp_checkpoint_dirs *dirs = &checkpointer->dirs;
    const struct dp_location mark = dp_locate(dirs, DP_TIER_LOCAL, &checkpointer->part, DP_FILE_FLUSH_DUE);
    char path[DP_PATH_SIZE] = "";
    int64_t size;
    struct dp_error ignored;
    const bool is_known = dp_dirs_size(dirs, &mark, &size, &ignored) && size > 0 && size < DP_PATH_SIZE &&
                          dp_dirs_read(dirs, &mark, 0, path, (size_t)size, &ignored);
    return is_known ? dp_copy_text(&checkpointer->self->heap, path) : NULL;
}

void dp_resume_flush(struct dp_checkpointer *checkpointer)
{
    if (!checkpointer->choice.lacks_flush)
        return;
    checkpointer->timing.flushed_at = checkpointer->self->realm->now(checkpointer->self);
    dp_free(checkpointer->draft.original);
    checkpointer->draft.original = recall_original(checkpointer);
    launch(checkpointer, true, true);
}

bool dp_start_flush(struct dp_checkpointer *checkpointer, bool copies)
{
    if (!launch(checkpointer, copies, false) || !(copies || checkpointer->config.chksum))
        return true;
    struct dp_ballot ballot = dp_ballot_on("flush", checkpointer->part.name, checkpointer->part.version);
    if (!dp_collect_flush(checkpointer, &ballot.reason))
        ballot.verdict = DP_OBJECTION;
    const bool is_flushed = dp_vote_after_flush(checkpointer, &ballot, "a checkpoint is only in scratch");
    dp_finish_cleanups(checkpointer);
    return is_flushed;
}

bool dp_checkpoint_wait(struct dp_checkpointer *checkpointer)
{
    if (!dp_become_idle(checkpointer, "wait for a flush"))
        return false;
    const bool must_wait = dp_checkpoint_is_flushing(checkpointer);
    if (must_wait)
        dp_enter_phase(checkpointer, DP_PHASE_CHECKPOINT, DP_ANY_VERSION);
    struct dp_error error;
    const bool is_flushed = dp_collect_flush(checkpointer, &error);
    if (!is_flushed)
        dp_say("a checkpoint is only in scratch: %s", error.text);
    if (must_wait)
        dp_leave_phase(checkpointer, DP_ANY_VERSION);
    return is_flushed;
}

bool dp_checkpoint_is_flushing(const struct dp_checkpointer *checkpointer)
{
    const struct dp_flusher *flusher = &checkpointer->flusher;
    return flusher->offload && !checkpointer->self->realm->offload_is_done(flusher->offload);
}
