#include "check.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

_Thread_local sluicegate_text *error;
struct server redis;

static char folder[] = "/tmp/sluicegate-c-XXXXXX";
static int paths, passed, failed;
static atomic_int broken_checks;

bool check(bool holds, const char *what, const char *file, int line) {
    if (!holds) {
        printf("%s:%d: %s\n", file, line, what);
        broken_checks++;
    }
    return holds;
}

bool check_status(sluicegate_status actual, sluicegate_status expected, const char *words, const char *file,
                  int line) {
    char what[512];
    const char *message = sluicegate_text_data(error);
    snprintf(what, sizeof what, "status %d (%s), not %d (%s)", actual, message, expected, words);
    bool holds = check(actual == expected && strstr(message, words), what, file, line);
    sluicegate_text_free(error);
    error = NULL;
    return holds;
}

static const char *path_numbered(int number) {
    static char path[64];
    snprintf(path, sizeof path, "%s/%d", folder, number);
    return path;
}

const char *temporary_path(void) {
    return path_numbered(paths++);
}

static void tally(bool has_passed, const char *name, const char *where) {
    if (has_passed) {
        passed++;
    } else {
        printf("FAILED: %s %s\n", name, where);
        failed++;
    }
}

void run(const char *name, void (*test)(sluicegate_store *)) {
    char shared[128];
    snprintf(shared, sizeof shared, "shared://%s?size=1MB&clock=manual&on_error=raise", temporary_path());
    const char *urls[] = {"memory://?size=1MB&clock=manual&on_error=raise", shared,
                          server_url(&redis, "timeout=30s&clock=manual&on_error=raise")};
    for (size_t i = 0; i < sizeof urls / sizeof *urls; i++) {
        int before = broken_checks;
        sluicegate_store *store = NULL;
        if (OK(sluicegate_store_open(urls[i], &store, &error)))
            test(store);
        sluicegate_store_free(store);
        tally(broken_checks == before, name, urls[i]);
    }
}

void run_once(const char *name, void (*test)(void)) {
    int before = broken_checks;
    test();
    tally(broken_checks == before, name, "");
}

void run_live(const char *name, void (*test)(const char *url)) {
    char urls[2][1024];
    snprintf(urls[0], sizeof *urls, "shared://%s?size=1MB&" LONG_TIMEOUT, temporary_path());
    snprintf(urls[1], sizeof *urls, "%s", server_url(&redis, LONG_TIMEOUT));
    for (size_t i = 0; i < 2; i++) {
        int before = broken_checks;
        test(urls[i]);
        tally(broken_checks == before, name, urls[i]);
    }
}

pid_t start_child(void (*work)(const void *), const void *argument) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        broken_checks = 0;
        work(argument);
        exit(broken_checks > 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    return child;
}

bool ends_well(pid_t child) {
    int status = -1;
    if (child > 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status))
        printf("a child died of signal %d\n", WTERMSIG(status));
    return status == 0;
}

void nap(void) {
    nanosleep(&(struct timespec){.tv_nsec = 10 * 1000 * 1000}, NULL);
}

sluicegate_store *open_store(const char *url) {
    sluicegate_store *store = NULL;
    OK(sluicegate_store_open(url, &store, &error));
    return store;
}

sluicegate_limiter *new_limiter(const char *name, const char *rules, sluicegate_store *store) {
    sluicegate_limiter *limiter = NULL;
    OK(sluicegate_limiter_new(name, rules, store, NULL, &limiter, &error));
    return limiter;
}

int64_t used(const sluicegate_limiter *limiter, const char *key) {
    sluicegate_text *text = NULL;
    OK(sluicegate_limiter_usage(limiter, KEY(key), &text, &error));
    json_t *usage = parse(text);
    json_int_t amount = -1;
    json_unpack(usage, "[{s:I}]", "used", &amount);
    json_decref(usage);
    return amount;
}

sluicegate_in_flight_limiter *new_in_flight(const char *name, int64_t limit, sluicegate_store *store) {
    sluicegate_in_flight_limiter *limiter = NULL;
    OK(sluicegate_in_flight_limiter_new(name, limit, store, NULL, &limiter, &error));
    return limiter;
}

bool has_room(const sluicegate_in_flight_limiter *limiter, const char *key) {
    sluicegate_grant grant = NEW_GRANT;
    OK(sluicegate_in_flight_limiter_acquire(limiter, KEY(key), 0, &grant, &error));
    OK(sluicegate_lease_release(grant.lease, NULL, &error));
    return grant.allowed;
}

bool gets_room(const sluicegate_in_flight_limiter *limiter, const char *key) {
    for (int i = 0; i < 3000 && !has_room(limiter, key); i++)
        nap();
    return has_room(limiter, key);
}

bool text_is(sluicegate_text *text, const char *expected) {
    bool same = strcmp(sluicegate_text_data(text), expected) == 0;
    if (!same)
        printf("the text is: %s\n", sluicegate_text_data(text));
    sluicegate_text_free(text);
    return same;
}

json_t *parse(sluicegate_text *text) {
    json_t *json =
        json_loadb(sluicegate_text_data(text), sluicegate_text_length(text), JSON_DECODE_ANY, NULL);
    CHECK(json != NULL);
    sluicegate_text_free(text);
    return json;
}

int main(int count, char **arguments) {
    if (!mkdtemp(folder)) {
        perror(folder);
        return EXIT_FAILURE;
    }
    // A callback that never comes must not hang the tests.
    alarm(600);
    // The failing clock is for this process alone.
    unsetenv("LD_PRELOAD");
    redis = server_start("redis");
    const char *part = count > 1 ? arguments[1] : "";
    if (strcmp(part, "native") == 0) {
        native_conformance_tests();
        native_remote_tests();
        freeing_tests();
        cancellation_tests();
        fork_tests();
        exit_tests();
        unloading_tests();
    } else if (strcmp(part, "memory") == 0) {
        memory_tests();
    } else if (strcmp(part, "panics") == 0) {
        panic_tests();
    } else {
        metrics_tests();
        conformance_tests();
        operation_tests();
        override_tests();
        attempt_tests();
        in_flight_tests();
        slot_wait_tests();
        wait_tests();
        request_tests();
        gate_tests();
        bad_input_tests();
        async_tests();
        remote_tests();
        outage_tests();
        freeing_tests();
    }
    server_stop(&redis);
    while (paths > 0)
        unlink(path_numbered(--paths));
    rmdir(folder);
    printf("%d passed, %d failed\n", passed, failed);
    return failed > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
