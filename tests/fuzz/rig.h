/* For the targets that read a file or a string. Each defines `parse`, which must succeed or give a cause. */
#pragma once

#include "base/os/files.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The input is both in the file and, up to its first NUL, in `text`. */
static bool parse(struct dp_heap *heap, const char *path, char *text, struct dp_error *error);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    struct dp_text text = {.heap = &heap};
    dp_text_append(&text, (const char *)bytes, size);
    const int file = memfd_create("input", 0);
    const bool is_written = dp_write_all(file, bytes, size);
    DP_ASSERT(is_written);
    struct dp_error error = {0};
    const bool is_parsed = parse(&heap, dp_format(&heap, "/proc/self/fd/%d", file), text.bytes, &error);
    DP_ASSERT(is_parsed || error.text[0]);
    close(file);
    dp_heap_release(&heap);
    return 0;
}
