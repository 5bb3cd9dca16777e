#include "scope.h"

void *scope_create(apr_pool_t *pool, char *path) {
    scope *made = apr_pcalloc(pool, sizeof *made);
    made->limits = apr_array_make(pool, 1, sizeof(const limit *));
    return made;
}

void *scope_merge(apr_pool_t *pool, void *outer_scope, void *inner_scope) {
    const scope *outer = outer_scope, *inner = inner_scope;
    scope *merged = scope_create(pool, NULL);
    merged->state = inner->state == SCOPE_INHERITS ? outer->state : inner->state;
    merged->header_style = inner->header_style ? inner->header_style : outer->header_style;
    for (int i = 0; i < outer->limits->nelts; i++) {
        const limit *inherited = APR_ARRAY_IDX(outer->limits, i, const limit *);
        if (!scope_namesake(inner, inherited)) {
            APR_ARRAY_PUSH(merged->limits, const limit *) = inherited;
        }
    }
    apr_array_cat(merged->limits, inner->limits);
    return merged;
}

const limit *scope_namesake(const scope *scope, const limit *wanted) {
    for (int i = 0; i < scope->limits->nelts; i++) {
        const limit *each = APR_ARRAY_IDX(scope->limits, i, const limit *);
        if (limit_is_namesake(each, wanted)) {
            return each;
        }
    }
    return NULL;
}

const scope *scope_of(const request_rec *r) {
    return ap_get_module_config(r->per_dir_config, &sluicegate_module);
}

bool scope_has_limits(const scope *scope) {
    return scope->state != SCOPE_OFF && scope->limits->nelts > 0;
}
