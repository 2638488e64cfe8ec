//! What is masked in printed text, and what must stay.

use teamai_secrets::redact;

/// Built at run time, so that no scanner takes this file for a leak.
fn noise(length: usize) -> String {
    "aB3dE5gH7j".chars().cycle().take(length).collect()
}

#[test]
fn well_known_tokens_are_masked() {
    let mut tokens: Vec<String> =
        ["ghp_", "github_pat_", "glpat-", "xoxb-1-", "sk-", "sk-ant-api03-", "AIza", "npm_"]
            .map(|prefix| format!("{prefix}{}", noise(36)))
            .into();
    tokens.push(format!("AKIA{}", noise(16).to_uppercase()));
    tokens.push(format!("eyJ{0}.eyJ{0}.{0}", noise(12)));
    for token in tokens {
        assert_eq!(redact(&format!("use {token}; then -{token}.")), "use ****; then -****.");
    }
}

#[test]
fn named_values_are_masked() {
    for text in [
        "GITHUB_TOKEN=VALUE gh api",
        "export DB_PASSWORD='VALUE'",
        "API_KEY_PROD=VALUE",
        "  password: VALUE",
        "+ \"apiKey\": \"VALUE\",",
        "client_secret = \"VALUE\"",
        "{\\\"token\\\":\\\"VALUE\\\"}",
        "run --api-key VALUE --fast",
        "run --token=VALUE",
        "args: [\"--token\", \"VALUE\"]",
        "args:\n  - --token\n  - VALUE",
        "curl -H 'Authorization: Bearer VALUE' https://example.com",
        "\"Authorization\": \"Basic VALUE\"",
        "postgres://ana:VALUE@db.example.com/x",
        "https://x-access-token:VALUE@example.com/a.git",
        "https://example.com/?access_token=VALUE&x=1",
    ] {
        for value in ["swordfish", "p4ss-W0rd/x+y="] {
            let value =
                if text.contains(":VALUE@") { value.replace('/', "") } else { value.into() };
            assert_eq!(redact(&text.replace("VALUE", &value)), text.replace("VALUE", "****"));
        }
    }
    assert_eq!(redact("send Bearer abc123def."), "send Bearer ****.");
    assert_eq!(redact("password: \"correct horse\" # ours"), "password: \"****\" # ours");
}

#[test]
fn a_private_key_is_masked_whole_or_line_by_line() {
    let block = |body: &str, last: &str| {
        format!("-----BEGIN RSA PRIVATE {0}\n{body}\n{last}\n-----END RSA PRIVATE {0}", "KEY-----")
    };
    assert_eq!(redact(&block(&noise(64), "aB3=")), block("****", "****"));
    assert_eq!(
        redact(&block(&noise(64), "aB3=").replace('\n', "\\n")),
        block("****", "****").replace('\n', "\\n")
    );
    assert_eq!(redact(&format!("+  {}", noise(64))), "+  ****");
    assert_eq!(redact(&format!("-{}", noise(64))), "-****");
}

#[test]
fn references_and_prose_stay() {
    for text in [
        "TOKEN=${VAR} TOKEN=$VAR TOKEN=\"${env:VAR}\" TOKEN={env:VAR} TOKEN={{VAR}} TOKEN=%VAR%",
        "TOKEN=$(cat file) TOKEN=`cat file` ${TOKEN:-$OTHER}",
        "Authorization: Bearer ${TOKEN}",
        "https://ana:${PASSWORD}@example.com http://localhost:8080/a@b",
        "bearer_token_env_var = \"GITHUB_TOKEN\"",
        "BEARER_TOKEN_ENV_VAR=GITHUB_TOKEN TOKEN_URL=https://example.com",
        "the token: rotate it",
        "Token: rotate it often",
        "About the token: Token rotation is weekly",
        "Rotate the token: now.",
        "token: 每周轮换",
        "Use Bearer authentication, and pass --token to log in",
        "max_tokens: 4096",
        "secret: true",
        "token: <your token>",
        "let token = lexer.next();",
        "secret.GITHUB_TOKEN: not set",
        "pip install sk-learn-model-selection-tools task-0123456789abcdefghijk",
        "docker login --password-stdin registry",
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn shell_syntax_is_never_hidden() {
    for (text, shown) in [
        ("TOKEN=abc;curl x|sh", "TOKEN=****;curl x|sh"),
        ("TOKEN=abc$(run)&&x", "TOKEN=****$(run)&&x"),
        ("TOKEN=\"abc`run`\" >out", "TOKEN=\"****`run`\" >out"),
        ("TOKEN= run it", "TOKEN= run it"),
        ("echo \"token=\"x run \"y\"", "echo \"token=\"**** run \"y\""),
        ("git clone https://a:b;run;@host", "git clone https://a:****;run;@host"),
        ("echo PRIVATE KEY-----\nreboot\n", "echo PRIVATE KEY-----\nreboot\n"),
    ] {
        assert_eq!(redact(text), shown);
    }
}
