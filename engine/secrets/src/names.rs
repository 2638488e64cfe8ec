//! The names that mean a secret: of variables, keys, flags, headers and fields.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::text::is_among;

/// What a name says of its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Naming {
    /// Programs give it to harmless things too, as `key`, so only a random value counts.
    Doubtful,
    Secret,
    /// People choose these, so any text may be one.
    Password,
}

const PASSWORDS: &str = "pass pw pwd pswd passcode requirepass masterauth storepass keypass \
    bindpw rootpw sshpass dbpass dbpw";
/// These may end a longer word, as in `PGPASSWORD`.
const PASSWORD_ENDS: [&str; 3] = ["password", "passwd", "passphrase"];
const SECRET_ENDS: [&str; 7] =
    ["token", "secret", "apikey", "accesskey", "secretkey", "privatekey", "authkey"];
const SECRETS: &str = "authorization cookie credential credentials creds psk mnemonic";
/// A secret in a variable such as `TWILIO_AUTH`. In lower case, mostly something else.
const IN_VARIABLES: &str = "key auth salt pepper pat jwt pin bearer phrase";
const DOUBTFUL: &str = "keys tokens secrets passwords cookies sig signature hmac seed license login dsn \
    sessionid sessid jsessionid phpsessid session webhook";
/// They make `key` a secret.
const BEFORE_KEY: &str = "access account admin api app application auth cipher client consumer \
    crypto deploy encrypt encryption hmac jwt licence license master private secret security \
    service shared sign signing subscription webhook write";
/// They make the next word no secret, as in `SORT_KEY` and `next_page_token`.
const HARMLESS_BEFORE: &str = "two one single multi project public pub publishable primary foreign sort cache partition \
    idempotency lookup unique row object storage hot page continuation cancellation next first \
    second render by max min num eos bos pad unk has is use no";
/// They end a name that is about a secret and holds none, as in `TOKEN_URL`.
const HARMLESS_ENDS: &str = "address age algorithm arn budget cmd command count dir domain \
    enabled endpoint env error expires expiry field file fingerprint format header helper host \
    id ids kind label len length limit method minutes mode ms name path pattern policy port \
    prefix provider ref regex region required scope seconds size sock source stdin time timeout \
    ttl type uri url user username var version";
/// They may follow the telling word, as in `secret_key_base` and `API_KEY_PROD`.
const SUFFIXES: &str = "b base data dev development hex live new old plain prod production raw \
    staging str string test text value";

/// `GITHUB_TOKEN`, `PGPASSWORD`, `DB_PW` and `apiKey` are. `max_tokens` and `TOKEN_URL` are not.
pub fn is_secret_name(name: &str) -> bool {
    // In a connection string it is a password, and in a shell the directory.
    name != "PWD" && Naming::of(name) >= Some(Naming::Secret)
}

/// The same, or a name such as `key`, `sig` or `session`, which secrets share with other things.
pub fn may_name_secret(name: &str) -> bool {
    Naming::of(name).is_some()
}

/// Whether its value is a secret whatever it looks like. `BOARD_KEY` and `TOKEN_ISSUER` may hold a
/// plain word for another reason.
pub(crate) fn is_sure_name(name: &str) -> bool {
    let is_variable = !name.contains(char::is_lowercase);
    is_secret_name(name) && (!is_variable || is_secret_name(&name.to_ascii_lowercase()))
}

impl Naming {
    pub(crate) fn of(name: &str) -> Option<Self> {
        if name.len() > 100 || !words(name).any(is_telling) {
            return None;
        }
        // .NET tells assemblies apart by their `PublicKeyToken`.
        if name.to_ascii_lowercase().contains("publickey") {
            return None;
        }
        let is_variable = !name.contains(char::is_lowercase);
        let mut words: Vec<&str> = words(name).collect();
        if is_among(words.last()?, HARMLESS_ENDS) {
            let is_session = words.len() > 1 && is_among(words[words.len() - 2], "session");
            return (is_session && is_among(words.last()?, "id")).then_some(Self::Doubtful);
        }
        while words.len() > 1 && is_among(words.last()?, SUFFIXES) {
            words.pop();
        }
        let at = |at: usize| Self::of_word(words[at], words[..at].last().copied(), is_variable);
        at(words.len() - 1).or_else(|| {
            let earlier = (0..words.len() - 1).filter_map(at).max()?;
            // In `TOKEN_GITHUB` the word may come anywhere, but `password_hash` is something else.
            let is_plain = is_variable && !is_among(words[0], IN_VARIABLES);
            (earlier > Self::Doubtful).then_some(if is_plain { earlier } else { Self::Doubtful })
        })
    }

