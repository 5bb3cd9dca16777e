// Bad input is an error that names the cause, and changes no count.

#include "check.h"

#include <stdio.h>
#include <unistd.h>

static void bad_arguments_change_no_count(sluicegate_store *store) {
    static const char long_key[64 * 1024 + 1];
    sluicegate_limiter *api = new_limiter("api", "5/hour", store);
    sluicegate_decision decision = NEW_DECISION, unsized = {0};
    int64_t before_1970 = -1;
    OK(sluicegate_limiter_consume(api, KEY("a"), 1, &decision, &error));

    CONFIG(sluicegate_limiter_consume(api, KEY("a"), -1, &decision, &error), "-1");
    CONFIG(sluicegate_limiter_charge(api, KEY("a"), INT64_MAX, &decision, &error), "cost");
    CONFIG(sluicegate_limiter_refund(api, KEY("a"), -1, NULL, &error), "cost");
    CONFIG(sluicegate_limiter_refund(api, KEY("a"), 1, &before_1970, &error), "1970");
    CONFIG(sluicegate_limiter_consume(api, NULL, 0, 1, &decision, &error), "key");
    CONFIG(sluicegate_limiter_consume(api, long_key, sizeof long_key, 1, &decision, &error), "64 KiB");
    CONFIG(sluicegate_limiter_consume(api, "a", SIZE_MAX, 1, &decision, &error), "key");
    CONFIG(sluicegate_limiter_consume(api, KEY("a"), 1, NULL, &error), "decision");
    CONFIG(sluicegate_limiter_consume(api, KEY("a"), 1, &unsized, &error), "size");
    CONFIG(sluicegate_limiter_reserve(api, KEY("a"), 1, -1, &decision, &error), "max_wait");
    CONFIG(sluicegate_limiter_wait(api, KEY("a"), 1, INT64_MAX, &decision, &error), "366 days");
    CONFIG(sluicegate_limiter_block(api, KEY("a"), -1, &error), "-1");
    CHECK(sluicegate_limiter_consume(api, KEY("a"), -1, &decision, NULL) == SLUICEGATE_CONFIG_ERROR);

    sluicegate_item items[] = {{sizeof *items, api, KEY("a"), 1}, {sizeof *items, api, KEY("b"), -1}};
    CONFIG(sluicegate_items_consume(items, 2, &decision, &error), "cost");
    CONFIG(sluicegate_items_consume(items, 0, &decision, &error), "1 to 16");
    CONFIG(sluicegate_items_consume(items, SIZE_MAX, &decision, &error), "1 to 16");
    CONFIG(sluicegate_items_consume(NULL, 1, &decision, &error), "item");

    CHECK(used(api, "a") == 1 && decision.remaining == 4);
    sluicegate_limiter_free(api);
}

static void bad_settings_make_no_handle(sluicegate_store *store) {
    sluicegate_limiter_options options = {.size = sizeof options, .on_error = "maybe"};
    sluicegate_limiter *limiter = NULL;
    sluicegate_store *other = NULL;
    CONFIG(sluicegate_limiter_new(NULL, "1/s", store, NULL, &limiter, &error), "name");
    CONFIG(sluicegate_limiter_new("api", NULL, store, NULL, &limiter, &error), "rule");
    CONFIG(sluicegate_limiter_new("api", "1/s\xff", store, NULL, &limiter, &error), "UTF-8");
    CONFIG(sluicegate_limiter_new("api", "1/s", store, &options, &limiter, &error), "maybe");
    CONFIG(sluicegate_store_open("floppy://", &other, &error), "floppy");
    CONFIG(sluicegate_store_open("memory://?colour=red", &other, &error), "colour");
    CHECK(limiter == NULL && other == NULL);
}

