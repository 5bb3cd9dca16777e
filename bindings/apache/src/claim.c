#include "claim.h"

#include "client.h"
#include "scope.h"
#include "site.h"

static const char *key_of(const limit *limit, request_rec *r, const char **fault) {
    if (limit->key) {
        return ap_expr_str_exec(r, limit->key, fault);
    }
    return limit->kind == LIMIT_RATE ? client_key(r, fault) : r->filename;
}

const char *claim_make(claim **made, const limit *limit, request_rec *r, apr_pool_t *pool) {
    const char *fault = NULL;
    if (limit->condition && ap_expr_exec(r, limit->condition, &fault) <= 0) {
        return fault;
    }
    const char *key = key_of(limit, r, &fault);
    if (fault) {
        return fault;
    }
    *made = apr_palloc(pool, sizeof **made);
    **made = (claim){.limit = limit,
                     .limiter = &site_of(r->server)->limiters[limit->index],
                     .key = apr_pstrdup(pool, key ? key : ""),
                     .header_style = scope_of(r)->header_style,
                     .decision.size = sizeof(sluicegate_decision)};
    return NULL;
}

claim **claim_find(const apr_array_header_t *claims, const limit *limit) {
    for (int i = 0; i < claims->nelts; i++) {
        claim **each = &APR_ARRAY_IDX(claims, i, claim *);
        if (limit_is_namesake((*each)->limit, limit)) {
            return each;
        }
    }
    return NULL;
}
