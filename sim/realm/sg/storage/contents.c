#include "realm/sg/storage/contents.h"

#include "base/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { CHUNK_SIZE = 64 * 1024 };

struct dp_chunk {
    size_t sharers;
    size_t length;        /* the rest reads as zeros */
    unsigned char *bytes; /* null if it is spilled */
    uint64_t slot;
};

static const unsigned char zeros[CHUNK_SIZE];

void dp_chunk_pool_close(struct dp_chunk_pool *pool)
{
    if (pool->spill >= 0)
        close(pool->spill);
    dp_free(pool->free_slots);
}

static bool seek(const struct dp_chunk_pool *pool, const struct dp_chunk *chunk, size_t offset)
{
    return lseek(pool->spill, (off_t)(chunk->slot * CHUNK_SIZE + offset), SEEK_SET) >= 0;
}

/* The number of bytes, which is less than `size` only at the end of the file; or -1. */
static ssize_t read_fully(int descriptor, unsigned char *bytes, size_t size)
{
    size_t done = 0;
    for (ssize_t length = 1; done < size && length > 0; done += (size_t)length)
        if ((length = TEMP_FAILURE_RETRY(read(descriptor, bytes + done, size - done))) < 0)
            return -1;
    return (ssize_t)done;
}

static bool read_chunk(const struct dp_chunk_pool *pool, const struct dp_chunk *chunk, size_t offset,
                       unsigned char *bytes, size_t size)
{
    const size_t held = chunk && chunk->length > offset ? MIN(size, chunk->length - offset) : 0;
    memset(bytes + held, 0, size - held);
    if (held > 0 && !chunk->bytes)
        return seek(pool, chunk, offset) && read_fully(pool->spill, bytes, held) == (ssize_t)held;
    if (held > 0)
        memcpy(bytes, chunk->bytes + offset, held);
    return true;
}

static void drop_chunk(struct dp_chunk_pool *pool, struct dp_chunk *chunk)
{
    if (!chunk || --chunk->sharers > 0)
        return;
    if (chunk->bytes)
        pool->memory_used -= chunk->length;
    else
        DP_APPEND(NULL, pool->free_slots, pool->free_count, chunk->slot);
    dp_free(chunk->bytes);
    dp_free(chunk);
}

/* It is empty, with room for `room` bytes. */
static struct dp_chunk *new_chunk(struct dp_chunk_pool *pool, size_t room)
{
    const bool spills = pool->memory_used >= pool->memory_limit;
    if (spills && pool->spill < 0 && (pool->spill = dp_open_nameless_file()) < 0)
        return NULL;
    struct dp_chunk *chunk = DP_NEW(NULL, struct dp_chunk);
    chunk->sharers = 1;
    if (!spills)
        chunk->bytes = dp_resize(NULL, NULL, room);
    else
        chunk->slot = pool->free_count > 0 ? pool->free_slots[--pool->free_count] : pool->slot_count++;
    return chunk;
}

/* `offset` is within the chunk's length, or at its end. */
static bool put_bytes(struct dp_chunk_pool *pool, struct dp_chunk *chunk, size_t offset, const void *bytes,
                      size_t size)
{
    const size_t length = MAX(chunk->length, offset + size);
    if (chunk->bytes) {
        if (length > chunk->length)
            chunk->bytes = dp_resize(NULL, chunk->bytes, length);
        pool->memory_used += length - chunk->length;
        memcpy(chunk->bytes + offset, bytes, size);
    } else if (!seek(pool, chunk, offset) || !dp_write_all(pool->spill, bytes, size)) {
        return false;
    }
    chunk->length = length;
    return true;
}

/* Replaces a chunk by an unshared one with its first `length` bytes. */
static bool rewrite_chunk(struct dp_chunk_pool *pool, struct dp_chunk **chunk, size_t length)
{
    unsigned char *kept = dp_resize(NULL, NULL, length);
    struct dp_chunk *fresh = read_chunk(pool, *chunk, 0, kept, length) ? new_chunk(pool, length) : NULL;
    const bool is_done = fresh && put_bytes(pool, fresh, 0, kept, length);
    drop_chunk(pool, is_done ? *chunk : fresh);
    if (is_done)
        *chunk = fresh;
    dp_free(kept);
    return is_done;
}

static bool write_chunk(struct dp_chunk_pool *pool, struct dp_chunk **chunk, size_t offset, const void *bytes,
                        size_t size)
{
    if (!*chunk)
        *chunk = new_chunk(pool, offset + size);
    if (!*chunk)
        return false;
    if ((*chunk)->sharers > 1) {
        const size_t length = (*chunk)->length;
        if (!rewrite_chunk(pool, chunk, offset + size >= length ? MIN(offset, length) : length))
            return false;
    }
    const size_t length = (*chunk)->length;
    return (offset <= length || put_bytes(pool, *chunk, length, zeros, offset - length)) &&
           put_bytes(pool, *chunk, offset, bytes, size);
}

