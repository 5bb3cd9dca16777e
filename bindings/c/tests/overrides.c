// Overrides: what the conformance cases don't reach.

#include "async_call.h"
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define OF_KEY(key, ...) OVERRIDE(.pattern = (key), .pattern_length = strlen(key), __VA_ARGS__)
#define OPTIONS(...) (&(sluicegate_limiter_options){.size = sizeof(sluicegate_limiter_options), __VA_ARGS__})

static json_t *listed(const void *limiter) {
    sluicegate_text *json = NULL;
    OK(sluicegate_override_list(limiter, &json, &error));
    return parse(json);
}

// Frees both.
static bool are_equal(json_t *actual, json_t *expected) {
    bool same = json_equal(actual, expected);
    if (!same)
        json_dumpf(actual, stdout, JSON_ENCODE_ANY);
    json_decref(actual);
    json_decref(expected);
    return same;
}

static json_t *entry(const char *kind, const char *pattern, const char *limit, const char *note,
                     json_int_t set_at, json_t *expires_at) {
    return json_pack("{s:s, s:s, s:s, s:s, s:I, s:o}", "kind", kind, "pattern", pattern, "limit", limit,
                     "note", note, "set_at", set_at, "expires_at", expires_at);
}

static sluicegate_decision consume(const sluicegate_limiter *limiter, const char *key) {
    sluicegate_decision decision = NEW_DECISION;
    OK(sluicegate_limiter_consume(limiter, KEY(key), 1, &decision, &error));
    return decision;
}

static bool has_headers(const sluicegate_limiter *limiter, sluicegate_decision decision,
                        const char *expected) {
    sluicegate_text *headers = NULL;
    char buffer[256] = "";
    size_t length = 0;
    OK(sluicegate_decision_headers(&decision, limiter, NULL, &headers, &error));
    OK(sluicegate_decision_write_headers(&decision, limiter, NULL, buffer, sizeof buffer - 1, &length,
                                         &error));
    return text_is(headers, expected) && strcmp(buffer, expected) == 0;
}

static void an_override_is_set_listed_and_removed(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "1/minute", store);
    int64_t hour = 3600 * SECOND, now = consume(api, "acme").at;
    sluicegate_text *record = NULL;
    uint32_t found = 2;
    OK(sluicegate_override_set(api, OF_KEY("acme", .limit = "5/minute", .duration = &hour, .note = "launch"),
                               &error));
    OK(sluicegate_override_set(api, OVERRIDE(.kind = "all", .limit = "unlimited"), &error));
    json_t *acme = entry("key", "acme", "5/minute", "launch", now, json_integer(now + hour));
    CHECK(are_equal(listed(api),
                    json_pack("[O, o]", acme, entry("all", "", "unlimited", "", now, json_null()))));

    OK(sluicegate_store_inspect(store, "api", KEY("acme"), &record, &error));
    json_t *fields = parse(record);
    CHECK(are_equal(json_incref(json_object_get(fields, "overridden_by")), acme));
    json_decref(fields);

    CHECK(consume(api, "acme").remaining == 3);
    CHECK(OK(sluicegate_override_remove(api, OF_KEY("acme", .kind = "prefix"), &found, &error)) &&
          found == 0);
    CHECK(OK(sluicegate_override_remove(api, OF_KEY("acme", .kind = "key"), &found, &error)) && found == 1);
    OK(sluicegate_override_remove(api, OVERRIDE(.kind = "all"), NULL, &error));
    CHECK(are_equal(listed(api), json_array()) && consume(api, "acme").limit == 1);
    sluicegate_limiter_free(api);
}

static void an_in_flight_limiter_has_overrides_of_its_own(sluicegate_store *store) {
    sluicegate_limiter *namesake = new_limiter("work", "1/minute", store);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 0, store);
    sluicegate_grant grant = NEW_GRANT;
    uint32_t found = 0;
    OK(sluicegate_override_set(work, OF_KEY("a", .limit = "5"), &error));
    OK(sluicegate_in_flight_limiter_acquire(work, KEY("a"), 0, &grant, &error));
    CHECK(grant.allowed && grant.limit == 5 && grant.remaining == 4 && !has_room(work, "b"));
    OK(sluicegate_lease_release(grant.lease, NULL, &error));
    CHECK(are_equal(listed(namesake), json_array()));
    json_t *expected = entry("key", "a", "5", "", consume(namesake, "a").at, json_null());
    CHECK(are_equal(listed(work), json_pack("[o]", expected)));
    CHECK(OK(sluicegate_override_remove(work, OF_KEY("a", .kind = NULL), &found, &error)) && found == 1);
    CHECK(!has_room(work, "a"));
    sluicegate_in_flight_limiter_free(work);
    sluicegate_limiter_free(namesake);
}

