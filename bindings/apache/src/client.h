// The default key of a rate limit.

#ifndef CLIENT_H
#define CLIENT_H

#include "module.h"

// The key of the request's address, valid until the connection's next call. Else NULL, and sets `*fault`.
const char *client_key(const request_rec *r, const char **fault);

#endif
