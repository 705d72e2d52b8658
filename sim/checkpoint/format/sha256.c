#include "checkpoint/format/sha256.h"

#include <dlfcn.h>
#include <openssl/macros.h>
#include <openssl/opensslv.h>
#include <string.h>

/* ISO C has no cast from dlsym's result to a function pointer. */
static bool find(void *library, const char *name, void *function_pointer)
{
    void *symbol = dlsym(library, name);
    memcpy(function_pointer, &symbol, sizeof symbol);
    return symbol != NULL;
}

bool dp_sha256_load(struct dp_sha256 *sha256, struct dp_error *error)
{
    void *library = dlopen("libcrypto.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION), RTLD_LAZY | RTLD_LOCAL);
    return (library && find(library, "SHA256_Init", &sha256->init) &&
            find(library, "SHA256_Update", &sha256->update) &&
            find(library, "SHA256_Final", &sha256->final)) ||
           DP_FAIL(error, "chksum needs OpenSSL's libcrypto: %s", dlerror());
}
