/* Storage, as a rank sees it: the file system live, and in simulation a store of the simulator's own, in
 * which every operation takes time. A crash takes the host's local files, and whatever its ranks had not yet
 * made durable in shared ones. Background work may use every call. */
#pragma once

#include "base/text/text.h"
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

enum dp_lock { DP_LOCK_HELD, DP_LOCK_BUSY, DP_LOCK_UNAVAILABLE };

struct dp_file;

/* The extended attribute in which a real file keeps its checksum. */
#define DP_CHECKSUM_ATTRIBUTE "user.doppel.crc"

/* A real node's directory in `scratch` is this and its number, if the nodes are virtual. */
#define DP_NODE_PREFIX "node-"

#define DP_NO_PARENT "its parent does not exist (is its file system mounted?)"

struct dp_store {
    /* The directory that stands for the user's `scratch` on one of the job's nodes. */
    char *(*local_directory)(struct dp_process *self, struct dp_heap *heap, const char *scratch, int node);

    /* One that exists is no error, and one whose parent does not is: its file system may not be mounted. A
     * shared one is durable. */
    bool (*make_directory)(struct dp_process *self, struct dp_place directory, struct dp_error *error);

    /* The names that start with `prefix`, sorted: all of them, or it fails. A local directory that does not
     * exist is empty. */
    bool (*list)(struct dp_process *self, struct dp_place directory, const char *prefix, struct dp_heap *heap,
                 struct dp_words *names, struct dp_error *error);

    /* Makes the directory's creations, renames and removals durable. */
    bool (*sync_directory)(struct dp_process *self, struct dp_place directory, struct dp_error *error);

    /* The size of a file, or -1 if there is none. Fails if it cannot tell. */
    bool (*size)(struct dp_process *self, struct dp_place file, int64_t *size, struct dp_error *error);

    /* A checksum that stays with the file under any name, where the file system can keep one. Neither takes
     * time, and getting is false if the file has none. */
    void (*set_checksum)(struct dp_process *self, struct dp_place file, uint64_t checksum);
    bool (*get_checksum)(struct dp_process *self, struct dp_place file, uint64_t *checksum);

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

    /* Takes the directory's lock number `number`, from 0, for this job until it ends: restarts keep it. It
     * takes no time and never waits. `error` says why a lock is unavailable. Not for background work. */
    enum dp_lock (*lock)(struct dp_process *self, struct dp_place directory, int64_t number,
                         struct dp_error *error);

    /* Whether an injected fault may damage the file: this job wrote it, or no real file would change. Not for
     * background work. */
    bool (*may_damage)(struct dp_process *self, struct dp_place file);
};
