// Leases that the library keeps under a request's id.

#include "check.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

static sluicegate_grant acquire_for(const sluicegate_in_flight_limiter *limiter, const char *id,
                                    const char *key) {
    sluicegate_grant grant = NEW_GRANT;
    OK(sluicegate_in_flight_limiter_acquire_for(limiter, KEY(id), KEY(key), 0, &grant, &error));
    return grant;
}

static int64_t release_for(const sluicegate_in_flight_limiter *limiter, const char *id) {
    int64_t count = -2;
    OK(sluicegate_in_flight_limiter_release_for(limiter, KEY(id), &count, &error));
    return count;
}

static void asking_twice_takes_one_slot(sluicegate_store *store) {
    sluicegate_in_flight_limiter *work = new_in_flight("work", 2, store);
    sluicegate_grant first = acquire_for(work, "one", "a"), again = acquire_for(work, "one", "a");
    CHECK(again.allowed && again.lease == first.lease);
    CHECK(acquire_for(work, "two", "a").count == 2);
    CHECK(!acquire_for(work, "three", "a").allowed && release_for(work, "three") == -1);
    CHECK(release_for(work, "one") == 1);
    CHECK(release_for(work, "one") == -1);
    CHECK(release_for(work, "two") == 0);
    sluicegate_in_flight_limiter_free(work);
}

static void a_release_frees_every_key_under_its_name_and_no_other(sluicegate_store *store) {
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store),
                                 *other = new_in_flight("other", 1, store);
    acquire_for(work, "one", "a");
    acquire_for(work, "one", "b");
    acquire_for(other, "one", "a");
    sluicegate_in_flight_limiter_free(work);
    work = new_in_flight("work", 1, store);
    CHECK(!has_room(work, "a") && !has_room(work, "b"));
    OK(sluicegate_in_flight_limiter_release_for(work, KEY("one"), NULL, &error));
    CHECK(has_room(work, "a") && has_room(work, "b") && !has_room(other, "a"));
    CHECK(release_for(other, "one") == 0);
    sluicegate_in_flight_limiter_free(work);
    sluicegate_in_flight_limiter_free(other);
}

static void a_lease_that_is_over_is_not_given_again(sluicegate_store *store) {
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    OK(sluicegate_lease_release(acquire_for(work, "one", "a").lease, NULL, &error));
    CHECK(acquire_for(work, "two", "a").allowed && !acquire_for(work, "one", "a").allowed);
    OK(sluicegate_store_advance(store, 30 * SECOND, &error));
    CHECK(acquire_for(work, "one", "a").allowed && !acquire_for(work, "two", "a").allowed);
    release_for(work, "two");
    CHECK(!has_room(work, "a") && release_for(work, "one") == 0);
    sluicegate_in_flight_limiter_free(work);
}

static void a_bad_id_takes_no_slot(sluicegate_store *store) {
    static const char id[257];
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    CONFIG(sluicegate_in_flight_limiter_acquire_for(work, id, 0, KEY("a"), 0, &NEW_GRANT, &error), "not 0");
    CONFIG(sluicegate_in_flight_limiter_acquire_for(work, NULL, 1, KEY("a"), 0, &NEW_GRANT, &error), "id");
    CONFIG(sluicegate_in_flight_limiter_acquire_for(work, id, 256, KEY("a"), 0, NULL, &error), "grant");
    CONFIG(sluicegate_in_flight_limiter_release_for(work, id, sizeof id, NULL, &error), "257");
    CHECK(has_room(work, "a"));
    sluicegate_in_flight_limiter_free(work);
}

static void a_forked_child_neither_has_nor_frees_its_parents_lease(void) {
    sluicegate_store *store = server_open(&redis, LONG_TIMEOUT);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    int status = -1;
    acquire_for(work, "one", "a");
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        // What the parent's threads held has no owner here.
        VALGRIND_CLO_CHANGE("--leak-check=no");
        bool is_apart = !acquire_for(work, "one", "a").allowed && release_for(work, "one") == -1 &&
                        acquire_for(work, "one", "b").allowed && release_for(work, "one") == 0;
        exit(is_apart ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(!has_room(work, "a") && release_for(work, "one") == 0);
    sluicegate_in_flight_limiter_free(work);
    sluicegate_store_free(store);
}

static void requests_that_never_release_are_forgotten_but_a_live_one_is_not(void) {
    sluicegate_store *store = NULL;
    OK(sluicegate_store_open("memory://?size=1MB&clock=manual", &store, &error));
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    sluicegate_lease *live = acquire_for(work, "live", "b").lease;
    char id[32];
    for (int i = 0; i < 500; i++) {
        snprintf(id, sizeof id, "lost-%d", i);
        CHECK(acquire_for(work, id, "a").allowed);
        for (int half = 0; half < 2; half++) {
            OK(sluicegate_store_advance(store, 15 * SECOND, &error));
            OK(sluicegate_lease_renew(live, &(uint32_t){0}, &error));
        }
    }
    // Only a lease that is still kept reaches the store, and so has a count.
    int kept = 0;
    for (int i = 0; i < 500; i++) {
        snprintf(id, sizeof id, "lost-%d", i);
        kept += release_for(work, id) >= 0;
    }
    CHECK(kept > 0 && kept < 100);
    CHECK(!has_room(work, "b") && release_for(work, "live") == 0);
    sluicegate_in_flight_limiter_free(work);
    sluicegate_store_free(store);
}

void request_tests(void) {
    RUN(asking_twice_takes_one_slot);
    RUN(a_release_frees_every_key_under_its_name_and_no_other);
    RUN(a_lease_that_is_over_is_not_given_again);
    RUN(a_bad_id_takes_no_slot);
    RUN_ONCE(a_forked_child_neither_has_nor_frees_its_parents_lease);
    RUN_ONCE(requests_that_never_release_are_forgotten_but_a_live_one_is_not);
}
