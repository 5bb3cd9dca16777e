// A scope: the settings of a server, a directory or a location, and how they merge.

#ifndef SCOPE_H
#define SCOPE_H

#include "limit.h"

typedef struct {
    // Of `const limit *`, with no two namesakes.
    apr_array_header_t *limits;
    // The `Sluicegate` line that is in force, or NULL, and what it says.
    const ap_directive_t *switch_line;
    bool is_off;
    // Of `const void *`: the limits and `Sluicegate` lines that inner ones have replaced.
    apr_array_header_t *replaced;
    // A style of the library's, "none", or NULL to inherit.
    const char *header_style;
} scope;

void *scope_create(apr_pool_t *pool, char *path);

void *scope_merge(apr_pool_t *pool, void *outer, void *inner);

// The scope's limit of the same kind and name, or NULL.
const limit *scope_find_by_name(const scope *scope, const limit *wanted);

// Whether `line`, a limit or a `Sluicegate` line, is among those that were merged into the scope.
bool scope_is_under(const scope *scope, const void *line);

const scope *scope_of(const request_rec *r);

bool scope_has_limits(const scope *scope);

#endif
