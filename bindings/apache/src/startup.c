// The parent process never opens a store: a file would be root's, and the library, which stays loaded, would
// keep the store across restarts.

#include "startup.h"

#include <string.h>
#include <unistd.h>

#include <http_core.h>
#include <mpm_common.h>

#include "busy.h"
#include "site.h"

int startup_check_config(apr_pool_t *config, apr_pool_t *logs, apr_pool_t *temporary, server_rec *servers) {
    bool is_test = ap_state_query(AP_SQ_RUN_MODE) == AP_SQ_RM_CONFIG_TEST;
    for (server_rec *server = servers; server; server = server->next) {
        site_prepare(site_of(server), config);
        const char *fault = is_test ? site_check(site_of(server), temporary) : NULL;
        if (fault) {
            ap_log_error(APLOG_MARK, APLOG_STARTUP | APLOG_CRIT, 0, NULL, "Sluicegate: %s", fault);
            return !OK;
        }
    }
    return OK;
}

static bool has_limits(const server_rec *server) {
    return server && (site_of(server)->limits->nelts > 0 || has_limits(server->next));
}

static bool can_open_as_worker(server_rec *servers, apr_pool_t *pool) {
    if (ap_run_drop_privileges(pool, servers) != OK) {
        return false;
    }
    for (server_rec *server = servers; server; server = server->next) {
        const char *fault = site_open(site_of(server), pool);
        if (fault) {
            ap_log_error(APLOG_MARK, APLOG_EMERG, 0, servers,
                         "the workers (user id %u) can't use their store: %s", geteuid(), fault);
            return false;
        }
    }
    return true;
}

int startup_try_stores(apr_pool_t *config, apr_pool_t *logs, apr_pool_t *temporary, server_rec *servers) {
    // Only the first reading of the configuration: a failure in a restart would stop every other site too.
    if (ap_state_query(AP_SQ_MAIN_STATE) != AP_SQ_MS_CREATE_PRE_CONFIG || !has_limits(servers)) {
        return OK;
    }
    apr_proc_t trial;
    apr_status_t status = apr_proc_fork(&trial, temporary);
    if (status == APR_INCHILD) {
        _exit(can_open_as_worker(servers, temporary) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int code;
    apr_exit_why_e why;
    if (status != APR_INPARENT || (status = apr_proc_wait(&trial, &code, &why, APR_WAIT)) != APR_CHILD_DONE) {
        ap_log_error(APLOG_MARK, APLOG_WARNING, status, servers, "the stores could not be tried");
        return OK;
    }
    return APR_PROC_CHECK_EXIT(why) && code == EXIT_SUCCESS ? OK : !OK;
}

static void log_line(void *server, const char *line) {
    static const char error[] = "error: ";
    bool is_error = strncmp(line, error, sizeof error - 1) == 0;
    ap_log_error(APLOG_MARK, is_error ? APLOG_ERR : APLOG_WARNING, 0, (server_rec *)server, "%s",
                 is_error ? line + sizeof error - 1 : line);
}

static apr_status_t end_worker(void *nothing) {
    if (!busy_now()) {
        sluicegate_log_redirect(NULL, NULL);
    }
    return APR_SUCCESS;
}

void startup_begin_worker(apr_pool_t *worker, server_rec *servers) {
    sluicegate_log_redirect(log_line, servers);
    apr_pool_cleanup_register(worker, NULL, end_worker, apr_pool_cleanup_null);
}
