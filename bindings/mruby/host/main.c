// mruby FILE [ARGS...]

#include "interpreter.h"

#include <mruby/array.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    if (count < 2) {
        fputs("usage: run FILE [ARGS...]\n", stderr);
        return EXIT_FAILURE;
    }
    mrb_state *mrb = interpreter_open();
    mrb_value argv = mrb_ary_new(mrb);
    for (int i = 2; i < count; i++)
        mrb_ary_push(mrb, argv, mrb_str_new_cstr(mrb, arguments[i]));
    mrb_define_global_const(mrb, "ARGV", argv);
    mrb_bool has_run = interpreter_run(mrb, arguments[1]);
    mrb_close(mrb);
    return has_run ? EXIT_SUCCESS : EXIT_FAILURE;
}
