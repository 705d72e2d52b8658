/* Moving a part's bytes between memory and files, in pieces that stay in the cache while they are summed. */
#pragma once

#include "checkpoint/protocol/pace.h"
#include "checkpoint/storage/directories.h"

#include <nettle/sha2.h>

/* CRC-64/XZ, continued from `crc`, which starts at 0. */
uint64_t dp_crc(uint64_t crc, const void *bytes, size_t size);

/* An open file, read or written in order. */
struct dp_stream {
    const struct dp_checkpoint_dirs *dirs;
    struct dp_file *file;
    double weight;
    uint64_t offset;
    uint64_t crc;         /* of the bytes moved so far */
    struct dp_pace *pace; /* or null */
};

bool dp_stream_open(struct dp_stream *stream, const struct dp_checkpoint_dirs *dirs,
                    const struct dp_location *file, enum dp_access access, double weight,
                    struct dp_error *error);
bool dp_stream_read(struct dp_stream *stream, void *bytes, size_t size, struct dp_error *error);
bool dp_stream_write(struct dp_stream *stream, const void *bytes, size_t size, struct dp_error *error);

/* Harmless on a stream that is zeroed, closed, or failed to open. */
void dp_stream_close(struct dp_stream *stream);

struct dp_digest {
    uint8_t bytes[SHA256_DIGEST_SIZE];
};

/* One pass over a stretch of a file. */
struct dp_pass {
    const struct dp_location *from;
    uint64_t offset, size;
    double weight;
    const struct dp_location *to; /* null, or where to put a copy, which is durable in the shared tier */
    struct dp_digest *digest;     /* null, or where to put the SHA-256 */
    struct dp_pace *pace;         /* or null */
};

bool dp_run_pass(const struct dp_checkpoint_dirs *dirs, struct dp_pass pass, uint64_t *crc,
                 struct dp_error *error);
