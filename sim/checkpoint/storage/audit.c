#include "checkpoint/storage/audit.h"

#include "base/os/files.h"
#include "checkpoint/erasure/parity.h"
#include "checkpoint/format/foreign.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct auditor {
    struct dp_heap *heap;
    struct dp_checkpoint_dirs
        *all_dirs; /* one for each scratch directory; any will do for the persistent one */
    size_t dirs_count;
};

/* What one rank has of the attempt under inspection. */
struct holdings {
    bool has_copy[DP_TIER_COUNT];
    bool has_data;                    /* so far, in the restart being played through */
    struct dp_set_manifest *manifest; /* from its parity file, if that is intact */
};

struct inspection {
    const struct auditor *auditor;
    const struct dp_catalog *catalog;
    const struct dp_attempt *attempt;
    struct dp_audit_entry *entry;
    struct holdings *ranks;
    uint64_t fingerprint; /* of the first intact copy of each part */
    size_t last_dirs;     /* that had a part: the next rank's is likely there, or in the next */
};

static bool is_intact(struct inspection *inspection, enum dp_finding finding, const struct dp_error *error)
{
    inspection->entry->is_unreadable |= finding == DP_UNREADABLE;
    if (finding == DP_DAMAGED || finding == DP_UNREADABLE)
        dp_words_add(inspection->auditor->heap, &inspection->entry->damage, error->text, strlen(error->text));
    return finding == DP_FOUND;
}

static bool has_copy(struct inspection *inspection, const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                     struct dp_rank_part *part)
{
    struct dp_location data;
    struct dp_error error;
    enum dp_finding finding = DP_MISSING;
    struct dp_foreign_check check = {.has_checksum = true};
    if (part->attempt != DP_FOREIGN) {
        finding = dp_part_find(dirs, tier, part, &data, &error);
        if (finding == DP_FOUND)
            finding = dp_part_check(dirs, part, (struct dp_pass){.from = &data}, &error);
    } else if (dp_catalog_is_foreign_in(inspection->catalog, inspection->attempt, tier)) {
        finding = dp_foreign_verify(dirs, tier, part, &check, &data, &error);
    }
    if (finding == DP_MISSING && tier == DP_TIER_SHARED && inspection->attempt->is_aggregated)
        finding = dp_aggregate_verify(dirs, part, &check, NULL, &error);
    inspection->entry->lacks_checksum |= finding == DP_FOUND && !check.has_checksum;
    return is_intact(inspection, finding, &error);
}

static void inspect_rank(struct inspection *inspection, int rank)
{
    const struct auditor *auditor = inspection->auditor;
    struct dp_audit_entry *entry = inspection->entry;
    struct holdings *own = &inspection->ranks[rank];
    struct dp_rank_part part = {.name = entry->name,
                                .owner = entry->first_owner + (unsigned)rank,
                                .version = entry->version,
                                .ranks = entry->ranks,
                                .attempt = inspection->attempt->id};
    const size_t start = inspection->last_dirs;
    for (size_t i = 0; i < auditor->dirs_count && inspection->attempt->has_files[DP_TIER_LOCAL]; i++) {
        if (own->has_copy[DP_TIER_LOCAL] && (own->manifest || inspection->attempt->parities == 0))
            break;
        inspection->last_dirs = (start + i) % auditor->dirs_count;
        const struct dp_checkpoint_dirs *dirs = &auditor->all_dirs[inspection->last_dirs];
        struct dp_set_manifest manifest;
        struct dp_error error;
        if (!own->has_copy[DP_TIER_LOCAL])
            own->has_copy[DP_TIER_LOCAL] = has_copy(inspection, dirs, DP_TIER_LOCAL, &part);
        if (!own->manifest && inspection->attempt->parities > 0 &&
            is_intact(inspection, dp_parity_read(dirs, &part, true, &manifest, &error), &error)) {
            own->manifest = memcpy(DP_NEW(auditor->heap, struct dp_set_manifest), &manifest, sizeof manifest);
            entry->redundancy = (enum dp_level)manifest.code.level;
            entry->intact_parities++;
        }
    }
    const struct dp_rank_part local = part;
    if (auditor->all_dirs->paths[DP_TIER_SHARED])
        own->has_copy[DP_TIER_SHARED] = has_copy(inspection, auditor->all_dirs, DP_TIER_SHARED, &part);
    inspection->fingerprint += dp_part_fingerprint(own->has_copy[DP_TIER_LOCAL] ? &local : &part);
    for (int tier = 0; tier < DP_TIER_COUNT; tier++)
        entry->intact_parts[tier] += own->has_copy[tier];
    entry->bytes += part.size;
}

