// A limit: what one SluicegateLimit or SluicegateInFlight line says.

#ifndef LIMIT_H
#define LIMIT_H

#include "module.h"

typedef enum { LIMIT_RATE, LIMIT_IN_FLIGHT } limit_kind;

typedef struct {
    limit_kind kind;
    const char *name;
    // A rate limit has rules, and an in-flight limit the rest. A duration of 0 is the default.
    const char *rules;
    int64_t slots, lease, max_hold;
    // NULL for the default key, and for no condition.
    const ap_expr_info_t *key, *condition;
    // Whether one of those reads something that authentication may set.
    bool needs_user;
    int status;
    bool is_shadow;
    const char *on_error;
    // "line 3 of FILE", for a fault that shows only once the store is known.
    const char *place;
    // Its position among its site's limits.
    int index;
} limit;

// The library's object for a limit on one store. The other kind's member is NULL.
typedef struct {
    sluicegate_limiter *rate;
    sluicegate_in_flight_limiter *in_flight;
} limiter;

// Whether one of the two replaces the other.
bool limit_is_namesake(const limit *one, const limit *other);

// Returns NULL, or what is wrong.
const char *limiter_make(limiter *made, const limit *limit, const sluicegate_store *store, apr_pool_t *pool);

void limiter_free(limiter *limiter);

// Returns NULL, or what the library would find wrong with the limit on any store.
const char *limit_check(const limit *limit, apr_pool_t *pool);

#endif
