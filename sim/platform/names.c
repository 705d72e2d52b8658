/* What a platform's elements declare, and what its routes refer to. */
#include "platform/review.h"

#include "base/hash.h"
#include "base/textfile.h"
#include "base/units.h"

#include <limits.h>

/* Hosts, routers and zones are all places, and share their names. */
enum space { PLACES, LINKS, ROUTES, BYPASSES, TRACES };

struct declaration {
    enum space space;
    const char *name;
    const struct dp_element *element;
};

static uint64_t key_of(enum space space, const char *name)
{
    return dp_hash_mix(dp_hash_add_text(space, name));
}

static const struct dp_element *declarer_of(const struct dp_review *review, enum space space,
                                            const char *name)
{
    const struct declaration *declaration = dp_map_get(&review->names, key_of(space, name));
    return declaration ? declaration->element : NULL;
}

static void record(struct dp_review *review, struct declaration declaration)
{
    struct declaration *kept = DP_NEW(review->heap, struct declaration);
    *kept = declaration;
    dp_map_put(&review->names, key_of(declaration.space, declaration.name), kept);
}

static bool declare(struct dp_review *review, enum space space, const char *name,
                    const struct dp_element *element)
{
    const struct dp_element *earlier = declarer_of(review, space, name);
    const bool hides_a_zone = earlier && dp_element_is(earlier, "zone") && dp_element_is(element, "host");
    if (earlier && !hides_a_zone)
        return DP_FAIL(review->error, "the name '%s' is a duplicate of the <%s> on line %ld; %s", name,
                       earlier->name, earlier->line,
                       earlier == element ? "mend the radical or the router_id"
                                          : "rename or remove one of them");
    record(review, (struct declaration){space, name, element});
    return true;
}

/* Rows of hosts */

static bool parse_range(char *text, int64_t *first, int64_t *last, struct dp_error *error)
{
    const char *start = strsep(&text, "-");
    return dp_parse_integer(start, 0, INT_MAX, first, error) &&
           dp_parse_integer(text ? text : start, *first, INT_MAX, last, error);
}

static bool count_hosts(struct dp_review *review, size_t count)
{
    review->host_count += count;
    return review->host_count <= DP_MOST_HOSTS ||
           DP_FAIL(review->error, "the platform has more hosts than the limit of %d", DP_MOST_HOSTS);
}

/* Counts the hosts before any is named, and writes the radical plainly. */
static bool check_radical(struct dp_review *review, struct dp_element *element)
{
    const char *given = dp_attribute_of(element, "radical");
    const struct dp_words ranges = dp_split(review->heap, given, ",");
    struct dp_text plain = {.heap = review->heap};
    for (size_t i = 0; i < ranges.count; i++) {
        int64_t first, last;
        if (!parse_range(ranges.items[i], &first, &last, review->error))
            return DP_FAIL_WITHIN(review->error, "radical=\"%.60s\" is not of the form 0-7,12", given);
        if (!count_hosts(review, (size_t)(last - first + 1)))
            return false;
        dp_text_print(&plain, "%s%d-%d", i ? "," : "", (int)first, (int)last);
    }
    dp_attribute_set(review->heap, element, "radical", plain.bytes);
    return plain.bytes || DP_FAIL(review->error, "the radical is empty; number the hosts, as in 0-7");
}

struct dp_words dp_hosts_of(struct dp_review *review, const struct dp_element *element)
{
    const char *radical = dp_attribute_of(element, "radical"), *id = dp_attribute_of(element, "id");
    struct dp_words hosts = {0};
    if (!radical) {
        dp_words_add(review->heap, &hosts, id, strlen(id));
        return hosts;
    }
    const char *prefix = dp_attribute_of(element, "prefix"), *suffix = dp_attribute_of(element, "suffix");
    const struct dp_words ranges = dp_split(review->heap, radical, ",");
    for (size_t i = 0; i < ranges.count; i++) {
        int64_t first = 0, last = -1;
        for (parse_range(ranges.items[i], &first, &last, review->error); first <= last; first++)
            DP_APPEND(review->heap, hosts.items, hosts.count,
                      dp_format(review->heap, "%s%d%s", prefix, (int)first, suffix));
    }
    return hosts;
}

