#include "xml/document.h"

#include "base/os/files.h"

#include <libxml/entities.h>
#include <libxml/parser.h>
#include <libxml/xmlerror.h>

enum { DEEPEST = 200, MOST_EXPANSION = 16 << 20, NODE_COST = 64 };

struct reader {
    struct dp_heap *heap;
    const char *path;
    struct dp_error *error;
    bool has_failed;
    long lines_skipped;
    int depth, entity_depth;
    size_t expanded; /* what entities have added, in bytes */
};

static bool fail_at(struct reader *reader, long line)
{
    reader->has_failed = true;
    return DP_FAIL_WITHIN(reader->error, "%s:%ld", reader->path, line);
}

static bool refuse_depth(struct reader *reader, long line)
{
    dp_error_set(reader->error, "the nesting is deeper than the limit of %d", DEEPEST);
    return fail_at(reader, line);
}

static bool refuse_expansion(struct reader *reader, long line)
{
    dp_error_set(reader->error,
                 "entities expand past the limit: %d MiB, or in a loop, or to many times the file's size",
                 MOST_EXPANSION >> 20);
    return fail_at(reader, line);
}

#if LIBXML_VERSION >= 21200
typedef const xmlError complaint;
#else
typedef xmlError complaint;
#endif

/* The first error is the cause, and the rest follow from it. */
static void note_complaint(void *context, complaint *problem)
{
    struct reader *reader = context;
    if (reader->has_failed || problem->level < XML_ERR_ERROR || problem->domain == XML_FROM_NAMESPACE)
        return;
    const char *message = problem->message ? problem->message : "";
    const long line = problem->line + reader->lines_skipped;
    /* The codes and the words differ between versions of libxml2. */
    if (problem->code == XML_ERR_ENTITY_LOOP || strstr(message, "Maximum entity")) {
        refuse_expansion(reader, line);
    } else if (problem->code == XML_ERR_INVALID_ENCODING || strstr(message, "not proper UTF-8")) {
        dp_error_set(reader->error, "not well-formed XML: save it as UTF-8, or declare its encoding");
        fail_at(reader, line);
    } else if (strstr(message, "Excessive depth")) {
        refuse_depth(reader, line);
    } else {
        dp_error_set(reader->error, "%s: %.*s",
                     problem->code == XML_ERR_NO_MEMORY ? "too large for the memory limit"
                                                        : "not well-formed XML",
                     (int)strcspn(message, "\n"), message);
        fail_at(reader, line);
    }
}

static bool copy_element(struct reader *reader, const xmlNode *node, long line, struct dp_element *element);

static bool copy_content(struct reader *reader, const xmlNode *first, struct dp_element *element,
                         struct dp_text *text);

static bool copy_entity(struct reader *reader, const xmlNode *reference, struct dp_element *element,
                        struct dp_text *text)
{
    const xmlEntity *entity = xmlGetDocEntity(reference->doc, reference->name);
    if (!entity || entity->etype != XML_INTERNAL_GENERAL_ENTITY) {
        dp_error_set(reader->error, "&%s; is not defined in this file, and no other is read: paste it in",
                     (const char *)reference->name);
        return fail_at(reader, element->line);
    }
    if (++reader->entity_depth > DEEPEST)
        return refuse_expansion(reader, element->line);
    const bool is_copied = copy_content(reader, entity->children, element, text);
    reader->entity_depth--;
    return is_copied;
}

/* Of an element or of an attribute. */
static bool copy_content(struct reader *reader, const xmlNode *first, struct dp_element *element,
                         struct dp_text *text)
{
    for (const xmlNode *node = first; node; node = node->next) {
        const bool is_text = node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE;
        const size_t length = is_text ? strlen((const char *)node->content) : 0;
        reader->expanded += reader->entity_depth ? length + NODE_COST : 0;
        if (reader->expanded > MOST_EXPANSION)
            return refuse_expansion(reader, element->line);
        if (is_text)
            dp_text_append(text, (const char *)node->content, length);
        if (node->type == XML_ENTITY_REF_NODE && !copy_entity(reader, node, element, text))
            return false;
        if (node->type != XML_ELEMENT_NODE)
            continue;
        struct dp_element child;
        const long line = reader->entity_depth ? element->line : xmlGetLineNo(node) + reader->lines_skipped;
        if (!copy_element(reader, node, line, &child))
            return false;
        DP_APPEND(reader->heap, element->children, element->child_count, child);
    }
    return true;
}

static bool copy_element(struct reader *reader, const xmlNode *node, long line, struct dp_element *element)
{
    struct dp_heap *heap = reader->heap;
    *element = (struct dp_element){.name = dp_copy_text(heap, (const char *)node->name), .line = line};
    if (++reader->depth > DEEPEST)
        return refuse_depth(reader, line);
    for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
        const char *name = (const char *)attribute->name;
        struct dp_text value = {.heap = heap};
        if (attribute->ns || strchr(name, ':')) /* such as an editor's schema location */
            continue;
        if (!copy_content(reader, attribute->children, element, &value))
            return false;
        DP_APPEND(heap, element->attributes, element->attribute_count,
                  (struct dp_attribute){dp_copy_text(heap, name), value.bytes ? value.bytes : ""});
    }
    struct dp_text text = {.heap = heap};
    if (!copy_content(reader, node->children, element, &text))
        return false;
    if (text.bytes && text.bytes[strspn(text.bytes, " \t\n")])
        element->text = text.bytes;
    else
        dp_free(text.bytes);
    reader->depth--;
    return true;
}

/* SimGrid lets a comment hold anything, where XML forbids "--" and bytes outside the declared encoding. */
static void blank_comments(char *text)
{
    for (char *start = text, *end; (start = strchr(start, '<')); start++) {
        if (!dp_has_prefix(start, "<!--"))
            continue;
        if (!(end = strstr(start + strlen("<!--"), "-->")))
            return;
        for (start += strlen("<!--"); start < end; start++)
            if (*start != '\n')
                *start = ' ';
    }
}

bool dp_document_read(struct dp_heap *heap, const char *path, size_t limit, struct dp_element *root,
                      struct dp_error *error)
{
    struct dp_text contents = {.heap = heap};
    if (!dp_read_file(path, limit, &contents, error))
        return false;
    struct reader reader = {.heap = heap, .path = path, .error = error};
    char *text = contents.bytes;
    for (; *text && strchr(" \t\r\n", *text); text++)
        reader.lines_skipped += *text == '\n';
    const size_t length = contents.length - (size_t)(text - contents.bytes);
    if (length == 0)
        return DP_FAIL(error, "%s is empty", path);
    blank_comments(text);

    /* With neither XML_PARSE_NOENT nor XML_PARSE_DTDLOAD, libxml2 opens nothing. */
    xmlSetStructuredErrorFunc(&reader, note_complaint);
    xmlDoc *document = xmlReadMemory(text, (int)length, NULL, NULL, XML_PARSE_NONET | XML_PARSE_BIG_LINES);
    xmlSetStructuredErrorFunc(NULL, NULL);
    dp_free(contents.bytes);
    const xmlNode *top = document ? xmlDocGetRootElement(document) : NULL;
    const bool is_read = !reader.has_failed && (top || DP_FAIL(error, "%s is not XML", path)) &&
                         copy_element(&reader, top, xmlGetLineNo(top) + reader.lines_skipped, root);
    xmlFreeDoc(document);
    return is_read;
}
