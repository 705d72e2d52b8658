/* Finding the version to restart from. Attempts are tried from the newest. Each rank secures its part from
 * the cheapest level that has it whole, and one vote tells whether all could. */
#include "checkpoint/protocol/state.h"

#include "checkpoint/format/foreign.h"
#include "checkpoint/protocol/corrupt.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MOST_REJECTIONS_TOLD = 3 };

/* One rank's effort to secure its part of one attempt. */
struct retrieval {
    struct dp_checkpointer *checkpointer;
    const struct dp_attempt *attempt;
    bool has_data;
    enum dp_level level;
    bool has_met_damage, lacks_checksum, is_beyond_rebuilding;
    struct dp_error setbacks;        /* why the cheaper levels would not do */
    struct dp_error unreadable_copy; /* empty unless one was */
    struct dp_error failed_rebuild;  /* empty unless the store failed in one */
};

static void note(struct retrieval *retrieval, enum dp_finding finding, enum dp_level level,
                 const struct dp_error *error)
{
    retrieval->has_data = finding == DP_FOUND;
    retrieval->level = level;
    retrieval->has_met_damage |= finding == DP_DAMAGED;
    if (finding == DP_UNREADABLE)
        retrieval->unreadable_copy = *error;
    if (finding != DP_FOUND) {
        const struct dp_error earlier = retrieval->setbacks;
        dp_error_set(&retrieval->setbacks, "%s%s%s", earlier.text, earlier.text[0] ? "; " : "", error->text);
    }
}

/* Verifies the persistent copy while bringing it back to scratch. */
static bool fetch(struct dp_checkpointer *checkpointer)
{
    const struct dp_checkpoint_dirs *dirs = &checkpointer->dirs;
    const struct dp_rank_part *part = &checkpointer->part;
    const struct dp_location draft = dp_locate(dirs, DP_TIER_LOCAL, part, DP_FILE_DRAFT);
    struct dp_error ignored;
    if (dp_part_check(dirs, part, (struct dp_pass){.from = &checkpointer->data, .to = &draft}, &ignored) ==
            DP_FOUND &&
        dp_part_adopt_draft(dirs, part, &ignored)) {
        checkpointer->data = dp_locate(dirs, DP_TIER_LOCAL, part, DP_FILE_STAGED_DATA);
        return true;
    }
    dp_dirs_remove(dirs, &draft);
    return false;
}

static void try_tier(struct retrieval *retrieval, enum dp_tier tier)
{
    struct dp_checkpointer *checkpointer = retrieval->checkpointer;
    const struct dp_checkpoint_dirs *dirs = &checkpointer->dirs;
    if (retrieval->has_data || !dirs->paths[tier])
        return;
    struct dp_error error;
    enum dp_finding finding = dp_part_find(dirs, tier, &checkpointer->part, &checkpointer->data, &error);
    /* A copy that scratch has no room for is read where it lies. */
    if (finding == DP_FOUND && !(tier == DP_TIER_SHARED && fetch(checkpointer)))
        finding =
            dp_part_check(dirs, &checkpointer->part, (struct dp_pass){.from = &checkpointer->data}, &error);
    note(retrieval, finding, dp_level_of(tier), &error);
}

/* Collective over the set. True if any member lacked its part. */
static bool try_redundancy(struct retrieval *retrieval, const struct dp_redundancy_set *set)
{
    struct dp_checkpointer *checkpointer = retrieval->checkpointer;
    if (retrieval->attempt->parities == 0 || set->code.members < 2)
        return false;
    if (!retrieval->has_data)
        retrieval->level = (enum dp_level)set->code.level;
    return dp_rebuild((struct dp_coder){&checkpointer->group, &checkpointer->dirs, set}, &checkpointer->part,
                      &checkpointer->data, &retrieval->has_data, &retrieval->failed_rebuild);
}

static void secure_sealed_part(struct retrieval *retrieval)
{
    struct dp_checkpointer *checkpointer = retrieval->checkpointer;
    dp_corrupt_if_due(&checkpointer->dirs, &checkpointer->part, DP_MOMENT_RESTORING, checkpointer->fired);
    try_tier(retrieval, DP_TIER_LOCAL);
    const bool set_had_losses = try_redundancy(retrieval, &checkpointer->set);
    try_tier(retrieval, DP_TIER_SHARED);
    /* What others fetched may have brought the set's losses within its tolerance. */
    if (set_had_losses && retrieval->attempt->parts[DP_TIER_SHARED] > 0)
        try_redundancy(retrieval, &checkpointer->set);
    retrieval->is_beyond_rebuilding = !retrieval->has_data && set_had_losses;
}

