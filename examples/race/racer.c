// One racer for a shared limit: racer.c STORE_URL NAME RULES KEY TRIES

#include <sluicegate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static sluicegate_text *error;

static void check(sluicegate_status status) {
    if (status != SLUICEGATE_OK) {
        fprintf(stderr, "%s\n", sluicegate_text_data(error));
        exit(EXIT_FAILURE);
    }
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    if (argc != 6) {
        fputs("usage: racer STORE_URL NAME RULES KEY TRIES\n", stderr);
        return EXIT_FAILURE;
    }
    sluicegate_store *store;
    sluicegate_limiter *limiter;
    check(sluicegate_store_open(argv[1], &store, &error));
    check(sluicegate_limiter_new(argv[2], argv[3], store, NULL, &limiter, &error));
    long tries = atol(argv[5]), granted = 0;

    puts("ready");
    fflush(stdout);
    getchar();

    double start = seconds();
    sluicegate_decision decision = {.size = sizeof decision};
    for (long i = 0; i < tries; i++) {
        check(sluicegate_limiter_consume(limiter, argv[4], strlen(argv[4]), 1, &decision, &error));
        granted += decision.allowed;
    }
    printf("%ld %ld %f\n", tries, granted, seconds() - start);
    sluicegate_limiter_free(limiter);
    sluicegate_store_free(store);
}
