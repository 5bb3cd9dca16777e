// What the conformance cases don't reach.

#include "check.h"

#include <pthread.h>
#include <stdlib.h>

static void a_decision_gives_its_headers(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "1/minute", store);
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_text *headers = NULL;
    for (int i = 0; i < 2; i++)
        OK(sluicegate_limiter_consume(api, KEY("a"), 1, &decision, &error));
    OK(sluicegate_decision_headers(&decision, api, NULL, &headers, &error));
    CHECK(text_is(headers, "RateLimit-Policy: \"api\";q=1;w=60\r\n"
                           "RateLimit: \"api\";r=0;t=60\r\n"
                           "Retry-After: 60\r\n"));

    size_t needed = 0, length = 0;
    OK(sluicegate_decision_write_headers(&decision, api, NULL, NULL, 0, &needed, &error));
    char *buffer = calloc(needed + 1, 1);
    CHECK(buffer);
    OK(sluicegate_decision_write_headers(&decision, api, NULL, buffer, needed - 1, &length, &error));
    CHECK(length == needed && buffer[needed - 1] == 0);
    OK(sluicegate_decision_write_headers(&decision, api, NULL, buffer, needed, &length, &error));
    OK(sluicegate_decision_headers(&decision, api, NULL, &headers, &error));
    CHECK(length == needed && text_is(headers, buffer));
    free(buffer);
    sluicegate_limiter_free(api);
}

static void only_a_trusted_proxy_names_the_client(sluicegate_store *store) {
    (void)store;
    sluicegate_text *key = NULL;
    OK(sluicegate_client_key(KEY("10.0.0.1:80"), KEY("203.0.113.7"), "10.0.0.0/8", &key, &error));
    CHECK(text_is(key, "203.0.113.7"));
    OK(sluicegate_client_key(KEY("10.0.0.1:80"), KEY("203.0.113.7"), NULL, &key, &error));
    CHECK(text_is(key, "10.0.0.1"));
    OK(sluicegate_client_key(KEY("10.0.0.1"), KEY("\xff, 203.0.113.7"), "10.0.0.1", &key, &error));
    CHECK(text_is(key, "203.0.113.7"));
    OK(sluicegate_client_key(KEY("2001:db8:0:1ff::1"), NULL, 0, NULL, &key, &error));
    CHECK(text_is(key, "2001:db8:0:100::/56"));
}

static void a_key_is_any_bytes(sluicegate_store *store) {
    sluicegate_limiter *limiter = new_limiter("bytes", "1/minute", store);
    sluicegate_keys *keys = NULL;
    sluicegate_text *key = NULL;
    OK(sluicegate_limiter_block(limiter, "a\0\xff", 3, SECOND, &error));
    OK(sluicegate_limiter_keys(limiter, 1, &keys, &error));
    OK(sluicegate_keys_next(keys, &key, &error));
    CHECK(sluicegate_text_length(key) == 3 && memcmp(sluicegate_text_data(key), "a\0\xff", 4) == 0);
    sluicegate_text_free(key);
    OK(sluicegate_keys_next(keys, &key, &error));
    CHECK(key == NULL);
    sluicegate_keys_free(keys);
    sluicegate_limiter_free(limiter);
}

static void a_store_describes_a_record(sluicegate_store *store) {
    sluicegate_limiter *limiter = new_limiter("api", "5/s fixed_window", store);
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_text *text = NULL;
    OK(sluicegate_store_ping(store, &error));
    OK(sluicegate_limiter_consume(limiter, KEY("a"), 2, &decision, &error));
    OK(sluicegate_store_inspect(store, "api", KEY("a"), &text, &error));
    json_t *record = parse(text);
    json_int_t amount = 0, limit = 0, expiry = 0;
    json_unpack(record, "{s:n, s:[{s:I, s:I, s:I}]}", "blocked_until", "sections", "used", &amount, "limit",
                &limit, "expires_at", &expiry);
    CHECK(amount == 2 && limit == 5 && expiry == decision.at + SECOND);
    json_decref(record);

    OK(sluicegate_store_advance(store, SECOND, &error));
    OK(sluicegate_store_inspect(store, "api", KEY("a"), &text, &error));
    CHECK(text_is(text, "null"));
    OK(sluicegate_store_inspect_or_recall(store, "api", KEY("a"), &text, &error));
    CHECK(text_is(text, "null"));
    OK(sluicegate_store_stats(store, &text, &error));
    json_t *stats = parse(text);
    CHECK(json_is_integer(json_object_get(stats, "degraded")));
    json_decref(stats);
    sluicegate_limiter_free(limiter);
}

