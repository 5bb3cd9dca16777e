//! Links the addon, and has `#[napi]` write each export's TypeScript declaration, for `bindings/node/build.mjs`.

fn main() {
    napi_build::setup();
    let folder = std::env::var("OUT_DIR").expect("Cargo sets it");
    println!("cargo::rustc-env=NAPI_TYPE_DEF_TMP_FOLDER={folder}");
}
