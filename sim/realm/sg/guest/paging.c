#include "realm/sg/guest/paging.h"

#include "base/error.h"

#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* glibc's: both thresholds at the start, and the room that it leaves at the top. */
    STEP = 128 * 1024,

    /* A block in the heap is taken to lie on top of all that were in use when it came. Its place is the step
     * in which it ends. */
    MAPPED = 1,
    FIRST_PLACE = 2,

    FEWEST_PAGES_TO_DISCARD = 4,
};

void dp_paging_tune(struct dp_paging *paging, int parameter, int value)
{
    if (parameter == M_TRIM_THRESHOLD)
        paging->trim_threshold = (size_t)value;
    else if (parameter == M_MMAP_THRESHOLD)
        paging->mmap_threshold = (size_t)value;
    else if (parameter == M_MMAP_MAX)
        paging->mmap_threshold = value == 0 ? SIZE_MAX : paging->mmap_threshold;
    else
        return;
    paging->is_tuned = true;
}

static void tune_from(struct dp_paging *paging, const char *variable, int parameter)
{
    const char *text = getenv(variable);
    const long value = text ? strtol(text, NULL, 0) : 0;
    if (text)
        dp_paging_tune(paging, parameter, value < INT_MAX ? (int)value : INT_MAX);
}

bool dp_paging_init(struct dp_paging *paging, struct dp_heap *heap)
{
    *paging =
        (struct dp_paging){.heap = heap, .mmap_threshold = STEP, .trim_threshold = STEP, .extent = STEP};
    tune_from(paging, "MALLOC_TRIM_THRESHOLD_", M_TRIM_THRESHOLD);
    tune_from(paging, "MALLOC_MMAP_THRESHOLD_", M_MMAP_THRESHOLD);
    tune_from(paging, "MALLOC_MMAP_MAX_", M_MMAP_MAX);
    return dlsym(RTLD_DEFAULT, "malloc") == dlsym(RTLD_DEFAULT, "__libc_malloc");
}

/* Returns the bytes that will fault when the program touches them. */
static size_t discard(void *start, size_t size)
{
    const size_t page = (size_t)getpagesize();
    const uintptr_t first = ((uintptr_t)start + page - 1) & -page, end = ((uintptr_t)start + size) & -page;
    if (size < FEWEST_PAGES_TO_DISCARD * page || madvise((void *)first, end - first, MADV_DONTNEED) != 0)
        return 0;
    return end - first;
}

static void fault_spare_pages(struct dp_paging *paging)
{
    static char spare[STEP];
    for (; paging->unfaulted >= STEP; paging->unfaulted -= STEP) {
        discard(spare, STEP);
        for (volatile char *byte = spare; byte < spare + STEP; byte += getpagesize())
            *byte = 1;
    }
}

static void extend(struct dp_paging *paging, char *block, size_t size, bool is_blank)
{
    const size_t growth = paging->in_use - paging->extent;
    DP_ASSERT(growth <= size);
    const size_t discarded = is_blank ? discard(block + size - growth, growth) : 0;
    /* The first time that the heap grows so far, so does the real one. */
    if (paging->in_use <= paging->greatest_extent)
        paging->unfaulted += growth - discarded;
    else
        paging->greatest_extent = paging->in_use;
    paging->extent = paging->in_use;
    fault_spare_pages(paging);
}

size_t dp_paging_add(struct dp_paging *paging, void *block, size_t size, bool is_blank)
{
    if (size >= paging->mmap_threshold && size >= DP_LEAST_PLACED_BLOCK &&
        paging->in_use + size > paging->extent) {
        if (is_blank)
            discard(block, size);
        return MAPPED;
    }
    paging->in_use += size;
    if (paging->in_use > paging->extent)
        extend(paging, block, size, is_blank);
    if (size < DP_LEAST_PLACED_BLOCK)
        return 0;
    const size_t place = FIRST_PLACE + paging->in_use / STEP;
    while (paging->place_count <= place)
        DP_APPEND(paging->heap, paging->block_counts, paging->place_count, 0);
    paging->block_counts[place]++;
    paging->highest_place = place > paging->highest_place ? place : paging->highest_place;
    return place;
}

static void trim(struct dp_paging *paging)
{
    while (paging->highest_place > FIRST_PLACE && paging->block_counts[paging->highest_place] == 0)
        paging->highest_place--;
    const size_t held =
        paging->highest_place > FIRST_PLACE ? (paging->highest_place - FIRST_PLACE) * STEP : 0;
    const size_t top = held > paging->in_use ? held : paging->in_use;
    if (paging->extent > top + STEP && paging->extent - top >= paging->trim_threshold)
        paging->extent = top + STEP;
}

void dp_paging_remove(struct dp_paging *paging, size_t place, size_t size, bool is_freed)
{
    if (place == MAPPED) {
        if (is_freed && !paging->is_tuned && size >= paging->mmap_threshold &&
            size < DP_GREATEST_MMAP_THRESHOLD) {
            paging->mmap_threshold = size + 1;
            paging->trim_threshold = 2 * size;
        }
        return;
    }
    paging->in_use -=
        size < paging->in_use ? size : paging->in_use; /* a library may have resized it unseen */
    if (place > 0)
        paging->block_counts[place]--;
    if (is_freed)
        trim(paging);
}