/* How many hosts the shape has room for. The parameters are rows of numbers, between semicolons. */
static bool measure_shape(struct dp_review *review, const char *topology, const char *parameters,
                          double *room)
{
    const bool is_torus = strcmp(topology, "TORUS") == 0, is_tree = strcmp(topology, "FAT_TREE") == 0;
    const struct dp_words rows = dp_split(review->heap, parameters, ";");
    bool is_sound = rows.count == (is_torus ? 1 : 4);
    int64_t levels = 0, number = 0;
    *room = 1;
    for (size_t row = 0; is_sound && row < rows.count; row++) {
        const struct dp_words numbers = dp_split(review->heap, rows.items[row], ",");
        is_sound = is_torus || numbers.count == (is_tree ? (row ? (size_t)levels : 1) : (row < 3 ? 2 : 1));
        for (size_t i = 0; is_sound && i < numbers.count; i++) {
            is_sound = dp_parse_integer(numbers.items[i], 1, DP_MOST_HOSTS, &number, review->error);
            if (is_torus || (is_tree ? row == 1 : i == 0))
                *room *= (double)number;
        }
        levels = row == 0 ? number : levels;
    }
    return is_sound ||
           DP_FAIL(review->error, "topo_parameters=\"%.60s\" does not describe a %s; write it like %s",
                   parameters, topology,
                   is_torus  ? "4,4,2"
                   : is_tree ? "2;8,8;1,4;1,1"
                             : "4,1;2,1;4,1;2");
}

static bool check_shape(struct dp_review *review, struct dp_element *cluster, size_t host_count)
{
    const char *topology = dp_attribute_of(cluster, "topology");
    const char *parameters = dp_attribute_of(cluster, "topo_parameters");
    double room;
    if (!topology || strcmp(topology, "FLAT") == 0)
        return true;
    if (!measure_shape(review, topology, parameters ? parameters : "", &room))
        return false;
    if (room < (double)host_count)
        dp_review_doubt(review, cluster, DP_SUBJECT_NONE,
                        "only %.0f of the radical's %zu hosts fit the topo_parameters; make them agree", room,
                        host_count);
    return room <= (double)host_count ||
           DP_FAIL(review->error,
                   "the topo_parameters make %.0f hosts, but the radical has %zu; make them agree", room,
                   host_count);
}

static bool declare_router(struct dp_review *review, const struct dp_element *cluster)
{
    const char *topology = dp_attribute_of(cluster, "topology"),
               *name = dp_attribute_of(cluster, "router_id");
    if (topology && strcmp(topology, "FLAT") != 0)
        return true;
    if (!name || !*name)
        name = dp_format(review->heap, "%s%s_router%s", dp_attribute_of(cluster, "prefix"),
                         dp_attribute_of(cluster, "id"), dp_attribute_of(cluster, "suffix"));
    return declare(review, PLACES, name, cluster);
}

static bool declare_hosts(struct dp_review *review, struct dp_element *element)
{
    if (dp_attribute_of(element, "radical") ? !check_radical(review, element) : !count_hosts(review, 1))
        return false;
    review->has_unseen_links |= !dp_element_is(element, "host");
    const struct dp_words hosts = dp_hosts_of(review, element);
    for (size_t i = 0; i < hosts.count; i++)
        if (!declare(review, PLACES, hosts.items[i], element))
            return false;
    return !dp_element_is(element, "cluster") ||
           (check_shape(review, element, hosts.count) && declare_router(review, element));
}

/* Links and routes */

static bool is_split(const struct dp_element *link)
{
    const char *policy = dp_attribute_of(link, "sharing_policy");
    return policy && strcmp(policy, "SPLITDUPLEX") == 0;
}

struct dp_words dp_links_of(struct dp_review *review, const struct dp_element *element)
{
    const char *id = dp_is_among(element->name, "link backbone") ? dp_attribute_of(element, "id") : "";
    struct dp_words links = {0};
    dp_words_add(review->heap, &links, id, strlen(id));
    for (int i = 0; *id && is_split(element) && i < 2; i++) {
        const char *half = dp_format(review->heap, "%s_%s", id, i ? "DOWN" : "UP");
        dp_words_add(review->heap, &links, half, strlen(half));
    }
    return links;
}

static bool declare_links(struct dp_review *review, const struct dp_element *element)
{
    const struct dp_words links = dp_links_of(review, element);
    for (size_t i = 0; i < links.count; i++)
        if (!declare(review, LINKS, links.items[i], element))
            return false;
    return true;
}

