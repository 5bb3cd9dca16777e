// One limit as it applies to one request.

#ifndef APPLIED_LIMIT_H
#define APPLIED_LIMIT_H

#include "limit.h"

typedef struct {
    const limit *limit;
    const limiter *limiter;
    const char *key;
    const char *header_style;
    // Whether `decision` is set. Of limits that are consumed together, only the deciding one's is.
    // An in-flight limit sets only `allowed`, `reason`, `limit` and `remaining`.
    bool has_decision;
    sluicegate_decision decision;
    // What there is to give back: a charge and its time, or a lease.
    bool is_charged;
    int64_t charged_at;
    sluicegate_lease *lease;
} applied_limit;

// Evaluates the limit's condition and key for `r`. Sets `*made`, from `pool`, if the limit applies.
// Returns NULL, or what went wrong.
const char *applied_limit_make(applied_limit **made, const limit *limit, request_rec *r, apr_pool_t *pool);

// The applied limit among `applied_limits` whose limit has the same kind and name, or NULL.
applied_limit **applied_limit_find(const apr_array_header_t *applied_limits, const limit *limit);

#endif
