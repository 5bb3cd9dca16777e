// tests FILE...: runs the files in one interpreter, which can start others. Run it from the checkout's root.

#include "../host/interpreter.h"
#include "json.h"

#include <mruby/array.h>
#include <mruby/compile.h>
#include <mruby/string.h>
#include <stdlib.h>
#include <unistd.h>

// evaluate_apart(sources): runs them in a new interpreter of this process, which it then closes. Gives the
// last one's value as `inspect` shows it.
static mrb_value evaluate_apart(mrb_state *mrb, mrb_value self) {
    mrb_value sources;
    mrb_get_args(mrb, "A", &sources);
    mrb_state *other = interpreter_open();
    mrb_value value = mrb_nil_value();
    for (mrb_int i = 0; i < RARRAY_LEN(sources) && !other->exc; i++)
        value = mrb_load_string(other, mrb_str_to_cstr(mrb, mrb_ary_ref(mrb, sources, i)));
    mrb_bool has_raised = other->exc != NULL;
    if (has_raised)
        value = mrb_obj_value(other->exc);
    mrb_gc_protect(other, value);
    other->exc = NULL;
    const char *shown = mrb_str_to_cstr(other, mrb_inspect(other, value));
    mrb_value result = mrb_str_new_cstr(mrb, shown);
    mrb_close(other);
    if (has_raised)
        mrb_raise(mrb, E_RUNTIME_ERROR, mrb_str_to_cstr(mrb, result));
    return result;
}

int main(int count, char **arguments) {
    // A wait that never ends must not hang the tests.
    alarm(600);
    mrb_state *mrb = interpreter_open();
    define_parse_json(mrb);
    mrb_define_method(mrb, mrb->kernel_module, "evaluate_apart", evaluate_apart, MRB_ARGS_REQ(1));
    mrb_bool has_run = count > 1;
    for (int i = 1; i < count && has_run; i++)
        has_run = interpreter_run(mrb, arguments[i]);
    mrb_close(mrb);
    return has_run ? EXIT_SUCCESS : EXIT_FAILURE;
}
