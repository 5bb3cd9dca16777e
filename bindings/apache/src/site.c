#include "site.h"

#include <pthread.h>

#include "text.h"

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

void *site_create(apr_pool_t *pool, server_rec *server) {
    site *made = apr_pcalloc(pool, sizeof *made);
    made->limits = apr_array_make(pool, 1, sizeof(limit *));
    return made;
}

void *site_merge(apr_pool_t *pool, void *main_site, void *own_site) {
    const site *inherited = main_site, *own = own_site;
    site *merged = apr_pcalloc(pool, sizeof *merged);
    merged->url = own->url ? own->url : inherited->url;
    merged->limits = apr_array_append(pool, inherited->limits, own->limits);
    return merged;
}

site *site_of(const server_rec *server) {
    return ap_get_module_config(server->module_config, &sluicegate_module);
}

void site_prepare(site *site, apr_pool_t *pool) {
    site->limiters = apr_pcalloc(pool, (size_t)site->limits->nelts * sizeof(limiter));
    for (int i = 0; i < site->limits->nelts; i++) {
        APR_ARRAY_IDX(site->limits, i, limit *)->index = i;
    }
}

static const char *make_limiters(site *site, apr_pool_t *pool) {
    sluicegate_store *store = NULL;
    sluicegate_text *error = NULL;
    if (sluicegate_store_open(site->url, &store, &error) != SLUICEGATE_OK) {
        return text_take(pool, error);
    }
    const char *fault = NULL;
    for (int i = 0; i < site->limits->nelts && !fault; i++) {
        const limit *each = APR_ARRAY_IDX(site->limits, i, limit *);
        // An earlier try may have got this far.
        limiter_free(&site->limiters[i]);
        if ((fault = limiter_make(&site->limiters[i], each, store, pool))) {
            fault = apr_psprintf(pool, "on %s: %s", each->place, fault);
        }
    }
    sluicegate_store_free(store);
    return fault;
}

const char *site_open(site *site, apr_pool_t *pool) {
    if (site->is_open || site->limits->nelts == 0) {
        return NULL;
    }
    pthread_mutex_lock(&opening);
    const char *fault = site->is_open ? NULL : make_limiters(site, pool);
    site->is_open = !fault;
    pthread_mutex_unlock(&opening);
    return fault;
}

const char *site_check(site *site, apr_pool_t *pool) {
    const char *url = site->url ? site->url : getenv("SLUICEGATE_STORE");
    uint32_t is_remote = 0;
    sluicegate_text *error = NULL;
    // A directive's URL was checked on its line.
    if (url && *url && sluicegate_store_check(url, &is_remote, &error) != SLUICEGATE_OK) {
        return apr_pstrcat(pool, "in SLUICEGATE_STORE: ", text_take(pool, error), NULL);
    }
    return is_remote ? site_open(site, pool) : NULL;
}
