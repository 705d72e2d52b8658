/* The elements and attributes that SimGrid 3.32 knows, and how older files come to them. */
#include "platform/review.h"

#include "base/text/textfile.h"
#include "base/text/units.h"

#include <strings.h>

#define ZONES "platform zone"
#define ROUTES "route zoneRoute bypassRoute bypassZoneRoute"
#define GATEWAY_ROUTE "src dst gw_src gw_dst"
#define ROW_OF_HOSTS "id radical speed bw lat"

static const struct rule {
    const char *name, *parents, *required, *optional;
} rules[] = {
    {"config", "platform", "", "id"},
    {"prop", "config zone host link cluster disk", "id value", ""},
    {"zone", ZONES, "id routing", ""},
    {"cluster", ZONES, ROW_OF_HOSTS,
     "prefix suffix core sharing_policy topology topo_parameters bb_bw bb_lat bb_sharing_policy router_id "
     "limiter_link loopback_bw loopback_lat speed_file state_file"},
    {"cabinet", "zone", ROW_OF_HOSTS, "prefix suffix"},
    {"peer", "zone", "id speed bw_in bw_out", "lat coordinates speed_file state_file"},
    {"host", "zone", "id speed", "core speed_file state_file coordinates pstate state availability"},
    {"disk", "host", "read_bw write_bw", "id"},
    {"router", "zone", "id", "coordinates"},
    {"link", "zone", "id bandwidth", "latency bandwidth_file latency_file state_file sharing_policy state"},
    {"backbone", "zone", "id bandwidth latency", ""},
    {"host_link", "zone", "id up down", ""},
    {"route", "zone", "src dst", "symmetrical"},
    {"zoneRoute", "zone", GATEWAY_ROUTE, "symmetrical"},
    {"bypassRoute", "zone", "src dst", ""},
    {"bypassZoneRoute", "zone", GATEWAY_ROUTE, ""},
    {"link_ctn", ROUTES, "id", "direction"},
    {"trace", ZONES, "id periodicity", "file"},
    {"trace_connect", ZONES, "trace element", "kind"},
};

static const char useless_elements[] = "actor process random gpu";
static const char storage_elements[] = "storage storage_type mount mstorage";

static const struct choice {
    const char *attribute, *values;
} choices[] = {
    {"routing", "Full Floyd Dijkstra DijkstraCache None Vivaldi Cluster Wifi"},
    {"sharing_policy", "SHARED SPLITDUPLEX FATPIPE WIFI"},
    {"bb_sharing_policy", "SHARED FATPIPE"},
    {"topology", "FLAT TORUS FAT_TREE DRAGONFLY"},
    {"state", "ON OFF"},
    {"symmetrical", "YES NO"},
    {"direction", "UP DOWN NONE"},
    {"kind", "HOST_AVAIL SPEED LINK_AVAIL BANDWIDTH LATENCY"},
};

/* Of elements, attributes and choices. No word is two of those. */
static const char *modern(const char *name)
{
    static const char *const renamings[][2] = {
        {"AS", "zone"},
        {"ASroute", "zoneRoute"},
        {"bypassASroute", "bypassZoneRoute"},
        {"power", "speed"},
        {"availability_file", "speed_file"},
        {"POWER", "SPEED"},
        {"FULLDUPLEX", "SPLITDUPLEX"},
    };
    for (size_t i = 0; i < DP_COUNT_OF(renamings); i++)
        if (strcmp(name, renamings[i][0]) == 0)
            return renamings[i][1];
    return name;
}

bool dp_review_version(struct dp_review *review, struct dp_element *root)
{
    const char *text = dp_attribute_of(root, "version");
    double version = dp_element_is(root, "platform_description") ? 1 : 4;
    if (version > 1 && !dp_element_is(root, "platform"))
        return DP_FAIL(review->error, "this is not a platform: it starts with <%s>", root->name);
    if (!dp_element_check(root, "", "version", review->error))
        return false;
    if (text && !dp_parse_number(text, &version, review->error))
        return DP_FAIL_WITHIN(review->error, "version");
    if (version < 3 || version >= 5)
        return DP_FAIL(review->error, "the platform has version %g, and Doppel reads versions 3 to 4.1%s",
                       version, version < 3 ? "; SimGrid's simgrid_update_xml converts it" : "");
    dp_attribute_set(review->heap, root, "version", "4.1");
    return true;
}

