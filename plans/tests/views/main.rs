//! How plans read, in one binary. Each test builds its plan by hand.

mod machine;
mod pull_request;

use teamai_plans::Style;
use teamai_schemas::Address;

fn address(text: &str) -> Address {
    text.parse().unwrap()
}

fn style(verbose: bool) -> Style {
    Style { verbose, width: 80, home: "/home".into() }
}

/// Without colours.
fn plain(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| text + piece.split_once('m').unwrap().1)
}
