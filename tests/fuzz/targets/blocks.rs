#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| teamai_fuzz::editors::blocks(data));
