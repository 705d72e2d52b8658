/* An XML file as plain elements and attributes, with their lines. Reading never touches the network or any
 * other file. */
#pragma once

#include "base/text/text.h"

#include <string.h>

struct dp_attribute {
    const char *name, *value;
};

struct dp_element {
    const char *name;
    long line;
    struct dp_attribute *attributes;
    size_t attribute_count;
    struct dp_element *children;
    size_t child_count;
    const char *text; /* all that stands between its children, or null if that is blank */
};

/* Refuses a file above `limit` bytes. Entities are expanded, and namespaces ignored. */
bool dp_document_read(struct dp_heap *heap, const char *path, size_t limit, struct dp_element *root,
                      struct dp_error *error);

/* As UTF-8, with each tag on a line of its own. `prolog` is markup to go before the root. Any character that
 * XML cannot hold becomes '?'. */
void dp_document_print(struct dp_text *xml, const char *prolog, const struct dp_element *root);
bool dp_document_write(const char *path, const char *prolog, const struct dp_element *root,
                       struct dp_error *error);

/* SimGrid reads no platform without it. */
#define DP_PLATFORM_DOCTYPE "<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"

/* Adds a last child, which stays where it is until the next. Its attributes follow as names and values, up to
 * a null name. All strings are borrowed. */
struct dp_element *dp_element_add(struct dp_heap *heap, struct dp_element *parent, const char *name, ...)
    __attribute__((sentinel));

/* Null if it is absent. */
const char *dp_attribute_of(const struct dp_element *element, const char *name);

/* Replaces the attribute or adds it. A null value removes it. Both strings are borrowed. */
void dp_attribute_set(struct dp_heap *heap, struct dp_element *element, const char *name, const char *value);

/* Refuses an attribute that is in neither list, and the lack of a required one. Blanks part the names,
 * and a null `optional` allows any. */
bool dp_element_check(const struct dp_element *element, const char *required, const char *optional,
                      struct dp_error *error);

static inline bool dp_element_is(const struct dp_element *element, const char *name)
{
    return strcmp(element->name, name) == 0;
}
