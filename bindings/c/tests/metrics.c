// The machine's metrics, and the process's own.

#include "check.h"

#include <stdlib.h>

#define ALLOWED "limiter=\"counted\",kind=\"rate\",reason=\"ok\",shadow=\"false\",degraded=\"false\""

static void consume_once(const void *unused) {
    (void)unused;
    sluicegate_store *store = open_store("memory://");
    sluicegate_limiter *limiter = new_limiter("counted", "9/minute", store);
    OK(sluicegate_limiter_consume(limiter, KEY("a"), 1, &NEW_DECISION, &error));
    sluicegate_limiter_free(limiter);
    sluicegate_store_free(store);
}

// The sum of this process's samples of an instrument, or -1 if it isn't listed.
static double own_total(const char *name) {
    sluicegate_text *text = NULL;
    OK(sluicegate_process_metrics(&text, &error));
    json_t *instruments = parse(text);
    double total = -1;
    for (size_t i = 0; i < json_array_size(instruments); i++) {
        const json_t *instrument = json_array_get(instruments, i);
        if (strcmp(json_string_value(json_object_get(instrument, "name")), name) != 0)
            continue;
        const json_t *samples = json_object_get(instrument, "samples");
        total = 0;
        for (size_t j = 0; j < json_array_size(samples); j++)
            total += json_number_value(json_object_get(json_array_get(samples, j), "value"));
    }
    json_decref(instruments);
    return total;
}

static void the_text_counts_every_process_and_the_json_only_its_own(void) {
    CHECK(ends_well(start_child(consume_once, NULL)));
    CHECK(own_total("sluicegate.decisions") == 0);
    consume_once(NULL);
    CHECK(own_total("sluicegate.decisions") == 1);

    sluicegate_text *text = NULL;
    OK(sluicegate_metrics(&text, &error));
    CHECK(strstr(sluicegate_text_data(text), "\nsluicegate_decisions_total{" ALLOWED "} 2\n"));
    sluicegate_text_free(text);
}

static void metrics_need_somewhere_to_go(void) {
    CONFIG(sluicegate_metrics(NULL, &error), "the text");
    CONFIG(sluicegate_process_metrics(NULL, &error), "the JSON");
}

void metrics_tests(void) {
    setenv("SLUICEGATE_METRICS", temporary_path(), 1);
    RUN_ONCE(the_text_counts_every_process_and_the_json_only_its_own);
    RUN_ONCE(metrics_need_somewhere_to_go);
}
