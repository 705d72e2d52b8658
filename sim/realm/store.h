/* Storage, as a rank sees it: the file system live, and in simulation a store of the simulator's own, in
 * which every operation takes time. A crash takes the host's local files, and whatever its ranks had not yet
 * made durable in shared ones. Background work may use every call. */
#pragma once

#include "base/text.h"
#include "realm/realm.h"

enum dp_tier { DP_TIER_LOCAL, DP_TIER_SHARED };

/* A file or a directory. */
struct dp_place {
    enum dp_tier tier;
    const char *path;
    double weight; /* simulated: bytes cost as if there were this many times more; at 0 nothing takes time */
};

enum dp_access {
    DP_ACCESS_READ,
    DP_ACCESS_WRITE, /* creates the file if need be, and keeps what it holds: see `resize` */
};

struct dp_file;

struct dp_store {
    /* The directory that stands for the user's `scratch` on this rank's node. */
    char *(*local_directory)(struct dp_process *self, struct dp_heap *heap, const char *scratch);

    /* With its parents; one that exists is no error. */
    bool (*make_directory)(struct dp_process *self, struct dp_place directory, struct dp_error *error);

    /* The names that start with `prefix`, sorted. A directory that does not exist is empty. */
    bool (*list)(struct dp_process *self, struct dp_place directory, const char *prefix, struct dp_heap *heap,
                 struct dp_words *names, struct dp_error *error);

    /* Makes the directory's creations, renames and removals durable. */
    bool (*sync_directory)(struct dp_process *self, struct dp_place directory, struct dp_error *error);

    /* The size of a file, or -1 if there is none. */
    int64_t (*size)(struct dp_process *self, struct dp_place file);

    /* Atomic, and replaces `to`. */
    bool (*rename)(struct dp_process *self, struct dp_place file, const char *to, struct dp_error *error);

    /* One that does not exist is no error. */
    bool (*remove)(struct dp_process *self, struct dp_place file, struct dp_error *error);

    /* Null on failure. Files still open when the rank ends are closed for it. */
    struct dp_file *(*open)(struct dp_process *self, struct dp_place file, enum dp_access access,
                            struct dp_error *error);

    /* Both move every byte or fail; reading past the end fails. */
    bool (*read)(struct dp_file *file, uint64_t offset, void *bytes, size_t size, struct dp_error *error);
    bool (*write)(struct dp_file *file, uint64_t offset, const void *bytes, size_t size,
                  struct dp_error *error);

    bool (*resize)(struct dp_file *file, uint64_t size, struct dp_error *error);

    /* Makes the contents durable. */
    bool (*sync)(struct dp_file *file, struct dp_error *error);

    void (*close)(struct dp_file *file);

    /* A real path at which the program itself can read and write `file`, from `heap`; null on failure. The
     * loan lasts until `reclaim`, which takes back whatever the program left there. */
    char *(*lend)(struct dp_process *self, struct dp_place file, struct dp_heap *heap,
                  struct dp_error *error);
    bool (*reclaim)(struct dp_process *self, struct dp_place file, struct dp_error *error);

    /* Counts a file that an earlier job wrote among those that a crash takes. Null where it takes all. */
    void (*inherit)(struct dp_process *self, struct dp_place file);
};
