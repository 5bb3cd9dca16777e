// A site: the main server or a virtual host, with its store and a limiter for each limit that it can meet.

#ifndef SITE_H
#define SITE_H

#include <stdatomic.h>

#include "limit.h"

typedef struct {
    // NULL for the default store.
    const char *url;
    // Of `limit *`, from every scope. The main server's come first, so each has one index in all sites.
    apr_array_header_t *limits;
    // By a limit's index. Each worker process makes its own.
    limiter *limiters;
    atomic_bool is_open;
} site;

void *site_create(apr_pool_t *pool, server_rec *server);

void *site_merge(apr_pool_t *pool, void *main_site, void *own_site);

site *site_of(const server_rec *server);

// Settles the site once the configuration is read, and opens nothing.
void site_prepare(site *site, apr_pool_t *pool);

// Makes the limiters, unless they are made. Returns NULL, or why it can't; the next call tries again.
// Only for a process that has the workers' user, since it may create a file.
const char *site_open(site *site, apr_pool_t *pool);

// Returns NULL, or what `site_open` would find wrong, as far as that shows without a file or a connection.
const char *site_check(site *site, apr_pool_t *pool);

#endif
