#include "interpreter.h"

#include "../src/gem.h"

#include <mruby/compile.h>
#include <mruby/irep.h>
#include <stdio.h>
#include <stdlib.h>

// mrblib, as mrbc compiled it.
extern const uint8_t sluicegate_mrblib[];

mrb_state *interpreter_open(void) {
    mrb_state *mrb = mrb_open();
    if (!mrb) {
        fputs("mruby could not start\n", stderr);
        exit(EXIT_FAILURE);
    }
    mrb_mruby_sluicegate_gem_init(mrb);
    mrb_load_irep(mrb, sluicegate_mrblib);
    if (mrb->exc) {
        mrb_print_error(mrb);
        exit(EXIT_FAILURE);
    }
    return mrb;
}

mrb_bool interpreter_run(mrb_state *mrb, const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        return FALSE;
    }
    mrbc_context *context = mrbc_context_new(mrb);
    mrbc_filename(mrb, context, path);
    mrb_load_file_cxt(mrb, file, context);
    mrbc_context_free(mrb, context);
    fclose(file);
    if (mrb->exc)
        mrb_print_error(mrb);
    return !mrb->exc;
}
