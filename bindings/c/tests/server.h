// Real servers, by way of target/debug/servers.

#ifndef SERVER_H
#define SERVER_H

#include <sluicegate.h>
#include <stdio.h>
#include <sys/types.h>

// Options under which a slow machine is no outage.
#define LONG_TIMEOUT "timeout=30s&on_error=raise"

struct server {
    pid_t process;
    FILE *commands, *answers;
    char url[512];
};

// The kind is redis, secure, cluster or memcached. Ends the tests if it can't be started.
struct server server_start(const char *kind);

// The command is kill, start, freeze or resume.
void server_tell(struct server *server, const char *command);

void server_stop(struct server *server);

// The URL of an empty store. Valid until the next call.
const char *server_url(const struct server *server, const char *options);

sluicegate_store *server_open(const struct server *server, const char *options);

#endif
