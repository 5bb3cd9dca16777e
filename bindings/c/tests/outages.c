// A failing server: the policies' answers, and the log.

#include "async_call.h"
#include "check.h"

#include <pthread.h>
#include <time.h>

struct lines {
    pthread_mutex_t lock;
    int count;
    char text[2][512];
};

static void note_line(void *context, const char *line) {
    struct lines *lines = context;
    pthread_mutex_lock(&lines->lock);
    if (lines->count < 2)
        snprintf(lines->text[lines->count], sizeof *lines->text, "%s", line);
    lines->count++;
    pthread_mutex_unlock(&lines->lock);
}

static sluicegate_limiter *with_policy(const char *policy, sluicegate_store *store) {
    sluicegate_limiter_options options = {.size = sizeof options, .on_error = policy};
    sluicegate_limiter *limiter = NULL;
    OK(sluicegate_limiter_new(policy, "5/hour", store, &options, &limiter, &error));
    return limiter;
}

static int64_t degraded(const sluicegate_store *store) {
    sluicegate_text *text = NULL;
    OK(sluicegate_store_stats(store, &text, &error));
    json_t *stats = parse(text);
    int64_t count = json_integer_value(json_object_get(stats, "degraded"));
    json_decref(stats);
    return count;
}

static void live_through(const char *fault, const char *cure) {
    static struct lines lines = {.lock = PTHREAD_MUTEX_INITIALIZER};
    sluicegate_store *store = server_open(&redis, "timeout=500ms&clock=manual");
    const char *policies[] = {"local", "allow", "deny", "raise"};
    sluicegate_limiter *limiters[4];
    sluicegate_decision decision = NEW_DECISION;
    struct async_call async_calls[4];
    lines.count = 0;
    sluicegate_log_redirect(note_line, &lines);

    server_tell(&redis, fault);
    time_t start = time(NULL);
    for (int i = 0; i < 4; i++) {
        limiters[i] = with_policy(policies[i], store);
        start_call(&async_calls[i], CALL(CONSUME, ON(limiters[i], "a"), .cost = 1));
    }
    for (int i = 0; i < 3; i++) {
        OK(finish_call(&async_calls[i]));
        OK(sluicegate_limiter_consume(limiters[i], KEY("a"), 1, &decision, &error));
        CHECK(async_calls[i].decision.degraded && async_calls[i].decision.allowed == (i < 2));
        CHECK(decision.degraded && decision.allowed == (i < 2) && decision.remaining == (i == 0 ? 3 : 0));
    }
    FAILS(finish_call(&async_calls[3]), SLUICEGATE_STORE_ERROR, "the store redis://");
    CHECK(time(NULL) - start < 20 && degraded(store) == 6);
    sluicegate_text *text = NULL;
    FAILS(sluicegate_store_inspect(store, "local", KEY("a"), &text, &error), SLUICEGATE_STORE_ERROR,
          "redis://");
    OK(sluicegate_store_inspect_or_recall(store, "local", KEY("a"), &text, &error));
    CHECK(strstr(sluicegate_text_data(text), "\"used\":2"));
    sluicegate_text_free(text);

    server_tell(&redis, cure);
    for (int i = 0; i < 3000 && OK(run_call(async_calls, CALL(PEEK, ON(limiters[2], "b")))) &&
                    async_calls->decision.degraded;
         i++)
        nap();
    sluicegate_log_redirect(NULL, NULL);
    CHECK(!async_calls->decision.degraded && lines.count == 2);
    CHECK(strstr(lines.text[0], "is failing") && strstr(lines.text[1], "works again"));
    for (int i = 0; i < 4; i++)
        sluicegate_limiter_free(limiters[i]);
    sluicegate_store_free(store);
}

static void each_policy_answers_for_a_frozen_server(void) {
    live_through("freeze", "resume");
}

static void each_policy_answers_for_a_killed_server(void) {
    live_through("kill", "start");
}

static bool hides_the_password(sluicegate_text *text) {
    const char *data = sluicegate_text_data(text);
    bool hides = strstr(data, "redis://") && !strstr(data, "hunter2");
    sluicegate_text_free(text);
    return hides;
}

static void a_held_line_waits_to_be_taken_and_hides_the_password(void) {
    char url[1024];
    sluicegate_store *store = NULL;
    sluicegate_text *text = NULL;
    struct async_call async;
    snprintf(url, sizeof url, "redis://nobody:hunter2@%.500s?timeout=30s", redis.url + strlen("redis://"));
    OK(sluicegate_store_open(url, &store, &error));
    sluicegate_limiter *api = with_policy("deny", store);
    const uint32_t *held = sluicegate_log_hold();
    CHECK(*held == 0 && sluicegate_log_next() == NULL);

    for (int i = 0; i < 2; i++)
        OK(run_call(&async, CALL(CONSUME, ON(api, "a"), .cost = 1)));
    CHECK(*held == 1 && hides_the_password(sluicegate_log_next()));
    CHECK(*held == 0 && sluicegate_log_next() == NULL);
    start_call(&async, CALL(PING, .handle = store));
    CHECK(finish_call(&async) == SLUICEGATE_STORE_ERROR && hides_the_password(error));
    error = NULL;
    OK(sluicegate_store_url(store, &text, &error));
    CHECK(hides_the_password(text));
    sluicegate_log_redirect(NULL, NULL);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
}

void outage_tests(void) {
    RUN_ONCE(each_policy_answers_for_a_frozen_server);
    RUN_ONCE(each_policy_answers_for_a_killed_server);
    RUN_ONCE(a_held_line_waits_to_be_taken_and_hides_the_password);
}
