// Works until it is killed, as tests/languages/crashes.rs describes: victim.c URL KEY

#include <sluicegate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments) {
    const char *rules = "1000000000000/year fixed_window; 1000000000000/year";
    sluicegate_in_flight_options options = {.size = sizeof options, .lease = &(int64_t){500000}};
    sluicegate_store *store;
    sluicegate_limiter *total, *logs;
    sluicegate_in_flight_limiter *slots;
    if (count != 3 || sluicegate_store_open(arguments[1], &store, NULL) ||
        sluicegate_limiter_new("total", rules, store, NULL, &total, NULL) ||
        sluicegate_limiter_new("logs", "100/50ms", store, NULL, &logs, NULL) ||
        sluicegate_in_flight_limiter_new("slots", 10000, store, &options, &slots, NULL))
        return EXIT_FAILURE;

    sluicegate_item items[] = {{sizeof *items, total, "all", 3, 1},
                               {sizeof *items, total, arguments[2], strlen(arguments[2]), 1}};
    sluicegate_decision decision = {.size = sizeof decision};
    sluicegate_grant grant = {.size = sizeof grant};
    for (unsigned turn = 1;; turn++) {
        char key[3];
        snprintf(key, sizeof key, "%u", turn % 50);
        if (sluicegate_items_consume(items, 2, &decision, NULL) || !decision.allowed ||
            sluicegate_limiter_consume(logs, key, strlen(key), 1, &decision, NULL) ||
            sluicegate_in_flight_limiter_acquire(slots, "all", 3, 0, &grant, NULL) ||
            (turn % 10 == 0 && write(STDOUT_FILENO, ".", 1) != 1))
            return EXIT_FAILURE;
        sluicegate_lease_free(grant.lease);
    }
}
