#include "xml/document.h"

#include "base/os/files.h"
#include "xml/markup.h"

#include <libxml/xmlwriter.h>

static int append(void *xml, const char *bytes, int length)
{
    dp_text_append(xml, bytes, (size_t)length);
    return length;
}

static void write_text(xmlTextWriter *writer, const char *text)
{
    char *legal = dp_markup_filter(NULL, text);
    xmlTextWriterWriteString(writer, (const xmlChar *)legal);
    dp_free(legal);
}

static void write_element(xmlTextWriter *writer, const struct dp_element *element)
{
    xmlTextWriterStartElement(writer, (const xmlChar *)element->name);
    for (size_t i = 0; i < element->attribute_count; i++) {
        xmlTextWriterStartAttribute(writer, (const xmlChar *)element->attributes[i].name);
        write_text(writer, element->attributes[i].value);
        xmlTextWriterEndAttribute(writer);
    }
    if (element->text)
        write_text(writer, element->text);
    for (size_t i = 0; i < element->child_count; i++)
        write_element(writer, &element->children[i]);
    xmlTextWriterEndElement(writer);
}

void dp_document_print(struct dp_text *xml, const char *prolog, const struct dp_element *root)
{
    xmlTextWriter *writer = xmlNewTextWriter(xmlOutputBufferCreateIO(append, NULL, xml, NULL));
    DP_ASSERT(writer);
    xmlTextWriterSetIndent(writer, true);
    xmlTextWriterSetIndentString(writer, (const xmlChar *)"  ");
    xmlTextWriterStartDocument(writer, NULL, "UTF-8", NULL);
    xmlTextWriterWriteRaw(writer, (const xmlChar *)prolog);
    write_element(writer, root);
    const int status = xmlTextWriterEndDocument(writer);
    DP_ASSERT(status >= 0);
    xmlFreeTextWriter(writer);
}

bool dp_document_write(const char *path, const char *prolog, const struct dp_element *root,
                       struct dp_error *error)
{
    struct dp_text xml = {0};
    dp_document_print(&xml, prolog, root);
    const bool is_written = dp_write_file(path, xml.bytes, xml.length, error);
    dp_free(xml.bytes);
    return is_written;
}
