/* Reads --host, --hostfile and --slots. */
#include "base/text/hostlist.h"
#include "base/text/textfile.h"
#include "base/text/units.h"
#include "runtime/launch/options.h"

#include <string.h>
#include <strings.h>

enum { LARGEST_HOSTFILE = 256 << 20 };

static bool parse_slot_count(const char *word, int *slots, struct dp_error *error)
{
    int64_t parsed;
    if (!dp_parse_integer(word, 0, DP_MOST_RANKS, &parsed, error))
        return DP_FAIL_WITHIN(error, "slots");
    *slots = (int)parsed;
    return true;
}

/* Each name may end in ":SLOTS", and otherwise has `slots`. */
static bool add_hosts(struct dp_heap *heap, struct dp_host_entries *entries, const char *list, int slots,
                      struct dp_error *error)
{
    struct dp_words names = {0};
    if (!dp_hostlist_expand(heap, list, DP_MOST_RANKS, &names, error))
        return false;
    if (entries->count + names.count > DP_MOST_RANKS)
        return DP_FAIL(error, "there are more than %d names", DP_MOST_RANKS);
    for (size_t i = 0; i < names.count; i++) {
        char *user_end = strchr(names.items[i], '@'), *name = user_end ? user_end + 1 : names.items[i];
        struct dp_host_entry entry = {.name = name, .slots = slots};
        char *colon = strchr(name, ':');
        if (colon == entry.name)
            return DP_FAIL(error, "'%s' names no host", entry.name);
        if (colon && !parse_slot_count(colon + 1, &entry.slots, error))
            return DP_FAIL_WITHIN(error, "'%s'", entry.name);
        if (colon)
            *colon = '\0';
        DP_APPEND(heap, entries->items, entries->count, entry);
    }
    return true;
}

bool dp_parse_hosts(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    return add_hosts(options->heap, field, value, DP_UNCOUNTED, error);
}

static bool refuse_key(const char *key, struct dp_error *error)
{
    struct dp_suggestion suggestion = {.typed = key};
    dp_suggest(&suggestion, "slots");
    dp_suggest(&suggestion, "max_slots");
    return DP_FAIL(error, "'%s' is neither slots=N nor max_slots=N%s", key,
                   suggestion.distance ? suggestion.hint : "");
}

static bool add_line(struct dp_heap *heap, struct dp_host_entries *entries, char *line,
                     struct dp_error *error)
{
    line[strcspn(line, "#")] = '\0';
    const struct dp_words words = dp_split(heap, line, " \t\r=");
    int slots = DP_UNCOUNTED, most = DP_UNCOUNTED;
    for (size_t i = 1; i < words.count; i += 2) {
        const char *key = words.items[i];
        const bool is_most = strcasecmp(key, "max_slots") == 0 || strcasecmp(key, "max-slots") == 0;
        const char *lower = dp_lower_case(dp_copy_text(heap, key));
        if (dp_is_among(lower, "user username port ifhn") && i + 1 < words.count) /* how to reach the host */
            continue;
        if ((!is_most && !dp_is_among(lower, "slots cpu count")) || i + 1 == words.count)
            return refuse_key(key, error);
        if (!parse_slot_count(words.items[i + 1], is_most ? &most : &slots, error))
            return false;
    }
    if (most != DP_UNCOUNTED && slots > most)
        return DP_FAIL(error, "slots=%d is above max_slots=%d", slots, most);
    const size_t first = entries->count;
    if (words.count > 0 &&
        !add_hosts(heap, entries, words.items[0], slots == DP_UNCOUNTED ? most : slots, error))
        return false;
    for (size_t i = first; most != DP_UNCOUNTED && i < entries->count; i++)
        entries->items[i].most = most;
    return true;
}

bool dp_parse_hostfile(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    char *rest = dp_read_lines(options->heap, value, LARGEST_HOSTFILE, error);
    if (!rest)
        return false;
    struct dp_host_entries entries = {0};
    for (int number = 1; rest; number++)
        if (!add_line(options->heap, &entries, strsep(&rest, "\n"), error))
            return DP_FAIL_WITHIN(error, "%s:%d", value, number);
    *(struct dp_host_entries *)field = entries;
    return entries.count > 0 || DP_FAIL(error, "%s names no host", value);
}

bool dp_parse_slots(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    struct dp_slot_counts counts = {0};
    for (char *rest = dp_copy_text(options->heap, value); rest;) {
        int slots;
        if (!parse_slot_count(strsep(&rest, ","), &slots, error))
            return false;
        DP_APPEND(options->heap, counts.items, counts.count, slots);
    }
    *(struct dp_slot_counts *)field = counts;
    return true;
}
