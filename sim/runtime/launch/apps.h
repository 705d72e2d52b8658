/* Several programs in one job: PROGRAM ARGS : -n N [OPTIONS] PROGRAM ARGS. */
#pragma once

#include "runtime/launch/options.h"

/* Cuts the command at its first ":", and makes further apps of the rest. Their programs are looked for in
 * `directory` first, unless it is null. They become settings, so they are encoded with the others. */
bool dp_apps_split(struct dp_options *options, const char *directory, struct dp_error *error);

/* The absolute path of a program that lies in the setup's search path, its directory or `directory`, which
 * may be null. Otherwise a name for dp_executable_find. */
const char *dp_app_locate(struct dp_heap *heap, const struct dp_app_setup *setup, const char *directory,
                          const char *name);

/* Parsers of those settings, for the table of options. The first begins an app, and the others add to it. */
dp_policy_parser dp_parse_app_next, dp_parse_app_ranks, dp_parse_app_path, dp_parse_app_word;
