// Takes applied limits from the store, and gives them back.

#ifndef COUNTING_H
#define COUNTING_H

#include "applied_limit.h"

// Takes the applied limits and serves any delay. Returns OK, or the status to answer with: some may then have
// been taken, and the one that refused, if any did, has a decision that doesn't allow.
int counting_take(request_rec *r, const apr_array_header_t *applied_limits);

// Frees the applied limit's slot, if it holds one.
void counting_release(const request_rec *r, applied_limit *applied);

// Frees its slot or refunds its charge.
void counting_undo(const request_rec *r, applied_limit *applied);

#endif
