// The configuration's directives.

#ifndef DIRECTIVES_H
#define DIRECTIVES_H

#include "module.h"

extern const command_rec directives[];

#endif
