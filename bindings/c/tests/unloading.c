// dlclose on a plugin that has used the library, which leaves a signal handler and threads behind.

#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

struct visit {
    const char *plugin, *url;
    sluicegate_status status;
    sem_t answered;
};

static volatile sig_atomic_t bus_errors;

static void note_bus_error(int signal) {
    (void)signal;
    bus_errors++;
}

static void note_answer(void *context, sluicegate_status status, const sluicegate_reply *reply,
                        sluicegate_text *message) {
    struct visit *visit = context;
    CHECK(status == SLUICEGATE_OK && reply->decision->allowed && !message);
    sem_post(&visit->answered);
}

// On a thread that ends, because glibc keeps a library loaded while a thread has its thread-local values.
static void *call_the_plugin(void *argument) {
    struct visit *visit = argument;
    sluicegate_status (*start_a_call)(const char *, sluicegate_call_callback, void *) = NULL;
    void *plugin = dlopen(visit->plugin, RTLD_NOW);
    if (check(plugin, visit->plugin, __FILE__, __LINE__)) {
        *(void **)&start_a_call = dlsym(plugin, "start_a_call");
        visit->status = start_a_call(visit->url, note_answer, visit);
    }
    return plugin;
}

static void do_nothing(const void *unused) {
    (void)unused;
}

static void load_and_unload(const void *argument) {
    struct visit visit = *(const struct visit *)argument;
    pthread_t thread;
    void *plugin = NULL;
    sem_init(&visit.answered, 0, 0);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = note_bus_error}, NULL);
    server_tell(&redis, "freeze");
    CHECK(pthread_create(&thread, NULL, call_the_plugin, &visit) == 0 && pthread_join(thread, &plugin) == 0);
    CHECK(plugin && dlclose(plugin) == 0);
    server_tell(&redis, "resume");

    CHECK(visit.status == SLUICEGATE_PENDING ? sem_wait(&visit.answered) == 0
                                             : visit.status == SLUICEGATE_OK);
    CHECK(raise(SIGBUS) == 0 && bus_errors == 1);
    CHECK(ends_well(start_child(do_nothing, NULL)));
}

static void the_host_gets_answers_and_signals_and_can_fork_after_dlclose(const char *url) {
    const char *plugins[] = {"target/c/static-plugin.so", "target/c/shared-plugin.so"};
    for (size_t i = 0; i < 2; i++) {
        struct visit visit = {.plugin = plugins[i], .url = url};
        check(ends_well(start_child(load_and_unload, &visit)), plugins[i], __FILE__, __LINE__);
    }
}

void unloading_tests(void) {
    RUN_LIVE(the_host_gets_answers_and_signals_and_can_fork_after_dlclose);
}