static void change_without_waiting(const void *limiter, const char *limit) {
    struct async_call async;
    char key[] = "acme";
    start_call(&async, CALL(SET_OVERRIDE, .handle = limiter, .setting = OF_KEY(key, .limit = limit)));
    // The call has a copy.
    memset(key, 'x', strlen(key));
    OK(finish_call(&async));
    OK(run_call(&async, CALL(OVERRIDES, .handle = limiter)));
    CHECK(strstr(sluicegate_text_data(async.text), "\"acme\"") != NULL);
    CHECK(are_equal(parse(async.text), listed(limiter)));
    sluicegate_call removal =
        CALL(REMOVE_OVERRIDE, .handle = limiter, .setting = OF_KEY("acme", .kind = "key"));
    CHECK(OK(run_call(&async, removal)) && async.number == 1);
    CHECK(OK(run_call(&async, removal)) && async.number == 0);
}

static void overrides_are_async_calls_too(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "1/minute", store);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    change_without_waiting(api, "5/minute");
    change_without_waiting(work, "5");
    sluicegate_in_flight_limiter_free(work);
    sluicegate_limiter_free(api);
}

static void headers_follow_an_override(sluicegate_store *store) {
    const struct {
        const char *limit, *headers;
    } cases[] = {
        {"5/hour", "RateLimit-Policy: \"api\";q=5;w=3600\r\nRateLimit: \"api\";r=4;t=3600\r\n"},
        {"9/second; 2/day", "RateLimit-Policy: \"api-0\";q=9;w=1, \"api-1\";q=2;w=86400\r\nRateLimit: "
                            "\"api-1\";r=1;t=86400\r\n"},
        {"0/minute", "RateLimit-Policy: \"api\";q=0;w=60\r\nRateLimit: \"api\";r=0;t=0\r\n"},
        {"unlimited", ""},
    };
    sluicegate_limiter *api = new_limiter("api", "1/minute", store);
    struct async_call async;
    CHECK(consume(api, "a").policy == 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        OK(sluicegate_override_set(api, OVERRIDE(.kind = "all", .limit = cases[i].limit), &error));
        CHECK(has_headers(api, consume(api, "b"), cases[i].headers));
        OK(run_call(&async, CALL(CONSUME, ON(api, "c"), .cost = 1)));
        CHECK(async.decision.policy != 0 && has_headers(api, async.decision, cases[i].headers));
    }
    OK(sluicegate_limiter_block(api, KEY("b"), 30 * SECOND, &error));
    CHECK(has_headers(api, consume(api, "b"), "Retry-After: 30\r\n"));
    sluicegate_limiter_free(api);
}

static void an_adapter_says_which_key_overrides_are_found_by(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "1/minute", store), *wrapped = NULL, *fixed = NULL;
    OK(sluicegate_limiter_new("api", "1/minute", store,
                              OPTIONS(.override_key = "acme and more", .override_key_length = 4), &wrapped,
                              &error));
    OK(sluicegate_limiter_new("api", "1/minute", store, OPTIONS(.ignores_overrides = 1), &fixed, &error));
    OK(sluicegate_override_set(api, OF_KEY("acme", .limit = "5/minute"), &error));
    OK(sluicegate_override_set(api, OVERRIDE(.kind = "all", .limit = "3/minute"), &error));
    CHECK(consume(wrapped, "hash-of-acme").limit == 5 && used(api, "hash-of-acme") == 1);
    CHECK(used(api, "acme") == 0 && consume(api, "hash-of-acme").limit == 3);
    CHECK(consume(fixed, "acme").limit == 1 && consume(fixed, "other").limit == 1);
    sluicegate_limiter_free(fixed);
    sluicegate_limiter_free(wrapped);
    sluicegate_limiter_free(api);
}

