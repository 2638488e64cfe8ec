#![no_main]

use teamai_documents::Format;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    teamai_fuzz::editors::tree(Format::Yaml, data, |text| serde_yaml::from_str(text).ok());
});
