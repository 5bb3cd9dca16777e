// The cases in tests/conformance.

#include "async_call.h"
#include "check.h"

#include <stdio.h>

#define MAX_ITEMS 16

static json_t *load(const char *path) {
    json_t *cases = json_array();
    FILE *file = fopen(path, "r");
    if (file) {
        for (json_t *next; (next = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL));)
            json_array_append_new(cases, next);
        CHECK(feof(file));
        fclose(file);
    }
    CHECK(json_array_size(cases) > 0);
    return cases;
}

static const char *text_at(const json_t *object, const char *field, const char *otherwise) {
    const char *text = json_string_value(json_object_get(object, field));
    return text ? text : otherwise;
}

static int64_t number_at(const json_t *object, const char *field, int64_t otherwise) {
    const json_t *number = json_object_get(object, field);
    return number ? json_integer_value(number) : otherwise;
}

// Its duration is kept in `*duration`.
static sluicegate_override override_of(const json_t *step, int64_t *duration) {
    const char *pattern = text_at(step, "pattern", "");
    *duration = number_at(step, "duration", -1);
    return *OVERRIDE(.kind = text_at(step, "kind", NULL), .pattern = pattern,
                     .pattern_length = strlen(pattern), .limit = text_at(step, "limit", NULL),
                     .duration = *duration < 0 ? NULL : duration);
}

static sluicegate_status end_attempt(const json_t *step, sluicegate_pass *pass, bool is_async) {
    const char *ends = text_at(step, "ends", "");
    uint32_t status = strcmp(ends, "succeeded") == 0 ? SLUICEGATE_SUCCEEDED : SLUICEGATE_FAILED;
    struct async_call async;
    if (strcmp(ends, "abandoned") != 0)
        OK(is_async ? run_call(&async, CALL(SETTLE, .handle = pass, .status = status))
                    : sluicegate_pass_settle(pass, status, &error));
    return sluicegate_pass_release(pass, &error);
}

typedef sluicegate_status caller(const json_t *step, const sluicegate_item *items, size_t count,
                                 int64_t start, sluicegate_decision *decision);

static sluicegate_status call_sync(const json_t *step, const sluicegate_item *items, size_t count,
                                   int64_t start, sluicegate_decision *decision) {
    const char *op = text_at(step, "op", ""), *key = items->key;
    const sluicegate_limiter *limiter = items->limiter;
    int64_t cost = items->cost, at = start + number_at(step, "at", 0), duration;
    sluicegate_override setting = override_of(step, &duration);
    sluicegate_pass *pass = NULL;
    if (strcmp(op, "consume") == 0)
        return sluicegate_limiter_consume(limiter, KEY(key), cost, decision, &error);
    if (strcmp(op, "peek") == 0)
        return sluicegate_limiter_peek(limiter, KEY(key), cost, decision, &error);
    if (strcmp(op, "charge") == 0)
        return sluicegate_limiter_charge(limiter, KEY(key), cost, decision, &error);
    if (strcmp(op, "reserve") == 0)
        return sluicegate_limiter_reserve(limiter, KEY(key), cost, number_at(step, "max_wait", -1), decision,
                                          &error);
    if (strcmp(op, "refund") == 0)
        return sluicegate_limiter_refund(limiter, KEY(key), cost, json_object_get(step, "at") ? &at : NULL,
                                         &error);
    if (strcmp(op, "block") == 0)
        return sluicegate_limiter_block(limiter, KEY(key), duration, &error);
    if (strcmp(op, "reset") == 0)
        return sluicegate_limiter_reset(limiter, KEY(key), &error);
    if (strcmp(op, "set_override") == 0)
        return sluicegate_override_set(limiter, &setting, &error);
    if (strcmp(op, "remove_override") == 0)
        return sluicegate_override_remove(limiter, &setting, NULL, &error);
    if (strcmp(op, "attempt") == 0) {
        OK(sluicegate_items_attempt(items, count, decision, &pass, &error));
        return end_attempt(step, pass, false);
    }
    CHECK(strcmp(op, "consume_all") == 0);
    return sluicegate_items_consume(items, count, decision, &error);
}

