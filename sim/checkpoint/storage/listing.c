#include "checkpoint/storage/listing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

static bool add_files(struct dp_listing *listing, const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                      const char *start, const char *name, const unsigned *owner, struct dp_error *error)
{
    char prefix[2 * DP_NAME_SIZE];
    const int length = snprintf(prefix, sizeof prefix, "%s%s-", start, name);
    if (owner)
        snprintf(prefix + length, sizeof prefix - (size_t)length, "%u-", *owner);
    struct dp_words names;
    const bool is_listed = dp_dirs_list(dirs, tier, prefix, &names, error);
    for (size_t i = 0; i < names.count; i++) {
        char found[DP_NAME_SIZE];
        struct dp_listed_file file;
        if (dp_parse_file_name(names.items[i], found, &file) && strcmp(found, name) == 0 &&
            (file.part.attempt != DP_FOREIGN) == (*start != '\0')) {
            file.part.name = name;
            DP_APPEND(dirs->heap, listing->files, listing->count, file);
        }
    }
    dp_free_names(names);
    return is_listed;
}

static int compare_files(const void *left, const void *right)
{
    const struct dp_listed_file *one = left, *other = right;
    if (one->part.version != other->part.version)
        return COMPARE(one->part.version, other->part.version);
    if (one->part.owner != other->part.owner)
        return COMPARE(one->part.owner, other->part.owner);
    if (one->part.attempt != other->part.attempt)
        return COMPARE(one->part.attempt, other->part.attempt);
    return COMPARE(one->kind, other->kind);
}

bool dp_list_files(struct dp_listing *listing, const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                   const char *name, const unsigned *owner, struct dp_error *error)
{
    *listing = (struct dp_listing){0};
    const bool is_listed = add_files(listing, dirs, tier, "", name, owner, error) &&
                           add_files(listing, dirs, tier, DP_SIDE_PREFIX, name, owner, error);
    if (listing->count > 0)
        qsort(listing->files, listing->count, sizeof *listing->files, compare_files);
    return is_listed;
}

size_t dp_listing_next_part(const struct dp_listing *listing, size_t first)
{
    const struct dp_rank_part *part = &listing->files[first].part;
    size_t end = first + 1;
    while (end < listing->count && listing->files[end].part.version == part->version &&
           listing->files[end].part.owner == part->owner)
        end++;
    return end;
}

bool dp_listing_claims(const struct dp_listing *listing, size_t index)
{
    struct dp_listed_file staged = listing->files[index];
    staged.kind = DP_FILE_STAGED_DATA;
    return listing->files[index].kind == DP_FILE_SEAL &&
           (index == 0 || compare_files(&listing->files[index - 1], &staged) != 0);
}
