/* From an address in the running program to a line of its source. */
#pragma once

#include "base/text/text.h"

struct dp_locator;

/* Null if the process's files cannot be read. */
struct dp_locator *dp_locator_open(void);

/* Both accept a null locator. */
bool dp_locator_find(struct dp_locator *locator, const void *return_address, struct dp_text *place);
void dp_locator_close(struct dp_locator *locator);
