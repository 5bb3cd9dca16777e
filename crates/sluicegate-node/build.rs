//! Links the addon, and has `#[napi]` write each export's TypeScript declaration, for `bindings/node/build.mjs`.

fn main() {
    napi_build::setup();
    // The default is the path that it was built at.
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("macos") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/sluicegate.node");
    }
    let folder = std::env::var("OUT_DIR").expect("Cargo sets it");
    println!("cargo::rustc-env=NAPI_TYPE_DEF_TMP_FOLDER={folder}");
}
