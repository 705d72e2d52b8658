/* Finding the version to restart from. Attempts are tried from the newest. Each rank secures its part from
 * the cheapest level that has it whole, and one vote tells whether all could. */
#include "checkpoint/state.h"

#include "checkpoint/corrupt.h"
#include "checkpoint/foreign.h"

#include <stdio.h>
#include <string.h>

enum { MOST_REJECTIONS_TOLD = 3 };

/* One rank's effort to secure its part of one attempt. */
struct quest {
    struct dp_checkpointer *checkpointer;
    const struct dp_attempt *attempt;
    bool has_data;
    enum dp_level level;
    bool has_met_damage;
    struct dp_error setbacks; /* why the cheaper levels would not do */
};

static void note(struct quest *quest, enum dp_finding finding, enum dp_level level,
                 const struct dp_error *error)
{
    quest->has_data = finding == DP_FOUND;
    quest->level = level;
    quest->has_met_damage |= finding == DP_DAMAGED;
    if (finding != DP_FOUND) {
        const struct dp_error earlier = quest->setbacks;
        dp_error_set(&quest->setbacks, "%s%s%s", earlier.text, earlier.text[0] ? "; " : "", error->text);
    }
}

/* Verifies the persistent copy while bringing it back to scratch. */
static bool fetch(struct dp_checkpointer *checkpointer)
{
    const struct dp_depot *depot = &checkpointer->depot;
    const struct dp_rank_part *part = &checkpointer->part;
    const struct dp_location draft = dp_locate(depot, DP_TIER_LOCAL, part, DP_FILE_DRAFT);
    struct dp_error ignored;
    if (dp_part_check(depot, part, (struct dp_pass){.from = &checkpointer->data, .to = &draft}, &ignored) &&
        dp_part_adopt_draft(depot, part, &ignored)) {
        checkpointer->data = dp_locate(depot, DP_TIER_LOCAL, part, DP_FILE_STAGED_DATA);
        return true;
    }
    dp_depot_remove(depot, &draft);
    return false;
}

static void try_tier(struct quest *quest, enum dp_tier tier)
{
    struct dp_checkpointer *checkpointer = quest->checkpointer;
    const struct dp_depot *depot = &checkpointer->depot;
    if (quest->has_data || !depot->directories[tier])
        return;
    struct dp_error error;
    enum dp_finding finding = dp_part_find(depot, tier, &checkpointer->part, &checkpointer->data, &error);
    /* A copy that scratch has no room for is read where it lies. */
    if (finding == DP_FOUND && !(tier == DP_TIER_SHARED && fetch(checkpointer)) &&
        !dp_part_check(depot, &checkpointer->part, (struct dp_pass){.from = &checkpointer->data}, &error))
        finding = DP_DAMAGED;
    note(quest, finding, dp_level_of(tier), &error);
}

/* Collective over the group. True if any member lacked its part. */
static bool try_redundancy(struct quest *quest)
{
    struct dp_checkpointer *checkpointer = quest->checkpointer;
    if (quest->attempt->parities == 0 || !dp_is_guarded(checkpointer))
        return false;
    if (!quest->has_data)
        quest->level = (enum dp_level)checkpointer->guard.code.level;
    return dp_rebuild(dp_squad_of(checkpointer), &checkpointer->part, &checkpointer->data, &quest->has_data);
}

static void secure_sealed_part(struct quest *quest)
{
    struct dp_checkpointer *checkpointer = quest->checkpointer;
    dp_corrupt_if_due(&checkpointer->depot, &checkpointer->part, DP_MOMENT_RESTORING, checkpointer->fired);
    try_tier(quest, DP_TIER_LOCAL);
    const bool group_had_losses = try_redundancy(quest);
    try_tier(quest, DP_TIER_SHARED);
    /* What others fetched may have brought the group's losses within its tolerance. */
    if (group_had_losses && quest->attempt->parts[DP_TIER_SHARED] > 0)
        try_redundancy(quest);
    if (!quest->has_data && group_had_losses)
        note(quest, DP_MISSING, quest->level,
             &(struct dp_error){"its group has lost too much to rebuild it"});
}

/* VeloC does not store the rank count. Each rank lists only its own files in scratch, so one beyond the last
 * must be looked for. */
static bool has_surplus_rank(const struct dp_checkpointer *checkpointer)
{
    struct dp_rank_part surplus = checkpointer->part;
    surplus.owner = (unsigned)surplus.ranks;
    const struct dp_location file = dp_locate(&checkpointer->depot, DP_TIER_LOCAL, &surplus, DP_FILE_DATA);
    return checkpointer->crew.team && dp_depot_size(&checkpointer->depot, &file) >= 0;
}

