/* Forces a panic in an unchanged build of the library, for LD_PRELOAD.
 *
 * Once the file that PANIC_TRIGGER names exists, the library's next reading of the wall clock deletes it and
 * fails, and Rust panics at that. A thread asks the system at most once a millisecond, so pause for longer
 * before the call. On a local store the clock is read while a shard is locked. The library's own threads are
 * left alone, so that the panic is in the call that a test makes. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int is_in_the_library(void *address) {
    Dl_info info;
    if (!dladdr(address, &info))
        return 0;
    const char *slash = strrchr(info.dli_fname, '/');
    const char *name = slash ? slash + 1 : info.dli_fname;
    return strstr(name, "sluicegate") || strcmp(name, "_native.abi3.so") == 0;
}

static int is_a_host_thread(void) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return gettid() == getpid() || strncmp(name, "sluicegate", strlen("sluicegate")) != 0;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    const char *trigger = clock == CLOCK_REALTIME ? getenv("PANIC_TRIGGER") : NULL;
    int before = errno;
    if (trigger && access(trigger, F_OK) == 0 && is_in_the_library(__builtin_return_address(0)) &&
        is_a_host_thread() && unlink(trigger) == 0) {
        errno = EINVAL;
        return -1;
    }
    errno = before;
    return (int)syscall(SYS_clock_gettime, clock, time);
}