// Only the command reads an alias, so this looks in the store's file.
static void an_alias_is_stored_beside_its_key(void) {
    static char url[128], bytes[2 << 20];
    const char *path = temporary_path(), *alias = "203.0.113.7";
    snprintf(url, sizeof url, "shared://%s?size=1MB", path);
    sluicegate_store *store = open_store(url);
    sluicegate_limiter *api = NULL;
    OK(sluicegate_limiter_new("api", "1/minute", store, OPTIONS(.alias = alias), &api, &error));
    CHECK(consume(api, "hash").allowed && used(api, "hash") == 1);
    int file = open(path, O_RDONLY);
    bool is_stored = false;
    for (ssize_t at = read(file, bytes, sizeof bytes) - (ssize_t)strlen(alias); at >= 0 && !is_stored; at--)
        is_stored = memcmp(bytes + at, alias, strlen(alias)) == 0;
    CHECK(is_stored);
    close(file);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
}

static void a_bad_override_changes_nothing(sluicegate_store *store) {
    const struct {
        const sluicegate_override *setting;
        const char *words;
    } cases[] = {
        {NULL, "NULL"},
        {&(sluicegate_override){.limit = "5/s"}, "size"},
        {OVERRIDE(.limit = "5/s"), "pattern"},
        {OVERRIDE(.pattern = "a", .pattern_length = SIZE_MAX, .limit = "5/s"), "pattern"},
        {OF_KEY("a", .limit = NULL), "limit"},
        {OF_KEY("a", .limit = "5/fortnight"), "fortnight"},
        {OF_KEY("a", .limit = "5/s", .kind = "glob"), "glob"},
        {OF_KEY("10.0.0.0/99", .limit = "5/s", .kind = "network"), "10.0.0.0/99"},
        {OF_KEY("", .limit = "5/s", .kind = "prefix"), "prefix"},
        {OF_KEY("a", .limit = "5/s", .duration = &(int64_t){0}), "1 ms"},
        {OF_KEY("a", .limit = "5/s", .duration = &(int64_t){-1}), "-1"},
        {OF_KEY("a", .limit = "5/s", .note = "\xff"), "UTF-8"},
    };
    sluicegate_limiter *api = new_limiter("api", "1/minute", store);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    struct async_call async;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const sluicegate_override *setting = cases[i].setting;
        CONFIG(sluicegate_override_set(api, setting, &error), cases[i].words);
        CONFIG(run_call(&async, CALL(SET_OVERRIDE, .handle = api, .setting = setting)), cases[i].words);
    }
    CONFIG(sluicegate_override_set(work, OF_KEY("a", .limit = "5/s"), &error), "5/s");
    CONFIG(sluicegate_override_remove(api, NULL, NULL, &error), "NULL");
    CONFIG(run_call(&async, CALL(REMOVE_OVERRIDE, .handle = api)), "NULL");
    CONFIG(sluicegate_override_list(api, NULL, &error), "JSON");
    CHECK(are_equal(listed(api), json_array()) && are_equal(listed(work), json_array()));
    sluicegate_in_flight_limiter_free(work);
    sluicegate_limiter_free(api);
}

static void only_a_live_limiter_has_overrides(sluicegate_store *store) {
    sluicegate_limiter *freed = new_limiter("api", "1/minute", store);
    sluicegate_limiter_free(freed);
    const sluicegate_override *setting = OF_KEY("a", .limit = "unlimited");
    const void *handles[] = {NULL, freed, store};
    sluicegate_text *json = NULL;
    struct async_call async;
    uint32_t found = 2;
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++) {
        HANDLE(sluicegate_override_set(handles[i], setting, &error), "limiter");
        HANDLE(sluicegate_override_remove(handles[i], setting, &found, &error), "limiter");
        HANDLE(sluicegate_override_list(handles[i], &json, &error), "limiter");
        HANDLE(run_call(&async, CALL(SET_OVERRIDE, .handle = handles[i], .setting = setting)), "limiter");
        HANDLE(run_call(&async, CALL(REMOVE_OVERRIDE, .handle = handles[i], .setting = setting)), "limiter");
        HANDLE(run_call(&async, CALL(OVERRIDES, .handle = handles[i])), "limiter");
    }
    CHECK(found == 2 && json == NULL);
}

void override_tests(void) {
    RUN(an_override_is_set_listed_and_removed);
    RUN(an_in_flight_limiter_has_overrides_of_its_own);
    RUN(overrides_are_async_calls_too);
    RUN(headers_follow_an_override);
    RUN(an_adapter_says_which_key_overrides_are_found_by);
    RUN_ONCE(an_alias_is_stored_beside_its_key);
    RUN(a_bad_override_changes_nothing);
    RUN(only_a_live_limiter_has_overrides);
}
