#include "checkpoint/storage/depot.h"

#include <string.h>

bool dp_depot_init(struct dp_depot *depot, struct dp_process *self, const struct dp_config *config,
                   const char *local, struct dp_error *error)
{
    *depot = (struct dp_depot){
        .self = self,
        .heap = &self->heap,
        .directories = {[DP_TIER_LOCAL] = local, [DP_TIER_SHARED] = config->persistent},
        .scratch = config->scratch,
        .meta = config->meta,
        .has_checksums = config->chksum,
        .expects_checksums = config->is_chksum_velocs,
    };
    return !config->chksum || dp_sha256_load(&depot->sha256, error);
}

static struct dp_place directory_place(const struct dp_depot *depot, enum dp_tier tier, const char *path)
{
    return (struct dp_place){.tier = tier, .path = path, .weight = dp_plain_weight(depot)};
}

static bool make_directory(const struct dp_depot *depot, enum dp_tier tier, const char *path,
                           struct dp_error *error)
{
    return !path ||
           dp_store_of(depot)->make_directory(depot->self, directory_place(depot, tier, path), error);
}

bool dp_depot_make_directories(const struct dp_depot *depot, struct dp_error *error)
{
    const char *local = depot->directories[DP_TIER_LOCAL];
    return make_directory(depot, DP_TIER_LOCAL, depot->scratch, error) &&
           (strcmp(local, depot->scratch) == 0 || make_directory(depot, DP_TIER_LOCAL, local, error)) &&
           make_directory(depot, DP_TIER_SHARED, depot->directories[DP_TIER_SHARED], error) &&
           (!depot->has_checksums || make_directory(depot, DP_TIER_SHARED, depot->meta, error));
}

struct dp_location dp_locate(const struct dp_depot *depot, enum dp_tier tier, const struct dp_rank_part *part,
                             enum dp_file_kind kind)
{
    const bool is_checksum = kind == DP_FILE_SHA || kind == DP_FILE_STAGED_SHA;
    struct dp_location file;
    file.tier = is_checksum ? DP_TIER_SHARED : tier;
    char *name = stpcpy(stpcpy(file.path, is_checksum ? depot->meta : depot->directories[tier]), "/");
    dp_format_file_name(name, sizeof file.path - (size_t)(name - file.path), part, kind);
    return file;
}

double dp_plain_weight(const struct dp_depot *depot)
{
    return depot->is_free ? 0 : 1;
}

double dp_part_weight(const struct dp_depot *depot, uint64_t size)
{
    const int64_t priced_size = depot->self->job->facts.checkpoint_size;
    return depot->is_free || priced_size < 0 || size == 0 ? dp_plain_weight(depot)
                                                          : (double)priced_size / (double)size;
}

void dp_depot_charge(const struct dp_depot *depot, uint64_t size, double weight, double bytes_per_second)
{
    if (size > 0 && weight > 0)
        depot->self->realm->charge(depot->self, (double)size * weight, bytes_per_second);
}

bool dp_depot_size(const struct dp_depot *depot, const struct dp_location *file, int64_t *size,
                   struct dp_error *error)
{
    return dp_store_of(depot)->size(depot->self, dp_place_of(file, dp_plain_weight(depot)), size, error);
}

void dp_depot_remove(const struct dp_depot *depot, const struct dp_location *file)
{
    struct dp_error ignored;
    dp_store_of(depot)->remove(depot->self, dp_place_of(file, dp_plain_weight(depot)), &ignored);
}

bool dp_depot_rename(const struct dp_depot *depot, const struct dp_location *from,
                     const struct dp_location *to, struct dp_error *error)
{
    return dp_store_of(depot)->rename(depot->self, dp_place_of(from, dp_plain_weight(depot)), to->path,
                                      error);
}

bool dp_depot_sync(const struct dp_depot *depot, const char *shared_directory, struct dp_error *error)
{
    const struct dp_place directory = directory_place(depot, DP_TIER_SHARED, shared_directory);
    return dp_store_of(depot)->sync_directory(depot->self, directory, error);
}

bool dp_depot_list(const struct dp_depot *depot, enum dp_tier tier, const char *prefix,
                   struct dp_words *names, struct dp_error *error)
{
    const struct dp_place directory = directory_place(depot, tier, depot->directories[tier]);
    *names = (struct dp_words){0};
    return dp_store_of(depot)->list(depot->self, directory, prefix, depot->heap, names, error);
}

void dp_free_names(struct dp_words names)
{
    for (size_t i = 0; i < names.count; i++)
        dp_free(names.items[i]);
    dp_free(names.items);
}

bool dp_depot_list_scratch_directories(const struct dp_depot *depot, struct dp_words *paths,
                                       struct dp_error *error)
{
    enum { MOST_DIGITS = 10 };
    struct dp_words names = {0};
    const bool is_listed =
        dp_store_of(depot)->list(depot->self, directory_place(depot, DP_TIER_LOCAL, depot->scratch),
                                 DP_NODE_PREFIX, depot->heap, &names, error);
    dp_words_add(depot->heap, paths, depot->scratch, strlen(depot->scratch));
    for (size_t i = 0; i < names.count; i++) {
        const char *number = names.items[i] + strlen(DP_NODE_PREFIX);
        const size_t digits = strspn(number, "0123456789");
        char *path = dp_format(depot->heap, "%s/%s", depot->scratch, names.items[i]);
        if (digits > 0 && digits <= MOST_DIGITS && !number[digits])
            dp_words_add(depot->heap, paths, path, strlen(path));
        dp_free(path);
    }
    dp_free_names(names);
    return is_listed;
}

bool dp_depot_read(const struct dp_depot *depot, const struct dp_location *file, uint64_t offset, void *bytes,
                   size_t size, struct dp_error *error)
{
    const struct dp_store *store = dp_store_of(depot);
    struct dp_file *input =
        store->open(depot->self, dp_place_of(file, dp_plain_weight(depot)), DP_ACCESS_READ, error);
    if (!input)
        return false;
    const bool is_read = store->read(input, offset, bytes, size, error);
    store->close(input);
    return is_read;
}

bool dp_depot_finish(const struct dp_depot *depot, struct dp_file *file, enum dp_tier tier, uint64_t size,
                     struct dp_error *error)
{
    const struct dp_store *store = dp_store_of(depot);
    return store->resize(file, size, error) && (tier == DP_TIER_LOCAL || store->sync(file, error));
}

bool dp_depot_patch(const struct dp_depot *depot, const struct dp_location *file, uint64_t offset,
                    const void *bytes, size_t size, uint64_t file_size, struct dp_error *error)
{
    const struct dp_store *store = dp_store_of(depot);
    struct dp_file *output =
        store->open(depot->self, dp_place_of(file, dp_plain_weight(depot)), DP_ACCESS_WRITE, error);
    if (!output)
        return false;
    const bool is_written = store->write(output, offset, bytes, size, error) &&
                            dp_depot_finish(depot, output, file->tier, file_size, error);
    store->close(output);
    return is_written;
}

bool dp_depot_write(const struct dp_depot *depot, const struct dp_location *file, const void *bytes,
                    size_t size, struct dp_error *error)
{
    return dp_depot_patch(depot, file, 0, bytes, size, size, error);
}
