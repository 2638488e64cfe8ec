//! Chooses how the program is linked on Linux. Tools start it before every call, and most of a start
//! is the loader relocating pointers.

use std::env::var;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=engine/cli/build.rs");
    if var("HOST") != var("TARGET") || !cfg!(all(target_os = "linux", target_env = "gnu")) {
        return;
    }
    if var("PROFILE").is_ok_and(|profile| profile == "debug") {
        // A fixed address needs no relocation. Only tests should go without a random one.
        println!("cargo::rustc-link-arg-bins=-no-pie");
    } else if glibc_minor() >= Some(36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

/// The `36` of glibc 2.36, the first to read packed relocations.
fn glibc_minor() -> Option<u32> {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    str::from_utf8(&said).ok()?.trim().split('.').nth(1)?.parse().ok()
}