static sluicegate_status call_async(const json_t *step, const sluicegate_item *items, size_t count,
                                    int64_t start, sluicegate_decision *decision) {
    const char *ops[] = {
        [SLUICEGATE_CALL_CONSUME] = "consume",
        [SLUICEGATE_CALL_PEEK] = "peek",
        [SLUICEGATE_CALL_RESERVE] = "reserve",
        [SLUICEGATE_CALL_CHARGE] = "charge",
        [SLUICEGATE_CALL_CONSUME_ALL] = "consume_all",
        [SLUICEGATE_CALL_REFUND] = "refund",
        [SLUICEGATE_CALL_BLOCK] = "block",
        [SLUICEGATE_CALL_RESET] = "reset",
        [SLUICEGATE_CALL_ATTEMPT] = "attempt",
        [SLUICEGATE_CALL_SET_OVERRIDE] = "set_override",
        [SLUICEGATE_CALL_REMOVE_OVERRIDE] = "remove_override",
    };
    int64_t at = start + number_at(step, "at", 0), duration;
    sluicegate_override setting = override_of(step, &duration);
    sluicegate_call call = {
        .size = sizeof call,
        ON(items->limiter, items->key),
        .cost = items->cost,
        .duration = number_at(step, "max_wait", duration),
        .at = json_object_get(step, "at") ? &at : NULL,
        .items = items,
        .count = count,
        .setting = &setting,
    };
    for (uint32_t i = 1; i < sizeof ops / sizeof *ops; i++)
        if (ops[i] && strcmp(ops[i], text_at(step, "op", "")) == 0)
            call.operation = i;
    struct async_call async;
    sluicegate_status status = run_call(&async, call);
    *decision = async.decision;
    bool has_begun = status == SLUICEGATE_OK && call.operation == SLUICEGATE_CALL_ATTEMPT;
    return has_begun ? end_attempt(step, async.admission.pass, true) : status;
}

static json_t *fields(const sluicegate_decision *d) {
    return json_pack("{s:s, s:i, s:I, s:I, s:o, s:I, s:I, s:i}", "reason", sluicegate_reason_name(d->reason),
                     "rule", d->rule, "limit", d->limit, "remaining", d->remaining, "retry_after",
                     d->retry_after < 0 ? json_null() : json_integer(d->retry_after), "reset_after",
                     d->reset_after, "delay", d->delay, "index", d->index);
}

// Frees `actual`.
static void compare(json_t *actual, const json_t *step, const char *file, size_t line) {
    const char *field;
    json_t *expected;
    json_object_foreach(json_object_get(step, "expect"), field, expected) {
        check(json_equal(json_object_get(actual, field), expected), field, file, (int)line);
    }
    json_decref(actual);
}

static void run_step(sluicegate_store *store, caller *call, const char *name, const json_t *scenario,
                     const json_t *step, size_t line) {
    const json_t *listed = json_object_get(step, "items");
    size_t count = listed ? json_array_size(listed) : 1;
    sluicegate_limiter *limiters[MAX_ITEMS] = {0};
    sluicegate_item items[MAX_ITEMS] = {{.key = ""}};
    for (size_t i = 0; i < count; i++) {
        const json_t *item = listed ? json_array_get(listed, i) : step;
        const char *key = text_at(item, "key", "a");
        limiters[i] = new_limiter(name, text_at(item, "rules", text_at(scenario, "rules", "")), store);
        items[i] = (sluicegate_item){sizeof *items, limiters[i], KEY(key), number_at(item, "cost", 1)};
    }

    int64_t start = number_at(scenario, "start", -1);
    sluicegate_decision decision = NEW_DECISION;
    OK(sluicegate_store_set_time(store, start + number_at(step, "t", 0), &error));
    OK(call(step, items, count, start, &decision));
    compare(fields(&decision), step, "decisions.jsonl", line);
    for (size_t i = 0; i < count; i++)
        sluicegate_limiter_free(limiters[i]);
}

