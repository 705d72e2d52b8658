/* A rank's checkpoint directories, and single files in them. */
#pragma once

#include "checkpoint/config.h"
#include "checkpoint/format/names.h"
#include "realm/store.h"

/* This node's scratch, or the persistent directory and all else that every node sees. */
enum dp_tier { DP_TIER_LOCAL, DP_TIER_SHARED };
enum { DP_TIER_COUNT = 2 };

/* As in VeloC. */
enum { DP_PATH_SIZE = 1024 };

/* A plain value: background work uses a copy that has its own heap. */
struct dp_checkpoint_dirs {
    struct dp_process *self;
    struct dp_heap *heap;
    const char *paths[DP_TIER_COUNT]; /* this node's scratch, and persistent or null */
    const char *scratch;              /* as the config gives it */
    struct dp_mount mount;            /* of that, on the local volume */
    const char *meta;                 /* or null */
    bool has_checksums;
    bool expects_checksums; /* of VeloC's files too */
    bool is_free;           /* a fixed time stands for all that is done, so nothing else takes any */
};

struct dp_location {
    enum dp_tier tier;
    char path[DP_PATH_SIZE];
};

/* `local` is this node's own directory. */
struct dp_checkpoint_dirs dp_dirs_of(struct dp_process *self, const struct dp_config *config,
                                     const char *local);
bool dp_dirs_create(const struct dp_checkpoint_dirs *dirs, struct dp_error *error);

static inline const struct dp_store *dp_store_of(const struct dp_checkpoint_dirs *dirs)
{
    return dirs->self->realm->store;
}

static inline enum dp_level dp_level_of(enum dp_tier tier)
{
    return tier == DP_TIER_LOCAL ? DP_LEVEL_SCRATCH : DP_LEVEL_PERSISTENT;
}

/* Checksum files lie in `meta`, whatever the tier. */
struct dp_location dp_locate(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                             const struct dp_rank_part *part, enum dp_file_kind kind);

/* What each byte costs in simulation, as a factor: of bookkeeping, and of a part that holds `size` bytes. */
double dp_plain_weight(const struct dp_checkpoint_dirs *dirs);
double dp_part_weight(const struct dp_checkpoint_dirs *dirs, uint64_t size);

/* Only the local tier sees scratch mounted. So a shared file stays shared, and safe from a crash, even if the
 * user has put it below scratch. */
static inline struct dp_store_client dp_client_of(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                                                  double weight)
{
    return (struct dp_store_client){dirs->self, &dirs->mount, tier == DP_TIER_LOCAL ? 1 : 0, weight};
}

/* A file that is opened to be written keeps what it holds: see dp_finish_file. */
enum dp_access { DP_ACCESS_READ = O_RDONLY, DP_ACCESS_WRITE = O_RDWR | O_CREAT };

/* Accounts for computing on `size` bytes of that weight. */
void dp_dirs_charge(const struct dp_checkpoint_dirs *dirs, uint64_t size, double weight,
                    double bytes_per_second);

/* -1 if there is no such file. Fails if it cannot tell. */
bool dp_dirs_size(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file, int64_t *size,
                  struct dp_error *error);

/* A file that cannot be removed only wastes room, so that is no failure. */
void dp_dirs_remove(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file);

bool dp_dirs_rename(const struct dp_checkpoint_dirs *dirs, const struct dp_location *from,
                    const struct dp_location *to, struct dp_error *error);
bool dp_dirs_sync(const struct dp_checkpoint_dirs *dirs, const char *shared_directory,
                  struct dp_error *error);
bool dp_dirs_list(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier, const char *prefix,
                  struct dp_words *names, struct dp_error *error);
void dp_free_names(struct dp_words names);

/* Adds every directory in which some placement of ranks keeps scratch files: `scratch`, and each virtual
 * node's in it. */
bool dp_dirs_list_scratches(const struct dp_checkpoint_dirs *dirs, struct dp_words *paths,
                            struct dp_error *error);

/* A few bytes of a file, and a whole small file. In the shared tier, what is written is made durable. */
bool dp_dirs_read(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file, uint64_t offset,
                  void *bytes, size_t size, struct dp_error *error);
bool dp_dirs_write(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file, const void *bytes,
                   size_t size, struct dp_error *error);

/* As dp_dirs_write, but into a file that is to have `file_size` bytes in all. */
bool dp_dirs_patch(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file, uint64_t offset,
                   const void *bytes, size_t size, uint64_t file_size, struct dp_error *error);

/* Cuts off what an open file held beyond `size`, and makes it durable if its tier is the shared one. */
bool dp_finish_file(struct dp_file *file, enum dp_tier tier, uint64_t size, struct dp_error *error);
