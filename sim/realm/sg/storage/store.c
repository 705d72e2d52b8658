/* The simulated store, as a rank sees it. An operation first takes its time and then has its effect, so one
 * that a failure interrupts has none. */
#include "base/hash.h"
#include "base/os/files.h"
#include "realm/sg/storage/storage.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* A place, made absolute and plain. */
struct spot {
    struct dp_task *task;
    struct dp_volume *volume;
    struct dp_place place;
    char path[PATH_MAX];
};

struct dp_file {
    struct dp_belonging belonging;
    struct dp_task *task;
    struct dp_place place;
    struct dp_inode *inode;
    enum dp_access access;
    char name[];
};

/* A file that is out on the real file system, alone in `directory`. */
struct loan {
    struct dp_belonging belonging;
    struct spot spot;
    char *directory, *real_path;
    struct dp_contents returned;
};

static bool fail_to(const char *action, const char *path, struct dp_error *error)
{
    return DP_FAIL(error, "cannot %s %s: %s", action, path, strerror(errno));
}

static bool append_components(char *plain, size_t *length, const char *path)
{
    for (size_t size; *(path += strspn(path, "/")); path += size) {
        size = strcspn(path, "/");
        if (size == 2 && path[0] == '.' && path[1] == '.') {
            while (*length > 0 && plain[--*length] != '/')
                continue;
        } else if (size > NAME_MAX || *length + size + 2 > PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        } else if (size > 1 || path[0] != '.') {
            plain[(*length)++] = '/';
            memcpy(plain + *length, path, size);
            *length += size;
        }
    }
    plain[*length] = '\0';
    return true;
}

static bool resolve(struct dp_process *self, struct dp_place place, struct spot *spot)
{
    spot->task = dp_task_of(self);
    spot->volume = &dp_storage_device(spot->task, place.tier)->volume;
    spot->place = place;
    const char *start = place.path[0] == '/' ? "" : spot->task->world->storage->working_directory;
    size_t length = 0;
    return append_components(spot->path, &length, start) &&
           append_components(spot->path, &length, place.path);
}

static bool spend(struct dp_task *task, struct dp_place place, const char *operation, uint64_t bytes)
{
    const bool writes = bytes > 0 && strcmp(operation, "write") == 0;
    if (place.weight > 0 && !dp_storage_spend(task, place.tier, (double)bytes * place.weight, writes))
        return false;
    if (task->world->simulation.params->sim_log_events)
        dp_world_log("%s rank=%d tier=%s bytes=%" PRIu64 " path=%s", operation, task->process.rank,
                     place.tier == DP_TIER_SHARED ? "shared" : "local", bytes, place.path);
    return true;
}

/* Opens an operation that moves no bytes. */
static bool begin(struct dp_process *self, struct dp_place place, const char *operation, struct spot *spot)
{
    return resolve(self, place, spot) && spend(spot->task, place, operation, 0);
}

/* Names */

/* Each host has a volume of its own, so one name serves them all. */
static char *local_directory(struct dp_process *self, struct dp_heap *heap, const char *scratch, int node)
{
    (void)self, (void)node;
    return dp_copy_text(heap, scratch);
}

static bool make_directory(struct dp_process *self, struct dp_place directory, struct dp_error *error)
{
    struct spot spot;
    return (begin(self, directory, "mkdir", &spot) && dp_volume_make_directory(spot.volume, spot.path)) ||
           DP_FAIL(error, "cannot create %s: %s", directory.path,
                   errno == ENOENT ? DP_NO_PARENT : strerror(errno));
}

static bool list(struct dp_process *self, struct dp_place directory, const char *prefix, struct dp_heap *heap,
                 struct dp_words *names, struct dp_error *error)
{
    struct spot spot;
    *names = (struct dp_words){0};
    return (begin(self, directory, "list", &spot) &&
            dp_volume_list(spot.volume, spot.path, prefix, heap, names)) ||
           fail_to("list", directory.path, error);
}

static bool sync_directory(struct dp_process *self, struct dp_place directory, struct dp_error *error)
{
    struct spot spot;
    if (!begin(self, directory, "syncdir", &spot))
        return fail_to("sync", directory.path, error);
    dp_volume_sync_directory(spot.volume, spot.path);
    return true;
}

static bool size_of(struct dp_process *self, struct dp_place file, int64_t *size, struct dp_error *error)
{
    struct spot spot;
    const struct dp_inode *inode =
        begin(self, file, "size", &spot) ? dp_volume_find(spot.volume, spot.path) : NULL;
    *size = inode ? (int64_t)inode->contents.size : -1;
    return inode || errno == ENOENT || errno == EISDIR || fail_to("examine", file.path, error);
}

static struct dp_inode *loaded_inode(struct dp_process *self, struct dp_place file)
{
    struct spot spot;
    struct dp_inode *inode = resolve(self, file, &spot) ? dp_volume_find(spot.volume, spot.path) : NULL;
    return inode && dp_inode_load(inode) ? inode : NULL;
}

