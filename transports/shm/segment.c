#include "transports/shm/segment.h"

#include "base/text/units.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool reserve(int descriptor, size_t size)
{
    /* Going over this limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    while (fallocate(descriptor, 0, 0, (off_t)size) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

static bool map(struct dp_segment *segment, int descriptor, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        return false;
    *segment = (struct dp_segment){.memory = memory, .size = size};
    return true;
}

int dp_segment_create(struct dp_segment *segment, size_t size, struct dp_error *error)
{
    const int descriptor = memfd_create("doppel", MFD_CLOEXEC);
    if (descriptor >= 0 && reserve(descriptor, size) && map(segment, descriptor, size))
        return descriptor;
    const char *cause = strerror(errno);
    dp_error_set(error, "cannot reserve %s of shared memory: %s", dp_size_label((double)size).text, cause);
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

bool dp_segment_map(struct dp_segment *segment, int descriptor, struct dp_error *error)
{
    struct stat status;
    return (fstat(descriptor, &status) == 0 && map(segment, descriptor, (size_t)status.st_size)) ||
           DP_FAIL(error, "cannot map shared memory: %s", strerror(errno));
}

void dp_segment_unmap(struct dp_segment *segment)
{
    if (segment->memory)
        munmap(segment->memory, segment->size);
    *segment = (struct dp_segment){0};
}