static void secure_foreign_part(struct retrieval *retrieval)
{
    struct dp_checkpointer *checkpointer = retrieval->checkpointer;
    const struct dp_checkpoint_dirs *dirs = &checkpointer->dirs;
    struct dp_rank_part *part = &checkpointer->part;
    struct dp_foreign_check check = {.expects_regions = dp_regions_in_use(checkpointer)->by_id.count > 0};
    struct dp_error error;
    for (enum dp_tier tier = DP_TIER_LOCAL; tier <= DP_TIER_SHARED && !retrieval->has_data; tier++)
        if (dp_catalog_is_foreign_in(&checkpointer->series->catalog, retrieval->attempt, tier))
            note(retrieval, dp_foreign_verify(dirs, tier, part, &check, &checkpointer->data, &error),
                 dp_level_of(tier), &error);
    if (!retrieval->has_data && retrieval->attempt->is_aggregated) {
        checkpointer->data = dp_locate(dirs, DP_TIER_LOCAL, part, DP_FILE_DRAFT);
        note(retrieval, dp_aggregate_verify(dirs, part, &check, &checkpointer->data, &error),
             DP_LEVEL_PERSISTENT, &error);
    }
    retrieval->lacks_checksum = !check.has_checksum;
    if (!retrieval->has_data && !retrieval->setbacks.text[0])
        dp_error_set(&retrieval->setbacks, "a later attempt has overwritten some of its files");
}

static bool lacks_flush(const struct dp_checkpointer *checkpointer, const struct dp_attempt *attempt)
{
    const struct dp_config *config = &checkpointer->config;
    const struct dp_catalog *catalog = &checkpointer->series->catalog;
    if (!config->persistent || attempt->id == DP_FOREIGN ||
        (config->persistent_interval > 0 && !attempt->is_flush_due))
        return false;
    for (const struct dp_attempt *later = attempt + 1; later != catalog->attempts + catalog->count; later++)
        if (later->ranks == attempt->ranks && dp_attempt_is_whole(later, DP_TIER_SHARED))
            return false;
    return !dp_attempt_is_whole(attempt, DP_TIER_SHARED) || attempt->is_unpublished;
}

static void record_choice(struct dp_checkpointer *checkpointer, const struct dp_attempt *attempt,
                          const struct dp_ballot *ballot)
{
    struct dp_choice *choice = &checkpointer->choice;
    *choice = (struct dp_choice){.is_valid = true, .has_parity = attempt->parities > 0};
    choice->is_publishable = !dp_catalog_of_other_ranks(&checkpointer->series->catalog, attempt->version);
    choice->lacks_flush = choice->is_publishable && lacks_flush(checkpointer, attempt);
    struct dp_text account = {.heap = &checkpointer->self->heap};
    for (enum dp_level level = DP_LEVEL_SCRATCH; level <= DP_LEVEL_PERSISTENT; level++) {
        if (ballot->flags & (unsigned)DP_FLAG_FIRST_LEVEL << level) {
            choice->dearest_level = level;
            dp_text_print(&account, "%s%s", account.length > 0 ? " and " : "", dp_level_name(level));
        }
    }
    if (ballot->verdict == DP_REMARK && checkpointer->group.rank == 0)
        dp_text_print(&account, " (%s)", dp_ballot_explain(&checkpointer->group, ballot).text);
    if (ballot->flags & DP_FLAG_NO_CHECKSUM)
        dp_text_print(&account, ", unverified: it has no seal or checksum, so a changed byte would not show");
    dp_error_set(&choice->account, "%s", account.bytes);
    dp_free(account.bytes);
}

/* Null unless the store kept this rank from doing what it could for the attempt. */
static const struct dp_error *obstacle_of(const struct retrieval *retrieval)
{
    if (!retrieval->has_data && retrieval->unreadable_copy.text[0])
        return &retrieval->unreadable_copy;
    return retrieval->failed_rebuild.text[0] ? &retrieval->failed_rebuild : NULL;
}

