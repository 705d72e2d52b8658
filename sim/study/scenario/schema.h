/* The scenario format as an XML Schema, for editors. It is made from the tables that read a scenario. */
#pragma once

#include "base/text/text.h"

void dp_schema_print(struct dp_text *xsd);