static void gain(struct inspection *inspection, struct holdings *rank, enum dp_level level)
{
    if (!rank->has_data && level > inspection->entry->dearest_level)
        inspection->entry->dearest_level = level;
    rank->has_data = true;
}

static void take_copies(struct inspection *inspection, enum dp_tier tier)
{
    for (int rank = 0; rank < inspection->entry->ranks; rank++)
        if (inspection->ranks[rank].has_copy[tier])
            gain(inspection, &inspection->ranks[rank], dp_level_of(tier));
}

static void rebuild_group(struct inspection *inspection, const struct dp_set_manifest *manifest)
{
    unsigned char holdings[DP_MOST_MEMBERS];
    for (int member = 0; member < manifest->code.members; member++) {
        if (manifest->members[member].rank >= (uint64_t)inspection->entry->ranks)
            return;
        const struct holdings *rank = &inspection->ranks[manifest->members[member].rank];
        holdings[member] = (rank->has_data ? DP_HOLDS_DATA : 0) | (rank->manifest ? DP_HOLDS_PARITY : 0);
    }
    for (int member = 0; member < manifest->code.members; member++)
        if (dp_code_can_rebuild(manifest->code, holdings, member))
            gain(inspection, &inspection->ranks[manifest->members[member].rank],
                 inspection->entry->redundancy);
}

static void rebuild(struct inspection *inspection)
{
    for (int rank = 0; rank < inspection->entry->ranks; rank++)
        if (inspection->ranks[rank].manifest)
            rebuild_group(inspection, inspection->ranks[rank].manifest);
}

/* Takes the levels in the order that a restart does. */
static void inspect(struct inspection *inspection)
{
    struct dp_audit_entry *entry = inspection->entry;
    inspection->ranks = DP_NEW_ARRAY(inspection->auditor->heap, struct holdings, entry->ranks);
    for (int rank = 0; rank < entry->ranks; rank++)
        inspect_rank(inspection, rank);
    for (enum dp_tier tier = DP_TIER_LOCAL; tier <= DP_TIER_SHARED; tier++) {
        take_copies(inspection, tier);
        rebuild(inspection);
    }
    entry->is_restorable = true;
    for (int rank = entry->ranks - 1; rank >= 0; rank--) {
        if (!inspection->ranks[rank].has_data) {
            entry->is_restorable = false;
            entry->first_lost_rank = rank;
        }
        dp_free(inspection->ranks[rank].manifest);
    }
    dp_free(inspection->ranks);
}

/* Replaces `*entry` if the published files have the fingerprint of `sealed`. */
static void inspect_without_seals(const struct auditor *auditor, const struct dp_attempt *sealed,
                                  struct dp_audit_entry *entry)
{
    const struct dp_attempt attempt = dp_attempt_without_seals(sealed);
    struct dp_audit_entry found = {.name = entry->name, .version = entry->version, .ranks = entry->ranks};
    struct inspection inspection = {.auditor = auditor, .attempt = &attempt, .entry = &found};
    inspect(&inspection);
    found.lacks_checksum = false;
    if (found.is_restorable && dp_attempt_has_fingerprint(sealed, inspection.fingerprint))
        *entry = found;
}

/* VeloC does not store the rank count, and a version that lacks its last ranks would understate it. */
static int count_foreign_ranks(const struct dp_catalog *catalog)
{
    int ranks = 1;
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->attempts[i].id == DP_FOREIGN && catalog->attempts[i].ranks > ranks)
            ranks = catalog->attempts[i].ranks;
    return ranks;
}

static void audit_attempt(struct dp_audit *audit, const struct auditor *auditor, const char *name,
                          const struct dp_catalog *catalog, const struct dp_attempt *attempt,
                          int foreign_ranks)
{
    enum { MOST_RANKS = 1 << 20 }; /* a larger number in a file's name is an id or an accident */
    struct dp_audit_entry entry = {.name = name,
                                   .version = attempt->version,
                                   .ranks = attempt->ranks,
                                   .is_foreign = attempt->id == DP_FOREIGN};
    const struct dp_rank_part part = {.name = name, .version = attempt->version};
    struct dp_error told_later;
    if (entry.is_foreign &&
        !(attempt->is_aggregated && dp_aggregate_ranks(auditor->all_dirs, &part, &entry.ranks, &told_later)))
        entry.ranks = foreign_ranks;
    if (entry.ranks > MOST_RANKS)
        entry.ranks = 1;
    if (entry.ranks == 1)
        entry.first_owner = attempt->some_owner;
    inspect(
        &(struct inspection){.auditor = auditor, .catalog = catalog, .attempt = attempt, .entry = &entry});
    if (!entry.is_restorable && entry.ranks > 1 && dp_catalog_may_lack_seals(catalog, attempt))
        inspect_without_seals(auditor, attempt, &entry);
    DP_APPEND(auditor->heap, audit->entries, audit->count, entry);
}