/* Collective. The ballot's sum counts the ranks that have nothing but damaged copies. */
static bool have_all_data(const struct retrieval *retrieval, struct dp_ballot *ballot)
{
    *ballot = dp_ballot_on("examine", retrieval->checkpointer->part.name, retrieval->attempt->version);
    ballot->flags = (unsigned)DP_FLAG_FIRST_LEVEL << retrieval->level |
                    (retrieval->has_met_damage ? DP_FLAG_DAMAGE : 0) |
                    (obstacle_of(retrieval) ? DP_FLAG_UNREADABLE : 0) |
                    (retrieval->lacks_checksum ? DP_FLAG_NO_CHECKSUM : 0);
    ballot->sum = !retrieval->has_data && retrieval->has_met_damage;
    ballot->verdict = !retrieval->has_data          ? DP_OBJECTION
                      : retrieval->setbacks.text[0] ? DP_REMARK
                                                    : DP_CONTENT;
    dp_error_set(&ballot->reason, "%s%s", retrieval->setbacks.text,
                 !retrieval->has_data && retrieval->is_beyond_rebuilding
                     ? "; its group has lost too much to rebuild it"
                     : "");
    return dp_vote(&retrieval->checkpointer->group, ballot, NULL);
}

/* Collective. The version may be good, and a job that went on without it would overwrite it. */
static void stop_at_obstacle(const struct retrieval *retrieval)
{
    const struct dp_rank_part *part = &retrieval->checkpointer->part;
    const struct dp_error *obstacle = obstacle_of(retrieval);
    struct dp_ballot ballot = {0};
    if (obstacle)
        ballot = (struct dp_ballot){.verdict = DP_OBJECTION, .reason = *obstacle};
    char what[2 * DP_NAME_SIZE];
    snprintf(what, sizeof what,
             "cannot tell whether version %d of '%s' is whole (to do without it, move its files away)",
             part->version, part->name);
    dp_vote_or_stop(&retrieval->checkpointer->group, &ballot, what);
}

/* Collective. Files without a seal are parts of `sealed` if, all together, they have its fingerprint. */
static void check_fingerprint(struct retrieval *retrieval, const struct dp_attempt *sealed)
{
    const struct dp_rank_part *part = &retrieval->checkpointer->part;
    struct dp_ballot ballot = dp_ballot_on("fingerprint", part->name, part->version);
    ballot.sum = dp_part_fingerprint(part);
    retrieval->lacks_checksum = false;
    if (!dp_vote(&retrieval->checkpointer->group, &ballot, NULL) ||
        !dp_attempt_has_fingerprint(sealed, ballot.sum))
        retrieval->has_data = false;
}

enum result { RESTORABLE, LOST, DAMAGED_ON_ALL_RANKS };

/* Collective. If it is restorable, the attempt is the part in hand; otherwise rank 0 learns why not. Unless
 * `sealed` is null, the files must turn out to be its. */
static enum result examine(struct dp_checkpointer *checkpointer, const struct dp_attempt *attempt,
                           const struct dp_attempt *sealed, struct dp_error *error)
{
    dp_take_up(checkpointer, checkpointer->series->name, attempt->version);
    checkpointer->part.attempt = attempt->id;
    struct retrieval retrieval = {.checkpointer = checkpointer, .attempt = attempt};
    if (attempt->id == DP_FOREIGN)
        secure_foreign_part(&retrieval);
    else
        secure_sealed_part(&retrieval);
    if (sealed)
        check_fingerprint(&retrieval, sealed);

    struct dp_ballot ballot;
    struct dp_redundancy_set former;
    bool is_restorable = have_all_data(&retrieval, &ballot);
    if (!is_restorable && attempt->parities > 0 &&
        dp_find_former_redundancy_set(dp_coder_of(checkpointer), &checkpointer->part, &former)) {
        try_redundancy(&retrieval, &former);
        is_restorable = have_all_data(&retrieval, &ballot);
    }
    checkpointer->has_met_damage |= (ballot.flags & DP_FLAG_DAMAGE) != 0;
    if (is_restorable) {
        record_choice(checkpointer, attempt, &ballot);
        return RESTORABLE;
    }
    if (ballot.flags & DP_FLAG_UNREADABLE)
        stop_at_obstacle(&retrieval);
    *error = dp_ballot_explain(&checkpointer->group, &ballot);
    return ballot.sum == (uint64_t)checkpointer->group.size ? DAMAGED_ON_ALL_RANKS : LOST;
}

