// A route: the stages of one client request, from the URL that it asked for to each that it was redirected
// to.

#ifndef ROUTE_H
#define ROUTE_H

#include "limit.h"

typedef struct {
    // Of `request_rec *`, oldest first. They are copies, since mod_dir and mod_negotiation redirect in place.
    apr_array_header_t *stages;
    // How many of them led to a handler that has been checked.
    int checked;
    // Who logged in for a subrequest. If that takes the request's place, as an index does, Apache forgets.
    char *user;
} route;

// Adds `r` as the last stage, or brings that up to date if it is `r`.
void route_note(route *route, request_rec *r);

// Gives the last stage the variables that `r` has gained since it was noted.
void route_note_variables(route *route, const request_rec *r);

// The first stage on which `limit`, one of the stage at `position`, is in force. NULL if a stage before
// `position` replaced it or was exempt from it.
const request_rec *route_origin(const route *route, int position, const limit *limit);

// What expressions see: `stage`, with the file of `target` and any login that came later.
request_rec route_view(const route *route, const request_rec *stage, const request_rec *target);

#endif
