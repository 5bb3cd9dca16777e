#include "applied_limit.h"

#include "client.h"
#include "scope.h"
#include "site.h"

static const char *key_of(const limit *limit, request_rec *r, const char **fault) {
    if (limit->key) {
        return ap_expr_str_exec(r, limit->key, fault);
    }
    return limit->kind == LIMIT_RATE ? client_key(r, fault) : r->filename;
}

const char *applied_limit_make(applied_limit **made, const limit *limit, request_rec *r, apr_pool_t *pool) {
    const char *fault = NULL;
    if (limit->condition && ap_expr_exec(r, limit->condition, &fault) <= 0) {
        return fault;
    }
    const char *key = key_of(limit, r, &fault);
    if (fault) {
        return fault;
    }
    *made = apr_palloc(pool, sizeof **made);
    **made = (applied_limit){.limit = limit,
                             .limiter = &site_of(r->server)->limiters[limit->index],
                             .key = apr_pstrdup(pool, key ? key : ""),
                             .header_style = scope_of(r)->header_style,
                             .decision.size = sizeof(sluicegate_decision)};
    return NULL;
}

applied_limit **applied_limit_find(const apr_array_header_t *applied_limits, const limit *limit) {
    for (int i = 0; i < applied_limits->nelts; i++) {
        applied_limit **each = &APR_ARRAY_IDX(applied_limits, i, applied_limit *);
        if (limit_is_namesake((*each)->limit, limit)) {
            return each;
        }
    }
    return NULL;
}
