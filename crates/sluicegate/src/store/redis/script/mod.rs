//! The Lua twin of the core's changes to a record. The tests hold it to the core.
//!
//! Redis has no modules, and runs a script from its top each time. So each file is the body of a
//! function here, which is called only if the batch needs that file.

use crate::os::process::PerProcess;

macro_rules! modules {
    ($($name:literal),*) => {
        concat!(
            "local function import(name, ...)\n",
            $("if name == '", $name, "' then\n", include_str!(concat!($name, ".lua")), "end\n",)*
            "end\n",
            "local function main(...)\n", include_str!("main.lua"), "end\n",
            "return main(import)\n"
        )
    };
}

pub(super) const SOURCE: &str = modules!(
    "rules",
    "rewrite",
    "sliding_log",
    "fixed_window",
    "bucket",
    "arithmetic",
    "sliding_window",
    "stepped_bucket",
    "call",
    "others",
    "log_refund"
);

pub(super) fn hash() -> &'static str {
    static SCRIPT: PerProcess<redis::Script> = PerProcess::new();
    SCRIPT.get_or_init(|| redis::Script::new(SOURCE)).get_hash()
}
