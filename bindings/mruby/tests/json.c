// Reads the conformance cases, since mruby has no JSON of its own. They have no white space and no
// fractions. Members' names become symbols.

#include "json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static mrb_value read_value(mrb_state *mrb, const char **rest);

static mrb_noreturn void give_up(mrb_state *mrb, const char *rest) {
    sg_refuse(mrb, "a case", "compact JSON", mrb_inspect(mrb, mrb_str_new_cstr(mrb, rest)));
}

static mrb_bool skip(const char **rest, const char *word) {
    size_t length = strlen(word);
    mrb_bool is_there = strncmp(*rest, word, length) == 0;
    *rest += is_there ? length : 0;
    return is_there;
}

static void expect(mrb_state *mrb, const char **rest, const char *word) {
    if (!skip(rest, word))
        give_up(mrb, *rest);
}

static void read_escape(mrb_state *mrb, const char **rest, mrb_value string) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = **rest ? strchr(letters, **rest) : NULL;
    unsigned code = 0;
    int length = 0;
    if (letter) {
        mrb_str_cat(mrb, string, &meanings[letter - letters], 1);
        ++*rest;
    } else if (sscanf(*rest, "u00%2x%n", &code, &length) == 1 && length == 5) {
        // Nothing above U+00FF is ever escaped.
        const char wide[] = {(char)(0xC0 | code >> 6), (char)(0x80 | (code & 0x3F))}, narrow = (char)code;
        mrb_str_cat(mrb, string, code < 0x80 ? &narrow : wide, code < 0x80 ? 1 : 2);
        *rest += length;
    } else {
        give_up(mrb, *rest);
    }
}

static mrb_value read_string(mrb_state *mrb, const char **rest) {
    mrb_value string = mrb_str_new_cstr(mrb, "");
    expect(mrb, rest, "\"");
    for (;;) {
        size_t plain = strcspn(*rest, "\"\\");
        mrb_str_cat(mrb, string, *rest, plain);
        *rest += plain;
        if (skip(rest, "\""))
            return string;
        expect(mrb, rest, "\\");
        read_escape(mrb, rest, string);
    }
}

static mrb_value read_members(mrb_state *mrb, const char **rest) {
    mrb_value members = mrb_hash_new(mrb);
    for (int arena = mrb_gc_arena_save(mrb); !skip(rest, "}"); mrb_gc_arena_restore(mrb, arena)) {
        mrb_value name = mrb_symbol_value(mrb_intern_str(mrb, read_string(mrb, rest)));
        expect(mrb, rest, ":");
        mrb_hash_set(mrb, members, name, read_value(mrb, rest));
        skip(rest, ",");
    }
    return members;
}

static mrb_value read_elements(mrb_state *mrb, const char **rest) {
    mrb_value elements = mrb_ary_new(mrb);
    for (int arena = mrb_gc_arena_save(mrb); !skip(rest, "]"); mrb_gc_arena_restore(mrb, arena)) {
        mrb_ary_push(mrb, elements, read_value(mrb, rest));
        skip(rest, ",");
    }
    return elements;
}

static mrb_value read_value(mrb_state *mrb, const char **rest) {
    if (**rest == '"')
        return read_string(mrb, rest);
    if (skip(rest, "{"))
        return read_members(mrb, rest);
    if (skip(rest, "["))
        return read_elements(mrb, rest);
    if (skip(rest, "true"))
        return mrb_true_value();
    if (skip(rest, "false"))
        return mrb_false_value();
    if (skip(rest, "null"))
        return mrb_nil_value();
    char *end;
    int64_t number = strtoll(*rest, &end, 10);
    if (end == *rest)
        give_up(mrb, *rest);
    *rest = end;
    return sg_number(mrb, number);
}

static mrb_value parse(mrb_state *mrb, mrb_value self) {
    const char *rest;
    mrb_get_args(mrb, "z", &rest);
    return read_value(mrb, &rest);
}

void define_parse_json(mrb_state *mrb) {
    mrb_define_method(mrb, mrb->kernel_module, "parse_json", parse, MRB_ARGS_REQ(1));
}
