//! Counts, commits and times, as people read them.

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// Such as "1 task" or "2 tasks".
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first seven digits of a commit.
pub(crate) fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// A time in the member's zone, to the minute.
pub(crate) fn local_time(time: Timestamp) -> String {
    time.to_zoned(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// A time that is stored as seconds since 1970.
pub(crate) fn timestamp(seconds: u64) -> Timestamp {
    Timestamp::from_second(seconds as i64).unwrap_or_default()
}
