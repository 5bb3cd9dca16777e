// Reads the arguments of SluicegateLimit and SluicegateInFlight.

#ifndef ARGUMENTS_H
#define ARGUMENTS_H

#include "limit.h"

// Fills in a limit that has only its kind. Returns NULL, or what is wrong.
const char *arguments_read(cmd_parms *cmd, const char *line, limit *limit);

#endif
