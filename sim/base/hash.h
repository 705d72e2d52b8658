/* Hashes for tables and fingerprints. They are the same on every run, and are no defence against
 * an attacker. */
#pragma once

#include <stdint.h>

/* A bijection in which every bit of the input reaches every bit of the output (SplitMix64's finaliser). */
static inline uint64_t dp_hash_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9u;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebu;
    return value ^ (value >> 31);
}

/* Folds `value` into a running hash; the order of the values matters. */
static inline uint64_t dp_hash_add(uint64_t hash, uint64_t value)
{
    return dp_hash_mix(hash + 0x9e3779b97f4a7c15u) ^ value;
}

static inline uint64_t dp_hash_add_time(uint64_t hash, double seconds)
{
    const union {
        double seconds;
        uint64_t bits;
    } time = {.seconds = seconds};
    return dp_hash_add(hash, time.bits);
}

static inline uint64_t dp_hash_add_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = dp_hash_add(hash, (unsigned char)*text);
    return dp_hash_add(hash, 0);
}
