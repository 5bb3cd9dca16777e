// set_override URL NAME KEY RULES: what an application does to change a limit that Apache applies.

#include <sluicegate.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **arguments) {
    if (count != 5)
        return 2;
    sluicegate_store *store = NULL;
    sluicegate_limiter *limiter = NULL;
    sluicegate_text *error = NULL;
    sluicegate_override setting = {.size = sizeof setting,
                                   .pattern = arguments[3],
                                   .pattern_length = strlen(arguments[3]),
                                   .limit = arguments[4]};
    if (sluicegate_store_open(arguments[1], &store, &error) ||
        sluicegate_limiter_new(arguments[2], "unlimited", store, NULL, &limiter, &error) ||
        sluicegate_override_set(limiter, &setting, &error)) {
        fprintf(stderr, "%s\n", sluicegate_text_data(error));
        return 1;
    }
    sluicegate_limiter_free(limiter);
    sluicegate_store_free(store);
}