/* Collective. VeloC writes a version in place and leaves our seals beside it, so its checksums may know
 * better. */
static void examine_as_velocs(struct dp_checkpointer *checkpointer, const struct dp_attempt *sealed)
{
    struct dp_attempt attempt = {.id = DP_FOREIGN, .version = sealed->version, .ranks = sealed->ranks};
    for (int tier = 0; tier < DP_TIER_COUNT; tier++) {
        attempt.has_files[tier] = dp_attempt_is_whole(sealed, (enum dp_tier)tier);
        attempt.parts[tier] = sealed->parts[tier];
    }
    struct dp_error ignored;
    if (sealed->id != DP_FOREIGN && checkpointer->dirs.expects_checksums)
        examine(checkpointer, &attempt, NULL, &ignored);
}

/* Collective. Reads the published files, whichever of them have kept their seals. */
static void examine_without_seals(struct dp_checkpointer *checkpointer, const struct dp_attempt *sealed)
{
    struct dp_attempt attempt = dp_attempt_without_seals(sealed);
    attempt.has_files[DP_TIER_SHARED] = checkpointer->config.persistent != NULL;
    struct dp_error ignored;
    examine(checkpointer, &attempt, sealed, &ignored);
}

/* Keeps the catalog true to what an examination found and did. */
static void update(struct dp_attempt *attempt, bool is_restorable)
{
    if (attempt->id != DP_FOREIGN)
        attempt->has_files[DP_TIER_LOCAL] = true;
    if (!is_restorable)
        attempt->parts[DP_TIER_LOCAL] = attempt->parts[DP_TIER_SHARED] = attempt->parities = 0;
}

/* Collective. `reason` counts at rank 0. */
static void stop_fresh_start(struct dp_checkpointer *checkpointer, const struct dp_error *reason)
{
    struct dp_ballot ballot = {.verdict = DP_OBJECTION, .reason = *reason};
    dp_vote_or_stop(&checkpointer->group, &ballot,
                    "to start afresh, move the stored checkpoints away or use other directories");
}

bool dp_search(struct dp_checkpointer *checkpointer, int least, int most)
{
    struct dp_series *series = checkpointer->series;
    if (!dp_survey(checkpointer))
        return false;
    dp_corrupt_if_late(checkpointer);
    checkpointer->has_met_damage = false;

    /* Decay does not strike every rank at once. In another job's version, that points to VeloC or
     * the config. */
    const bool are_all_inherited = checkpointer->self->job->facts.incarnation == 0 && !series->is_written;
    struct dp_error at_stake = {
        .text = ""}; /* the newest version that is of no use here, and may be to someone */
    int rejections = 0;
    for (size_t i = series->catalog.count; i > 0; i--) {
        struct dp_attempt *attempt = &series->catalog.attempts[i - 1];
        struct dp_error error;
        if (attempt->version < least || attempt->version > most)
            continue;
        enum result result = LOST;
        const bool may_lack_seals = attempt->ranks == checkpointer->group.size &&
                                    dp_catalog_may_lack_seals(&series->catalog, attempt);
        if (dp_attempt_is_plausible(attempt, checkpointer->group.size, &error)) {
            result = examine(checkpointer, attempt, NULL, &error);
            if (result == DAMAGED_ON_ALL_RANKS)
                examine_as_velocs(checkpointer, attempt);
            update(attempt, result == RESTORABLE);
        }
        if (!checkpointer->choice.is_valid && may_lack_seals)
            examine_without_seals(checkpointer, attempt);
        if (checkpointer->choice.is_valid)
            break;
        dp_error_prefix(&error, "version %d of '%s' cannot be restored", attempt->version, series->name);
        if (!at_stake.text[0] &&
            (attempt->has_other_ranks || (result == DAMAGED_ON_ALL_RANKS && are_all_inherited)))
            at_stake = error;
        if (++rejections <= MOST_REJECTIONS_TOLD && dp_narrates(checkpointer))
            dp_say("%s", error.text);
    }
    if (rejections > MOST_REJECTIONS_TOLD && dp_narrates(checkpointer))
        dp_say("nor can %d more of '%s'", rejections - MOST_REJECTIONS_TOLD, series->name);
    if (!checkpointer->choice.is_valid && at_stake.text[0] && least < most)
        stop_fresh_start(checkpointer, &at_stake);
    return true;
}
