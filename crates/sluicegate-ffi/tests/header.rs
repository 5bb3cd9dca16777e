//! The committed header is the one that the source gives.

use std::path::Path;

#[test]
fn the_header_is_up_to_date() {
    let home = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(home.join("cbindgen.toml")).unwrap();
    let made =
        cbindgen::Builder::new().with_config(config).with_src(home.join("src/lib.rs")).generate().unwrap();
    let path = home.join("../../include/sluicegate.h");
    if std::env::var_os("WRITE_HEADER").is_some() {
        made.write_to_file(&path);
    }
    let mut expected = Vec::new();
    made.write(&mut expected);
    assert!(
        std::fs::read(path).unwrap() == expected,
        "include/sluicegate.h is out of date: run `make header`"
    );
}
