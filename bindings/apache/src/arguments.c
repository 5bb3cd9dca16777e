#include "arguments.h"

#include "text.h"

// Apache's parser gives its look-up function no context. The configuration is read by one thread.
static bool has_read_user;

static int look_up(ap_expr_lookup_parms *wanted) {
    static const char *const set_by_login[] = {"REMOTE_USER", "AUTH_TYPE", "env", "reqenv", "note"};
    for (size_t i = 0; i < sizeof set_by_login / sizeof *set_by_login; i++) {
        has_read_user |= strcasecmp(wanted->name, set_by_login[i]) == 0;
    }
    return ap_expr_lookup_default(wanted);
}

static const char *read_expression(cmd_parms *cmd, const char *text, unsigned flags, limit *limit,
                                   const ap_expr_info_t **expression) {
    const char *fault = NULL;
    has_read_user = false;
    // A header that picks the count doesn't change the content, so caches need not vary on it.
    *expression = ap_expr_parse_cmd(cmd, text, flags | AP_EXPR_FLAG_DONT_VARY, &fault, look_up);
    limit->needs_user |= has_read_user;
    return fault;
}

static const char *read_duration(cmd_parms *cmd, const char *text, int64_t *duration) {
    sluicegate_text *error = NULL;
    sluicegate_duration_parse(text, duration, &error);
    return text_take(cmd->pool, error);
}

static bool read_number(const char *text, int64_t *number) {
    char *end;
    *number = apr_strtoi64(text, &end, 10);
    return end != text && !*end && errno == 0;
}

static const char *read_key(cmd_parms *cmd, const char *text, limit *limit) {
    return read_expression(cmd, text, AP_EXPR_FLAG_STRING_RESULT, limit, &limit->key);
}

static const char *read_condition(cmd_parms *cmd, const char *text, limit *limit) {
    return read_expression(cmd, text, 0, limit, &limit->condition);
}

static const char *read_status(cmd_parms *cmd, const char *text, limit *limit) {
    int64_t status;
    // Apache sends 500 in place of a status that it has no text for.
    if (!read_number(text, &status) || !ap_is_HTTP_ERROR(status) ||
        apr_atoi64(ap_get_status_line((int)status)) != status) {
        return "write a status from 400 to 599 that Apache knows, such as 429";
    }
    limit->status = (int)status;
    return NULL;
}

static const char *read_shadow(cmd_parms *cmd, const char *text, limit *limit) {
    limit->is_shadow = strcasecmp(text, "on") == 0;
    return limit->is_shadow || strcasecmp(text, "off") == 0 ? NULL : "write on or off";
}

static const char *read_on_error(cmd_parms *cmd, const char *text, limit *limit) {
    limit->on_error = text;
    return NULL;
}

static const char *read_lease(cmd_parms *cmd, const char *text, limit *limit) {
    return read_duration(cmd, text, &limit->lease);
}

static const char *read_max_hold(cmd_parms *cmd, const char *text, limit *limit) {
    return read_duration(cmd, text, &limit->max_hold);
}

static const struct {
    const char *prefix;
    const char *(*read)(cmd_parms *cmd, const char *text, limit *limit);
    bool is_for_leases;
} options[] = {
    {"key=", read_key, false},          {"if=", read_condition, false},      {"status=", read_status, false},
    {"shadow=", read_shadow, false},    {"on_error=", read_on_error, false}, {"lease=", read_lease, true},
    {"max_hold=", read_max_hold, true},
};

// `given` has a bit for each option that the line has had.
static const char *read_option(cmd_parms *cmd, const char *word, limit *limit, unsigned *given) {
    const char *known = "";
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        if (options[i].is_for_leases && limit->kind == LIMIT_RATE) {
            continue;
        }
        size_t length = strlen(options[i].prefix);
        if (strncasecmp(word, options[i].prefix, length) == 0) {
            if (*given & 1U << i) {
                return "the option is given twice";
            }
            *given |= 1U << i;
            return word[length] ? options[i].read(cmd, word + length, limit) : "the option needs a value";
        }
        known = apr_pstrcat(cmd->temp_pool, known, " ", options[i].prefix, NULL);
    }
    return apr_pstrcat(cmd->pool, "put quotes around an argument that has spaces, or write one of", known,
                       NULL);
}

// Apache sees a quote only at the start of a word. This also reads `name="some value"`.
static const char *next_option(apr_pool_t *pool, const char **line) {
    size_t length = strcspn(*line, "=\"' \t");
    const char *rest = *line + length;
    if (rest[0] != '=' || (rest[1] != '"' && rest[1] != '\'')) {
        return ap_getword_conf(pool, line);
    }
    const char *prefix = apr_pstrmemdup(pool, *line, length + 1);
    *line = rest + 1;
    return apr_pstrcat(pool, prefix, ap_getword_conf(pool, line), NULL);
}

const char *arguments_read(cmd_parms *cmd, const char *line, limit *limit) {
    limit->name = ap_getword_conf(cmd->pool, &line);
    if (!*line) {
        return apr_pstrcat(cmd->pool, "write ", cmd->cmd->errmsg, NULL);
    }
    const char *amount = ap_getword_conf(cmd->pool, &line);
    if (limit->kind == LIMIT_RATE) {
        limit->rules = amount;
        limit->status = HTTP_TOO_MANY_REQUESTS;
    } else if (read_number(amount, &limit->slots)) {
        limit->status = HTTP_SERVICE_UNAVAILABLE;
    } else {
        return apr_psprintf(cmd->pool, "\"%s\" is not a limit: write a whole number, such as 2", amount);
    }

    unsigned given = 0;
    while (*line) {
        const char *word = next_option(cmd->pool, &line);
        const char *fault = read_option(cmd, word, limit, &given);
        if (fault) {
            return apr_psprintf(cmd->pool, "in \"%s\": %s", word, fault);
        }
    }
    return limit_check(limit, cmd->pool);
}