static void a_shadow_limiter_counts_and_allows(sluicegate_store *store) {
    sluicegate_limiter_options options = {.size = sizeof options, .shadow = 1, .on_error = "Deny"};
    sluicegate_limiter *limiter = NULL;
    sluicegate_decision decision = NEW_DECISION;
    OK(sluicegate_limiter_new("shadow", "1/minute", store, &options, &limiter, &error));
    for (int i = 0; i < 2; i++)
        OK(sluicegate_limiter_consume(limiter, KEY("a"), 1, &decision, &error));
    CHECK(decision.allowed && decision.reason == SLUICEGATE_REASON_LIMITED && used(limiter, "a") == 1);
    sluicegate_limiter_free(limiter);
}

static void a_wait_lasts_until_the_call_fits(sluicegate_store *store) {
    sluicegate_limiter *limiter = new_limiter("wait", "1/minute", store);
    sluicegate_item item = {sizeof item, limiter, KEY("a"), 1};
    sluicegate_decision first = NEW_DECISION, next = NEW_DECISION;
    OK(sluicegate_limiter_wait(limiter, KEY("a"), 1, 0, &first, &error));
    OK(sluicegate_limiter_wait(limiter, KEY("a"), 1, 59 * SECOND, &next, &error));
    CHECK(first.allowed && !next.allowed);
    OK(sluicegate_items_wait(&item, 1, SLUICEGATE_MAX_WAIT, &next, &error));
    CHECK(next.allowed && next.at == first.at + 60 * SECOND);
    sluicegate_limiter_free(limiter);
}

static void freeing_a_waiter_refunds_its_reservation(sluicegate_store *manual) {
    (void)manual;
    sluicegate_store *store = NULL;
    OK(sluicegate_store_open("memory://?size=1MB", &store, &error));
    sluicegate_limiter *limiter = new_limiter("wait", "1/hour queue=1", store);
    sluicegate_store_free(store);
    // A cost above the burst is counted before its wait.
    sluicegate_item item = {sizeof item, limiter, KEY("a"), 2};
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_waiter *waiter = NULL;
    int64_t sleep = 0;
    OK(sluicegate_waiter_new(&item, 1, SLUICEGATE_MAX_WAIT, &waiter, &error));
    OK(sluicegate_waiter_step(waiter, &sleep, &decision, &error));
    CHECK(sleep > 0 && used(limiter, "a") == 2);
    sluicegate_waiter_free(waiter);
    CHECK(used(limiter, "a") == 0);
    sluicegate_limiter_free(limiter);
}

struct racer {
    pthread_t thread;
    sluicegate_limiter *limiter;
    uint32_t granted;
};

static void *race(void *argument) {
    struct racer *racer = argument;
    sluicegate_decision decision = NEW_DECISION;
    for (int i = 0; i < 500; i++)
        if (sluicegate_limiter_consume(racer->limiter, KEY("a"), 1, &decision, NULL) == SLUICEGATE_OK)
            racer->granted += decision.allowed;
    return NULL;
}

