/* Four patterns match a message: its own key, with or without each wildcard. So the index files a receive
 * under its one pattern and a message under all four, and a search looks under the other number. */
#include "message/endpoint/matching.h"

#include "base/hash.h"

enum { WILD_SOURCE = 1, WILD_TAG = 2, PATTERN_COUNT = 4 };

/* A search may pass over this many entries before it starts to file them. */
enum { SHORT_SCAN = 8 };

/* The cards under one hash form a ring, oldest first, and the index points at the oldest. */
struct card {
    struct dp_link ring;
    struct dp_match *entry;
};

struct dp_filing {
    uint64_t age; /* lower is older */
    struct card cards[];
};

static bool accepts(struct dp_match_key receive, struct dp_match_key message)
{
    return receive.context == message.context &&
           (receive.source == message.source || receive.source == DP_ANY_SOURCE) &&
           (receive.tag == message.tag || (receive.tag == DP_ANY_TAG && message.tag >= 0));
}

static bool matches(const struct dp_match_queue *queue, const struct dp_match *entry, struct dp_match_key key)
{
    return queue->holds_receives ? accepts(entry->key, key) : accepts(key, entry->key);
}

static uint64_t hash_of(struct dp_match_key key, int pattern)
{
    const uint32_t source = (uint32_t)(pattern & WILD_SOURCE ? DP_ANY_SOURCE : key.source);
    const uint32_t tag = (uint32_t)(pattern & WILD_TAG ? DP_ANY_TAG : key.tag);
    return dp_hash_add(key.context, (uint64_t)source << 32 | tag);
}

static int cards_per_entry(const struct dp_match_queue *queue)
{
    return queue->holds_receives ? 1 : PATTERN_COUNT;
}

static struct card *card_after(const struct card *card)
{
    return DP_CONTAINER_OF(card->ring.next, struct card, ring);
}

static void file(struct dp_match_queue *queue, struct dp_match *entry)
{
    const int count = cards_per_entry(queue);
    entry->filing = dp_alloc(queue->index.heap, sizeof *entry->filing + (size_t)count * sizeof(struct card));
    entry->filing->age = queue->filed_so_far++;
    for (int pattern = 0; pattern < count; pattern++) {
        const uint64_t hash = hash_of(entry->key, pattern);
        struct card *card = &entry->filing->cards[pattern];
        struct card *oldest = dp_map_get(&queue->index, hash);
        card->entry = entry;
        dp_list_init(&card->ring);
        if (oldest)
            dp_list_append(&oldest->ring, &card->ring);
        else
            dp_map_put(&queue->index, hash, card);
    }
    dp_list_remove(&entry->link);
    dp_list_append(&queue->filed, &entry->link);
}

void dp_match_unfile(struct dp_match_queue *queue, struct dp_match *entry)
{
    for (int pattern = 0; pattern < cards_per_entry(queue); pattern++) {
        const uint64_t hash = hash_of(entry->key, pattern);
        struct card *card = &entry->filing->cards[pattern];
        if (card_after(card) == card)
            dp_map_remove(&queue->index, hash);
        else if (dp_map_get(&queue->index, hash) == card)
            dp_map_put(&queue->index, hash, card_after(card));
        dp_list_remove(&card->ring);
    }
    dp_free(entry->filing);
    entry->filing = NULL;
}

static struct dp_match *search_ring(const struct dp_match_queue *queue, struct dp_match_key key, int pattern)
{
    const struct card *oldest = dp_map_get(&queue->index, hash_of(key, pattern));
    for (const struct card *card = oldest; card; card = card_after(card) == oldest ? NULL : card_after(card))
        if (matches(queue, card->entry, key))
            return card->entry;
    return NULL;
}

static struct dp_match *search_index(const struct dp_match_queue *queue, struct dp_match_key key)
{
    struct dp_match *oldest = NULL;
    for (int pattern = 0; pattern < PATTERN_COUNT / cards_per_entry(queue); pattern++) {
        struct dp_match *entry = search_ring(queue, key, pattern);
        if (entry && (!oldest || entry->filing->age < oldest->filing->age))
            oldest = entry;
    }
    return oldest;
}

static struct dp_match *entry_at(struct dp_link *link)
{
    return DP_CONTAINER_OF(link, struct dp_match, link);
}

struct dp_match *dp_match_search_all(struct dp_match_queue *queue, const struct dp_match_key *key)
{
    struct dp_match *filed = queue->index.count ? search_index(queue, *key) : NULL;
    if (filed)
        return filed;
    size_t passed = 0;
    DP_LIST_EACH (link, &queue->recent) {
        if (matches(queue, entry_at(link), *key))
            return entry_at(link);
        if (++passed > SHORT_SCAN)
            file(queue, entry_at(queue->recent.next));
    }
    return NULL;
}

struct dp_match *dp_match_next(const struct dp_match_queue *queue, const struct dp_match *entry)
{
    struct dp_link *link = entry ? entry->link.next : queue->filed.next;
    if (link == &queue->filed)
        link = queue->recent.next;
    return link == &queue->recent ? NULL : entry_at(link);
}

void dp_match_queue_init(struct dp_match_queue *queue, struct dp_heap *heap, bool holds_receives)
{
    *queue = (struct dp_match_queue){.index = {.heap = heap}, .holds_receives = holds_receives};
    dp_list_init(&queue->filed);
    dp_list_init(&queue->recent);
}
