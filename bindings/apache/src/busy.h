// Whether this thread may be inside the library.
//
// At a stop or a restart that isn't graceful, a prefork worker runs its pools' cleanups from the signal's
// handler. If that has interrupted the library, a cleanup that called it could wait for its own thread's
// lock. So it does nothing, and its leases run out.

#ifndef BUSY_H
#define BUSY_H

#include <stdbool.h>

// These nest, since an expression can make a subrequest.
void busy_begin(void);
void busy_end(void);

bool busy_now(void);

#endif
