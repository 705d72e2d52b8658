#include "realm/store.h"

#include <errno.h>
#include <string.h>

enum dp_volume_kind dp_volume_of(struct dp_store_client client, const char *path)
{
    enum dp_volume_kind volume = DP_VOLUME_SHARED;
    for (size_t i = 0, deepest = 0; i < client.mount_count; i++) {
        const char *directory = client.mounts[i].directory;
        const size_t length = strlen(directory);
        if (length >= deepest && dp_has_prefix(path, directory) && (!path[length] || path[length] == '/')) {
            deepest = length;
            volume = client.mounts[i].volume;
        }
    }
    return volume;
}

bool dp_store_read(struct dp_file *file, uint64_t offset, void *bytes, size_t size, struct dp_error *error)
{
    for (size_t done = 0;;) {
        const ssize_t count =
            file->store->pread(file, (char *)bytes + done, size - done, offset + done, error);
        if (count < 0 || (done += (size_t)count) == size)
            return count >= 0;
        if (count == 0)
            return DP_FAIL_CODE(error, ENODATA, "cannot read %s: it ends too soon", file->path);
    }
}

bool dp_store_write(struct dp_file *file, uint64_t offset, const void *bytes, size_t size,
                    struct dp_error *error)
{
    for (size_t done = 0;;) {
        const ssize_t count =
            file->store->pwrite(file, (const char *)bytes + done, size - done, offset + done, error);
        if (count < 0 || (done += (size_t)count) == size)
            return count >= 0;
    }
}

bool dp_store_fail(const char *action, const char *path, struct dp_error *error)
{
    const int code = errno;
    return DP_FAIL_CODE(error, code, "cannot %s %s: %s", action, path, strerror(code));
}

bool dp_store_fail_mkdir(const char *path, struct dp_error *error)
{
    return errno == ENOENT ? DP_FAIL_CODE(error, ENOENT, "cannot create %s: " DP_NO_PARENT, path)
                           : dp_store_fail("create", path, error);
}
