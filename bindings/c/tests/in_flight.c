// Grants and leases.

#include "check.h"

static sluicegate_grant acquire(const sluicegate_in_flight_limiter *limiter) {
    sluicegate_grant grant = NEW_GRANT;
    OK(sluicegate_in_flight_limiter_acquire(limiter, KEY("a"), 0, &grant, &error));
    return grant;
}

static int64_t release(sluicegate_lease *lease) {
    int64_t count = -2;
    OK(sluicegate_lease_release(lease, &count, &error));
    return count;
}

static bool renews(const sluicegate_lease *lease) {
    uint32_t is_live = 2;
    OK(sluicegate_lease_renew(lease, &is_live, &error));
    CHECK(is_live < 2);
    return is_live;
}

static void grants_and_releases_give_the_count(sluicegate_store *store) {
    sluicegate_in_flight_limiter *work = new_in_flight("work", 2, store);
    sluicegate_grant first = acquire(work), second = acquire(work), third = acquire(work);
    CHECK(first.allowed && first.lease && first.limit == 2 && first.remaining == 1 && first.count == 1);
    CHECK(second.reason == SLUICEGATE_REASON_OK && second.count == 2 && !second.degraded);
    CHECK(!third.allowed && third.reason == SLUICEGATE_REASON_LIMITED && !third.lease && third.count == 2);
    sluicegate_in_flight_limiter_free(work);
    CHECK(renews(first.lease));
    CHECK(release(first.lease) == 1);
    CHECK(release(second.lease) == 0);
}

static void a_shadow_refusal_is_allowed_and_has_no_lease(sluicegate_store *store) {
    sluicegate_in_flight_options options = {.size = sizeof options, .shadow = 1};
    sluicegate_in_flight_limiter *work = NULL;
    OK(sluicegate_in_flight_limiter_new("work", 1, store, &options, &work, &error));
    sluicegate_grant first = acquire(work), second = acquire(work);
    CHECK(second.allowed && second.reason == SLUICEGATE_REASON_LIMITED && !second.lease);
    CHECK(release(first.lease) == 0);
    sluicegate_in_flight_limiter_free(work);
}

static void a_null_or_freed_lease_is_over_and_frees_no_other(sluicegate_store *store) {
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    sluicegate_lease *freed = acquire(work).lease;
    sluicegate_lease_free(freed);
    CHECK(gets_room(work, "a"));
    sluicegate_lease *next = acquire(work).lease, *over[] = {NULL, freed};
    for (size_t i = 0; i < 2; i++) {
        CHECK(!renews(over[i]) && release(over[i]) == -1);
        sluicegate_lease_free(over[i]);
    }
    CHECK(!has_room(work, "a") && release(next) == 0);
    sluicegate_in_flight_limiter_free(work);
}

static void a_mistaken_handle_is_an_error_and_frees_nothing(sluicegate_store *store) {
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store),
                                 *freed = new_in_flight("work", 1, store);
    sluicegate_limiter *api = new_limiter("work", "5/hour", store);
    sluicegate_lease *lease = acquire(work).lease;
    sluicegate_in_flight_limiter_free(freed);
    const void *wrong[] = {NULL, freed, api, lease};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        HANDLE(sluicegate_in_flight_limiter_acquire(wrong[i], KEY("a"), 0, &NEW_GRANT, &error), "limiter");
        HANDLE(sluicegate_in_flight_limiter_release_for(wrong[i], KEY("id"), NULL, &error), "limiter");
    }
    HANDLE(sluicegate_lease_renew((void *)work, &(uint32_t){0}, &error), "lease");
    HANDLE(sluicegate_lease_release((void *)work, NULL, &error), "lease");
    sluicegate_lease_free((void *)work);
    sluicegate_in_flight_limiter_free((void *)lease);
    CHECK(!has_room(work, "a") && release(lease) == 0);
    sluicegate_limiter_free(api);
    sluicegate_in_flight_limiter_free(work);
}

static void bad_arguments_take_no_slot(sluicegate_store *store) {
    sluicegate_in_flight_limiter *work = NULL;
    const struct {
        int64_t limit;
        sluicegate_in_flight_options options;
        const char *words;
    } cases[] = {
        {-1, {.size = sizeof cases->options}, "-1"},
        {10001, {.size = sizeof cases->options}, "10001"},
        {1, {.size = 0}, "size"},
        {1, {.size = sizeof cases->options, .on_error = "maybe"}, "maybe"},
        {1, {.size = sizeof cases->options, .lease = &(int64_t){999}}, "lease"},
        {1, {.size = sizeof cases->options, .max_hold = &(int64_t){-1}}, "max_hold"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CONFIG(
            sluicegate_in_flight_limiter_new("work", cases[i].limit, store, &cases[i].options, &work, &error),
            cases[i].words);
    CHECK(work == NULL);

    work = new_in_flight("work", 1, store);
    CONFIG(sluicegate_in_flight_limiter_acquire(work, NULL, 0, 0, &NEW_GRANT, &error), "key");
    CONFIG(sluicegate_in_flight_limiter_acquire(work, KEY("a"), -1, &NEW_GRANT, &error), "-1");
    CONFIG(sluicegate_in_flight_limiter_acquire(work, KEY("a"), 0, NULL, &error), "grant");
    CONFIG(sluicegate_in_flight_limiter_acquire(work, KEY("a"), 0, &(sluicegate_grant){0}, &error), "size");
    CHECK(has_room(work, "a"));
    sluicegate_in_flight_limiter_free(work);
}

void in_flight_tests(void) {
    RUN(grants_and_releases_give_the_count);
    RUN(a_shadow_refusal_is_allowed_and_has_no_lease);
    RUN(a_null_or_freed_lease_is_over_and_frees_no_other);
    RUN(a_mistaken_handle_is_an_error_and_frees_nothing);
    RUN(bad_arguments_take_no_slot);
}
