#include "interpreter.h"

#include "../src/gem.h"

#include <mruby/compile.h>
#include <mruby/irep.h>
#include <mruby/proc.h>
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

// A file's top-level blocks point into the stack. mruby 3.1 forgets them when the next file has blocks of its
// own, and leaves them dangling if the stack then moves. So they get a copy.
static void detach_blocks(mrb_state *mrb) {
    struct REnv *variables = mrb_vm_ci_env(mrb->c->cibase);
    if (variables) {
        mrb_gc_protect(mrb, mrb_obj_value(variables));
        mrb_vm_ci_env_set(mrb->c->cibase, NULL);
        mrb_env_unshare(mrb, variables);
    }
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
    detach_blocks(mrb);
    mrbc_context_free(mrb, context);
    fclose(file);
    if (mrb->exc)
        mrb_print_error(mrb);
    return !mrb->exc;
}
