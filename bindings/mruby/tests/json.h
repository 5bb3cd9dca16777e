#ifndef JSON_H
#define JSON_H

#include "../src/gem.h"

// Defines `parse_json(text)`.
void define_parse_json(mrb_state *mrb);

#endif
