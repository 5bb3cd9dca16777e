// The hooks that run before any request.

#ifndef STARTUP_H
#define STARTUP_H

#include "module.h"

int startup_check_config(apr_pool_t *config, apr_pool_t *logs, apr_pool_t *temporary, server_rec *servers);

int startup_try_stores(apr_pool_t *config, apr_pool_t *logs, apr_pool_t *temporary, server_rec *servers);

void startup_begin_worker(apr_pool_t *worker, server_rec *servers);

#endif
