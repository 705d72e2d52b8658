/* What the public calls on the post share. A check that fails has recorded why. */
#pragma once

#include "message/post.h"

/* Opens a public call. */
#define DP_ENTER_POST() dp_enter_post(__func__, __builtin_return_address(0))

static inline struct dp_post *dp_enter_post(const char *call, const void *call_site)
{
    struct dp_process *self = dp_self;
    dp_enter_call(self, call, call_site);
    return dp_post_of(self);
}

/* They close it: each tells of the error if there was one, and returns its argument. */
int dp_conclude(struct dp_post *post, int status);
void *dp_conclude_with(struct dp_post *post, void *result);

/* Closes a call that a check has failed. */
static inline int dp_reject(struct dp_post *post)
{
    return dp_conclude(post, post->error.code);
}

#define DP_REQUIRE(post, condition, ...) \
    ((condition) || (dp_post_fail(post, DOPPEL_ERROR, __VA_ARGS__), false))

bool dp_require_given(struct dp_post *post, bool is_given, const char *what);
bool dp_require_seconds(struct dp_post *post, double seconds, const char *what);
bool dp_require_short_name(struct dp_post *post, const char *name);
bool dp_require_socket(struct dp_post *post, const doppel_socket *socket);

/* An open socket that leads to a task which is still there. */
bool dp_require_peer(struct dp_post *post, const doppel_socket *socket);
