/* A job's directory of keys, through which its ranks find each other. */
#pragma once

#include "base/map.h"

struct dp_directory {
    struct dp_heap heap;
    struct dp_map entries;
};

void dp_directory_init(struct dp_directory *directory);
void dp_directory_clear(struct dp_directory *directory);

/* False if the key is taken. */
bool dp_directory_publish(struct dp_directory *directory, const char *key, const char *text);

/* Null if the key is absent. */
const char *dp_directory_lookup(const struct dp_directory *directory, const char *key);

void dp_directory_withdraw(struct dp_directory *directory, const char *key);
