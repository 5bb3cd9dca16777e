// mod_sluicegate: rate limits and in-flight limits for Apache 2.4. docs/reference/apache.md is the manual.

#include "checks.h"
#include "directives.h"
#include "metrics.h"
#include "scope.h"
#include "site.h"
#include "startup.h"

static void register_hooks(apr_pool_t *pool) {
    // These ask to be the very first handler too.
    static const char *const early_handlers[] = {"mod_cache.c", "mod_proxy.c", NULL};

    ap_hook_check_config(startup_check_config, NULL, NULL, APR_HOOK_MIDDLE);
    ap_hook_post_config(startup_try_stores, NULL, NULL, APR_HOOK_MIDDLE);
    ap_hook_child_init(startup_begin_worker, NULL, NULL, APR_HOOK_MIDDLE);
    ap_hook_check_authn(checks_before_login, NULL, NULL, APR_HOOK_REALLY_FIRST, AP_AUTH_INTERNAL_PER_CONF);
    ap_hook_type_checker(checks_note_stage, NULL, NULL, APR_HOOK_REALLY_FIRST);
    ap_hook_fixups(checks_note_variables, NULL, NULL, APR_HOOK_LAST - 1);
    ap_hook_handler(checks_before_handler, NULL, early_handlers, APR_HOOK_REALLY_FIRST);
    ap_hook_handler(metrics_serve, NULL, NULL, APR_HOOK_MIDDLE);
}

module sluicegate_module = {
    STANDARD20_MODULE_STUFF,           .create_dir_config = scope_create,
    .merge_dir_config = scope_merge,   .create_server_config = site_create,
    .merge_server_config = site_merge, .cmds = directives,
    .register_hooks = register_hooks,
};
