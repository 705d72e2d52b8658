#include "base/map.h"
#include "base/text/units.h"
#include "checkpoint/storage/audit.h"
#include "cli/commands.h"
#include "realm/rl/store.h"

#include <stdio.h>
#include <string.h>

static void help(void)
{
    puts("Usage: doppel checkpoints CONFIG\n\n"
         "Lists the checkpoints in the directories that a VeloC config file names, verifies every file, and\n"
         "says what a restart would use. It changes nothing. The counts are of intact parts.\n\n"
         "Example:\n"
         "  doppel checkpoints app.cfg");
}

static struct dp_label share_label(const char *kind, int count, int ranks)
{
    struct dp_label label = {"-"};
    if (count > 0)
        snprintf(label.text, sizeof label.text, "%s%s%d/%d", kind, *kind ? " " : "", count, ranks);
    return label;
}

static void print_entry(const struct dp_audit_entry *entry)
{
    printf("  %7d  %5d  %9s  %-9s  %-13s  %-10s  ", entry->version, entry->ranks,
           dp_size_label((double)entry->bytes).text,
           share_label("", entry->intact_parts[DP_TIER_LOCAL], entry->ranks).text,
           share_label(dp_level_name(entry->redundancy), entry->intact_parities, entry->ranks).text,
           share_label("", entry->intact_parts[DP_TIER_SHARED], entry->ranks).text);
    if (entry->is_restorable)
        printf("restorable from %s", dp_level_name(entry->dearest_level));
    else if (entry->is_unreadable)
        printf("unknown: it cannot be read");
    else
        printf("lost: rank %d has no part", entry->first_lost_rank);
    if (entry->first_owner != 0)
        printf(", id %u", entry->first_owner);
    puts(entry->lacks_checksum ? " (VeloC's files, unverified)"
         : entry->is_foreign   ? " (VeloC's files)"
                               : "");
    for (size_t i = 0; i < entry->damage.count; i++)
        printf("           %s\n", entry->damage.items[i]);
}

/* A restart tries versions from the newest, and goes no further than one that it cannot read. */
static bool ends_search(const struct dp_audit_entry *entry)
{
    return entry->is_restorable || entry->is_unreadable;
}

/* A job restores only what was written by as many ranks, so each size of job has its own choice. */
static void print_choices(const struct dp_audit_entry *first, const struct dp_audit_entry *end)
{
    struct dp_map chosen = {0};
    for (const struct dp_audit_entry *entry = first; entry < end; entry++) {
        const uint64_t job = (uint64_t)entry->ranks << 32 | entry->first_owner;
        if (!ends_search(entry) || dp_map_get(&chosen, job))
            continue;
        dp_map_put(&chosen, job, &chosen);
        if (entry->first_owner != 0)
            printf("A restart of '%s' with id %u", entry->name, entry->first_owner);
        else
            printf("A restart of '%s' on %d rank%s", entry->name, entry->ranks, entry->ranks == 1 ? "" : "s");
        if (entry->is_restorable)
            printf(" would use version %d, from %s.\n", entry->version, dp_level_name(entry->dearest_level));
        else
            printf(" would stop at version %d, which cannot be read.\n", entry->version);
    }
    if (chosen.count == 0)
        printf("No version of '%s' can be restored.\n", first->name);
    dp_map_clear(&chosen);
}

static void print_audit(const struct dp_audit *audit)
{
    for (size_t first = 0, end = 0; first < audit->count; first = end) {
        const char *name = audit->entries[first].name;
        printf("%s%s\n  version  ranks       size  scratch    redundancy     persistent  state\n",
               first > 0 ? "\n" : "", name);
        while (end < audit->count && strcmp(audit->entries[end].name, name) == 0)
            print_entry(&audit->entries[end++]);
        print_choices(&audit->entries[first], &audit->entries[end]);
    }
}

static bool list(const char *path, struct dp_heap *heap, struct dp_error *error)
{
    struct dp_config config;
    struct dp_audit audit;
    if (!dp_config_read(&config, path, heap, error) ||
        !dp_audit_run(&audit, &config, &dp_rl_store, heap, error))
        return false;
    for (size_t i = 0; i < config.notices.count; i++)
        dp_say("%s", config.notices.items[i]);
    if (audit.count == 0 && !audit.unseen_scratch.text[0])
        printf("No checkpoint is stored in %s%s%s.\n", config.scratch, config.persistent ? " or " : "",
               config.persistent ? config.persistent : "");
    print_audit(&audit);
    for (size_t i = 0; i < audit.count; i++)
        if (audit.entries[i].is_unreadable)
            return DP_FAIL(error, "some files of '%s' cannot be read", audit.entries[i].name);
    return !audit.unseen_scratch.text[0] || DP_FAIL(error, "%s", audit.unseen_scratch.text);
}

static int run(int argc, char **argv)
{
    struct dp_error error = {.text = "checkpoints takes one argument: the config file"};
    struct dp_heap heap;
    dp_heap_init(&heap);
    const bool is_listed = argc == 1 && list(argv[0], &heap, &error);
    dp_heap_release(&heap);
    return is_listed ? 0 : dp_refuse(&error);
}

const struct dp_command dp_checkpoints_command = {"checkpoints", "List and verify stored checkpoints", help,
                                                  run};
