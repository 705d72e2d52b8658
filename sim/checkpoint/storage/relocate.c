#include "checkpoint/storage/relocate.h"

#include "checkpoint/storage/listing.h"

#include <string.h>

/* The directories as they were on the node that had `directory`. No real cluster does this, so it is free. */
static struct dp_checkpoint_dirs dirs_in(const struct dp_checkpoint_dirs *dirs, const char *directory)
{
    struct dp_checkpoint_dirs other = *dirs;
    other.paths[DP_TIER_LOCAL] = directory;
    other.is_free = true;
    return other;
}

static bool belongs_in(const struct dp_checkpoint_dirs *dirs, const struct dp_checkpoint_group *group,
                       unsigned owner)
{
    if (owner >= (unsigned)group->size)
        return true;
    char *home = dp_store_of(dirs)->local_directory(dirs->self, dirs->heap, dirs->scratch,
                                                    dp_checkpoint_group_node(group, (int)owner));
    const bool is_home = strcmp(home, dirs->paths[DP_TIER_LOCAL]) == 0;
    dp_free(home);
    return is_home;
}

bool dp_has_misplaced_files(const struct dp_checkpoint_dirs *dirs, const struct dp_checkpoint_group *group,
                            const char *name)
{
    const struct dp_checkpoint_dirs root = dirs_in(dirs, dirs->scratch);
    struct dp_words directories = {0};
    struct dp_error told_later;
    bool is_tidy = dp_dirs_list_scratches(&root, &directories, &told_later);
    const bool has_nodes = directories.count > 1;
    for (size_t i = 0; is_tidy && has_nodes && i < directories.count; i++) {
        const struct dp_checkpoint_dirs other = dirs_in(dirs, directories.items[i]);
        struct dp_listing listing;
        is_tidy = dp_list_files(&listing, &other, DP_TIER_LOCAL, name, NULL, &told_later);
        for (size_t j = 0; is_tidy && j < listing.count; j = dp_listing_next_part(&listing, j))
            is_tidy = belongs_in(&other, group, listing.files[j].part.owner);
        dp_free(listing.files);
    }
    dp_free_names(directories);
    return !is_tidy;
}

/* If another attempt has the public name here, the data goes back to being staged, or unsealed stays put. */
static bool move_published(const struct dp_checkpoint_dirs *from, const struct dp_checkpoint_dirs *to,
                           const struct dp_listing *listing, size_t first, struct dp_error *error)
{
    const struct dp_rank_part *part = &listing->files[first].part;
    const struct dp_location source = dp_locate(from, DP_TIER_LOCAL, part, DP_FILE_DATA);
    struct dp_location target = dp_locate(to, DP_TIER_LOCAL, part, DP_FILE_DATA);
    int64_t size;
    if (!dp_dirs_size(from, &target, &size, error))
        return false;
    bool has_target = size < 0;
    for (size_t i = dp_listing_next_part(listing, first) - 1; !has_target && i > first; i--) {
        has_target = dp_listing_claims(listing, i);
        target = dp_locate(to, DP_TIER_LOCAL, &listing->files[i].part, DP_FILE_STAGED_DATA);
    }
    return !has_target || dp_dirs_rename(from, &source, &target, error);
}

static bool move_files(const struct dp_checkpoint_dirs *from, const struct dp_checkpoint_dirs *to,
                       const char *name, unsigned owner, struct dp_error *error)
{
    struct dp_listing listing;
    bool is_moved = dp_list_files(&listing, from, DP_TIER_LOCAL, name, &owner, error);
    for (size_t i = 0; is_moved && i < listing.count; i++) {
        const struct dp_listed_file *file = &listing.files[i];
        const struct dp_location source = dp_locate(from, DP_TIER_LOCAL, &file->part, file->kind);
        const struct dp_location target = dp_locate(to, DP_TIER_LOCAL, &file->part, file->kind);
        is_moved = file->kind == DP_FILE_DATA ? move_published(from, to, &listing, i, error)
                                              : dp_dirs_rename(from, &source, &target, error);
    }
    dp_free(listing.files);
    return is_moved;
}

bool dp_relocate_files(const struct dp_checkpoint_dirs *dirs, const char *name, unsigned owner,
                       struct dp_error *error)
{
    const struct dp_checkpoint_dirs home = dirs_in(dirs, dirs->paths[DP_TIER_LOCAL]);
    struct dp_words directories = {0};
    bool is_moved = dp_dirs_list_scratches(&home, &directories, error);
    for (size_t i = 0; is_moved && i < directories.count; i++) {
        const struct dp_checkpoint_dirs other = dirs_in(dirs, directories.items[i]);
        if (strcmp(directories.items[i], home.paths[DP_TIER_LOCAL]) != 0)
            is_moved = move_files(&other, &home, name, owner, error);
    }
    dp_free_names(directories);
    return is_moved;
}
