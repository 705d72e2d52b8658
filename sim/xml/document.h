/* An XML file as plain elements and attributes, with their lines. Reading never touches the network or any
 * other file. */
#pragma once

#include "base/text.h"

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
};

/* Refuses text outside attributes, which none of our formats has. */
bool dp_document_read(struct dp_heap *heap, const char *path, struct dp_element *root,
                      struct dp_error *error);

/* Null if it is absent. */
const char *dp_attribute_of(const struct dp_element *element, const char *name);