static bool audit_name(struct dp_audit *audit, const struct auditor *auditor, const char *name,
                       struct dp_error *error)
{
    struct dp_catalog catalog = {0};
    for (size_t i = 0; i < auditor->dirs_count; i++)
        if (!dp_catalog_scan(&catalog, &auditor->all_dirs[i], DP_TIER_LOCAL, name, error))
            return false;
    if (auditor->all_dirs->paths[DP_TIER_SHARED] &&
        !dp_catalog_scan(&catalog, auditor->all_dirs, DP_TIER_SHARED, name, error))
        return false;
    const int foreign_ranks = count_foreign_ranks(&catalog);
    for (size_t i = catalog.count; i > 0; i--)
        audit_attempt(audit, auditor, name, &catalog, &catalog.attempts[i - 1], foreign_ranks);
    return true;
}

static bool add_names(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier, struct dp_words *names,
                      struct dp_error *error)
{
    struct dp_words files = {0};
    if (dirs->paths[tier] && !dp_dirs_list(dirs, tier, "", &files, error))
        return false;
    for (size_t i = 0; i < files.count; i++) {
        char name[DP_NAME_SIZE];
        struct dp_listed_file file;
        if (dp_parse_file_name(files.items[i], name, &file) &&
            (names->count == 0 || strcmp(names->items[names->count - 1], name) != 0))
            dp_words_add(dirs->heap, names, name, strlen(name));
    }
    return true;
}

static bool add_all_dirs(struct auditor *auditor, struct dp_checkpoint_dirs dirs, struct dp_error *error)
{
    struct dp_words directories = {0};
    if (!dp_dirs_list_scratches(&dirs, &directories, error))
        return false;
    for (size_t i = 0; i < directories.count; i++) {
        dirs.paths[DP_TIER_LOCAL] = directories.items[i];
        DP_APPEND(auditor->heap, auditor->all_dirs, auditor->dirs_count, dirs);
    }
    return true;
}

/* A directory that no job has made yet holds nothing. Without its parent, nothing can be said. */
static bool check_directory(const char *path, bool *exists, struct dp_heap *heap, struct dp_error *error)
{
    *exists = access(path, F_OK) == 0 || errno != ENOENT;
    return *exists || access(dp_directory_of(heap, path), F_OK) == 0 ||
           DP_FAIL(error, "cannot list %s: " DP_NO_PARENT, path);
}

bool dp_audit_run(struct dp_audit *audit, const struct dp_config *config, const struct dp_store *store,
                  struct dp_heap *heap, struct dp_error *error)
{
    /* A reader that takes no time needs nothing of a realm but its store. */
    const struct dp_realm realm = {.store = store};
    const struct dp_job job = {0};
    struct dp_process self = {.realm = &realm, .job = &job};
    struct dp_checkpoint_dirs dirs = dp_dirs_of(&self, config, config->scratch);
    dirs.heap = heap;
    dirs.is_free = true;
    *audit = (struct dp_audit){0};
    bool exists;
    check_directory(config->scratch, &exists, heap, &audit->unseen_scratch); /* as on a login node */
    if (config->persistent && !check_directory(config->persistent, &exists, heap, error))
        return false;
    if (!exists)
        dirs.paths[DP_TIER_SHARED] = NULL;

    struct auditor auditor = {.heap = heap};
    struct dp_words names = {0};
    if (!add_all_dirs(&auditor, dirs, error) || !add_names(&dirs, DP_TIER_SHARED, &names, error))
        return false;
    for (size_t i = 0; i < auditor.dirs_count; i++)
        if (!add_names(&auditor.all_dirs[i], DP_TIER_LOCAL, &names, error))
            return false;
    dp_words_sort(names);
    for (size_t i = 0; i < names.count; i++)
        if ((i == 0 || strcmp(names.items[i - 1], names.items[i]) != 0) &&
            !audit_name(audit, &auditor, names.items[i], error))
            return false;
    return true;
}
