//! Names a member's files on `teamai-reports`.

/// A username as the stem of a file. What could leave the folder, or is refused by git or by some
/// file system, is written as `%XX`, so no two names share a file.
pub(crate) fn stem(username: &str) -> String {
    let mut stem = String::new();
    for (at, c) in username.char_indices() {
        if c.is_control() || "/\\:*?\"<>|%~".contains(c) || (at == 0 && !c.is_alphanumeric()) {
            c.to_string().bytes().for_each(|byte| stem += &format!("%{byte:02X}"));
        } else {
            stem.push(c);
        }
    }
    if stem.len() > 200 {
        stem.truncate(stem.floor_char_boundary(180));
        stem += &format!("%-{}", &blake3::hash(username.as_bytes()).to_hex()[..16]);
    }
    stem
}
