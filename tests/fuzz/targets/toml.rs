#![no_main]

use serde_json::Value;
use teamai_documents::Format;
use toml_edit::Value as Toml;

fn plain(value: &Toml) -> Value {
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Float(number) => number.value().to_string().into(),
        Toml::Datetime(time) => time.value().to_string().into(),
        Toml::Array(items) => items.iter().map(plain).collect(),
        Toml::InlineTable(table) => table.iter().map(|(key, value)| (key, plain(value))).collect(),
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    teamai_fuzz::editors::tree(Format::Toml, data, |text| {
        let document: toml_edit::DocumentMut = text.parse().ok()?;
        Some(plain(&document.into_table().into_inline_table().into()))
    });
});
