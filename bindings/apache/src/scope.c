#include "scope.h"

void *scope_create(apr_pool_t *pool, char *path) {
    scope *made = apr_pcalloc(pool, sizeof *made);
    made->limits = apr_array_make(pool, 1, sizeof(const limit *));
    made->replaced = apr_array_make(pool, 1, sizeof(const void *));
    return made;
}

void *scope_merge(apr_pool_t *pool, void *outer_scope, void *inner_scope) {
    const scope *outer = outer_scope, *inner = inner_scope;
    scope *merged = scope_create(pool, NULL);
    const scope *switched = inner->switch_line ? inner : outer;
    merged->switch_line = switched->switch_line;
    merged->is_off = switched->is_off;
    apr_array_cat(merged->replaced, outer->replaced);
    apr_array_cat(merged->replaced, inner->replaced);
    if (inner->switch_line && outer->switch_line) {
        APR_ARRAY_PUSH(merged->replaced, const void *) = outer->switch_line;
    }
    merged->header_style = inner->header_style ? inner->header_style : outer->header_style;
    for (int i = 0; i < outer->limits->nelts; i++) {
        const limit *inherited = APR_ARRAY_IDX(outer->limits, i, const limit *);
        if (scope_find_by_name(inner, inherited)) {
            APR_ARRAY_PUSH(merged->replaced, const void *) = inherited;
        } else {
            APR_ARRAY_PUSH(merged->limits, const limit *) = inherited;
        }
    }
    apr_array_cat(merged->limits, inner->limits);
    return merged;
}

const limit *scope_find_by_name(const scope *scope, const limit *wanted) {
    for (int i = 0; i < scope->limits->nelts; i++) {
        const limit *each = APR_ARRAY_IDX(scope->limits, i, const limit *);
        if (limit_is_namesake(each, wanted)) {
            return each;
        }
    }
    return NULL;
}

static bool has_line(const apr_array_header_t *lines, const void *line) {
    for (int i = 0; i < lines->nelts; i++) {
        if (APR_ARRAY_IDX(lines, i, const void *) == line) {
            return true;
        }
    }
    return false;
}

bool scope_is_under(const scope *scope, const void *line) {
    return line == scope->switch_line || has_line(scope->limits, line) || has_line(scope->replaced, line);
}

const scope *scope_of(const request_rec *r) {
    return ap_get_module_config(r->per_dir_config, &sluicegate_module);
}

bool scope_has_limits(const scope *scope) {
    return !scope->is_off && scope->limits->nelts > 0;
}