static void secure_foreign_part(struct quest *quest)
{
    struct dp_checkpointer *checkpointer = quest->checkpointer;
    const struct dp_depot *depot = &checkpointer->depot;
    struct dp_rank_part *part = &checkpointer->part;
    const bool expects_regions = dp_regions_in_use(checkpointer)->count > 0;
    struct dp_error error;
    if (quest->attempt->has_files[DP_TIER_LOCAL] && has_surplus_rank(checkpointer)) {
        dp_error_set(&quest->setbacks, "it has the files of more ranks than this job's %d", part->ranks);
        return;
    }
    for (enum dp_tier tier = DP_TIER_LOCAL; tier <= DP_TIER_SHARED && !quest->has_data; tier++)
        if (dp_catalog_is_foreign_in(&checkpointer->series->catalog, quest->attempt, tier))
            note(quest, dp_foreign_verify(depot, tier, part, expects_regions, &checkpointer->data, &error),
                 dp_level_of(tier), &error);
    if (!quest->has_data && quest->attempt->is_aggregated) {
        checkpointer->data = dp_locate(depot, DP_TIER_LOCAL, part, DP_FILE_DRAFT);
        note(quest, dp_aggregate_verify(depot, part, expects_regions, &checkpointer->data, &error),
             DP_LEVEL_PERSISTENT, &error);
    }
    if (!quest->has_data && !quest->setbacks.text[0])
        dp_error_set(&quest->setbacks, "a later attempt has overwritten some of its files");
}

static void record_choice(struct dp_checkpointer *checkpointer, const struct dp_attempt *attempt,
                          const struct dp_ballot *ballot)
{
    struct dp_choice *choice = &checkpointer->choice;
    *choice = (struct dp_choice){.is_valid = true, .has_parity = attempt->parities > 0};
    struct dp_text account = {.heap = &checkpointer->self->heap};
    for (enum dp_level level = DP_LEVEL_SCRATCH; level <= DP_LEVEL_PERSISTENT; level++) {
        if (ballot->flags & (unsigned)DP_FLAG_FIRST_LEVEL << level) {
            choice->dearest_level = level;
            dp_text_print(&account, "%s%s", account.length > 0 ? " and " : "", dp_level_name(level));
        }
    }
    if (ballot->verdict == DP_REMARK && checkpointer->crew.rank == 0)
        dp_text_print(&account, " (%s)", dp_ballot_explain(&checkpointer->crew, ballot).text);
    dp_error_set(&choice->account, "%s", account.bytes);
    dp_free(account.bytes);
}

/* Collective. On success the attempt is the part in hand; otherwise rank 0 learns why not. */
static bool examine(struct dp_checkpointer *checkpointer, const struct dp_attempt *attempt,
                    struct dp_error *error)
{
    dp_take_up(checkpointer, checkpointer->series->name, attempt->version);
    checkpointer->part.attempt = attempt->id;
    struct quest quest = {.checkpointer = checkpointer, .attempt = attempt};
    if (attempt->id == DP_FOREIGN)
        secure_foreign_part(&quest);
    else
        secure_sealed_part(&quest);

    struct dp_ballot ballot = dp_ballot_on("examine", checkpointer->part.name, attempt->version);
    ballot.flags = (unsigned)DP_FLAG_FIRST_LEVEL << quest.level | (quest.has_met_damage ? DP_FLAG_DAMAGE : 0);
    ballot.verdict = !quest.has_data ? DP_OBJECTION : quest.setbacks.text[0] ? DP_REMARK : DP_CONTENT;
    ballot.reason = quest.setbacks;
    const bool is_restorable = dp_crew_vote(&checkpointer->crew, &ballot, NULL);
    checkpointer->has_met_damage |= (ballot.flags & DP_FLAG_DAMAGE) != 0;
    if (is_restorable)
        record_choice(checkpointer, attempt, &ballot);
    else
        *error = dp_ballot_explain(&checkpointer->crew, &ballot);
    return is_restorable;
}

/* Keeps the catalog true to what an examination found and did. */
static void update(struct dp_attempt *attempt, const struct dp_choice *choice)
{
    if (attempt->id != DP_FOREIGN)
        attempt->has_files[DP_TIER_LOCAL] = true;
    if (!choice->is_valid)
        attempt->parts[DP_TIER_LOCAL] = attempt->parts[DP_TIER_SHARED] = attempt->parities = 0;
}

bool dp_search(struct dp_checkpointer *checkpointer, int least, int most)
{
    struct dp_series *series = checkpointer->series;
    struct dp_ballot ballot = dp_ballot_on("survey", series->name, 0);
    if (!dp_catalog_survey(&series->catalog, &checkpointer->crew, &checkpointer->depot, series->name,
                           checkpointer->owner, &ballot.reason))
        ballot.verdict = DP_OBJECTION;
    series->is_surveyed = dp_crew_vote(&checkpointer->crew, &ballot, "cannot look for checkpoints");
    if (!series->is_surveyed)
        return false;
    dp_corrupt_if_late(checkpointer);
    checkpointer->has_met_damage = false;
    int rejections = 0;
    for (size_t i = series->catalog.count; i > 0 && !checkpointer->choice.is_valid; i--) {
        struct dp_attempt *attempt = &series->catalog.attempts[i - 1];
        struct dp_error error;
        if (attempt->version < least || attempt->version > most)
            continue;
        if (dp_attempt_is_plausible(attempt, checkpointer->crew.size, &error)) {
            examine(checkpointer, attempt, &error);
            update(attempt, &checkpointer->choice);
        }
        if (!checkpointer->choice.is_valid && ++rejections <= MOST_REJECTIONS_TOLD &&
            dp_narrates(checkpointer))
            dp_say("version %d of '%s' cannot be restored: %s", attempt->version, series->name, error.text);
    }
    if (rejections > MOST_REJECTIONS_TOLD && dp_narrates(checkpointer))
        dp_say("nor can %d more of '%s'", rejections - MOST_REJECTIONS_TOLD, series->name);
    return true;
}
