// Tells the client and the access log how a request stands.

#ifndef REPORT_H
#define REPORT_H

#include "request_state.h"

// Sets the response headers and the variables of `r`, in place of any from an earlier check.
void report_publish(request_state *state, request_rec *r);

#endif
