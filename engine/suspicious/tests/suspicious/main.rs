//! Tests of the scanner, through `scan` alone.

mod lines;
mod places;
mod reading;

use std::ops::Range;

use teamai_suspicious::{Suspicion, scan};

fn scan_lines(text: &str, added: Range<usize>) -> Vec<Suspicion> {
    scan(text, &[added])
}

/// Scans a text that is new as a whole.
fn scan_all(text: &str) -> Vec<Suspicion> {
    scan_lines(text, 0..text.lines().count())
}
