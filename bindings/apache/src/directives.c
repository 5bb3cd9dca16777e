#include "directives.h"

#include "arguments.h"
#include "scope.h"
#include "site.h"
#include "text.h"

#define ANY_SCOPE (RSRC_CONF | ACCESS_CONF)

// <Limit> would be ignored, and AllowOverrideList can let any directive into .htaccess.
static const char *check_place(cmd_parms *cmd) {
    return ap_check_cmd_context(cmd, NOT_IN_LIMIT | NOT_IN_HTACCESS);
}

static const char *blame(cmd_parms *cmd, const char *fault) {
    return fault ? apr_pstrcat(cmd->pool, cmd->cmd->name, ": ", fault, NULL) : NULL;
}

static const char *set_store(cmd_parms *cmd, void *section, const char *url) {
    sluicegate_text *error = NULL;
    sluicegate_store_check(url, NULL, &error);
    site_of(cmd->server)->url = url;
    return error ? blame(cmd, text_take(cmd->pool, error)) : check_place(cmd);
}

static const char *set_switch(cmd_parms *cmd, void *section, int is_on) {
    ((scope *)section)->switch_line = cmd->directive;
    ((scope *)section)->is_off = !is_on;
    return check_place(cmd);
}

static const char *set_header_style(cmd_parms *cmd, void *section, const char *style) {
    static const char *const styles[] = {"ietf", "legacy", "both", "none"};
    for (size_t i = 0; i < sizeof styles / sizeof *styles; i++) {
        if (strcasecmp(style, styles[i]) == 0) {
            ((scope *)section)->header_style = styles[i];
            return check_place(cmd);
        }
    }
    return blame(cmd, apr_psprintf(cmd->pool, "\"%s\" is not a style: write %s", style, cmd->cmd->errmsg));
}

static const char *add_limit(cmd_parms *cmd, scope *scope, const char *line, limit_kind kind) {
    const char *fault = check_place(cmd);
    if (fault) {
        return fault;
    }
    limit *added = apr_pcalloc(cmd->pool, sizeof *added);
    added->kind = kind;
    added->place =
        apr_psprintf(cmd->pool, "line %d of %s", cmd->directive->line_num, cmd->directive->filename);
    if ((fault = arguments_read(cmd, line, added))) {
        return blame(cmd, fault);
    }
    const limit *duplicate = scope_find_by_name(scope, added);
    if (duplicate) {
        return blame(cmd, apr_psprintf(cmd->pool, "this scope has \"%s\" on %s: give each its own name",
                                       duplicate->name, duplicate->place));
    }
    APR_ARRAY_PUSH(scope->limits, const limit *) = added;
    APR_ARRAY_PUSH(site_of(cmd->server)->limits, limit *) = added;
    return NULL;
}

static const char *add_rate_limit(cmd_parms *cmd, void *section, const char *line) {
    return add_limit(cmd, section, line, LIMIT_RATE);
}

static const char *add_in_flight_limit(cmd_parms *cmd, void *section, const char *line) {
    return add_limit(cmd, section, line, LIMIT_IN_FLIGHT);
}

const command_rec directives[] = {
    AP_INIT_TAKE1("SluicegateStore", set_store, NULL, RSRC_CONF, "a store's URL, such as redis://127.0.0.1"),
    AP_INIT_RAW_ARGS("SluicegateLimit", add_rate_limit, NULL, ANY_SCOPE,
                     "a name, rules and any options, such as: api \"100/minute\""),
    AP_INIT_RAW_ARGS("SluicegateInFlight", add_in_flight_limit, NULL, ANY_SCOPE,
                     "a name, a limit and any options, such as: downloads 2"),
    AP_INIT_TAKE1("SluicegateHeaders", set_header_style, NULL, ANY_SCOPE, "ietf, legacy, both or none"),
    AP_INIT_FLAG("Sluicegate", set_switch, NULL, ANY_SCOPE, "off to exempt a scope, or on to end that"),
    {0},
};