static void threads_share_a_handle(sluicegate_store *store) {
    sluicegate_limiter *limiter = new_limiter("race", "700/hour", store);
    struct racer racers[4];
    uint32_t granted = 0;
    for (int i = 0; i < 4; i++) {
        racers[i] = (struct racer){.limiter = limiter};
        CHECK(pthread_create(&racers[i].thread, NULL, race, &racers[i]) == 0);
    }
    for (int i = 0; i < 4; i++) {
        pthread_join(racers[i].thread, NULL);
        granted += racers[i].granted;
    }
    CHECK(granted == 700);
    sluicegate_limiter_free(limiter);
}

static void a_struct_of_a_later_version_keeps_its_extra_fields(sluicegate_store *store) {
    struct {
        sluicegate_decision known;
        int64_t extra;
    } later = {.known.size = sizeof later, .extra = 42};
    sluicegate_limiter *limiter = new_limiter("api", "1/s", store);
    OK(sluicegate_limiter_consume(limiter, KEY("a"), 1, &later.known, &error));
    CHECK(later.known.allowed && later.known.size == sizeof later && later.extra == 42);
    sluicegate_limiter_free(limiter);
}

static void the_host_may_say_what_names_the_default_store(void) {
    sluicegate_store *store = NULL;
    sluicegate_text *url = NULL;
    setenv("SLUICEGATE_STORE", "memory://process", 1);
    OK(sluicegate_store_open_default(" memory://host ", &store, &error));
    OK(sluicegate_store_url(store, &url, &error));
    CHECK(text_is(url, "memory://host"));
    sluicegate_store_free(store);
    OK(sluicegate_store_open(NULL, &store, &error));
    OK(sluicegate_store_url(store, &url, &error));
    CHECK(text_is(url, "memory://process"));
    sluicegate_store_free(store);
    FAILS(sluicegate_store_open_default("floppy://", &store, &error), SLUICEGATE_CONFIG_ERROR,
          "in SLUICEGATE_STORE");
}

static void the_library_gives_its_versions(void) {
    unsigned major, minor, patch;
    CHECK(sluicegate_abi_version() == SLUICEGATE_ABI_VERSION);
    CHECK(sscanf(sluicegate_version(), "%u.%u.%u", &major, &minor, &patch) == 3);
}

static void a_report_is_read_field_by_field(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "5/minute", store);
    sluicegate_text *json = NULL;
    sluicegate_field field = {.size = sizeof field};
    OK(sluicegate_limiter_rules(api, &json, &error));
    CHECK(OK(sluicegate_text_field(json, 0, &field, &error)) && field.kind == SLUICEGATE_FIELD_LIST &&
          field.number == 1);
    CHECK(OK(sluicegate_text_field(json, 1, &field, &error)) && field.kind == SLUICEGATE_FIELD_OBJECT);
    size_t end = 2 + (size_t)field.number;
    CHECK(OK(sluicegate_text_field(json, 2, &field, &error)) && field.kind == SLUICEGATE_FIELD_TEXT);
    CHECK(field.number == 8 && memcmp(field.text, "5/minute", 8) == 0);
    CHECK(OK(sluicegate_text_field(json, 5, &field, &error)) && field.kind == SLUICEGATE_FIELD_DURATION);
    CHECK(field.name_length == 6 && memcmp(field.name, "period", 6) == 0 && field.number == 60 * SECOND);
    CONFIG(sluicegate_text_field(json, end, &field, &error), "has no field");
    sluicegate_text_free(json);
    sluicegate_limiter_free(api);
}

void operation_tests(void) {
    RUN(a_report_is_read_field_by_field);
    RUN_ONCE(the_library_gives_its_versions);
    RUN_ONCE(the_host_may_say_what_names_the_default_store);
    RUN(a_decision_gives_its_headers);
    RUN(only_a_trusted_proxy_names_the_client);
    RUN(a_key_is_any_bytes);
    RUN(a_store_describes_a_record);
    RUN(a_shadow_limiter_counts_and_allows);
    RUN(a_wait_lasts_until_the_call_fits);
    RUN(freeing_a_waiter_refunds_its_reservation);
    RUN(threads_share_a_handle);
    RUN(a_struct_of_a_later_version_keeps_its_extra_fields);
}
