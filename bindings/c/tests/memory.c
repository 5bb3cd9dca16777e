// Memory stays flat. SOAK=1 makes ten million decisions on the shared file.

#include "check.h"
#include "workload.h"

#include <malloc.h>
#include <stdlib.h>

#define KEYS 1000
// What malloc has handed out is exact, so one small block that is lost in each tour breaks the first bound.
#define MAX_HEAP_GROWTH (24 * 1024)
#define MAX_RESIDENT_GROWTH (1024 * 1024)

static long heap(void) {
    struct mallinfo2 info = mallinfo2();
    return (long)(info.uordblks + info.hblkhd);
}

// Without the pages that belong to files.
static long resident(void) {
    char line[256];
    long kilobytes = -1;
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        abort();
    while (fgets(line, sizeof line, status))
        sscanf(line, "RssAnon: %ld", &kilobytes);
    fclose(status);
    CHECK(kilobytes > 0);
    return kilobytes * 1024;
}

static void make_calls(const char *url, const sluicegate_limiter *api, long tours, long decisions_a_tour) {
    sluicegate_decision decision = NEW_DECISION;
    for (long call = 0; call < tours * decisions_a_tour; call++) {
        long key = call % KEYS;
        if (call % decisions_a_tour == 0)
            tour(url);
        if (!CHECK(!sluicegate_limiter_consume(api, (char *)&key, sizeof key, 1, &decision, NULL)))
            return;
    }
}

static void stays_flat(const char *url, long tours, long decisions_a_tour) {
    sluicegate_store *store = open_store(url);
    sluicegate_limiter *api = new_limiter("few", "5/day", store);
    const char *soak = getenv("SOAK");
    make_calls(url, api, 500, decisions_a_tour);
    tours *= soak && strcmp(soak, "1") == 0 ? 20 : 1;
    long heap_growth = -heap(), resident_growth = -resident();
    make_calls(url, api, tours, decisions_a_tour);
    heap_growth += heap(), resident_growth += resident();
    printf(
        "%.6s: after %ld decisions and %ld tours, the heap grew by %ld bytes and the resident set by %ld\n",
        url, tours * decisions_a_tour, tours, heap_growth, resident_growth);
    CHECK(heap_growth < MAX_HEAP_GROWTH && resident_growth < MAX_RESIDENT_GROWTH);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
}

static void memory_is_flat(const char *url) {
    bool is_local = strncmp(url, "shared:", 7) == 0;
    stays_flat(url, is_local ? 5000 : 1000, is_local ? 100 : 4);
}

// Each tour opens a new one.
static void a_private_store_is_given_back(void) {
    stays_flat("memory://?size=1MB", 1000, 4);
}

// As for a request of a customer who has a billing day of their own.
static void bill(sluicegate_store *store, int customer) {
    char rules[64];
    snprintf(rules, sizeof rules, "5000/month align=Europe/Berlin from=%d-%02d-%02d", 2000 + customer / 336,
             1 + customer / 28 % 12, 1 + customer % 28);
    sluicegate_limiter *plan = new_limiter("plan", rules, store);
    sluicegate_item item = {sizeof item, plan, KEY("a"), 1};
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_pass *pass = NULL;
    CHECK(OK(sluicegate_items_attempt(&item, 1, &decision, &pass, &error)) && decision.allowed);
    OK(sluicegate_pass_settle(pass, SLUICEGATE_SUCCEEDED, &error));
    sluicegate_pass_free(pass);
    sluicegate_limiter_free(plan);
}

static void a_limiter_for_each_request_leaves_nothing(void) {
    sluicegate_store *store = open_store("memory://?size=1MB");
    bill(store, 0);
    long before = heap();
    for (int customer = 1; customer < 20000; customer++)
        bill(store, customer);
    CHECK(heap() - before < MAX_HEAP_GROWTH);
    sluicegate_store_free(store);
}

void memory_tests(void) {
    RUN_ONCE(a_limiter_for_each_request_leaves_nothing);
    RUN_LIVE(memory_is_flat);
    RUN_ONCE(a_private_store_is_given_back);
}
