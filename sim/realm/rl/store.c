#include "realm/rl/store.h"

#include "base/os/files.h"
#include "realm/rl/job_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { PAGE = 4096, SLOW_LEAD = 32, DETOUR_SIZE = 128 * 1024 };

struct dp_file {
    int descriptor;
    char *path;
    uint64_t size_limit;
    char *detour; /* see `detour_for` */
};

static bool fail_to(const char *action, const char *path, struct dp_error *error)
{
    return DP_FAIL(error, "cannot %s %s: %s", action, path, strerror(errno));
}

/* Keeps the launcher's list of the files that faults may touch. A file is listed before it exists. Only a
 * `corrupt` fault, which is a trigger, reaches shared files. */
static void declare(struct dp_process *self, struct dp_place file, enum dp_file_change change,
                    const char *from)
{
    if (file.tier == DP_TIER_SHARED && self->job->facts.trigger_count == 0)
        return;
    char *path = dp_absolute_path(NULL, NULL, file.path);
    char *old_path = from ? dp_absolute_path(NULL, NULL, from) : NULL;
    dp_tell(self, (struct dp_control){.kind = DP_CONTROL_WROTE,
                                      .file = {change, file.tier == DP_TIER_LOCAL},
                                      .key = old_path,
                                      .text = path});
    dp_free(old_path);
    dp_free(path);
}

static bool may_damage(struct dp_process *self, struct dp_place file)
{
    char *path = dp_absolute_path(NULL, NULL, file.path);
    const bool is_own =
        dp_ask(self, (struct dp_control){.kind = DP_CONTROL_HAS_WRITTEN, .text = path}).result;
    dp_free(path);
    return is_own;
}

static enum dp_lock lock(struct dp_process *self, struct dp_place directory, int64_t number,
                         struct dp_error *error)
{
    char *path = dp_absolute_path(NULL, NULL, directory.path);
    const int cause =
        dp_ask(self, (struct dp_control){.kind = DP_CONTROL_LOCK, .lock = number, .text = path}).result;
    dp_free(path);
    if (cause == 0 || cause == EAGAIN)
        return cause == 0 ? DP_LOCK_HELD : DP_LOCK_BUSY;
    dp_error_set(error, "cannot lock %s: %s", directory.path, strerror(cause));
    return DP_LOCK_UNAVAILABLE;
}

