// A ledger: what one client request has taken, through all of its redirects and subrequests.

#ifndef LEDGER_H
#define LEDGER_H

#include "claim.h"
#include "route.h"

typedef struct {
    // The request as it came in, whose pool outlasts the response's last byte.
    request_rec *first;
    route route;
    // Of `claim *`, with no two namesakes.
    apr_array_header_t *claims;
    // Whether the last check turned the request away, and the claim that did, unless it was a failure.
    bool is_refused;
    const claim *refusal;
    bool has_reached_handler;
    // Of `const char *`: the names of the response headers that are set.
    apr_array_header_t *header_names;
} ledger;

// NULL if the request has met no limit.
ledger *ledger_find(request_rec *r);

// Finds it or starts one, whose slots are freed when the request ends, however it does.
ledger *ledger_open(request_rec *r);

// Takes the claims in place of their namesakes, all or nothing. Returns OK, or the status to answer with.
int ledger_take(ledger *ledger, request_rec *r, const apr_array_header_t *claims);

// Puts the charges so far beyond any refund.
void ledger_keep_charges(ledger *ledger);

// Gives back the slots, and the charges that are not kept.
void ledger_undo(ledger *ledger, const request_rec *r);

#endif
