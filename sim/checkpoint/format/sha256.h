/* SHA-256, for VeloC's checksum files. libcrypto is loaded on demand: few jobs need it, and linking it would
 * slow the start of all. */
#pragma once

#include "base/error.h"

#include <openssl/sha.h>

/* libcrypto's plain calls, which allocate nothing: a simulated rank may be killed between any two. */
struct dp_sha256 {
    int (*init)(SHA256_CTX *context);
    int (*update)(SHA256_CTX *context, const void *bytes, size_t size);
    int (*final)(unsigned char *digest, SHA256_CTX *context);
};

struct dp_digest {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
};

bool dp_sha256_load(struct dp_sha256 *sha256, struct dp_error *error);
