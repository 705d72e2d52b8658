/* Several programs in one job: PROGRAM ARGS : -n N PROGRAM ARGS. */
#pragma once

#include "runtime/options.h"

/* Cuts the command at its first ":", and makes further apps of the rest. Their programs are looked for in
 * `directory` first, unless it is null. They become settings, so they are encoded with the others. */
bool dp_apps_split(struct dp_options *options, const char *directory, struct dp_error *error);

/* Parsers of those settings, for the table of options. The first begins an app, and the others add to it. */
dp_policy_parser dp_parse_app_ranks, dp_parse_app_path, dp_parse_app_word;
