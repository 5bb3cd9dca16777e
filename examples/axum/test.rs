//! The example does what its README says.

use std::path::Path;
use std::process::Command;

#[test]
fn the_sixth_request_is_refused() {
    let check = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/http/example.py");
    let status =
        Command::new("python3").arg(check).args(["/", "5", env!("CARGO_BIN_EXE_axum-example")]).status();
    assert!(status.unwrap().success());
}
