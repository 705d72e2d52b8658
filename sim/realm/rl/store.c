#include "realm/rl/store.h"

#include "base/os/files.h"
#include "realm/rl/job_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

struct live_file {
    struct dp_file file;
    int descriptor;
    uint64_t size_limit;
};

static struct live_file *live(struct dp_file *file)
{
    return DP_CONTAINER_OF(file, struct live_file, file);
}

/* Keeps the launcher's list of the files that faults may touch. A file is listed before it exists. Only a
 * `corrupt` fault, which is a trigger, reaches shared files. */
static void declare(struct dp_store_client client, const char *path, enum dp_file_change change,
                    const char *from)
{
    const bool is_local = dp_volume_of(client, path) == DP_VOLUME_LOCAL;
    if (!is_local && client.self->job->facts.trigger_count == 0)
        return;
    char *whole = dp_absolute_path(NULL, NULL, path);
    char *old = from ? dp_absolute_path(NULL, NULL, from) : NULL;
    dp_tell(
        client.self,
        (struct dp_control){.kind = DP_CONTROL_WROTE, .file = {change, is_local}, .key = old, .text = whole});
    dp_free(old);
    dp_free(whole);
}

static bool may_damage(struct dp_store_client client, const char *path)
{
    char *whole = dp_absolute_path(NULL, NULL, path);
    const bool is_own =
        dp_ask(client.self, (struct dp_control){.kind = DP_CONTROL_HAS_WRITTEN, .text = whole}).result;
    dp_free(whole);
    return is_own;
}

static bool lock(struct dp_store_client client, const char *path, int64_t number, struct dp_error *error)
{
    char *whole = dp_absolute_path(NULL, NULL, path);
    const int cause =
        dp_ask(client.self, (struct dp_control){.kind = DP_CONTROL_LOCK, .lock = number, .text = whole})
            .result;
    dp_free(whole);
    errno = cause;
    return cause == 0 || dp_store_fail("lock", path, error);
}

static char *local_directory(struct dp_process *self, struct dp_heap *heap, const char *scratch, int node)
{
    return self->job->facts.has_virtual_nodes ? dp_format(heap, "%s/" DP_NODE_PREFIX "%d", scratch, node)
                                              : dp_copy_text(heap, scratch);
}

