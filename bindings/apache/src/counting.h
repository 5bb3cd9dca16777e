// Takes claims from the store, and gives them back.

#ifndef COUNTING_H
#define COUNTING_H

#include "claim.h"

// Takes the claims and serves any delay. Returns OK, or the status to answer with: some may then have been
// taken, and the one that refused, if any did, has a decision that doesn't allow.
int counting_take(request_rec *r, const apr_array_header_t *claims);

// Frees the claim's slot, if it holds one.
void counting_release(const request_rec *r, claim *claim);

// Frees its slot or refunds its charge.
void counting_undo(const request_rec *r, claim *claim);

#endif
