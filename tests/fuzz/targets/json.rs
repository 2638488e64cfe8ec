#![no_main]

use teamai_documents::Format;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for format in [Format::Json, Format::Jsonc] {
        teamai_fuzz::editors::tree(format, data, |text| serde_json::from_str(text).ok());
    }
});
