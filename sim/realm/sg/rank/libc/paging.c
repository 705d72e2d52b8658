#include "realm/sg/rank/libc/paging.h"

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

    /* A block in the heap is taken to lie on top of all that were in use when it came, and of the holes
     * between them if it is larger than those. Its place is the step in which it ends. */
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

static void extend(struct dp_paging *paging, size_t end, char *block, size_t size, bool is_blank)
{
    const size_t growth = end - paging->extent;
    DP_ASSERT(growth <= size);
    const size_t discarded = is_blank ? discard(block + size - growth, growth) : 0;
    /* The first time that the heap grows so far, so does the real one. */
    if (end <= paging->greatest_extent)
        paging->unfaulted += growth - discarded;
    else
        paging->greatest_extent = end;
    paging->extent = end;
    fault_spare_pages(paging);
}

static size_t top_of(const struct dp_paging *paging)
{
    const size_t held = paging->highest_place > 0 ? paging->places[paging->highest_place].end : 0;
    return held > paging->in_use ? held : paging->in_use;
}

static size_t occupy(struct dp_paging *paging, size_t end)
{
    const size_t index = FIRST_PLACE + end / STEP;
    while (paging->place_count <= index)
        DP_APPEND(paging->heap, paging->places, paging->place_count, (struct dp_place){0});
    struct dp_place *place = &paging->places[index];
    if (place->block_count++ == 0 || end > place->end)
        place->end = end;
    paging->highest_place = index > paging->highest_place ? index : paging->highest_place;
    return index;
}

static void vacate(struct dp_paging *paging, size_t place)
{
    paging->places[place].block_count--;
    while (paging->highest_place > 0 && paging->places[paging->highest_place].block_count == 0)
        paging->highest_place--;
}

size_t dp_paging_add(struct dp_paging *paging, void *block, size_t size, bool is_blank)
{
    const bool is_placed = size >= DP_LEAST_PLACED_BLOCK;
    size_t end = paging->in_use + size;
    if (is_placed && end > top_of(paging))
        end = top_of(paging) + size;
    if (is_placed && size >= paging->mmap_threshold && end > paging->extent) {
        if (is_blank)
            discard(block, size);
        return MAPPED;
    }
    paging->in_use += size;
    if (end > paging->extent)
        extend(paging, end, block, size, is_blank);
    return is_placed ? occupy(paging, end) : 0;
}

/* The room that glibc leaves at the top counts towards its threshold. */
static void trim(struct dp_paging *paging)
{
    const size_t top = top_of(paging);
    if (paging->extent > top + STEP && paging->extent + STEP - top >= paging->trim_threshold)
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
        vacate(paging, place);
    if (is_freed)
        trim(paging);
}
