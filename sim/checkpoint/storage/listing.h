/* The files of one name in one directory. */
#pragma once

#include "checkpoint/storage/directories.h"

/* By version and owner. Within those, the published file comes first, and then attempt after attempt. */
struct dp_listing {
    struct dp_listed_file *files;
    size_t count;
};

/* Those of `*owner`, or for null of all. `files` is the caller's to free, even on failure. */
bool dp_list_files(struct dp_listing *listing, const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                   const char *name, const unsigned *owner, struct dp_error *error);

/* Where the files that share the owner and version of the one at `first` end. */
size_t dp_listing_next_part(const struct dp_listing *listing, size_t first);

/* Whether the file at `index` is a seal with no staged data, which therefore claims the published file. */
bool dp_listing_claims(const struct dp_listing *listing, size_t index);
