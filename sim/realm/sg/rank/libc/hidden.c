/* Functions of libc's that hide their state between calls: random numbers, strtok and
 * thread-specific values. */
#include "realm/sg/rank/internal.h"

#include "base/hash.h"
#include "base/random.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Made on first use, in the state that a new process finds. */
struct dp_hidden_state {
    struct random_data random;
    int32_t random_table[32];
    char *random_state; /* as initstate and setstate know it */
    struct drand48_data drand48;
    struct dp_random entropy;
    char *next_token;
    void **specific_values;
    pthread_key_t key_count;
};

static struct dp_hidden_state *state(void)
{
    struct dp_guest *guest = dp_running_guest;
    if (!guest->hidden) {
        struct dp_hidden_state *fresh = guest->hidden = DP_NEW(&guest->heap, struct dp_hidden_state);
        fresh->random_state = (char *)fresh->random_table;
        initstate_r(1, fresh->random_state, sizeof fresh->random_table, &fresh->random);
        fresh->entropy = dp_random_stream(
            dp_hash_add(guest->process->job->facts.seed, (uint64_t)dp_identity_process_id()), "entropy");
    }
    return guest->hidden;
}

static long guest_random(void)
{
    int32_t value;
    random_r(&state()->random, &value);
    return value;
}

static void guest_srandom(unsigned seed)
{
    srandom_r(seed, &state()->random);
}

static char *exchange_random_state(char *replacement, int result)
{
    if (result != 0)
        return NULL;
    char *previous = state()->random_state;
    state()->random_state = replacement;
    return previous;
}

static char *guest_initstate(unsigned seed, char *table, size_t size)
{
    return exchange_random_state(table, initstate_r(seed, table, size, &state()->random));
}

static char *guest_setstate(char *table)
{
    return exchange_random_state(table, setstate_r(table, &state()->random));
}

/* Each of the three kinds of draw has a form on the caller's seed, and one on the hidden seed. */
#define DRAW48(type, on_given, on_hidden)              \
    static type guest_##on_given(unsigned short *seed) \
    {                                                  \
        type value;                                    \
        on_given##_r(seed, &state()->drand48, &value); \
        return value;                                  \
    }                                                  \
    static type guest_##on_hidden(void)                \
    {                                                  \
        return guest_##on_given(state()->drand48.__x); \
    }
DRAW48(double, erand48, drand48)
DRAW48(long, nrand48, lrand48)
DRAW48(long, jrand48, mrand48)

static void guest_srand48(long seed)
{
    srand48_r(seed, &state()->drand48);
}

static unsigned short *guest_seed48(unsigned short *seed)
{
    seed48_r(seed, &state()->drand48);
    return state()->drand48.__old_x;
}

static void guest_lcong48(unsigned short *parameters)
{
    lcong48_r(parameters, &state()->drand48);
}

/* What is true chance live follows from the job's seed here. */
static uint32_t guest_random_word(void)
{
    return (uint32_t)dp_random_next(&state()->entropy);
}

static ssize_t guest_getrandom(unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)guest_random_word();
    return (ssize_t)size;
}

static int guest_getentropy(unsigned char *bytes, size_t size)
{
    guest_getrandom(bytes, size);
    return 0;
}

static char *guest_strtok(char *text, const char *separators)
{
    return strtok_r(text, separators, &state()->next_token);
}

/* A library that makes a key as it starts would soon use up the real ones. */
static int guest_key_create(pthread_key_t *key)
{
    struct dp_hidden_state *hidden = state();
    *key = hidden->key_count;
    DP_APPEND(&dp_running_guest->heap, hidden->specific_values, hidden->key_count, NULL);
    return 0;
}

static void *guest_getspecific(pthread_key_t key)
{
    return key < state()->key_count ? state()->specific_values[key] : NULL;
}

static int guest_setspecific(pthread_key_t key, void *value)
{
    if (key >= state()->key_count)
        return EINVAL;
    state()->specific_values[key] = value;
    return 0;
}

static int guest_key_delete(pthread_key_t key)
{
    return guest_setspecific(key, NULL);
}

const struct dp_redirect dp_hidden_redirects[] = {
    DP_REDIRECT("rand", guest_random),
    DP_REDIRECT("random", guest_random),
    DP_REDIRECT("srand", guest_srandom),
    DP_REDIRECT("srandom", guest_srandom),
    DP_REDIRECT("initstate", guest_initstate),
    DP_REDIRECT("setstate", guest_setstate),
    DP_REDIRECT("drand48", guest_drand48),
    DP_REDIRECT("erand48", guest_erand48),
    DP_REDIRECT("lrand48", guest_lrand48),
    DP_REDIRECT("nrand48", guest_nrand48),
    DP_REDIRECT("mrand48", guest_mrand48),
    DP_REDIRECT("jrand48", guest_jrand48),
    DP_REDIRECT("srand48", guest_srand48),
    DP_REDIRECT("seed48", guest_seed48),
    DP_REDIRECT("lcong48", guest_lcong48),
    DP_REDIRECT("getrandom", guest_getrandom),
    DP_REDIRECT("getentropy", guest_getentropy),
    DP_REDIRECT("arc4random", guest_random_word),
    DP_REDIRECT("_ZNSt13random_device9_M_getvalEv", guest_random_word),
    DP_REDIRECT("strtok", guest_strtok),
    DP_REDIRECT("pthread_key_create", guest_key_create),
    DP_REDIRECT("pthread_key_delete", guest_key_delete),
    DP_REDIRECT("pthread_getspecific", guest_getspecific),
    DP_REDIRECT("pthread_setspecific", guest_setspecific),
    {0},
};
