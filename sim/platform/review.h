/* What the steps of dp_platform_prepare share. Each step checks one element and rewrites it in place. It
 * fails with the cause and the cure, and the caller adds the place. */
#pragma once

#include "platform/platform.h"
#include "xml/document.h"

struct dp_review {
    struct dp_platform *platform;
    struct dp_heap *heap; /* lasts for the review */
    struct dp_error *error;

    struct dp_map names;                /* the element that declared each host, link, zone and route */
    bool has_unseen_links;              /* that SimGrid makes up, as for a cluster */
    const struct dp_element *outermost; /* zone or cluster */
    struct dp_map first_members;        /* by zone: its first host or zone */
    size_t host_count, profile_count;
    bool *has_applied; /* by change */
};

/* Those under which a zone lists its routes. */
#define DP_LISTED_ROUTINGS "Full Floyd Dijkstra DijkstraCache"

enum dp_subject { DP_SUBJECT_NONE, DP_SUBJECT_HOST, DP_SUBJECT_LINK };

/* platform.c */

/* A warning. It is the flaw of the element's hosts or links too, if `subject` says so. */
void dp_review_doubt(struct dp_review *review, struct dp_element *element, enum dp_subject subject,
                     const char *format, ...) DP_PRINTF(4);

/* grammar.c */

bool dp_review_version(struct dp_review *review, struct dp_element *root);

/* Brings an old element up to date, and checks its attributes. One that has no use loses its name. */
bool dp_review_grammar(struct dp_review *review, struct dp_element *element, const struct dp_element *parent);

/* SimGrid wants an element's children in order of this. */
enum { DP_PLACE_COUNT = 3 };
int dp_place_among_siblings(const struct dp_element *element);

/* properties.c */

/* Of a <prop>. One that has no use loses its name. */
void dp_review_property(struct dp_review *review, struct dp_element *prop, const struct dp_element *parent);

/* zoning.c */

/* Refuses what does not suit its zone's routing, or its neighbours. */
bool dp_review_zoning(struct dp_review *review, struct dp_element *element, const struct dp_element *parent);

/* names.c */

/* Refuses a name that is taken, and a route that is given twice or through what does not exist. */
bool dp_review_names(struct dp_review *review, struct dp_element *element, const struct dp_element *parent);

/* Those that the element declares, which has passed dp_review_names. */
struct dp_words dp_hosts_of(struct dp_review *review, const struct dp_element *element);
struct dp_words dp_links_of(struct dp_review *review, const struct dp_element *element);

/* quantities.c */

/* Reads the units, and applies the user's changes. */
bool dp_review_quantities(struct dp_review *review, struct dp_element *element);

/* profiles.c */

/* Takes out version 3's first states, and its profiles for whole clusters. */
void dp_review_states(struct dp_review *review, struct dp_element *element);

/* Checks those that the element names, and copies them beside the platform's copy. */
bool dp_review_profiles(struct dp_review *review, struct dp_element *element, const struct dp_element *root);
