// Calls to keep the library busy, and threads to make them.

#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#define PLENTY "1000000000/day"
#define CREW_SIZE 3

// Makes every kind of handle, uses it and frees it. That takes 1 from the key "a" of the limiter "api".
void tour(const char *url);

// Threads that each do a job again and again.
struct crew {
    void (*job)(const void *);
    const void *argument;
    pthread_t threads[CREW_SIZE];
    atomic_long jobs;
    atomic_bool must_stop;
};

void crew_start(struct crew *crew, void (*job)(const void *), const void *argument);

// Returns when another job has been done.
void crew_await(struct crew *crew);

// Gives how many jobs were done.
long crew_stop(struct crew *crew);

// `tour`, as a job or as a child's work.
void tour_job(const void *url);

#endif
