#include "base/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool dp_read_file(const char *path, size_t limit, struct dp_text *contents, struct dp_error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return DP_FAIL(error, "cannot read %s: %s", path, strerror(errno));
    struct stat status;
    size_t total = fstat(file, &status) == 0 && (size_t)status.st_size > limit ? limit + 1 : 0;
    ssize_t length = 1;
    for (char chunk[4096]; length > 0 && total <= limit; total += (size_t)length) {
        length = TEMP_FAILURE_RETRY(read(file, chunk, sizeof chunk));
        if (length < 0)
            break;
        dp_text_append(contents, chunk, (size_t)length);
    }
    const int cause = errno;
    close(file);
    if (length < 0)
        return DP_FAIL(error, "cannot read %s: %s", path, strerror(cause));
    return total <= limit || DP_FAIL(error, "%s is larger than the limit of %zu MiB", path, limit >> 20);
}

bool dp_write_all(int descriptor, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        const ssize_t written = write(descriptor, (const char *)bytes + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool dp_write_file(const char *path, const char *bytes, size_t length, struct dp_error *error)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int cause = file >= 0 && dp_write_all(file, bytes, length) ? 0 : errno;
    if (file >= 0 && close(file) != 0 && !cause)
        cause = errno;
    return !cause || DP_FAIL(error, "cannot write %s: %s", path, strerror(cause));
}

bool dp_check_writable(const char *path, struct dp_error *error)
{
    struct stat status;
    int cause;
    if (stat(path, &status) == 0) {
        cause = S_ISDIR(status.st_mode) ? EISDIR : access(path, W_OK) == 0 ? 0 : errno;
    } else if ((cause = errno) == ENOENT) {
        char *directory = dp_directory_of(NULL, path);
        cause = access(directory, W_OK) == 0 ? 0 : errno;
        dp_free(directory);
    }
    return !cause || DP_FAIL(error, "cannot write %s: %s", path, strerror(cause));
}

void dp_tag_lines(struct dp_text *tagged, const char *tag, int stream, const char *lines, size_t length)
{
    for (size_t done = 0, line; done < length; done += line) {
        const char *newline = memchr(lines + done, '\n', length - done);
        line = newline ? (size_t)(newline + 1 - lines) - done : length - done;
        dp_text_print(tagged, "%s<%s>:", tag, stream == STDOUT_FILENO ? "stdout" : "stderr");
        dp_text_append(tagged, lines + done, line);
    }
}

bool dp_write_tagged(int descriptor, const char *tag, int stream, const char *lines, size_t length)
{
    if (!tag)
        return dp_write_all(descriptor, lines, length);
    struct dp_text tagged = {0};
    dp_tag_lines(&tagged, tag, stream, lines, length);
    const bool is_written = dp_write_all(descriptor, tagged.bytes, tagged.length);
    dp_free(tagged.bytes);
    return is_written;
}

bool dp_make_directories(const char *path, struct dp_error *error)
{
    char *prefix = dp_format(NULL, "%s/", path);
    int cause = 0;
    for (char *slash = strchr(prefix + 1, '/'); slash && !cause; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            cause = errno;
        *slash = '/';
    }
    struct stat status;
    if (!cause && stat(prefix, &status) != 0) /* with its final slash, fails on anything but a directory */
        cause = errno;
    dp_free(prefix);
    return !cause || DP_FAIL(error, "cannot create the directory %s: %s", path, strerror(cause));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)kind, (void)position;
    remove(path);
    return 0;
}

void dp_remove_tree(const char *path)
{
    enum { OPEN_DIRECTORIES = 16 };
    nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

char *dp_temporary_path(struct dp_heap *heap)
{
    uint64_t unguessable;
    const bool is_drawn = getentropy(&unguessable, sizeof unguessable) == 0;
    DP_ASSERT(is_drawn);
    char name[sizeof "doppel-" + 2 * sizeof unguessable];
    snprintf(name, sizeof name, "doppel-%016" PRIx64, unguessable);
    const char *parent = getenv("TMPDIR");
    return dp_absolute_path(heap, parent && *parent ? parent : "/tmp", name);
}

int dp_open_nameless_file(void)
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    const char *path = dp_temporary_path(&heap);
    const int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file >= 0)
        unlink(path);
    dp_heap_release(&heap);
    return file;
}

bool dp_make_private_directory(const char *path, struct dp_error *error)
{
    return mkdir(path, S_IRWXU) == 0 || DP_FAIL(error, "cannot create a directory in %.*s: %s",
                                                (int)(strrchr(path, '/') - path), path, strerror(errno));
}

char *dp_make_temporary_directory(struct dp_heap *heap, struct dp_error *error)
{
    char *path = dp_temporary_path(heap);
    if (dp_make_private_directory(path, error))
        return path;
    dp_free(path);
    return NULL;
}

char *dp_directory_of(struct dp_heap *heap, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return dp_copy_text(heap, ".");
    return dp_format(heap, "%.*s", slash == path ? 1 : (int)(slash - path), path);
}

char *dp_absolute_path(struct dp_heap *heap, const char *directory, const char *path)
{
    struct dp_text result = {.heap = heap};
    char working[PATH_MAX];
    if (path[0] != '/') {
        if ((!directory || directory[0] != '/') && getcwd(working, sizeof working))
            dp_text_print(&result, "%s/", working);
        if (directory && strcmp(directory, ".") != 0)
            dp_text_print(&result, "%s/", directory);
    }
    dp_text_print(&result, "%s", path);
    return result.bytes;
}

char *dp_library_path(struct dp_heap *heap, const char *name)
{
    static const char anchor;
    Dl_info library;
    const bool found = dladdr(&anchor, &library) != 0;
    DP_ASSERT(found);
    char *directory = dp_directory_of(NULL, library.dli_fname);
    char *path = dp_absolute_path(heap, directory, name);
    dp_free(directory);
    return path;
}
