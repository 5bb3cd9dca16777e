//! Links the shared library so that it is never unloaded: PHP and Apache unload libraries, and this
//! one leaves fork and signal handlers behind.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libsluicegate.so");
    }
}
