#include "runtime/supervisor/directory.h"

#include "base/hash.h"
#include "base/text/text.h"

#include <string.h>

struct entry {
    struct entry *next; /* with the same hash */
    char *key;
    char *text; /* null once withdrawn */
};

void dp_directory_init(struct dp_directory *directory)
{
    dp_heap_init(&directory->heap);
    directory->entries = (struct dp_map){.heap = &directory->heap};
}

void dp_directory_clear(struct dp_directory *directory)
{
    dp_heap_release(&directory->heap);
    dp_directory_init(directory);
}

static struct entry *find(const struct dp_directory *directory, const char *key)
{
    struct entry *entry = dp_map_get(&directory->entries, dp_hash_add_text(0, key));
    while (entry && strcmp(entry->key, key) != 0)
        entry = entry->next;
    return entry;
}

bool dp_directory_publish(struct dp_directory *directory, const char *key, const char *text)
{
    struct entry *entry = find(directory, key);
    if (!entry) {
        const uint64_t hash = dp_hash_add_text(0, key);
        entry = DP_NEW(&directory->heap, struct entry);
        *entry =
            (struct entry){dp_map_get(&directory->entries, hash), dp_copy_text(&directory->heap, key), NULL};
        dp_map_put(&directory->entries, hash, entry);
    }
    if (entry->text)
        return false;
    entry->text = dp_copy_text(&directory->heap, text ? text : "");
    return true;
}

const char *dp_directory_lookup(const struct dp_directory *directory, const char *key)
{
    const struct entry *entry = find(directory, key);
    return entry ? entry->text : NULL;
}

void dp_directory_withdraw(struct dp_directory *directory, const char *key)
{
    struct entry *entry = find(directory, key);
    if (entry) {
        dp_free(entry->text);
        entry->text = NULL;
    }
}
