// Failures as exceptions.

#include "gem.h"

#include <stdio.h>

static struct RClass *error_class(mrb_state *mrb, sluicegate_status status) {
    const char *name = status == SLUICEGATE_CONFIG_ERROR  ? "ConfigError"
                       : status == SLUICEGATE_STORE_ERROR ? "StoreError"
                                                          : "Error";
    return mrb_class_get_under(mrb, mrb_module_get(mrb, "Sluicegate"), name);
}

void sg_raise(mrb_state *mrb, sluicegate_status status, sluicegate_text *error) {
    // On the stack, so that a call that succeeds needs no owner for it. The longest rule text fits.
    char message[8192];
    snprintf(message, sizeof message, "%s", sluicegate_text_data(error));
    sluicegate_text_free(error);
    mrb_raise(mrb, error_class(mrb, status), message);
}

void sg_refuse(mrb_state *mrb, const char *what, const char *expected, mrb_value shown) {
    mrb_raisef(mrb, error_class(mrb, SLUICEGATE_CONFIG_ERROR), "%S must be %S, not %S",
               mrb_str_new_cstr(mrb, what), mrb_str_new_cstr(mrb, expected), shown);
}
