#include "realm/rl/store.h"

#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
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

/* Keeps the launcher's list of what a crash of this node removes. A file is listed before it exists. */
static void declare(struct dp_process *self, enum dp_tier tier, const char *path, bool exists)
{
    if (tier != DP_TIER_LOCAL)
        return;
    char *absolute = dp_absolute_path(NULL, NULL, path);
    dp_tell(self, (struct dp_control){.kind = DP_CONTROL_WROTE, .number = exists, .text = absolute});
    dp_free(absolute);
}

static void inherit(struct dp_process *self, struct dp_place file)
{
    declare(self, file.tier, file.path, true);
}

static char *local_directory(struct dp_process *self, struct dp_heap *heap, const char *scratch)
{
    return self->job->facts.has_virtual_nodes ? dp_format(heap, "%s/node-%d", scratch, self->node)
                                              : dp_copy_text(heap, scratch);
}

static bool make_directory(struct dp_process *self, struct dp_place directory, struct dp_error *error)
{
    (void)self;
    return dp_make_directories(directory.path, error);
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
        return errno == ENOENT || fail_to("list", directory.path, error);
    for (const struct dirent *entry; (entry = readdir(stream));) {
        const char *name = entry->d_name;
        if (strncmp(name, prefix, strlen(prefix)) == 0 && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            dp_words_add(heap, names, name, strlen(name));
    }
    closedir(stream);
    if (names->count > 0)
        qsort(names->items, names->count, sizeof *names->items, by_name);
    return true;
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

static int64_t size_of(struct dp_process *self, struct dp_place file)
{
    (void)self;
    struct stat status;
    return stat(file.path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

static bool rename_file(struct dp_process *self, struct dp_place file, const char *to, struct dp_error *error)
{
    declare(self, file.tier, to, true);
    if (rename(file.path, to) != 0)
        return fail_to("rename", file.path, error);
    declare(self, file.tier, file.path, false);
    return true;
}

static bool remove_file(struct dp_process *self, struct dp_place file, struct dp_error *error)
{
    if (unlink(file.path) != 0 && errno != ENOENT)
        return fail_to("remove", file.path, error);
    declare(self, file.tier, file.path, false);
    return true;
}

static struct dp_file *open_file(struct dp_process *self, struct dp_place place, enum dp_access access,
                                 struct dp_error *error)
{
    const bool writes = access == DP_ACCESS_WRITE;
    if (writes)
        declare(self, place.tier, place.path, true);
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
    declare(self, file.tier, file.path, true);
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
    .inherit = inherit,
};
