#include "study/scenario/schema.h"

#include "checkpoint/config.h"
#include "runtime/launch/options.h"
#include "study/output/expectation.h"
#include "study/scenario/scenario.h"
#include "xml/markup.h"

static void print_help(struct dp_text *xsd, const char *help)
{
    dp_markup_between(xsd, "<xs:annotation><xs:documentation>", help, "</xs:documentation></xs:annotation>");
}

/* Any may hold a ${name}, so all are strings. */
static void print_attribute(struct dp_text *xsd, const char *name, bool is_required, const char *help)
{
    dp_text_print(xsd, "      <xs:attribute name=\"%s\" type=\"xs:string\"%s>", name,
                  is_required ? " use=\"required\"" : "");
    if (help)
        print_help(xsd, help);
    dp_text_print(xsd, "</xs:attribute>\n");
}

static void print_attributes(struct dp_text *xsd, const char *names, bool is_required)
{
    const struct dp_words words = dp_split(xsd->heap, names, " |");
    for (size_t i = 0; i < words.count; i++)
        print_attribute(xsd, words.items[i], is_required, NULL);
}

/* Those that a rule leaves to the trial. */
static void print_open_attributes(struct dp_text *xsd, const char *element)
{
    if (strcmp(element, "job") == 0) {
        print_attributes(xsd, "args", false);
        for (size_t i = 0; i < dp_option_count; i++)
            print_attribute(xsd, dp_option_table[i].name, false, dp_option_table[i].help);
    } else if (strcmp(element, "checkpoint") == 0) {
        print_attributes(xsd, "file", false);
        print_attributes(xsd, dp_config_keys(xsd->heap), false);
    } else if (strcmp(element, "fault") == 0) {
        print_attributes(xsd, "job|" DP_FAULT_KEYS, false);
    } else {
        print_attributes(xsd, dp_expectation_keys(xsd->heap), false);
    }
}

void dp_schema_print(struct dp_text *xsd)
{
    dp_text_print(xsd, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                       "<xs:schema xmlns:xs=\"http://www.w3.org/2001/XMLSchema\">\n"
                       "<xs:element name=\"scenario\"><xs:complexType>\n"
                       "  <xs:choice maxOccurs=\"unbounded\">\n");
    for (const struct dp_element_rule *rule = dp_element_rules; rule->name; rule++) {
        dp_text_print(xsd, "    <xs:element name=\"%s\">", rule->name);
        print_help(xsd, rule->help);
        dp_text_print(xsd, "<xs:complexType>\n");
        print_attributes(xsd, rule->required, true);
        if (rule->optional)
            print_attributes(xsd, rule->optional, false);
        else
            print_open_attributes(xsd, rule->name);
        dp_text_print(xsd, "    </xs:complexType></xs:element>\n");
    }
    dp_text_print(xsd, "  </xs:choice>\n"
                       "  <xs:attribute name=\"name\" type=\"xs:string\"/>\n"
                       "  <xs:attribute name=\"version\" type=\"xs:string\" fixed=\"1\"/>\n"
                       "</xs:complexType></xs:element>\n"
                       "</xs:schema>\n");
}