static bool may_be_made_up(const struct dp_review *review, const char *link)
{
    return strstr(link, "loopback") ||
           (review->has_unseen_links &&
            (strstr(link, "link") || strstr(link, "_backbone") || strstr(link, "limiter")));
}

static bool check_declared(struct dp_review *review, enum space space, const char *name)
{
    if (declarer_of(review, space, name) || (space == LINKS && may_be_made_up(review, name)))
        return true;
    struct dp_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < review->names.capacity; i++) {
        const struct declaration *declaration = review->names.slots[i].value;
        if (declaration && declaration->space == space)
            dp_suggest(&suggestion, declaration->name);
    }
    return DP_FAIL(review->error, "no %s is called '%s'%s; declare it or mend the name",
                   space == LINKS    ? "link"
                   : space == TRACES ? "trace"
                                     : "host, router or zone",
                   name, suggestion.hint);
}

static bool check_hop(struct dp_review *review, const struct dp_element *hop)
{
    const char *id = dp_attribute_of(hop, "id"), *direction = dp_attribute_of(hop, "direction");
    const struct dp_element *link = declarer_of(review, LINKS, id);
    if (!link)
        return check_declared(review, LINKS, id);
    const bool has_two_ways = is_split(link) && strcmp(id, dp_attribute_of(link, "id")) == 0;
    if (has_two_ways == (direction && strcmp(direction, "NONE") != 0))
        return true;
    return DP_FAIL(review->error, "link '%s' is %s", id,
                   has_two_ways ? "SPLITDUPLEX; give its direction, UP or DOWN"
                                : "not SPLITDUPLEX; leave out the direction");
}

static bool declare_way(struct dp_review *review, const struct dp_element *route, const char *from,
                        const char *to)
{
    const char *name = dp_format(review->heap, "%s\n%s", from, to);
    const enum space space = dp_has_prefix(route->name, "bypass") ? BYPASSES : ROUTES;
    const struct dp_element *earlier = declarer_of(review, space, name);
    if (earlier && earlier != route)
        return DP_FAIL(review->error,
                       "the route from '%s' to '%s' is a duplicate of that on line %ld; remove one, or give "
                       "symmetrical=\"NO\" to two that go opposite ways",
                       from, to, earlier->line);
    record(review, (struct declaration){space, name, route});
    return true;
}

/* Those of the attributes that the element has. */
static bool check_references(struct dp_review *review, const struct dp_element *element, enum space space,
                             const char *attributes)
{
    for (char attribute[DP_LONGEST_KEYWORD + 1]; dp_next_name(&attributes, attribute);) {
        const char *name = dp_attribute_of(element, attribute);
        if (name && !check_declared(review, space, name))
            return false;
    }
    return true;
}

static bool declare_route(struct dp_review *review, const struct dp_element *route,
                          const struct dp_element *zone)
{
    const char *from = dp_attribute_of(route, "src"), *to = dp_attribute_of(route, "dst");
    const char *symmetry = dp_attribute_of(route, "symmetrical");
    const bool is_one_way = dp_has_prefix(route->name, "bypass") || (symmetry && strcmp(symmetry, "NO") == 0);
    if (!check_references(review, route, PLACES, "src dst gw_src gw_dst"))
        return false;
    return !dp_is_among(dp_attribute_of(zone, "routing"), DP_LISTED_ROUTINGS) ||
           (declare_way(review, route, from, to) && (is_one_way || declare_way(review, route, to, from)));
}

bool dp_review_names(struct dp_review *review, struct dp_element *element, const struct dp_element *parent)
{
    if (dp_is_among(element->name, "zone cluster router") &&
        !declare(review, PLACES, dp_attribute_of(element, "id"), element))
        return false;
    if (dp_is_among(element->name, "host peer cluster cabinet"))
        return declare_hosts(review, element);
    if (dp_is_among(element->name, "link backbone"))
        return declare_links(review, element);
    if (dp_is_among(element->name, "route zoneRoute bypassRoute bypassZoneRoute"))
        return declare_route(review, element, parent);
    if (dp_element_is(element, "host_link"))
        return check_references(review, element, PLACES, "id") &&
               check_references(review, element, LINKS, "up down");
    if (dp_element_is(element, "trace"))
        return declare(review, TRACES, dp_attribute_of(element, "id"), element);
    if (dp_element_is(element, "trace_connect"))
        return check_references(review, element, TRACES, "trace");
    return !dp_element_is(element, "link_ctn") || check_hop(review, element);
}
