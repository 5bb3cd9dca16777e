// Wall clocks that misbehave while a file exists, for LD_PRELOAD.

#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static int is_triggered(const char *variable) {
    const char *path = getenv(variable);
    return path && access(path, F_OK) == 0;
}

// Apache's clock: each reading is an hour before the last.
int gettimeofday(struct timeval *restrict time, void *restrict zone) {
    static time_t lost;
    lost += is_triggered("STEP_TRIGGER") ? 3600 : 0;
    int result = (int)syscall(SYS_gettimeofday, time, zone);
    time->tv_sec -= lost;
    return result;
}

// The library's clock, which it reads with a shard locked: the process is told to stop just then.
int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock == CLOCK_REALTIME && is_triggered("STOP_TRIGGER")) {
        unlink(getenv("STOP_TRIGGER"));
        raise(SIGTERM);
    }
    return (int)syscall(SYS_clock_gettime, clock, time);
}
