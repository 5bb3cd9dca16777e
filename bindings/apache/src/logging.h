// A request's lines in the error log.

#ifndef LOGGING_H
#define LOGGING_H

#include "claim.h"

// At `warn`, for a claim whose reason isn't OK.
void logging_refusal(const request_rec *r, const claim *claim);

// At `info`. `verb` is what was done to the slot, and `count` the key's leases afterwards, or -1.
void logging_slot(const request_rec *r, const claim *claim, const char *verb, int64_t count);

// At `error`. Returns `status`, or OK for a shadow limit, which never fails a request.
int logging_failure(const request_rec *r, const limit *limit, const char *fault, int status);

#endif
