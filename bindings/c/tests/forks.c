// Forking while other threads are in the library.

#include "check.h"
#include "workload.h"

#define CHILDREN 50

static void children_of_a_busy_parent_work_and_every_call_counts_once(const char *url) {
    sluicegate_store *store = open_store(url);
    sluicegate_limiter *witness = new_limiter("api", PLENTY, store);
    struct crew crew;
    int children = 0;
    crew_start(&crew, tour_job, url);
    do
        crew_await(&crew);
    while (CHECK(ends_well(start_child(tour_job, url))) && ++children < CHILDREN);
    long tours = crew_stop(&crew) + children;
    CHECK(used(witness, "a") == tours);
    sluicegate_limiter_free(witness);
    sluicegate_store_free(store);
}

static void *list_a_key(void *keys) {
    sluicegate_text *key = NULL;
    OK(sluicegate_keys_next(keys, &key, &error));
    return key;
}

// On a slow machine the fork may come before the other thread's call, and the listing is then free.
static void ask_for_a_key(const void *keys) {
    sluicegate_text *key = NULL;
    sluicegate_status status = sluicegate_keys_next(keys, &key, &error);
    if (status != SLUICEGATE_OK)
        CONFIG(status, "in flight");
}

static void a_child_does_not_wait_for_a_call_that_its_parent_is_making(void) {
    sluicegate_store *store = server_open(&redis, LONG_TIMEOUT);
    sluicegate_limiter *api = new_limiter("api", "5/hour", store);
    sluicegate_keys *keys = NULL;
    pthread_t thread;
    void *key = NULL;
    OK(sluicegate_limiter_consume(api, KEY("a"), 1, &NEW_DECISION, &error));
    OK(sluicegate_limiter_keys(api, 0, &keys, &error));
    server_tell(&redis, "freeze");
    CHECK(pthread_create(&thread, NULL, list_a_key, keys) == 0);
    for (int i = 0; i < 5; i++)
        nap();
    pid_t child = start_child(ask_for_a_key, keys);
    server_tell(&redis, "resume");
    CHECK(ends_well(child));
    CHECK(pthread_join(thread, &key) == 0 && text_is(key, "a"));
    sluicegate_keys_free(keys);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
}

void fork_tests(void) {
    RUN_LIVE(children_of_a_busy_parent_work_and_every_call_counts_once);
    RUN_ONCE(a_child_does_not_wait_for_a_call_that_its_parent_is_making);
}
