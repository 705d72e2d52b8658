#include "base/heap.h"

#include "base/error.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

struct block {
    struct dp_link link;
    alignas(max_align_t) unsigned char memory[];
};

static void *adopt(struct dp_heap *heap, struct block *block)
{
    if (!block)
        return NULL;
    if (heap)
        dp_list_append(&heap->blocks, &block->link);
    else
        dp_list_init(&block->link);
    return block->memory;
}

static struct block *disown(void *memory)
{
    if (!memory)
        return NULL;
    struct block *block = DP_CONTAINER_OF(memory, struct block, memory);
    dp_list_remove(&block->link);
    return block;
}

static bool is_possible(size_t size)
{
    return size <= PTRDIFF_MAX - sizeof(struct block);
}

static bool is_limited(unsigned resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static void *required(void *memory, size_t size)
{
    if (!memory) {
        dp_say("out of memory: %zu more bytes were needed%s", size,
               is_limited(RLIMIT_AS)     ? ", under the memory limit (ulimit -v)"
               : is_limited(RLIMIT_DATA) ? ", under the memory limit (ulimit -d)"
                                         : "");
        _exit(EXIT_FAILURE);
    }
    return memory;
}

void dp_heap_init(struct dp_heap *heap)
{
    dp_list_init(&heap->blocks);
}

void dp_heap_release(struct dp_heap *heap)
{
    DP_LIST_EACH (link, &heap->blocks)
        free(DP_CONTAINER_OF(link, struct block, link));
    dp_heap_init(heap);
}

void *dp_try_alloc(struct dp_heap *heap, size_t size)
{
    return is_possible(size) ? adopt(heap, malloc(sizeof(struct block) + size)) : NULL;
}

void *dp_alloc(struct dp_heap *heap, size_t size)
{
    return memset(required(dp_try_alloc(heap, size), size), 0, size);
}

void *dp_resize(struct dp_heap *heap, void *memory, size_t size)
{
    struct block *block = is_possible(size) ? realloc(disown(memory), sizeof *block + size) : NULL;
    return required(adopt(heap, block), size);
}

void dp_free(void *memory)
{
    free(disown(memory));
}

void *dp_grow(struct dp_heap *heap, void *items, size_t count, size_t item_size)
{
    /* The capacity is the count rounded up to a power of two, so it need not be stored. */
    const bool is_full = (count & (count - 1)) == 0;
    return is_full ? dp_resize(heap, items, (count ? 2 * count : 1) * item_size) : items;
}
