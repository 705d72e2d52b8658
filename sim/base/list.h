/* Intrusive, circular, doubly linked lists. A list is a link that belongs to no item. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DP_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define DP_CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

struct dp_link {
    struct dp_link *next, *previous;
};

/* The body may remove `link`, but no other item. */
#define DP_LIST_EACH(link, list)                                                         \
    for (struct dp_link *link = (list)->next, *link##_next = link->next; link != (list); \
         link = link##_next, link##_next = link->next)

static inline void dp_list_init(struct dp_link *list)
{
    list->next = list->previous = list;
}

static inline bool dp_list_is_empty(const struct dp_link *list)
{
    return list->next == list;
}

static inline void dp_list_append(struct dp_link *list, struct dp_link *link)
{
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

/* Leaves `link` as an empty list, so removing it again is harmless. */
static inline void dp_list_remove(struct dp_link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    dp_list_init(link);
}
