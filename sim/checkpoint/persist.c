/* The rank's side of flushes: starting them, waiting for them, and learning that they count. */
#include "checkpoint/state.h"

static void retire_flush(struct dp_checkpointer *checkpointer)
{
    dp_chores_clear(&checkpointer->flush.chores);
    dp_free(checkpointer->flush.original);
    checkpointer->flush.original = NULL;
    if (checkpointer->flush.has_failed) {
        checkpointer->has_untold_failure = true;
        checkpointer->untold_failure = checkpointer->flush.error;
    }
}

void dp_join_flush(struct dp_checkpointer *checkpointer)
{
    if (!checkpointer->offload)
        return;
    checkpointer->self->realm->offload_join(checkpointer->offload);
    checkpointer->offload = NULL;
    retire_flush(checkpointer);
}

bool dp_collect_flush(struct dp_checkpointer *checkpointer, struct dp_error *error)
{
    dp_join_flush(checkpointer);
    if (!checkpointer->has_untold_failure)
        return true;
    checkpointer->has_untold_failure = false;
    *error = checkpointer->untold_failure;
    return false;
}

static void confirm_flush(struct dp_checkpointer *checkpointer, bool is_whole)
{
    const struct dp_flush *flush = &checkpointer->flush;
    struct dp_heap *heap = &checkpointer->self->heap;
    struct dp_chores *chores = &checkpointer->chores;
    const struct dp_chore chore = {.tier = DP_TIER_SHARED,
                                   .part = flush->part,
                                   .publishes = is_whole && flush->stays_staged,
                                   .removes_published = !is_whole && !flush->stays_staged,
                                   .removes_checksum = !is_whole && !flush->stays_staged,
                                   .removes_attempt = !is_whole};
    if (chore.publishes || chore.removes_attempt)
        DP_APPEND(heap, chores->items, chores->count, chore);
    if (is_whole)
        dp_plan_pruning(&checkpointer->unconfirmed->catalog, DP_TIER_SHARED, &flush->part,
                        checkpointer->config.max_versions, heap, chores);
    checkpointer->unconfirmed = NULL;
}

bool dp_vote_after_flush(struct dp_checkpointer *checkpointer, struct dp_ballot *ballot, const char *what)
{
    dp_join_flush(checkpointer);
    if (checkpointer->unconfirmed && checkpointer->flush.has_failed)
        ballot->flags |= DP_FLAG_FLUSH_FAILED;
    const bool is_agreed = dp_crew_vote(&checkpointer->crew, ballot, what);
    if (checkpointer->unconfirmed)
        confirm_flush(checkpointer, !(ballot->flags & DP_FLAG_FLUSH_FAILED));
    return is_agreed;
}

void dp_finish_chores(struct dp_checkpointer *checkpointer)
{
    dp_do_chores(&checkpointer->depot, &checkpointer->chores);
    dp_chores_clear(&checkpointer->chores);
}

bool dp_start_flush(struct dp_checkpointer *checkpointer, bool copies)
{
    struct dp_process *self = checkpointer->self;
    checkpointer->flush = (struct dp_flush){
        .depot = checkpointer->depot,
        .chores = checkpointer->chores,
        .part = checkpointer->part,
        .copies = copies,
        .stays_staged =
            dp_catalog_has_rival(&checkpointer->series->catalog, DP_TIER_SHARED, &checkpointer->part),
        .original = checkpointer->draft.original,
        .fired = checkpointer->fired,
    };
    checkpointer->chores = (struct dp_chores){0};
    checkpointer->draft.original = NULL;
    checkpointer->unconfirmed = copies ? checkpointer->series : NULL;

    const bool can_fail = copies || checkpointer->config.chksum;
    if (checkpointer->config.mode == DP_MODE_ASYNC && (can_fail || checkpointer->flush.chores.count > 0)) {
        checkpointer->offload = self->realm->offload(self, dp_run_flush, &checkpointer->flush);
        return true;
    }
    dp_run_flush(&checkpointer->flush, &self->heap);
    retire_flush(checkpointer);
    if (!can_fail)
        return true;
    struct dp_ballot ballot = dp_ballot_on("flush", checkpointer->part.name, checkpointer->part.version);
    if (!dp_collect_flush(checkpointer, &ballot.reason))
        ballot.verdict = DP_OBJECTION;
    const bool is_flushed = dp_vote_after_flush(checkpointer, &ballot, "a checkpoint is only in scratch");
    dp_finish_chores(checkpointer);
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
    return checkpointer->offload && !checkpointer->self->realm->offload_is_done(checkpointer->offload);
}
