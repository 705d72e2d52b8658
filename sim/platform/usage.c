/* The links that no route takes, and the disks that no job can use. Changing one could have no effect. This
 * looks at the file before any of it is checked. */
#include "platform/review.h"

#include "base/hash.h"

static const char *value_of(const struct dp_element *element, const char *attribute)
{
    const char *value = dp_attribute_of(element, attribute);
    return value ? value : "";
}

static bool is_shared(const struct dp_element *disk)
{
    for (size_t i = 0; i < disk->child_count; i++)
        if (strcmp(value_of(&disk->children[i], "id"), "doppel.role") == 0)
            return strcmp(value_of(&disk->children[i], "value"), "shared") == 0;
    return false;
}

/* Its local one is the first by name. */
static void note_disks(struct dp_review *review, const struct dp_element *host)
{
    const struct dp_element *first = NULL;
    for (size_t i = 0; i < host->child_count; i++) {
        const struct dp_element *disk = &host->children[i];
        if (!dp_element_is(disk, "disk") || is_shared(disk))
            continue;
        dp_map_put(&review->idle, (uintptr_t)disk, review);
        if (!first || strcmp(value_of(disk, "id"), value_of(first, "id")) < 0)
            first = disk;
    }
    if (first)
        dp_map_remove(&review->idle, (uintptr_t)first);
    review->hosts_with_disks += first != NULL;
}

static void note_uses(struct dp_review *review, const struct dp_element *element, struct dp_map *routed)
{
    const char *attributes = dp_element_is(element, "link_ctn")    ? "id"
                             : dp_element_is(element, "host_link") ? "up down"
                                                                   : "";
    for (char attribute[DP_LONGEST_KEYWORD + 1]; dp_next_name(&attributes, attribute);)
        dp_map_put(routed, dp_hash_add_text(0, value_of(element, attribute)), review);
    if (dp_element_is(element, "host"))
        note_disks(review, element);
    for (size_t i = 0; i < element->child_count; i++)
        note_uses(review, &element->children[i], routed);
}

/* Those of a SPLITDUPLEX link go by all three names. */
static void note_link(struct dp_review *review, const struct dp_element *link, const struct dp_map *routed)
{
    const char *id = value_of(link, "id");
    if (dp_map_get(routed, dp_hash_add_text(0, id)))
        return;
    const uint64_t names[] = {dp_hash_add_text(0, id),
                              dp_hash_add_text(0, dp_format(review->heap, "%s_UP", id)),
                              dp_hash_add_text(0, dp_format(review->heap, "%s_DOWN", id))};
    if (dp_map_get(routed, names[1]) || dp_map_get(routed, names[2]))
        return;
    dp_map_put(&review->idle, (uintptr_t)link, review);
    for (size_t i = 0; i < DP_COUNT_OF(names); i++)
        dp_map_put(&review->platform->idle_links, names[i], review->platform);
}

static void note_links(struct dp_review *review, const struct dp_element *element,
                       const struct dp_map *routed)
{
    if (dp_element_is(element, "link"))
        note_link(review, element, routed);
    for (size_t i = 0; i < element->child_count; i++)
        note_links(review, &element->children[i], routed);
}

void dp_review_usage(struct dp_review *review, const struct dp_element *root)
{
    struct dp_map routed = {.heap = review->heap};
    review->idle.heap = review->heap;
    review->platform->idle_links.heap = review->platform->heap;
    note_uses(review, root, &routed);
    note_links(review, root, &routed);
    dp_map_clear(&routed);
}

bool dp_is_idle(const struct dp_review *review, const struct dp_element *element)
{
    return dp_map_get(&review->idle, (uintptr_t)element);
}

bool dp_platform_link_is_idle(const struct dp_platform *platform, const char *name)
{
    return dp_map_get(&platform->idle_links, dp_hash_add_text(0, name));
}
