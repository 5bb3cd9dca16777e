// A scope: the settings of a server, a directory or a location, and how they merge.

#ifndef SCOPE_H
#define SCOPE_H

#include "limit.h"

typedef enum { SCOPE_INHERITS, SCOPE_ON, SCOPE_OFF } scope_switch;

typedef struct {
    // Of `const limit *`, with no two namesakes.
    apr_array_header_t *limits;
    scope_switch state;
    // A style of the library's, "off", or NULL to inherit.
    const char *header_style;
} scope;

void *scope_create(apr_pool_t *pool, char *path);

void *scope_merge(apr_pool_t *pool, void *outer, void *inner);

// The scope's limit of the same kind and name, or NULL.
const limit *scope_namesake(const scope *scope, const limit *wanted);

const scope *scope_of(const request_rec *r);

bool scope_has_limits(const scope *scope);

#endif
