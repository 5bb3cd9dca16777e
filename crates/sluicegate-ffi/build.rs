//! Links the shared library so that it can be moved, and is never unloaded: PHP and Apache unload libraries,
//! and this one leaves fork and signal handlers behind.

fn main() {
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => {
            println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
            println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libsluicegate.so");
        }
        Ok("macos") => println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libsluicegate.dylib"),
        _ => {}
    }
}