static char *local_directory(struct dp_process *self, struct dp_heap *heap, const char *scratch, int node)
{
    return self->job->facts.has_virtual_nodes ? dp_format(heap, "%s/" DP_NODE_PREFIX "%d", scratch, node)
                                              : dp_copy_text(heap, scratch);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool list(struct dp_process *self, struct dp_place directory, const char *prefix, struct dp_heap *heap,
                 struct dp_words *names, struct dp_error *error)
{
    (void)self;
    *names = (struct dp_words){0};
    DIR *stream = opendir(directory.path);
    if (!stream)
        return (errno == ENOENT && directory.tier == DP_TIER_LOCAL) || fail_to("list", directory.path, error);
    for (const struct dirent *entry; errno = 0, (entry = readdir(stream));) {
        const char *name = entry->d_name;
        if (strncmp(name, prefix, strlen(prefix)) == 0 && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            dp_words_add(heap, names, name, strlen(name));
    }
    const bool is_whole = errno == 0 || fail_to("list", directory.path, error);
    closedir(stream);
    if (names->count > 0)
        qsort(names->items, names->count, sizeof *names->items, by_name);
    return is_whole;
}

static bool sync_directory(struct dp_process *self, struct dp_place directory, struct dp_error *error)
{
    (void)self;
    const int descriptor = open(directory.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_to("sync", directory.path, error);
    /* Some network file systems refuse, having made the change durable already. */
    const bool synced = fsync(descriptor) == 0 || errno == EINVAL || fail_to("sync", directory.path, error);
    close(descriptor);
    return synced;
}

static bool make_directory(struct dp_process *self, struct dp_place directory, struct dp_error *error)
{
    if (mkdir(directory.path, 0777) != 0) {
        const int cause = errno == EEXIST ? ENOTDIR : errno;
        struct stat status;
        return (stat(directory.path, &status) == 0 && S_ISDIR(status.st_mode)) ||
               DP_FAIL(error, "cannot create %s: %s", directory.path,
                       cause == ENOENT ? DP_NO_PARENT : strerror(cause));
    }
    char *parent = dp_directory_of(NULL, directory.path);
    const bool is_durable =
        directory.tier == DP_TIER_LOCAL || sync_directory(self, (struct dp_place){.path = parent}, error);
    dp_free(parent);
    return is_durable;
}

static bool size_of(struct dp_process *self, struct dp_place file, int64_t *size, struct dp_error *error)
{
    (void)self;
    struct stat status;
    *size = -1;
    if (stat(file.path, &status) != 0) {
        /* A link that leads nowhere may lead to a file system that is not mounted. */
        if (errno == ENOENT && lstat(file.path, &status) == 0 && S_ISLNK(status.st_mode))
            errno = ENOLINK;
        return errno == ENOENT || fail_to("examine", file.path, error);
    }
    if (S_ISREG(status.st_mode))
        *size = status.st_size;
    return true;
}

static void set_checksum(struct dp_process *self, struct dp_place file, uint64_t checksum)
{
    (void)self;
    setxattr(file.path, DP_CHECKSUM_ATTRIBUTE, &checksum, sizeof checksum, 0);
}

static bool get_checksum(struct dp_process *self, struct dp_place file, uint64_t *checksum)
{
    (void)self;
    return getxattr(file.path, DP_CHECKSUM_ATTRIBUTE, checksum, sizeof *checksum) == sizeof *checksum;
}

static bool rename_file(struct dp_process *self, struct dp_place file, const char *to, struct dp_error *error)
{
    declare(self, (struct dp_place){.tier = file.tier, .path = to}, DP_FILE_RENAMED, file.path);
    if (rename(file.path, to) != 0)
        return fail_to("rename", file.path, error);
    declare(self, file, DP_FILE_REMOVED, NULL);
    return true;
}

static bool remove_file(struct dp_process *self, struct dp_place file, struct dp_error *error)
{
    if (unlink(file.path) != 0)
        return errno == ENOENT || fail_to("remove", file.path, error);
    declare(self, file, DP_FILE_REMOVED, NULL);
    return true;
}

static struct dp_file *open_file(struct dp_process *self, struct dp_place place, enum dp_access access,
                                 struct dp_error *error)
{
    const bool writes = access == DP_ACCESS_WRITE;
    if (writes)
        declare(self, place, DP_FILE_WRITTEN, NULL);
    const int descriptor = open(place.path, (writes ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        fail_to(writes ? "write" : "read", place.path, error);
        return NULL;
    }
    struct dp_file *file = DP_NEW(NULL, struct dp_file);
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    *file = (struct dp_file){descriptor, dp_copy_text(NULL, place.path), limit.rlim_cur, NULL};
    return file;
}

/* Going beyond `ulimit -f` would raise SIGXFSZ, and it should fail the call as a full disk does. */
static bool may_reach(const struct dp_file *file, uint64_t size, struct dp_error *error)
{
    return size <= file->size_limit || DP_FAIL(error, "cannot write %s: %s", file->path, strerror(EFBIG));
}

/* On AMD's family 19h, the kernel copies at a third of its speed when, within their pages, the target is
 * just ahead of the source. That is the lot of a large region from malloc, after a table of one entry. */
static bool is_slow_copy(uint64_t target, uint64_t source, size_t size)
{
    const uint64_t lead = (target - source) % PAGE;
    const bool is_prone = lead > 0 && lead < SLOW_LEAD && size >= PAGE;
#if defined(__x86_64__)
    return is_prone && __builtin_cpu_is("amdfam19h");
#else
    (void)is_prone;
    return false;
#endif
}

/* Room for DETOUR_SIZE bytes, half a page out of step with `offset`. */
static char *detour_for(struct dp_file *file, uint64_t offset)
{
    if (!file->detour)
        file->detour = dp_resize(NULL, NULL, DETOUR_SIZE + PAGE);
    return file->detour + (offset + PAGE / 2 - (uintptr_t)file->detour) % PAGE;
}

static size_t detour_piece(size_t size)
{
    return size < DETOUR_SIZE ? size : DETOUR_SIZE;
}

static bool read_file(struct dp_file *file, uint64_t offset, void *bytes, size_t size, struct dp_error *error)
{
    char *detour = is_slow_copy((uintptr_t)bytes, offset, size) ? detour_for(file, offset) : NULL;
    for (size_t done = 0; done < size;) {
        char *place = (char *)bytes + done;
        const size_t piece = detour ? detour_piece(size - done) : size - done;
        const ssize_t length = TEMP_FAILURE_RETRY(
            pread(file->descriptor, detour ? detour : place, piece, (off_t)(offset + done)));
        if (length < 0)
            return fail_to("read", file->path, error);
        if (length == 0)
            return DP_FAIL(error, "cannot read %s: it ends too soon", file->path);
        if (detour)
            memcpy(place, detour, (size_t)length);
        done += (size_t)length;
    }
    return true;
}

static bool write_file(struct dp_file *file, uint64_t offset, const void *bytes, size_t size,
                       struct dp_error *error)
{
    if (!may_reach(file, offset + size, error))
        return false;
    char *detour = is_slow_copy(offset, (uintptr_t)bytes, size) ? detour_for(file, offset) : NULL;
    for (size_t done = 0; done < size;) {
        const char *place = (const char *)bytes + done;
        const size_t piece = detour ? detour_piece(size - done) : size - done;
        if (detour)
            place = memcpy(detour, place, piece);
        const ssize_t length =
            TEMP_FAILURE_RETRY(pwrite(file->descriptor, place, piece, (off_t)(offset + done)));
        if (length < 0)
            return fail_to("write", file->path, error);
        done += (size_t)length;
    }
    return true;
}

static bool resize_file(struct dp_file *file, uint64_t size, struct dp_error *error)
{
    return may_reach(file, size, error) &&
           (TEMP_FAILURE_RETRY(ftruncate(file->descriptor, (off_t)size)) == 0 ||
            fail_to("resize", file->path, error));
}

static bool sync_file(struct dp_file *file, struct dp_error *error)
{
    return fsync(file->descriptor) == 0 || fail_to("sync", file->path, error);
}

static void close_file(struct dp_file *file)
{
    close(file->descriptor);
    dp_free(file->detour);
    dp_free(file->path);
    dp_free(file);
}

static char *lend(struct dp_process *self, struct dp_place file, struct dp_heap *heap, struct dp_error *error)
{
    (void)error;
    if (access(file.path, F_OK) != 0) /* one that is there is lent to be read */
        declare(self, file, DP_FILE_WRITTEN, NULL);
    return dp_copy_text(heap, file.path);
}

/* The program used the file itself, so there is nothing to take back. */
static bool reclaim(struct dp_process *self, struct dp_place file, struct dp_error *error)
{
    (void)self, (void)file, (void)error;
    return true;
}

const struct dp_store dp_rl_store = {
    .local_directory = local_directory,
    .make_directory = make_directory,
    .list = list,
    .sync_directory = sync_directory,
    .size = size_of,
    .set_checksum = set_checksum,
    .get_checksum = get_checksum,
    .rename = rename_file,
    .remove = remove_file,
    .open = open_file,
    .read = read_file,
    .write = write_file,
    .resize = resize_file,
    .sync = sync_file,
    .close = close_file,
    .lend = lend,
    .reclaim = reclaim,
    .lock = lock,
    .may_damage = may_damage,
};