static bool list(struct dp_store_client client, const char *path, const char *prefix, struct dp_heap *heap,
                 struct dp_words *names, struct dp_error *error)
{
    (void)client;
    DIR *stream = opendir(path);
    if (!stream)
        return dp_store_fail("list", path, error);
    for (const struct dirent *entry; errno = 0, (entry = readdir(stream));) {
        const char *name = entry->d_name;
        if (strncmp(name, prefix, strlen(prefix)) == 0 && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            dp_words_add(heap, names, name, strlen(name));
    }
    const bool is_whole = errno == 0 || dp_store_fail("list", path, error);
    closedir(stream);
    dp_words_sort(*names);
    return is_whole;
}

static bool sync_directory(struct dp_store_client client, const char *path, struct dp_error *error)
{
    (void)client;
    const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return dp_store_fail("sync", path, error);
    /* Some network file systems refuse, having made the change durable already. */
    const bool synced = fsync(descriptor) == 0 || errno == EINVAL || dp_store_fail("sync", path, error);
    close(descriptor);
    return synced;
}

static bool make_directory(struct dp_store_client client, const char *path, struct dp_error *error)
{
    if (mkdir(path, 0777) != 0) {
        const int cause = errno == EEXIST ? ENOTDIR : errno;
        struct stat status;
        if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
            return true;
        errno = cause;
        return dp_store_fail_mkdir(path, error);
    }
    char *parent = dp_directory_of(NULL, path);
    const bool is_durable =
        dp_volume_of(client, path) == DP_VOLUME_LOCAL || sync_directory(client, parent, error);
    dp_free(parent);
    return is_durable;
}

static bool stat_file(struct dp_store_client client, const char *path, struct dp_stat *status,
                      struct dp_error *error)
{
    (void)client;
    struct stat real;
    if (stat(path, &real) != 0) {
        if (errno == ENOENT && lstat(path, &real) == 0 && S_ISLNK(real.st_mode))
            errno = ENOLINK;
        return dp_store_fail("examine", path, error);
    }
    *status = (struct dp_stat){S_ISREG(real.st_mode), real.st_size};
    return true;
}

static void set_checksum(struct dp_store_client client, const char *path, uint64_t checksum)
{
    (void)client;
    setxattr(path, DP_CHECKSUM_ATTRIBUTE, &checksum, sizeof checksum, 0);
}

static bool get_checksum(struct dp_store_client client, const char *path, uint64_t *checksum)
{
    (void)client;
    return getxattr(path, DP_CHECKSUM_ATTRIBUTE, checksum, sizeof *checksum) == sizeof *checksum;
}

static bool rename_file(struct dp_store_client client, const char *from, const char *to,
                        struct dp_error *error)
{
    errno = EXDEV;
    if (dp_volume_of(client, from) != dp_volume_of(client, to))
        return dp_store_fail("rename", from, error);
    declare(client, to, DP_FILE_RENAMED, from);
    if (rename(from, to) != 0)
        return dp_store_fail("rename", from, error);
    declare(client, from, DP_FILE_REMOVED, NULL);
    return true;
}

static bool remove_file(struct dp_store_client client, const char *path, struct dp_error *error)
{
    if (unlink(path) != 0)
        return dp_store_fail("remove", path, error);
    declare(client, path, DP_FILE_REMOVED, NULL);
    return true;
}

static struct dp_file *open_file(struct dp_store_client client, const char *path, int flags,
                                 struct dp_error *error)
{
    if (flags != O_RDONLY)
        declare(client, path, DP_FILE_WRITTEN, NULL);
    const int descriptor = open(path, flags | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        dp_store_fail(flags == O_RDONLY ? "read" : "write", path, error);
        return NULL;
    }
    struct live_file *opened = DP_NEW(NULL, struct live_file);
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    *opened = (struct live_file){{&dp_rl_store, dp_copy_text(NULL, path)}, descriptor, limit.rlim_cur};
    return &opened->file;
}

/* Going beyond `ulimit -f` would raise SIGXFSZ, and it should fail the call as a full disk does. */
static bool may_reach(struct dp_file *file, uint64_t size, struct dp_error *error)
{
    errno = EFBIG;
    return size <= live(file)->size_limit || dp_store_fail("write", file->path, error);
}

static ssize_t read_file(struct dp_file *file, void *bytes, size_t size, uint64_t offset,
                         struct dp_error *error)
{
    const ssize_t count = TEMP_FAILURE_RETRY(pread(live(file)->descriptor, bytes, size, (off_t)offset));
    if (count < 0)
        dp_store_fail("read", file->path, error);
    return count;
}

static ssize_t write_file(struct dp_file *file, const void *bytes, size_t size, uint64_t offset,
                          struct dp_error *error)
{
    if (!may_reach(file, offset + size, error))
        return -1;
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(live(file)->descriptor, bytes, size, (off_t)offset));
    if (count < 0)
        dp_store_fail("write", file->path, error);
    return count;
}

static bool resize_file(struct dp_file *file, uint64_t size, struct dp_error *error)
{
    return may_reach(file, size, error) &&
           (TEMP_FAILURE_RETRY(ftruncate(live(file)->descriptor, (off_t)size)) == 0 ||
            dp_store_fail("resize", file->path, error));
}

static bool sync_file(struct dp_file *file, struct dp_error *error)
{
    return fsync(live(file)->descriptor) == 0 || dp_store_fail("sync", file->path, error);
}

static void close_file(struct dp_file *file)
{
    close(live(file)->descriptor);
    dp_free(file->path);
    dp_free(live(file));
}

static char *lend(struct dp_store_client client, const char *path, struct dp_heap *heap,
                  struct dp_error *error)
{
    (void)error;
    if (access(path, F_OK) != 0) /* one that is there is lent to be read */
        declare(client, path, DP_FILE_WRITTEN, NULL);
    return dp_copy_text(heap, path);
}

/* The program used the file itself, so there is nothing to take back. */
static bool reclaim(struct dp_store_client client, const char *path, struct dp_error *error)
{
    (void)client, (void)path, (void)error;
    return true;
}

const struct dp_store dp_rl_store = {
    .local_directory = local_directory,
    .mkdir = make_directory,
    .readdir = list,
    .syncdir = sync_directory,
    .stat = stat_file,
    .set_checksum = set_checksum,
    .get_checksum = get_checksum,
    .rename = rename_file,
    .unlink = remove_file,
    .open = open_file,
    .pread = read_file,
    .pwrite = write_file,
    .ftruncate = resize_file,
    .fsync = sync_file,
    .close = close_file,
    .lend = lend,
    .reclaim = reclaim,
    .lock = lock,
    .may_damage = may_damage,
};
