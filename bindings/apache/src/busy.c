#include "busy.h"

#include <signal.h>

static _Thread_local volatile sig_atomic_t depth;

void busy_begin(void) {
    depth++;
}

void busy_end(void) {
    depth--;
}

bool busy_now(void) {
    return depth > 0;
}