static void run_steps(sluicegate_store *store, caller *call) {
    json_t *cases = load("tests/conformance/decisions.jsonl"), *scenario = NULL, *step;
    char name[32] = "";
    size_t index;
    json_array_foreach(cases, index, step) {
        if (json_object_get(step, "scenario")) {
            scenario = step;
            snprintf(name, sizeof name, "scenario-%zu", index);
        } else {
            run_step(store, call, name, scenario, step, index + 1);
        }
    }
    json_decref(cases);
}

static void every_sync_decision_is_as_listed(sluicegate_store *store) {
    run_steps(store, call_sync);
}

static void every_async_decision_is_as_listed(sluicegate_store *store) {
    run_steps(store, call_async);
}

// The scenario's leases by id, as numbers, so that JSON can hold them.
static sluicegate_lease *lease_at(const json_t *leases, const char *id) {
    CHECK(json_object_get(leases, id) != NULL);
    return (sluicegate_lease *)(uintptr_t)number_at(leases, id, 0);
}

static json_t *acquire(sluicegate_store *store, bool is_async, const json_t *step, json_t *leases) {
    int64_t lease = number_at(step, "lease", -1), timeout = number_at(step, "timeout", 0);
    const char *key = text_at(step, "key", "a");
    sluicegate_in_flight_options options = {sizeof options, json_is_true(json_object_get(step, "shadow")),
                                            .lease = &lease};
    sluicegate_in_flight_limiter *limiter = NULL;
    struct async_call async = {.grant = NEW_GRANT};
    sluicegate_grant *grant = &async.grant;
    OK(sluicegate_in_flight_limiter_new(text_at(step, "name", ""), number_at(step, "limit", -1), store,
                                        &options, &limiter, &error));
    OK(is_async ? run_call(&async, CALL(ACQUIRE, ON(limiter, key), .duration = timeout))
                : sluicegate_in_flight_limiter_acquire(limiter, KEY(key), timeout, grant, &error));
    sluicegate_in_flight_limiter_free(limiter);
    json_object_set_new(leases, text_at(step, "id", ""), json_integer((json_int_t)(uintptr_t)grant->lease));
    return json_pack("{s:b, s:s, s:I, s:I}", "allowed", grant->allowed, "reason",
                     sluicegate_reason_name(grant->reason), "limit", grant->limit, "remaining",
                     grant->remaining);
}

static json_t *run_lease_step(sluicegate_store *store, bool is_async, const json_t *step, json_t *leases) {
    const char *op = text_at(step, "op", "");
    OK(sluicegate_store_set_time(store, number_at(step, "start", -1) + number_at(step, "t", 0), &error));
    if (strcmp(op, "acquire") == 0)
        return acquire(store, is_async, step, leases);

    sluicegate_lease *lease = lease_at(leases, text_at(step, "id", ""));
    struct async_call async = {0};
    uint32_t is_live = 0;
    if (strcmp(op, "renew") == 0) {
        OK(is_async ? run_call(&async, CALL(RENEW, .handle = lease))
                    : sluicegate_lease_renew(lease, &is_live, &error));
        return json_pack("{s:b}", "live", is_async ? async.number == 1 : is_live == 1);
    }
    CHECK(strcmp(op, "release") == 0);
    OK(is_async ? run_call(&async, CALL(RELEASE, .handle = lease))
                : sluicegate_lease_release(lease, NULL, &error));
    return NULL;
}

static void release_all(json_t *leases) {
    const char *id;
    json_t *unused;
    json_object_foreach(leases, id, unused) {
        OK(sluicegate_lease_release(lease_at(leases, id), NULL, &error));
    }
    json_object_clear(leases);
}

