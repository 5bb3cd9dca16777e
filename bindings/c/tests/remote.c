// What only a remote store does: calls that stay in flight, and other kinds of server.

#include "async_call.h"
#include "check.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

static bool comes_to(const sluicegate_limiter *limiter, int64_t amount) {
    for (int i = 0; i < 3000 && used(limiter, "a") != amount; i++)
        nap();
    return used(limiter, "a") == amount;
}

static void a_call_outlives_its_arguments_and_handles(void) {
    sluicegate_store *store = server_open(&redis, LONG_TIMEOUT);
    sluicegate_limiter *api = new_limiter("api", "5/hour", store),
                       *witness = new_limiter("api", "5/hour", store);
    sluicegate_keys *keys = NULL;
    sluicegate_text *none = NULL;
    char key[] = "a", name[] = "api";
    sluicegate_item item = {sizeof item, api, KEY(key), 2};
    struct async_call one, all, inspect, next, refused;
    OK(sluicegate_limiter_charge(api, KEY("a"), 1, &NEW_DECISION, &error));
    OK(sluicegate_limiter_keys(api, 0, &keys, &error));

    server_tell(&redis, "freeze");
    start_call(&one, CALL(CONSUME, ON(api, key), .cost = 1));
    start_call(&all, CALL(CONSUME_ALL, .items = &item, .count = 1));
    start_call(&inspect, CALL(INSPECT, ON(store, key), .name = name));
    start_call(&next, CALL(NEXT_KEY, .handle = keys));
    FAILS(run_call(&refused, CALL(NEXT_KEY, .handle = keys)), SLUICEGATE_CONFIG_ERROR, "in flight");
    FAILS(sluicegate_keys_next(keys, &none, &error), SLUICEGATE_CONFIG_ERROR, "in flight");
    key[0] = name[0] = 'x';
    item.cost = 0;
    sluicegate_keys_free(keys);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
    CHECK(!has_answer(&one) && !has_answer(&all) && !has_answer(&inspect) && !has_answer(&next));
    server_tell(&redis, "resume");

    OK(finish_call(&one));
    OK(finish_call(&all));
    OK(finish_call(&inspect));
    OK(finish_call(&next));
    CHECK(strstr(sluicegate_text_data(inspect.text), "sections") && text_is(next.text, "a"));
    CHECK(used(witness, "a") == 4);
    sluicegate_text_free(inspect.text);
    sluicegate_limiter_free(witness);
}

static void a_waiter_that_is_freed_in_flight_refunds_its_reservation(void) {
    sluicegate_store *store = server_open(&redis, LONG_TIMEOUT);
    sluicegate_limiter *api = new_limiter("api", "1/hour queue=1", store);
    sluicegate_item item = {sizeof item, api, KEY("a"), 2};
    sluicegate_waiter *waiter = NULL;
    struct async_call step, refused;
    OK(sluicegate_waiter_new(&item, 1, SLUICEGATE_MAX_WAIT, &waiter, &error));
    server_tell(&redis, "freeze");
    start_call(&step, CALL(WAITER_STEP, .handle = waiter));
    FAILS(run_call(&refused, CALL(WAITER_CANCEL, .handle = waiter)), SLUICEGATE_CONFIG_ERROR, "in flight");
    sluicegate_waiter_free(waiter);
    server_tell(&redis, "resume");
    OK(finish_call(&step));
    CHECK(step.sleep > 0 && comes_to(api, 0));
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
}

struct chain {
    sluicegate_limiter *limiter;
    struct async_call second;
    sem_t started;
};

static void start_another(void *context, sluicegate_status status, const sluicegate_reply *reply,
                          sluicegate_text *message) {
    (void)status, (void)reply, (void)message;
    struct chain *chain = context;
    start_call(&chain->second, CALL(CONSUME, ON(chain->limiter, "a"), .cost = 1));
    sluicegate_limiter_free(chain->limiter);
    sem_post(&chain->started);
}

static void a_callback_may_start_a_call_and_free_a_handle(void) {
    sluicegate_store *store = server_open(&redis, LONG_TIMEOUT);
    struct chain chain = {.limiter = new_limiter("api", "5/hour", store)};
    sluicegate_call first = CALL(CONSUME, ON(chain.limiter, "a"), .cost = 1);
    sluicegate_reply reply = {.size = sizeof reply, .decision = &NEW_DECISION};
    sem_init(&chain.started, 0, 0);
    server_tell(&redis, "freeze");
    CHECK(sluicegate_call_start(&first, start_another, &chain, &reply, NULL) == SLUICEGATE_PENDING);
    server_tell(&redis, "resume");
    sem_wait(&chain.started);
    OK(finish_call(&chain.second));
    CHECK(chain.second.decision.remaining == 3);
    sluicegate_store_free(store);
}

static void a_forked_child_makes_its_own_calls_and_exits_with_one_in_flight(void) {
    sluicegate_store *store = server_open(&redis, LONG_TIMEOUT);
    sluicegate_limiter *api = new_limiter("api", "5/hour", store);
    struct async_call async;
    int status = -1;
    OK(run_call(&async, CALL(CONSUME, ON(api, "a"), .cost = 1)));
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        // What the parent's threads held has no owner here.
        VALGRIND_CLO_CHANGE("--leak-check=no");
        bool counted =
            OK(run_call(&async, CALL(CONSUME, ON(api, "a"), .cost = 1))) && async.decision.remaining == 3;
        start_call(&async, CALL(PEEK, ON(api, "a"), .cost = 1));
        exit(counted ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    OK(run_call(&async, CALL(CONSUME, ON(api, "a"), .cost = 1)));
    CHECK(async.decision.remaining == 2);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
}

static void tls_cluster_and_memcached_decide(void) {
    const char *kinds[] = {"secure", "cluster", "memcached"};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        struct server server = server_start(kinds[i]);
        sluicegate_store *store = server_open(&server, LONG_TIMEOUT);
        sluicegate_limiter *api = new_limiter("api", "2/hour", store);
        sluicegate_decision decision = NEW_DECISION;
        struct async_call second, third;
        OK(sluicegate_limiter_consume(api, KEY("a"), 1, &decision, &error));
        OK(run_call(&second, CALL(CONSUME, ON(api, "a"), .cost = 1)));
        OK(run_call(&third, CALL(CONSUME, ON(api, "a"), .cost = 1)));
        check(decision.allowed && second.decision.allowed && !third.decision.allowed, kinds[i], __FILE__,
              __LINE__);
        sluicegate_limiter_free(api);
        sluicegate_store_free(store);
        server_stop(&server);
    }
}

void remote_tests(void) {
    RUN_ONCE(a_call_outlives_its_arguments_and_handles);
    RUN_ONCE(a_waiter_that_is_freed_in_flight_refunds_its_reservation);
    RUN_ONCE(a_callback_may_start_a_call_and_free_a_handle);
    RUN_ONCE(a_forked_child_makes_its_own_calls_and_exits_with_one_in_flight);
}

// Valgrind takes the tags that AES-GCM's assembly makes for uninitialised, though the server accepts them.
void native_remote_tests(void) {
    RUN_ONCE(tls_cluster_and_memcached_decide);
}