static void set_checksum(struct dp_process *self, struct dp_place file, uint64_t checksum)
{
    struct dp_inode *inode = loaded_inode(self, file);
    if (inode) {
        inode->has_checksum = true;
        inode->checksum = checksum;
    }
}

static bool get_checksum(struct dp_process *self, struct dp_place file, uint64_t *checksum)
{
    const struct dp_inode *inode = loaded_inode(self, file);
    *checksum = inode ? inode->checksum : 0;
    return inode && inode->has_checksum;
}

static enum dp_lock lock(struct dp_process *self, struct dp_place directory, int64_t number,
                         struct dp_error *error)
{
    struct spot spot;
    if (!resolve(self, directory, &spot)) {
        fail_to("lock", directory.path, error);
        return DP_LOCK_UNAVAILABLE;
    }
    const int host = directory.tier == DP_TIER_LOCAL ? spot.task->host : DP_NO_HOST;
    const uint64_t key = dp_hash_add_text(dp_hash_add((uint64_t)number, (uint64_t)host), spot.path);
    return dp_storage_lock(spot.task->world->storage, key, self->job->facts.id) ? DP_LOCK_HELD : DP_LOCK_BUSY;
}

static bool may_damage(struct dp_process *self, struct dp_place file)
{
    (void)self, (void)file;
    return true;
}

static bool rename_file(struct dp_process *self, struct dp_place file, const char *to, struct dp_error *error)
{
    struct spot source, target;
    return (resolve(self, (struct dp_place){.tier = file.tier, .path = to}, &target) &&
            begin(self, file, "rename", &source) &&
            dp_volume_rename(source.volume, source.path, target.path, source.task->host)) ||
           fail_to("rename", file.path, error);
}

static bool remove_file(struct dp_process *self, struct dp_place file, struct dp_error *error)
{
    struct spot spot;
    return (begin(self, file, "remove", &spot) &&
            dp_volume_remove(spot.volume, spot.path, spot.task->host)) ||
           fail_to("remove", file.path, error);
}

/* Open files */

static void close_file(struct dp_file *file)
{
    dp_list_remove(&file->belonging.link);
    dp_inode_release(file->inode);
    dp_free(file);
}

static void release_file(struct dp_belonging *belonging)
{
    close_file(DP_CONTAINER_OF(belonging, struct dp_file, belonging));
}

static struct dp_file *open_file(struct dp_process *self, struct dp_place place, enum dp_access access,
                                 struct dp_error *error)
{
    struct spot spot;
    struct dp_inode *inode = NULL;
    if (begin(self, place, "open", &spot))
        inode = access == DP_ACCESS_WRITE ? dp_volume_create(spot.volume, spot.path, spot.task->host)
                                          : dp_volume_find(spot.volume, spot.path);
    if (!inode || !dp_inode_load(inode)) {
        fail_to(access == DP_ACCESS_WRITE ? "write" : "read", place.path, error);
        return NULL;
    }
    const size_t name_size = strlen(place.path) + 1;
    struct dp_file *file = dp_alloc(NULL, sizeof *file + name_size);
    *file = (struct dp_file){{.release = release_file}, spot.task, place, dp_inode_hold(inode), access};
    file->place.path = memcpy(file->name, place.path, name_size);
    dp_list_append(&spot.task->belongings, &file->belonging.link);
    return file;
}

static bool read_file(struct dp_file *file, uint64_t offset, void *bytes, size_t size, struct dp_error *error)
{
    const struct dp_inode *inode = file->inode;
    if (!spend(file->task, file->place, "read", size))
        return fail_to("read", file->name, error);
    if (size > 0 && (offset > inode->contents.size || size > inode->contents.size - offset))
        return DP_FAIL(error, "cannot read %s: it ends too soon", file->name);
    return dp_contents_read(inode->volume->pool, &inode->contents, offset, bytes, size) ||
           fail_to("read", file->name, error);
}

static bool may_change(const struct dp_file *file)
{
    errno = EBADF;
    return file->access == DP_ACCESS_WRITE;
}

static bool write_file(struct dp_file *file, uint64_t offset, const void *bytes, size_t size,
                       struct dp_error *error)
{
    return (may_change(file) && spend(file->task, file->place, "write", size) &&
            dp_inode_write(file->inode, offset, bytes, size, file->task->host)) ||
           fail_to("write", file->name, error);
}

static bool resize_file(struct dp_file *file, uint64_t size, struct dp_error *error)
{
    return (may_change(file) && spend(file->task, file->place, "resize", 0) &&
            dp_inode_resize(file->inode, size, file->task->host)) ||
           fail_to("resize", file->name, error);
}

static bool sync_file(struct dp_file *file, struct dp_error *error)
{
    if (!spend(file->task, file->place, "sync", 0))
        return fail_to("sync", file->name, error);
    dp_inode_sync(file->inode);
    return true;
}

/* Loans */

enum verdict { UNCHANGED, CHANGED, REMOVED, UNREADABLE };

