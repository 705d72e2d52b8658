#include "checkpoint/storage/flush.h"

#include "checkpoint/format/part.h"
#include "checkpoint/protocol/corrupt.h"
#include "realm/trace.h"

#include <stdio.h>
#include <string.h>

static bool copy_to_original(const struct dp_flush *flush, const struct dp_location *source,
                             struct dp_error *error)
{
    const struct dp_checkpoint_dirs *dirs = &flush->dirs;
    struct dp_location original = {.tier = DP_TIER_SHARED}, partial = {.tier = DP_TIER_SHARED};
    snprintf(original.path, sizeof original.path, "%s", flush->original);
    if (snprintf(partial.path, sizeof partial.path, "%s.doppel-%u", flush->original, flush->part.owner) >=
        DP_PATH_SIZE)
        return DP_FAIL(error, "that is too long");
    if (dp_part_check(dirs, &flush->part, (struct dp_pass){.from = source, .to = &partial}, error) ==
            DP_FOUND &&
        dp_dirs_rename(dirs, &partial, &original, error))
        return true;
    dp_dirs_remove(dirs, &partial);
    return false;
}

static bool publish(const struct dp_flush *flush, enum dp_file_kind kind, struct dp_error *error)
{
    return flush->stays_staged || dp_part_publish(&flush->dirs, DP_TIER_SHARED, &flush->part, kind, error);
}

static bool store_checksum(const struct dp_flush *flush, const struct dp_digest *digest,
                           struct dp_error *error)
{
    const struct dp_location file = dp_locate(&flush->dirs, DP_TIER_SHARED, &flush->part, DP_FILE_STAGED_SHA);
    return dp_dirs_write(&flush->dirs, &file, digest, sizeof *digest, error) &&
           publish(flush, DP_FILE_STAGED_SHA, error);
}

static bool copy(const struct dp_flush *flush, struct dp_pass pass, struct dp_error *error)
{
    const struct dp_checkpoint_dirs *dirs = &flush->dirs;
    const struct dp_rank_part *part = &flush->part;
    const struct dp_location staged = dp_locate(dirs, DP_TIER_SHARED, part, DP_FILE_STAGED_DATA);
    struct dp_pace pace = dp_pace_start(dirs->self, DP_PHASE_FLUSH, part->version, part->size);
    pass.to = &staged;
    pass.pace = &pace;
    return dp_part_check(dirs, part, pass, error) == DP_FOUND &&
           dp_part_seal(dirs, DP_TIER_SHARED, part, error) &&
           (!pass.digest || store_checksum(flush, pass.digest, error)) &&
           publish(flush, DP_FILE_STAGED_DATA, error) &&
           (!flush->stays_staged || dp_dirs_sync(dirs, dirs->paths[DP_TIER_SHARED], error));
}

/* A published copy must not be staged again: a torn file would then stand in front of it. */
static bool is_published(const struct dp_flush *flush)
{
    const struct dp_checkpoint_dirs *dirs = &flush->dirs;
    struct dp_rank_part part = flush->part;
    struct dp_location data;
    struct dp_error ignored;
    return dp_part_find(dirs, DP_TIER_SHARED, &part, &data, &ignored) == DP_FOUND &&
           strcmp(data.path, dp_locate(dirs, DP_TIER_SHARED, &part, DP_FILE_DATA).path) == 0 &&
           dp_part_check(dirs, &part, (struct dp_pass){.from = &data}, &ignored) == DP_FOUND;
}

static bool store(struct dp_flush *flush, struct dp_error *error)
{
    const struct dp_checkpoint_dirs *dirs = &flush->dirs;
    const struct dp_rank_part *part = &flush->part;
    struct dp_digest digest;
    const struct dp_pass pass = {.from = &flush->source, .digest = dirs->has_checksums ? &digest : NULL};
    if (!flush->copies) /* with a rival in the persistent directory, the checksum file is the rival's */
        return !pass.digest || flush->stays_staged ||
               (dp_part_check(dirs, part, pass, error) == DP_FOUND && store_checksum(flush, &digest, error));
    const bool is_done = flush->is_resumed && is_published(flush);
    flush->stays_staged &= !is_done;
    if (is_done ? !dp_dirs_sync(dirs, dirs->paths[DP_TIER_SHARED], error) : !copy(flush, pass, error))
        return false;
    /* VeloC makes this copy too. The checkpoint is safe without it. */
    if (flush->original && !copy_to_original(flush, pass.from, error))
        dp_say("version %d of '%s' is stored, but not under its original name: %s", part->version, part->name,
               error->text);
    return true;
}

void dp_run_flush(void *argument, struct dp_heap *heap)
{
    struct dp_flush *flush = argument;
    flush->dirs.heap = heap;
    dp_run_cleanups(&flush->dirs, &flush->cleanups);
    if (flush->copies)
        dp_trace_flush(flush->dirs.self, DP_TRACE_FLUSH_BEGINS, flush->part.version);
    flush->has_failed = !store(flush, &flush->error);
    dp_trace_flush(flush->dirs.self, DP_TRACE_FLUSH_ENDS, flush->part.version);
    if (flush->has_failed)
        dp_error_prefix(&flush->error, "the flush of version %d failed", flush->part.version);
    if (!flush->is_resumed)
        dp_corrupt_if_due(&flush->dirs, &flush->part, DP_MOMENT_STORED, flush->fired);
    if (flush->copies && !flush->has_failed)
        dp_progress_mark(flush->dirs.self, DP_PHASE_FLUSH, flush->part.version, 1);
}
