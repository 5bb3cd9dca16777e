#include "server.h"

#include "check.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ;

static void require(bool holds, const char *what) {
    if (!holds) {
        printf("the test server failed to %s\n", what);
        exit(EXIT_FAILURE);
    }
}

// A server stops when its input ends, so no other may inherit that.
static void private_pipe(int ends[2]) {
    require(pipe(ends) == 0, "get a pipe");
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
}

struct server server_start(const char *kind) {
    struct server server = {0};
    char *arguments[] = {"target/debug/servers", (char *)kind, NULL};
    int commands[2], answers[2];
    posix_spawn_file_actions_t actions;
    private_pipe(commands);
    private_pipe(answers);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, commands[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, answers[1], STDOUT_FILENO);
    require(posix_spawn(&server.process, *arguments, &actions, NULL, arguments, environ) == 0, "start");
    posix_spawn_file_actions_destroy(&actions);
    close(commands[0]);
    close(answers[1]);
    server.commands = fdopen(commands[1], "w");
    server.answers = fdopen(answers[0], "r");
    require(server.commands && server.answers && fscanf(server.answers, "%511s", server.url) == 1, "start");
    return server;
}

void server_tell(struct server *server, const char *command) {
    char done[8];
    fprintf(server->commands, "%s\n", command);
    fflush(server->commands);
    require(fscanf(server->answers, "%7s", done) == 1, command);
}

void server_stop(struct server *server) {
    fclose(server->commands);
    fclose(server->answers);
    waitpid(server->process, NULL, 0);
}

// The prefix differs between runs too, because a store's local copy outlives them.
const char *server_url(const struct server *server, const char *options) {
    static char url[1024];
    static int stores;
    snprintf(url, sizeof url, "%s%cprefix=sluicegate:c-%ld-%ld-%d:&%s", server->url,
             strchr(server->url, '?') ? '&' : '?', (long)time(NULL), (long)getpid(), stores++, options);
    return url;
}

sluicegate_store *server_open(const struct server *server, const char *options) {
    return open_store(server_url(server, options));
}