/* Reads what the program left into `returned`. */
static enum verdict examine(struct loan *loan)
{
    struct dp_chunk_pool *pool = loan->spot.volume->pool;
    dp_contents_clear(pool, &loan->returned);
    if (!dp_contents_import(pool, &loan->returned, loan->real_path))
        return errno == ENOENT ? REMOVED : UNREADABLE;
    const struct dp_inode *inode = dp_volume_find(loan->spot.volume, loan->spot.path);
    return inode && dp_contents_equal(pool, &inode->contents, &loan->returned) ? UNCHANGED : CHANGED;
}

static bool take_back(const struct loan *loan, enum verdict verdict)
{
    const struct spot *spot = &loan->spot;
    if (verdict == REMOVED)
        return dp_volume_remove(spot->volume, spot->path, spot->task->host);
    if (verdict != CHANGED)
        return verdict == UNCHANGED;
    struct dp_inode *inode = dp_volume_create(spot->volume, spot->path, spot->task->host);
    return inode && dp_inode_load(inode) && dp_inode_replace(inode, &loan->returned, spot->task->host);
}

static void end_loan(struct loan *loan)
{
    dp_remove_tree(loan->directory);
    dp_contents_clear(loan->spot.volume->pool, &loan->returned);
    dp_list_remove(&loan->belonging.link);
    dp_free(loan->real_path);
    dp_free(loan->directory);
    dp_free(loan);
}

/* What a rank wrote outlives it. If its host has crashed, the supervisor says so again once it is gone. */
static void release_loan(struct dp_belonging *belonging)
{
    struct loan *loan = DP_CONTAINER_OF(belonging, struct loan, belonging);
    take_back(loan, examine(loan));
    end_loan(loan);
}

static struct loan *find_loan(const struct spot *spot)
{
    DP_LIST_EACH (link, &spot->task->belongings) {
        struct dp_belonging *belonging = DP_CONTAINER_OF(link, struct dp_belonging, link);
        if (belonging->release != release_loan)
            continue;
        struct loan *loan = DP_CONTAINER_OF(belonging, struct loan, belonging);
        if (loan->spot.volume == spot->volume && strcmp(loan->spot.path, spot->path) == 0)
            return loan;
    }
    return NULL;
}

static bool lay_out(const struct loan *loan, struct dp_error *error)
{
    const struct spot *spot = &loan->spot;
    struct dp_inode *inode = dp_volume_find(spot->volume, spot->path);
    return dp_make_directories(loan->directory, error) &&
           (!inode ||
            (dp_inode_load(inode) &&
             dp_contents_export(spot->volume->pool, &inode->contents, loan->real_path)) ||
            fail_to("read", spot->place.path, error));
}

static struct loan *new_loan(const struct spot *spot, struct dp_error *error)
{
    struct dp_world *world = spot->task->world;
    struct dp_storage *storage = world->storage;
    const char *root = world->simulation.loan_directory;
    if (storage->loan_count == 0) {
        dp_remove_tree(root); /* a debugger may have run the program before */
        if (!dp_make_private_directory(root, error))
            return NULL;
    }
    struct loan *loan = DP_NEW(NULL, struct loan);
    loan->belonging.release = release_loan;
    loan->spot = *spot;
    loan->directory = dp_format(NULL, "%s/%" PRIu64, root, storage->loan_count++);
    loan->real_path = dp_format(NULL, "%s%s", loan->directory, *spot->path ? strrchr(spot->path, '/') : "");
    dp_list_append(&spot->task->belongings, &loan->belonging.link);
    if (lay_out(loan, error))
        return loan;
    end_loan(loan);
    return NULL;
}

static char *lend(struct dp_process *self, struct dp_place file, struct dp_heap *heap, struct dp_error *error)
{
    struct spot spot;
    const bool is_valid = resolve(self, file, &spot);
    struct loan *loan = is_valid ? find_loan(&spot) : NULL;
    const struct dp_inode *inode = is_valid && !loan ? dp_volume_find(spot.volume, spot.path) : NULL;
    if (!is_valid || !spend(spot.task, file, "lend", inode ? inode->contents.size : 0)) {
        fail_to("read", file.path, error);
        return NULL;
    }
    if (!loan)
        loan = new_loan(&spot, error);
    return loan ? dp_copy_text(heap, loan->real_path) : NULL;
}

static bool reclaim(struct dp_process *self, struct dp_place file, struct dp_error *error)
{
    struct spot spot;
    struct loan *loan = resolve(self, file, &spot) ? find_loan(&spot) : NULL;
    if (!loan)
        return true;
    const enum verdict verdict = examine(loan);
    const bool is_done = (verdict != UNREADABLE &&
                          spend(spot.task, file, verdict == CHANGED ? "write" : "reclaim",
                                verdict == CHANGED ? loan->returned.size : 0) &&
                          take_back(loan, verdict)) ||
                         fail_to("write", file.path, error);
    end_loan(loan);
    return is_done;
}

const struct dp_store dp_simulated_store = {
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
