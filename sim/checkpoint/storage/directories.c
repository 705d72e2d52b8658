#include "checkpoint/storage/directories.h"

#include <errno.h>
#include <string.h>

struct dp_checkpoint_dirs dp_dirs_of(struct dp_process *self, const struct dp_config *config,
                                     const char *local)
{
    return (struct dp_checkpoint_dirs){
        .self = self,
        .heap = &self->heap,
        .paths = {[DP_TIER_LOCAL] = local, [DP_TIER_SHARED] = config->persistent},
        .scratch = config->scratch,
        .mount = {strcmp(config->scratch, "/") == 0 ? "" : config->scratch, DP_VOLUME_LOCAL},
        .meta = config->meta,
        .has_checksums = config->chksum,
        .expects_checksums = config->is_chksum_velocs,
    };
}

static struct dp_store_client plain_client(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier)
{
    return dp_client_of(dirs, tier, dp_plain_weight(dirs));
}

static bool make_directory(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier, const char *path,
                           struct dp_error *error)
{
    return !path || dp_store_of(dirs)->mkdir(plain_client(dirs, tier), path, error);
}

bool dp_dirs_create(const struct dp_checkpoint_dirs *dirs, struct dp_error *error)
{
    const char *local = dirs->paths[DP_TIER_LOCAL];
    return make_directory(dirs, DP_TIER_LOCAL, dirs->scratch, error) &&
           (strcmp(local, dirs->scratch) == 0 || make_directory(dirs, DP_TIER_LOCAL, local, error)) &&
           make_directory(dirs, DP_TIER_SHARED, dirs->paths[DP_TIER_SHARED], error) &&
           (!dirs->has_checksums || make_directory(dirs, DP_TIER_SHARED, dirs->meta, error));
}

struct dp_location dp_locate(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                             const struct dp_rank_part *part, enum dp_file_kind kind)
{
    const bool is_checksum = kind == DP_FILE_SHA || kind == DP_FILE_STAGED_SHA;
    struct dp_location file;
    file.tier = is_checksum ? DP_TIER_SHARED : tier;
    char *name = stpcpy(stpcpy(file.path, is_checksum ? dirs->meta : dirs->paths[tier]), "/");
    dp_format_file_name(name, sizeof file.path - (size_t)(name - file.path), part, kind);
    return file;
}

double dp_plain_weight(const struct dp_checkpoint_dirs *dirs)
{
    return dirs->is_free ? 0 : 1;
}

double dp_part_weight(const struct dp_checkpoint_dirs *dirs, uint64_t size)
{
    const int64_t priced_size = dirs->self->job->facts.checkpoint_size;
    return dirs->is_free || priced_size < 0 || size == 0 ? dp_plain_weight(dirs)
                                                         : (double)priced_size / (double)size;
}

void dp_dirs_charge(const struct dp_checkpoint_dirs *dirs, uint64_t size, double weight,
                    double bytes_per_second)
{
    if (size > 0 && weight > 0)
        dirs->self->realm->charge(dirs->self, (double)size * weight, bytes_per_second);
}

bool dp_dirs_size(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file, int64_t *size,
                  struct dp_error *error)
{
    struct dp_stat status;
    struct dp_error failure;
    const bool exists =
        dp_store_of(dirs)->stat(plain_client(dirs, file->tier), file->path, &status, &failure);
    *size = exists && status.is_regular ? status.size : -1;
    if (exists || failure.code == ENOENT)
        return true;
    *error = failure;
    return false;
}

void dp_dirs_remove(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file)
{
    struct dp_error ignored;
    dp_store_of(dirs)->unlink(plain_client(dirs, file->tier), file->path, &ignored);
}

bool dp_dirs_rename(const struct dp_checkpoint_dirs *dirs, const struct dp_location *from,
                    const struct dp_location *to, struct dp_error *error)
{
    return dp_store_of(dirs)->rename(plain_client(dirs, from->tier), from->path, to->path, error);
}

bool dp_dirs_sync(const struct dp_checkpoint_dirs *dirs, const char *shared_directory, struct dp_error *error)
{
    return dp_store_of(dirs)->syncdir(plain_client(dirs, DP_TIER_SHARED), shared_directory, error);
}

/* A node may never have had its scratch, but a shared directory that is gone may just not be mounted. */
static bool list(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier, const char *path,
                 const char *prefix, struct dp_words *names, struct dp_error *error)
{
    struct dp_error failure;
    *names = (struct dp_words){0};
    if (dp_store_of(dirs)->readdir(plain_client(dirs, tier), path, prefix, dirs->heap, names, &failure) ||
        (tier == DP_TIER_LOCAL && failure.code == ENOENT))
        return true;
    *error = failure;
    return false;
}

bool dp_dirs_list(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier, const char *prefix,
                  struct dp_words *names, struct dp_error *error)
{
    return list(dirs, tier, dirs->paths[tier], prefix, names, error);
}

void dp_free_names(struct dp_words names)
{
    for (size_t i = 0; i < names.count; i++)
        dp_free(names.items[i]);
    dp_free(names.items);
}

bool dp_dirs_list_scratches(const struct dp_checkpoint_dirs *dirs, struct dp_words *paths,
                            struct dp_error *error)
{
    enum { MOST_DIGITS = 10 };
    struct dp_words names;
    const bool is_listed = list(dirs, DP_TIER_LOCAL, dirs->scratch, DP_NODE_PREFIX, &names, error);
    dp_words_add(dirs->heap, paths, dirs->scratch, strlen(dirs->scratch));
    for (size_t i = 0; i < names.count; i++) {
        const char *number = names.items[i] + strlen(DP_NODE_PREFIX);
        const size_t digits = strspn(number, "0123456789");
        char *path = dp_format(dirs->heap, "%s/%s", dirs->scratch, names.items[i]);
        if (digits > 0 && digits <= MOST_DIGITS && !number[digits])
            dp_words_add(dirs->heap, paths, path, strlen(path));
        dp_free(path);
    }
    dp_free_names(names);
    return is_listed;
}

bool dp_dirs_read(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file, uint64_t offset,
                  void *bytes, size_t size, struct dp_error *error)
{
    const struct dp_store *store = dp_store_of(dirs);
    struct dp_file *input = store->open(plain_client(dirs, file->tier), file->path, DP_ACCESS_READ, error);
    if (!input)
        return false;
    const bool is_read = dp_store_read(input, offset, bytes, size, error);
    store->close(input);
    return is_read;
}

bool dp_finish_file(struct dp_file *file, enum dp_tier tier, uint64_t size, struct dp_error *error)
{
    return file->store->ftruncate(file, size, error) &&
           (tier == DP_TIER_LOCAL || file->store->fsync(file, error));
}

bool dp_dirs_patch(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file, uint64_t offset,
                   const void *bytes, size_t size, uint64_t file_size, struct dp_error *error)
{
    const struct dp_store *store = dp_store_of(dirs);
    struct dp_file *output = store->open(plain_client(dirs, file->tier), file->path, DP_ACCESS_WRITE, error);
    if (!output)
        return false;
    const bool is_written = dp_store_write(output, offset, bytes, size, error) &&
                            dp_finish_file(output, file->tier, file_size, error);
    store->close(output);
    return is_written;
}

bool dp_dirs_write(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file, const void *bytes,
                   size_t size, struct dp_error *error)
{
    return dp_dirs_patch(dirs, file, 0, bytes, size, size, error);
}
