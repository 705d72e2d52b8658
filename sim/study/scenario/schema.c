#include "study/scenario/schema.h"

#include "checkpoint/config.h"
#include "runtime/launch/options.h"
#include "study/output/expectation.h"
#include "study/scenario/scenario.h"

static void add_help(struct dp_heap *heap, struct dp_element *subject, const char *help)
{
    struct dp_element *annotation = dp_element_add(heap, subject, "xs:annotation", NULL);
    dp_element_add(heap, annotation, "xs:documentation", NULL)->text = help;
}

/* Any may hold a ${name}, so all are strings. */
static struct dp_element *add_attribute(struct dp_heap *heap, struct dp_element *type, const char *name,
                                        const char *use)
{
    return dp_element_add(heap, type, "xs:attribute", "name", name, "type", "xs:string", "use", use, NULL);
}

static void add_attributes(struct dp_heap *heap, struct dp_element *type, const char *names, const char *use)
{
    const struct dp_words words = dp_split(heap, names, " |");
    for (size_t i = 0; i < words.count; i++)
        add_attribute(heap, type, words.items[i], use);
}

static void add_optional_attributes(struct dp_heap *heap, struct dp_element *type,
                                    const struct dp_element_rule *rule)
{
    if (rule->optional) {
        add_attributes(heap, type, rule->optional, NULL);
    } else if (strcmp(rule->name, "job") == 0) {
        add_attribute(heap, type, "args", NULL);
        for (size_t i = 0; i < dp_option_count; i++) {
            struct dp_element *attribute = add_attribute(heap, type, dp_option_table[i].name, NULL);
            if (dp_option_table[i].help)
                add_help(heap, attribute, dp_option_table[i].help);
        }
    } else if (strcmp(rule->name, "checkpoint") == 0) {
        add_attribute(heap, type, "file", NULL);
        add_attributes(heap, type, dp_config_keys(heap), NULL);
    } else {
        add_attributes(heap, type,
                       strcmp(rule->name, "fault") == 0 ? "job|" DP_FAULT_KEYS : dp_expectation_keys(heap),
                       NULL);
    }
}

void dp_schema_print(struct dp_text *xsd)
{
    struct dp_heap *heap = xsd->heap;
    struct dp_element schema = {.name = "xs:schema"};
    dp_attribute_set(heap, &schema, "xmlns:xs", "http://www.w3.org/2001/XMLSchema");
    struct dp_element *root = dp_element_add(heap, &schema, "xs:element", "name", "scenario", NULL);
    struct dp_element *root_type = dp_element_add(heap, root, "xs:complexType", NULL);
    struct dp_element *choice = dp_element_add(heap, root_type, "xs:choice", "maxOccurs", "unbounded", NULL);
    for (const struct dp_element_rule *rule = dp_element_rules; rule->name; rule++) {
        struct dp_element *element = dp_element_add(heap, choice, "xs:element", "name", rule->name, NULL);
        add_help(heap, element, rule->help);
        struct dp_element *type = dp_element_add(heap, element, "xs:complexType", NULL);
        add_attributes(heap, type, rule->required, "required");
        add_optional_attributes(heap, type, rule);
    }
    add_attribute(heap, root_type, "name", NULL);
    dp_attribute_set(heap, add_attribute(heap, root_type, "version", NULL), "fixed", "1");
    dp_document_print(xsd, "", &schema);
}