bool dp_contents_read(const struct dp_chunk_pool *pool, const struct dp_contents *contents, uint64_t offset,
                      void *bytes, size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        const size_t index = (offset + done) / CHUNK_SIZE, start = (offset + done) % CHUNK_SIZE;
        const struct dp_chunk *chunk = index < contents->chunk_count ? contents->chunks[index] : NULL;
        piece = MIN(size - done, CHUNK_SIZE - start);
        if (!read_chunk(pool, chunk, start, (unsigned char *)bytes + done, piece))
            return false;
    }
    return true;
}

bool dp_contents_write(struct dp_chunk_pool *pool, struct dp_contents *contents, uint64_t offset,
                       const void *bytes, size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        const size_t index = (offset + done) / CHUNK_SIZE, start = (offset + done) % CHUNK_SIZE;
        while (contents->chunk_count <= index)
            DP_APPEND(NULL, contents->chunks, contents->chunk_count, NULL);
        piece = MIN(size - done, CHUNK_SIZE - start);
        if (!write_chunk(pool, &contents->chunks[index], start, (const unsigned char *)bytes + done, piece))
            return false;
        contents->size = MAX(contents->size, offset + done + piece);
    }
    return true;
}

bool dp_contents_resize(struct dp_chunk_pool *pool, struct dp_contents *contents, uint64_t size)
{
    const size_t last = size / CHUNK_SIZE, tail = size % CHUNK_SIZE;
    if (tail > 0 && last < contents->chunk_count && contents->chunks[last] &&
        contents->chunks[last]->length > tail && !rewrite_chunk(pool, &contents->chunks[last], tail))
        return false;
    while (contents->chunk_count > last + (tail > 0))
        drop_chunk(pool, contents->chunks[--contents->chunk_count]);
    contents->size = size;
    return true;
}

void dp_contents_clear(struct dp_chunk_pool *pool, struct dp_contents *contents)
{
    dp_contents_resize(pool, contents, 0);
    dp_free(contents->chunks);
    contents->chunks = NULL;
}

void dp_contents_copy(struct dp_chunk_pool *pool, struct dp_contents *to, const struct dp_contents *from)
{
    dp_contents_clear(pool, to);
    to->size = from->size;
    for (size_t i = 0; i < from->chunk_count; i++) {
        DP_APPEND(NULL, to->chunks, to->chunk_count, from->chunks[i]);
        if (from->chunks[i])
            from->chunks[i]->sharers++;
    }
}

bool dp_contents_import(struct dp_chunk_pool *pool, struct dp_contents *contents, const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    unsigned char *buffer = dp_resize(NULL, NULL, CHUNK_SIZE);
    ssize_t length;
    while ((length = read_fully(descriptor, buffer, CHUNK_SIZE)) > 0 &&
           dp_contents_write(pool, contents, contents->size, buffer, (size_t)length))
        continue;
    if (length != 0)
        dp_contents_clear(pool, contents);
    dp_free(buffer);
    close(descriptor);
    return length == 0;
}

bool dp_contents_export(const struct dp_chunk_pool *pool, const struct dp_contents *contents,
                        const char *path)
{
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return false;
    unsigned char *buffer = dp_resize(NULL, NULL, CHUNK_SIZE);
    bool is_done = true;
    for (uint64_t offset = 0; is_done && offset < contents->size; offset += CHUNK_SIZE) {
        const size_t piece = MIN(contents->size - offset, CHUNK_SIZE);
        is_done = dp_contents_read(pool, contents, offset, buffer, piece) &&
                  dp_write_all(descriptor, buffer, piece);
    }
    dp_free(buffer);
    return close(descriptor) == 0 && is_done;
}

bool dp_contents_equal(const struct dp_chunk_pool *pool, const struct dp_contents *one,
                       const struct dp_contents *other)
{
    unsigned char *left = dp_resize(NULL, NULL, 2 * CHUNK_SIZE), *right = left + CHUNK_SIZE;
    bool are_equal = one->size == other->size;
    for (uint64_t offset = 0; are_equal && offset < one->size; offset += CHUNK_SIZE) {
        const size_t piece = MIN(one->size - offset, CHUNK_SIZE);
        are_equal = dp_contents_read(pool, one, offset, left, piece) &&
                    dp_contents_read(pool, other, offset, right, piece) && memcmp(left, right, piece) == 0;
    }
    dp_free(left);
    return are_equal;
}
