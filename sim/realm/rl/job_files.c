#include "realm/rl/job_files.h"

#include "base/hash.h"
#include "base/text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A directory's locks are the bytes of this file, which is there while any is held. */
#define LOCK_FILE ".doppel.lock"

enum { NO_HOST = -1 };

struct file {
    uint64_t job;
    int host;       /* whose crash takes a written file, or NO_HOST */
    int descriptor; /* of a lock file, or -1 */
    char path[];
};

void dp_job_files_init(struct dp_job_files *files, struct dp_heap *heap)
{
    *files = (struct dp_job_files){.written.heap = heap, .lock_files.heap = heap};
}

static uint64_t key_of(uint64_t job, const char *path)
{
    return dp_hash_add_text(job, path);
}

static struct file *add(struct dp_map *map, uint64_t job, const char *path)
{
    const size_t size = strlen(path) + 1;
    struct file *file = dp_alloc(map->heap, sizeof *file + size);
    *file = (struct file){.job = job, .host = NO_HOST, .descriptor = -1};
    memcpy(file->path, path, size);
    dp_map_put(map, key_of(job, path), file);
    return file;
}

void dp_job_files_note(struct dp_job_files *files, uint64_t job, int host, const struct dp_control *message)
{
    const bool is_own = message->file.change == DP_FILE_RENAMED
                            ? dp_map_get(&files->written, key_of(job, message->key)) != NULL
                            : message->file.change == DP_FILE_WRITTEN;
    dp_free(dp_map_remove(&files->written, key_of(job, message->text)));
    if (is_own)
        add(&files->written, job, message->text)->host = message->file.is_local ? host : NO_HOST;
}

/* The lock belongs to the descriptor, so two jobs of one launcher exclude each other too. Returns 0 or an
 * errno. A `length` of 0 is the whole file. */
static int lock_bytes(int descriptor, off_t start, off_t length)
{
    const struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return fcntl(descriptor, F_OFD_SETLK, &range) == 0 ? 0 : errno == EACCES ? EAGAIN : errno;
}

static bool is_still_there(const struct file *file)
{
    struct stat opened, named;
    return fstat(file->descriptor, &opened) != 0 ||
           (stat(file->path, &named) == 0 ? opened.st_ino == named.st_ino : errno != ENOENT);
}

/* False if the byte is free again, or only held by a job that is ending, which locks the whole file. */
static bool is_in_use(int descriptor, off_t number)
{
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = number, .l_len = 1};
    return fcntl(descriptor, F_OFD_GETLK, &range) != 0 || (range.l_type != F_UNLCK && range.l_len != 0);
}

/* A job that is ending may remove the file between our opening and our locking it. */
static int lock(struct file *file, off_t number)
{
    enum { MOST_TRIES = 1000, PAUSE_MICROSECONDS = 1000 };
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if (file->descriptor < 0)
            file->descriptor = open(file->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (file->descriptor < 0)
            return errno;
        const int cause = lock_bytes(file->descriptor, number, 1);
        if (!is_still_there(file)) {
            close(file->descriptor);
            file->descriptor = -1;
        } else if (cause == EAGAIN && !is_in_use(file->descriptor, number)) {
            usleep(PAUSE_MICROSECONDS);
        } else {
            return cause;
        }
    }
    return EAGAIN;
}

struct dp_control dp_job_files_answer(struct dp_job_files *files, uint64_t job,
                                      const struct dp_control *question)
{
    struct dp_control answer = {.kind = question->kind, .key = "", .text = ""};
    if (question->kind == DP_CONTROL_HAS_WRITTEN) {
        answer.result = dp_map_get(&files->written, key_of(job, question->text)) != NULL;
        return answer;
    }
    char *path = dp_format(NULL, "%s/" LOCK_FILE, question->text);
    struct file *file = dp_map_get(&files->lock_files, key_of(job, path));
    answer.result = lock(file ? file : add(&files->lock_files, job, path), question->lock);
    dp_free(path);
    return answer;
}

/* Offers each file to `drop`, and frees those that it takes. */
static void filter(struct dp_map *map, bool (*drop)(const struct file *file, uint64_t which), uint64_t which)
{
    struct dp_map all = *map;
    *map = (struct dp_map){.heap = all.heap};
    for (size_t i = 0; i < all.capacity; i++) {
        struct file *file = all.slots[i].value;
        if (file && !drop(file, which))
            dp_map_put(map, all.slots[i].key, file);
        else
            dp_free(file);
    }
    dp_map_clear(&all);
}

static bool drop_with_host(const struct file *file, uint64_t host)
{
    if (file->host != (int)host)
        return false;
    unlink(file->path);
    return true;
}

static bool drop_with_job(const struct file *file, uint64_t job)
{
    if (file->job == job && file->descriptor >= 0) {
        if (lock_bytes(file->descriptor, 0, 0) != EAGAIN && is_still_there(file))
            unlink(file->path);
        close(file->descriptor);
    }
    return file->job == job;
}

void dp_job_files_crash(struct dp_job_files *files, int host)
{
    filter(&files->written, drop_with_host, (uint64_t)host);
}

void dp_job_files_forget(struct dp_job_files *files, uint64_t job)
{
    filter(&files->written, drop_with_job, job);
    filter(&files->lock_files, drop_with_job, job);
}