static void a_freed_or_mistaken_handle_is_an_error(sluicegate_store *store) {
    sluicegate_limiter *freed = new_limiter("api", "5/hour", store);
    sluicegate_limiter_free(freed);
    sluicegate_limiter *next = new_limiter("api", "5/hour", store);
    sluicegate_decision decision = NEW_DECISION;
    HANDLE(sluicegate_limiter_consume(freed, KEY("a"), 1, &decision, &error), "limiter");
    HANDLE(sluicegate_limiter_consume(NULL, KEY("a"), 1, &decision, &error), "limiter");
    HANDLE(sluicegate_limiter_consume((void *)store, KEY("a"), 1, &decision, &error), "limiter");
    HANDLE(sluicegate_store_ping((void *)next, &error), "store");
    sluicegate_limiter_free(freed);
    sluicegate_limiter_free(NULL);
    CHECK(used(next, "a") == 0);
    sluicegate_limiter_free(next);
}

static void overwrite(const char *path, const char *mode, long offset) {
    FILE *file = fopen(path, mode);
    CHECK(file != NULL);
    if (file) {
        CHECK(fseek(file, offset, SEEK_SET) == 0 && fputs("someone's notes", file) >= 0);
        fclose(file);
    }
}

static void a_foreign_file_is_refused_and_a_damaged_one_is_rebuilt(sluicegate_store *unused) {
    (void)unused;
    sluicegate_store *store = NULL;
    char url[128];
    const char *path = temporary_path();
    snprintf(url, sizeof url, "shared://%s", path);
    overwrite(path, "w", 0);
    CONFIG(sluicegate_store_open(url, &store, &error), "not a Sluicegate file");

    path = temporary_path();
    snprintf(url, sizeof url, "shared://%s?size=64KB", path);
    OK(sluicegate_store_open(url, &store, &error));
    sluicegate_store_free(store);
    overwrite(path, "r+", 24);
    OK(sluicegate_store_open(url, &store, &error));
    sluicegate_store_free(store);
    snprintf(url, sizeof url, "%s.damaged", path);
    CHECK(unlink(url) == 0);
}

static void checking_a_url_opens_nothing(void) {
    char url[128];
    const char *path = temporary_path();
    uint32_t is_remote = 2;
    snprintf(url, sizeof url, "shared://%s?size=64KB", path);
    OK(sluicegate_store_check(url, &is_remote, &error));
    CHECK(is_remote == 0 && access(path, F_OK) != 0);
    OK(sluicegate_store_check(server_url(&redis, "timeout=1s"), &is_remote, &error));
    OK(sluicegate_store_check("memory://", NULL, &error));
    CONFIG(sluicegate_store_check("floppy://", &is_remote, &error), "floppy");
    CONFIG(sluicegate_store_check("memory://?colour=red", &is_remote, &error), "colour");
    CONFIG(sluicegate_store_check(NULL, &is_remote, &error), "URL");
    CHECK(is_remote == 1);
}

static void a_duration_is_read_as_in_rule_text(void) {
    int64_t duration = 0;
    CHECK(OK(sluicegate_duration_parse("1ms", &duration, &error)) && duration == 1000);
    CHECK(OK(sluicegate_duration_parse("366d", &duration, &error)) && duration == SLUICEGATE_MAX_WAIT);
    OK(sluicegate_duration_parse("15 Minutes", &duration, &error));
    const char *bad[] = {"30", "0s", "367d", "1.5", "soon"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        CONFIG(sluicegate_duration_parse(bad[i], &duration, &error), bad[i]);
    CONFIG(sluicegate_duration_parse(NULL, &duration, &error), "duration");
    CONFIG(sluicegate_duration_parse("1s", NULL, &error), "duration");
    CHECK(duration == 900 * SECOND);
}

void bad_input_tests(void) {
    RUN_ONCE(checking_a_url_opens_nothing);
    RUN_ONCE(a_duration_is_read_as_in_rule_text);
    RUN(bad_arguments_change_no_count);
    RUN(bad_settings_make_no_handle);
    RUN(a_freed_or_mistaken_handle_is_an_error);
    RUN(a_foreign_file_is_refused_and_a_damaged_one_is_rebuilt);
}
