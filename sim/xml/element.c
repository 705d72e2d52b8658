/* An element's attributes and children. */
#include "xml/document.h"

#include <stdarg.h>

static size_t index_of(const struct dp_element *element, const char *name)
{
    size_t index = 0;
    while (index < element->attribute_count && strcmp(element->attributes[index].name, name) != 0)
        index++;
    return index;
}

const char *dp_attribute_of(const struct dp_element *element, const char *name)
{
    const size_t index = index_of(element, name);
    return index < element->attribute_count ? element->attributes[index].value : NULL;
}

void dp_attribute_set(struct dp_heap *heap, struct dp_element *element, const char *name, const char *value)
{
    const size_t index = index_of(element, name);
    if (index < element->attribute_count && value)
        element->attributes[index].value = value;
    else if (index < element->attribute_count)
        element->attributes[index] = element->attributes[--element->attribute_count];
    else if (value)
        DP_APPEND(heap, element->attributes, element->attribute_count, (struct dp_attribute){name, value});
}

struct dp_element *dp_element_add(struct dp_heap *heap, struct dp_element *parent, const char *name, ...)
{
    struct dp_element child = {.name = name};
    va_list attributes;
    va_start(attributes, name);
    for (const char *attribute; (attribute = va_arg(attributes, const char *));)
        dp_attribute_set(heap, &child, attribute, va_arg(attributes, const char *));
    va_end(attributes);
    DP_APPEND(heap, parent->children, parent->child_count, child);
    return &parent->children[parent->child_count - 1];
}

static bool refuse_attribute(const struct dp_element *element, const char *name, const char *required,
                             const char *optional, struct dp_error *error)
{
    struct dp_suggestion suggestion = {.typed = name};
    dp_suggest_among(&suggestion, required);
    dp_suggest_among(&suggestion, optional);
    return DP_FAIL(error, "<%s> has no attribute '%s'%s", element->name, name, suggestion.hint);
}

bool dp_element_check(const struct dp_element *element, const char *required, const char *optional,
                      struct dp_error *error)
{
    for (size_t i = 0; optional && i < element->attribute_count; i++) {
        const char *name = element->attributes[i].name;
        if (!dp_is_among(name, required) && !dp_is_among(name, optional))
            return refuse_attribute(element, name, required, optional, error);
    }
    for (char name[DP_LONGEST_KEYWORD + 1]; dp_next_name(&required, name);)
        if (!dp_attribute_of(element, name))
            return DP_FAIL(error, "<%s> needs the attribute '%s'", element->name, name);
    return true;
}