static void run_lease_steps(sluicegate_store *store, bool is_async) {
    json_t *cases = load("tests/conformance/leases.jsonl"), *leases = json_object(), *scenario = NULL, *step;
    size_t index;
    json_array_foreach(cases, index, step) {
        if (json_object_get(step, "scenario")) {
            release_all(leases);
            scenario = step;
            json_object_set_new(scenario, "name", json_sprintf("scenario-%zu-%d", index, is_async));
        } else {
            json_object_update_missing(step, scenario);
            compare(run_lease_step(store, is_async, step, leases), step, "leases.jsonl", index + 1);
        }
    }
    release_all(leases);
    json_decref(leases);
    json_decref(cases);
}

static void every_sync_lease_is_as_listed(sluicegate_store *store) {
    run_lease_steps(store, false);
}

static void every_async_lease_is_as_listed(sluicegate_store *store) {
    run_lease_steps(store, true);
}

static void every_lease_is_as_listed_on_memcached(void) {
    struct server memcached = server_start("memcached");
    sluicegate_store *store = server_open(&memcached, "timeout=30s&clock=manual&on_error=raise");
    every_sync_lease_is_as_listed(store);
    every_async_lease_is_as_listed(store);
    sluicegate_store_free(store);
    server_stop(&memcached);
}

static bool rule_is(const json_t *rule, const json_t *expected) {
    const char *numbers[] = {"count", "period", "burst", "queue", "block", "block_max"};
    const char *texts[] = {"algorithm", "align", "anchor"};
    bool same = json_is_true(json_object_get(rule, "stepped")) == !!json_object_get(expected, "refill");
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        same &= number_at(rule, numbers[i], -1) == number_at(expected, numbers[i], 0);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        same &= strcmp(text_at(rule, texts[i], ""), text_at(expected, texts[i], "")) == 0;
    return same;
}

static void every_rule_text_is_read_as_listed(sluicegate_store *store) {
    json_t *cases = load("tests/conformance/rules.jsonl"), *each;
    size_t index;
    json_array_foreach(cases, index, each) {
        const char *text = text_at(each, "text", ""), *quoted = text_at(each, "error_quotes", NULL);
        sluicegate_limiter *limiter = NULL;
        sluicegate_status status = sluicegate_limiter_new("rules", text, store, NULL, &limiter, &error);
        if (quoted) {
            FAILS(status, SLUICEGATE_CONFIG_ERROR, quoted);
        } else if (OK(status)) {
            sluicegate_text *described = NULL;
            OK(sluicegate_limiter_rules(limiter, &described, &error));
            json_t *rules = parse(described), *expected = json_object_get(each, "rules");
            bool same = json_array_size(rules) == json_array_size(expected);
            for (size_t i = 0; i < json_array_size(rules); i++)
                same &= rule_is(json_array_get(rules, i), json_array_get(expected, i));
            check(same, text, "rules.jsonl", (int)index + 1);
            json_decref(rules);
        }
        sluicegate_limiter_free(limiter);
    }
    json_decref(cases);
}

static void every_async_decision_is_as_listed_on_redis(void) {
    sluicegate_store *store = server_open(&redis, "timeout=30s&clock=manual&on_error=raise");
    every_async_decision_is_as_listed(store);
    sluicegate_store_free(store);
}

void native_conformance_tests(void) {
    RUN(every_async_decision_is_as_listed);
    RUN(every_async_lease_is_as_listed);
    RUN_ONCE(every_lease_is_as_listed_on_memcached);
}

void conformance_tests(void) {
    RUN(every_sync_decision_is_as_listed);
    RUN_ONCE(every_async_decision_is_as_listed_on_redis);
    RUN(every_sync_lease_is_as_listed);
    RUN(every_rule_text_is_read_as_listed);
}
