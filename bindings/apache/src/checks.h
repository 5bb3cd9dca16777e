// The hooks at which a request meets its limits.

#ifndef CHECKS_H
#define CHECKS_H

#include "module.h"

// Runs only if the request must log in, so that wrong passwords count and are refused untried.
int checks_before_login(request_rec *r);

// Remembers the request's scope, which mod_dir, mod_negotiation and mod_rewrite are about to replace.
int checks_note_stage(request_rec *r);

// Runs after mod_env has set its variables, and before mod_dir redirects.
int checks_note_variables(request_rec *r);

// Runs when the user and the file are known.
int checks_before_handler(request_rec *r);

#endif
