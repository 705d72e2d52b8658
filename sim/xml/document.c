#include "xml/document.h"

#include "base/files.h"

#include <libxml/parser.h>
#include <libxml/xmlerror.h>
#include <string.h>

enum { LARGEST_DOCUMENT = 16 << 20 };

struct complaint {
    const char *path;
    struct dp_error *error;
    bool was_made;
};

/* The first error is the cause, and the rest follow from it. */
static void note_complaint(void *context, xmlErrorPtr problem)
{
    struct complaint *complaint = context;
    if (complaint->was_made || problem->level < XML_ERR_ERROR)
        return;
    const char *message = problem->message ? problem->message : "";
    dp_error_set(complaint->error, "%s:%d: not well-formed XML: %.*s", complaint->path, problem->line,
                 (int)strcspn(message, "\n"), message);
    complaint->was_made = true;
}

static void copy_attributes(struct dp_heap *heap, const xmlNode *node, struct dp_element *element)
{
    for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
        if (attribute->ns) /* such as an editor's schema location */
            continue;
        xmlChar *value = xmlNodeListGetString(node->doc, attribute->children, true);
        DP_APPEND(heap, element->attributes, element->attribute_count,
                  (struct dp_attribute){dp_copy_text(heap, (const char *)attribute->name),
                                        dp_copy_text(heap, value ? (const char *)value : "")});
        xmlFree(value);
    }
}

/* libxml2 bounds the depth. */
static bool copy_element(struct dp_heap *heap, const char *path, const xmlNode *node,
                         struct dp_element *element, struct dp_error *error)
{
    *element =
        (struct dp_element){.name = dp_copy_text(heap, (const char *)node->name), .line = xmlGetLineNo(node)};
    copy_attributes(heap, node, element);
    for (const xmlNode *child = node->children; child; child = child->next) {
        struct dp_element copy;
        if (child->type == XML_ELEMENT_NODE) {
            if (!copy_element(heap, path, child, &copy, error))
                return false;
            DP_APPEND(heap, element->children, element->child_count, copy);
        } else if (child->type != XML_COMMENT_NODE && child->type != XML_PI_NODE && !xmlIsBlankNode(child)) {
            return DP_FAIL(error, "%s:%ld: <%s> holds text, but values go in attributes", path, element->line,
                           element->name);
        }
    }
    return true;
}

bool dp_document_read(struct dp_heap *heap, const char *path, struct dp_element *root, struct dp_error *error)
{
    struct dp_text contents = {.heap = heap};
    if (!dp_read_file(path, LARGEST_DOCUMENT, &contents, error))
        return false;
    if (contents.length == 0)
        return DP_FAIL(error, "%s is empty", path);

    struct complaint complaint = {path, error, false};
    xmlSetStructuredErrorFunc(&complaint, note_complaint);
    xmlDoc *document = xmlReadMemory(contents.bytes, (int)contents.length, path, NULL,
                                     XML_PARSE_NONET | XML_PARSE_BIG_LINES);
    xmlSetStructuredErrorFunc(NULL, NULL);
    if (!document && !complaint.was_made)
        dp_error_set(error, "%s is not XML", path);
    const bool is_read = document && !complaint.was_made &&
                         copy_element(heap, path, xmlDocGetRootElement(document), root, error);
    xmlFreeDoc(document);
    return is_read;
}

const char *dp_attribute_of(const struct dp_element *element, const char *name)
{
    for (size_t i = 0; i < element->attribute_count; i++)
        if (strcmp(element->attributes[i].name, name) == 0)
            return element->attributes[i].value;
    return NULL;
}
