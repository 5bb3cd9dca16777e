// A request's lines in the error log.

#ifndef LOGGING_H
#define LOGGING_H

#include "applied_limit.h"

// At `warn`, for an applied limit whose reason isn't OK.
void logging_refusal(const request_rec *r, const applied_limit *applied);

// At `info`. `verb` is what was done to the slot, and `count` the key's leases afterwards, or -1.
void logging_slot(const request_rec *r, const applied_limit *applied, const char *verb, int64_t count);

// At `error`. Returns `status`, or OK for a shadow limit, which never fails a request.
int logging_failure(const request_rec *r, const limit *limit, const char *fault, int status);

#endif