static bool check_choice(struct dp_review *review, struct dp_element *element, const struct choice *choice)
{
    const char *given = dp_attribute_of(element, choice->attribute), *values = choice->values;
    if (!given)
        return true;
    struct dp_suggestion suggestion = {.typed = modern(dp_trim(dp_copy_text(review->heap, given)))};
    for (char value[DP_LONGEST_KEYWORD + 1]; dp_next_name(&values, value); dp_suggest(&suggestion, value)) {
        if (strcasecmp(value, suggestion.typed) == 0) {
            dp_attribute_set(review->heap, element, choice->attribute, dp_copy_text(review->heap, value));
            return true;
        }
    }
    return DP_FAIL(review->error, "%s=\"%s\" is unknown%s; it takes one of: %s", choice->attribute, given,
                   suggestion.hint, choice->values);
}

/* SimGrid reads "2.0" as 2. */
static bool check_count(struct dp_review *review, struct dp_element *element, const char *name, int64_t least,
                        int64_t most)
{
    const char *given = dp_attribute_of(element, name);
    if (!given)
        return true;
    char *whole = dp_copy_text(review->heap, given), *point = strchr(whole, '.');
    if (point && !point[1 + strspn(point + 1, "0")])
        *point = '\0';
    int64_t count;
    return dp_parse_integer(whole, least, most, &count, review->error) ||
           DP_FAIL_WITHIN(review->error, "%s", name);
}

static bool check_counts(struct dp_review *review, struct dp_element *element)
{
    const char *speeds = dp_attribute_of(element, "speed");
    return !speeds || (check_count(review, element, "core", 1, DP_MOST_HOSTS) &&
                       check_count(review, element, "pstate", 0,
                                   (int64_t)dp_split(review->heap, speeds, ",;").count - 1));
}

static bool check_attributes(struct dp_review *review, struct dp_element *element, const struct rule *rule)
{
    for (size_t i = 0; i < element->attribute_count; i++) {
        const char *old = element->attributes[i].name, *name = modern(old);
        if (name != old && dp_attribute_of(element, name))
            return DP_FAIL(review->error, "'%s' is the old name of '%s'; give only one of them", old, name);
        element->attributes[i].name = name;
    }
    if (!dp_element_check(element, rule->required, rule->optional, review->error))
        return false;
    for (size_t i = 0; i < DP_COUNT_OF(choices); i++)
        if (!check_choice(review, element, &choices[i]))
            return false;
    const char *affixes = dp_attribute_of(element, "radical") ? "prefix suffix" : "";
    for (char affix[DP_LONGEST_KEYWORD + 1]; dp_next_name(&affixes, affix);)
        if (!dp_attribute_of(element, affix))
            dp_attribute_set(review->heap, element, dp_copy_text(review->heap, affix), "");

    if (!check_counts(review, element))
        return false;
    return !element->text || dp_element_is(element, "trace") ||
           DP_FAIL(review->error, "<%s> holds text, but values go in attributes", element->name);
}

bool dp_review_grammar(struct dp_review *review, struct dp_element *element, const struct dp_element *parent)
{
    element->name = modern(element->name);
    if (dp_is_among(element->name, useless_elements)) {
        dp_review_doubt(review, element, DP_SUBJECT_NONE, "<%s> has no effect in Doppel; remove it",
                        element->name);
        element->name = NULL;
        return true;
    }
    if (dp_is_among(element->name, storage_elements)) {
        dp_review_doubt(
            review, element, DP_SUBJECT_STORAGE,
            "SimGrid no longer has <%s>; for a job that stores anything, give the host a <disk> with a "
            "read_bw and a write_bw instead",
            element->name);
        element->name = NULL;
        return true;
    }
    if (dp_element_is(element, "include"))
        return DP_FAIL(review->error, "SimGrid no longer follows <include>; paste that file's elements in");
    struct dp_suggestion suggestion = {.typed = element->name};
    for (const struct rule *rule = rules; rule < rules + DP_COUNT_OF(rules); rule++) {
        if (!dp_element_is(element, rule->name))
            continue;
        if (!dp_is_among(parent->name, rule->parents))
            return DP_FAIL(review->error, "<%s> cannot stand in <%s>; it goes in one of: %s", element->name,
                           parent->name, rule->parents);
        return check_attributes(review, element, rule);
    }
    for (size_t i = 0; i < DP_COUNT_OF(rules); i++)
        dp_suggest(&suggestion, rules[i].name);
    return DP_FAIL(review->error, "unknown element <%s>%s", element->name, suggestion.hint);
}

int dp_place_among_siblings(const struct dp_element *element)
{
    const char *name = modern(element->name);
    return dp_is_among(name, "config prop") ? 0 : dp_is_among(name, ROUTES " trace_connect") ? 2 : 1;
}
