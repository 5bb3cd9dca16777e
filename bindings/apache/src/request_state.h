// What one client request has taken, through all of its redirects and subrequests.

#ifndef REQUEST_STATE_H
#define REQUEST_STATE_H

#include "applied_limit.h"
#include "route.h"

typedef struct {
    // The request as it came in, whose pool outlasts the response's last byte.
    request_rec *first;
    route route;
    // Of `applied_limit *`, with no two namesakes.
    apr_array_header_t *applied_limits;
    // The same for the shadow limits that have decided, which stay here after a refusal. NULL for none.
    apr_array_header_t *shadows;
    // Whether the last check turned the request away, and the applied limit that did, unless it was a
    // failure.
    bool is_refused;
    const applied_limit *refusal;
    bool has_reached_handler;
    // Of `const char *`: the names of the response headers that are set.
    apr_array_header_t *header_names;
} request_state;

// NULL if the request has met no limit.
request_state *request_state_find(request_rec *r);

// Finds it or starts one, whose slots are freed when the request ends, however it does.
request_state *request_state_open(request_rec *r);

// Takes the applied limits in place of their namesakes, all or nothing. Returns OK, or the status to answer
// with.
int request_state_take(request_state *state, request_rec *r, const apr_array_header_t *applied_limits);

// Puts the charges so far beyond any refund.
void request_state_keep_charges(request_state *state);

// Gives back the slots, and the charges that are not kept.
void request_state_undo(request_state *state, const request_rec *r);

#endif
