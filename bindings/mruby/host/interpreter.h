// Debian's mruby with the gem, which that build of mruby can't load by itself.

#ifndef INTERPRETER_H
#define INTERPRETER_H

#include <mruby.h>

// Ends the process if it fails.
mrb_state *interpreter_open(void);

// Runs a file. If that fails, says why on standard error and gives false.
mrb_bool interpreter_run(mrb_state *mrb, const char *path);

#endif