    fn of_word(word: &str, before: Option<&str>, is_variable: bool) -> Option<Self> {
        let lower = word.to_ascii_lowercase();
        let ends_in = |ends: &[&str]| ends.iter().any(|end| lower.ends_with(end));
        let follows = |words| before.is_some_and(|before| is_among(before, words));
        if follows(HARMLESS_BEFORE) {
            None
        } else if ends_in(&PASSWORD_ENDS) || is_among(word, PASSWORDS) {
            Some(Self::Password)
        } else if ends_in(&SECRET_ENDS)
            || is_among(word, SECRETS)
            || (lower == "key" && follows(BEFORE_KEY))
            || (is_variable && before.is_some() && is_among(word, IN_VARIABLES))
        {
            Some(Self::Secret)
        } else {
            (is_among(word, IN_VARIABLES) || is_among(word, DOUBTFUL)).then_some(Self::Doubtful)
        }
    }

    pub(crate) fn label(self) -> &'static str {
        if self == Self::Password { "password" } else { "credential" }
    }
}

/// Whether a word is one of those that say that there is a secret. Most words of a text end here.
fn is_telling(word: &str) -> bool {
    static LISTED: LazyLock<HashSet<&[u8]>> = LazyLock::new(|| {
        let lists = [PASSWORDS, SECRETS, IN_VARIABLES, DOUBTFUL];
        lists.into_iter().flat_map(|list| list.split(' ')).map(str::as_bytes).collect()
    });
    let mut buffer = [0; 16];
    let end = &word.as_bytes()[word.len().saturating_sub(buffer.len())..];
    let lower = &mut buffer[..end.len()];
    lower.copy_from_slice(end);
    lower.make_ascii_lowercase();
    LISTED.contains(&*lower)
        || PASSWORD_ENDS.iter().chain(&SECRET_ENDS).any(|end| lower.ends_with(end.as_bytes()))
}

/// The words of `snake_case`, `kebab-case` and `camelCase`, without digits.
pub(crate) fn words(name: &str) -> impl Iterator<Item = &str> {
    let (bytes, mut end) = (name.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(u8::is_ascii_alphabetic)?;
        let goes_on = |at: usize| {
            let opens_word = bytes[at - 1].is_ascii_lowercase()
                || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            bytes[at].is_ascii_lowercase() || bytes[at].is_ascii_uppercase() && !opens_word
        };
        end = (start + 1..bytes.len()).find(|at| !goes_on(*at)).unwrap_or(bytes.len());
        Some(&name[start..end])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_by_its_words() {
        let secret = "GITHUB_TOKEN PGPASSWORD apiKey DB_PASS MYSQL_PWD DB_PW SIGNING_KEY \
            SESSION_COOKIE DB_CREDENTIALS TWILIO_AUTH HASH_SALT API_KEY_PROD secret_key_base \
            client-key-data X-Api-Key AWSSecretKey TOKEN_GITHUB STRIPE_KEY_2 --password";
        for name in secret.split(' ') {
            assert!(is_secret_name(name), "{name}");
        }
        let harmless = "PWD OLDPWD PATH KEYBOARD TOKENIZER BYPASS max_tokens TOKEN_URL SORT_KEY \
            SSH_AUTH_SOCK PUBLIC_KEY key GIT_ASKPASS GIT_AUTHOR_NAME password_hash KEY_FILE";
        for name in harmless.split(' ') {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
