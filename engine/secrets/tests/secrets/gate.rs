//! What the gate lets out, masks and refuses.

use teamai_secrets::{Gate, MASK, Outgoing, OutgoingPart, Written};

struct File<'a>(&'a str, &'a [u8], &'a [u8]);

impl Outgoing for File<'_> {
    fn parts(&self) -> Vec<OutgoingPart<'_>> {
        vec![OutgoingPart {
            path: self.0,
            bytes: self.1,
            earlier: vec![self.2],
            written: Written::ByPeople,
        }]
    }
}

fn knowing(name: &str, value: &str) -> Gate {
    let mut gate = Gate::default();
    gate.learn(name, value);
    gate
}

fn lines(gate: &Gate, file: File<'_>) -> Vec<usize> {
    gate.clear(file).err().into_iter().flatten().map(|leak| leak.line).collect()
}

#[test]
fn only_a_line_that_is_news_refuses_a_file() {
    let gate = knowing("PIN", "plum-jam");
    assert_eq!(lines(&gate, File("a.md", b"plum-jam\r\nok\r\nplum-jam!\r\n", b"plum-jam\n")), [3]);
    assert_eq!(lines(&gate, File("a.png", b"\0\xff\nplum-jam", b"")), [2]);
    assert_eq!(lines(&gate, File("store.p12", b"\0\x01", b"")), [1]);
    assert_eq!(lines(&gate, File("store.p12", b"\0\x01", b"\0\x01")), [0; 0]);
}

#[test]
fn a_new_key_between_old_markers_is_news() {
    let key =
        |body: &str| format!("-----BEGIN PRIVATE {0}\n{body}\n-----END PRIVATE {0}\n", "KEY-----");
    let (old, new) = (key("aB3dE5gH7jK9mN1pQ2rS4tU6"), key("zY8xW6vU4tS2rQ1pN9mK7jH5"));
    assert_eq!(lines(&Gate::default(), File("a.pem", new.as_bytes(), old.as_bytes())), [2]);
    assert_eq!(lines(&Gate::default(), File("a.md", key("MIIEvQ...").as_bytes(), b"")), [0; 0]);
}

#[test]
fn a_short_or_common_value_counts_only_after_its_name() {
    for value in ["tiger", "postgres"] {
        let text = format!("DB_PASS={value}\nuse {value} here");
        assert_eq!(
            *knowing("DB_PASS", value).mask(&text),
            format!("DB_PASS=[REDACTED:teamai]\nuse {value} here")
        );
    }
    assert_eq!(
        *knowing("A", "hunter").mask("hunter, headhunters"),
        "[REDACTED:teamai], headhunters"
    );
}

#[test]
fn a_variable_counts_by_its_name_or_by_what_is_in_it() {
    let mut gate = Gate::default();
    gate.learn_variable("DATABASE_URL", "postgres://app:Gr33nTea77@db/shop");
    gate.learn_variable("DB_PW", "marmalade");
    gate.learn_variable("GOOGLE_APPLICATION_CREDENTIALS", "/etc/app/login.json");
    gate.learn_variable("BOARD_KEY", "PLATFORM");
    gate.learn_variable("EDITOR", "emacsclient");
    let kept = "/etc/app/login.json PLATFORM emacsclient db/shop";
    assert_eq!(
        *gate.mask(&format!("Gr33nTea77 marmalade {kept}")),
        format!("[REDACTED:teamai] [REDACTED:teamai] {kept}")
    );
}

#[test]
fn a_stream_holds_back_what_may_begin_a_secret() {
    let gate = knowing("A", "plum-jam-plum");
    for (text, shown) in [
        ("a plu", "a "),
        ("a plum-jam-plum", "a "),
        ("a plum-jam-plum.", "a plum-jam-plum."),
        ("é", "é"),
    ] {
        assert_eq!(&text[..gate.maskable_length(text)], shown);
    }
}

#[test]
fn a_page_keeps_its_names_and_loses_its_tokens() {
    let token = ["dop_v1_", &"5f1c9a7e".repeat(8)].concat();
    let page =
        knowing("A", "plum-jam").mask_page(&format!("TICKETS_TOKEN: everyone {token} plum-jam"));
    assert_eq!(*page, "TICKETS_TOKEN: everyone **** ****");
}

#[test]
fn a_dotenv_gives_its_secrets_and_not_the_words_of_the_program() {
    let dotenv = "POSTGRES_PASSWORD=myapp_development\rBUCKET=acme-prod-us-east-1-a1b2c3d4\r\
        DATABASE_URL=postgres://app:sunshineday@db/app\rSMTP_PASSWORD=yourTurn2026x\r\
        VAULT_PHRASE=purple rain again\r";
    let mut gate = Gate::default();
    gate.learn_file(".env", dotenv.as_bytes());
    let source = "def myapp_development(): return 'acme-prod-us-east-1-a1b2c3d4', sunshineday";
    assert_eq!(*gate.mask(source), source);
    let shown = gate.mask(dotenv);
    for secret in ["myapp_development", "sunshineday", "yourTurn", "purple"] {
        assert!(!shown.contains(secret), "{shown:?}");
    }
}

#[test]
fn half_a_secret_goes_where_a_text_was_cut() {
    let text = "a plum-j[cut]m-toast b, pl[cut]t";
    let cuts = text.match_indices("[cut]").map(|(at, cut)| at..at + cut.len());
    let masked = knowing("A", "plum-jam-toast").mask_cut(text, cuts);
    assert_eq!(masked.replace(MASK, "*"), "a *[cut]* b, pl[cut]t");
}

#[test]
fn a_name_passes_and_a_credential_does_not() {
    let is_refused = |text: &str| !Gate::default().leaks("note.md", text).is_empty();
    for text in [
        "const token = sha256Hex;",
        "token: gpt-4o-mini-2024",
        "secret: acme-tls-2024",
        "credentials: gcp-sa-prod01",
        "password: argon2id",
        "auth_token: base64url",
        "cookie: __Host-session2",
        "Authorization: AWS4-HMAC-SHA256 Credential=...",
        "OPENAI_API_KEY=sk-proj-4f9Xk2...",
    ] {
        assert!(!is_refused(text), "{text}");
    }
    let token = ["ghp", "_", &"a1B2c3".repeat(6)].concat();
    for text in [
        &format!("Use {token}... it works"),
        "postgres://app:Latest2026pw@db.internal/app",
        "DB_PASSWORD=Contest-Winner-99",
        "SMTP_PASSWORD=yourTurn2026x",
    ] {
        assert!(is_refused(text), "{text}");
    }
}

#[test]
fn an_ordinary_word_is_a_password_where_nothing_else_can_stand() {
    for form in [
        "DB_PASSWORD=§ deploy",
        "DB_CREDENTIALS=bob:§ deploy",
        "export SIGNING_KEY='§'",
        "Run it with SESSION_COOKIE=§ in the shell.",
        "PROXY_AUTH=bob:§",
        "env: {REGION: south, DB_PASS: §}",
        "  MYSQL_PWD: §",
        "  credentials: bob:§",
        "- key: API_TOKEN\n  value: §",
        "- key: DB_PASS\n  description: For the shop\n  value: §",
        "{\"password\": \"§\"}",
        "db.password=§",
        "  args: [--password, §, --user, bob]",
        "  url: https://a.internal/mcp?api_key=§",
        "    X-Api-Key: §",
        "Server=db;User Id=sa;Password=§;",
        "deploy --password § --fast",
        "Log in with `deploy --token=§`.",
        "postgres://bob:§@db.internal/shop",
        "curl -u bob:§ https://ci.internal",
        "mysql -u bob -p§ shop",
        "docker login -u bob -p § registry.internal",
        "CREATE USER bob IDENTIFIED BY '§';",
    ] {
        for word in ["sunshine", "football", "tiger", "blue-heron", "tiger7", "48392017"] {
            let text = form.replace('§', word);
            for path in ["hooks/hooks.yaml", "skills/a/SKILL.md", "learnings/a.md"] {
                assert_eq!(Gate::default().leaks(path, &text).len(), 1, "{path}: {text}");
            }
            assert!(!teamai_secrets::redact(&text).contains(word), "{text}");
        }
    }
    // A manual may make these up, and a hook really uses them.
    for text in ["DB_PASSWORD=supersecret", "DB_PASS=sun.shine", "API_TOKEN=test_run"] {
        let refuses = |path| !Gate::default().leaks(path, text).is_empty();
        assert!(refuses("hooks/hooks.yaml") && !refuses("skills/a/SKILL.md"), "{text}");
    }
}

#[test]
fn a_word_that_guards_nothing_passes() {
    for text in [
        "PGPASSWORD=postgres npm start",
        "POSTGRES_USER=temporal\nPOSTGRES_PASSWORD=temporal",
        "postgres://grafana:grafana@localhost/grafana",
        "JIRA_KEY=platform TOKEN_ISSUER=keycloak PASSWORD_HASHER=bcrypt DB_AUTH=kerberos",
        "SIGNING_KEY=release.pem GOOGLE_APPLICATION_CREDENTIALS=keys/shop.json",
        "GITHUB_TOKEN=dummy DB_PASSWORD=$FROM_VAULT",
        "The --token takes precedence, and --password prompts for one.",
        "openssl req -keyout server.key; gh auth login -p https",
        "docker run --name mongo -p 27018:27017 mongo",
        "secret: ingress\ntoken: 'comma'",
        "errors.password = 'Too brief'",
        "raise ValueError(\"Give 'api_key' or 'settings'\")",
    ] {
        for path in ["hooks/hooks.yaml", "skills/a/SKILL.md"] {
            assert_eq!(Gate::default().leaks(path, text), [], "{path}: {text}");
        }
    }
}

#[test]
fn a_file_that_is_named_like_a_secret_may_not_hold_just_one() {
    let gate = Gate::default();
    for path in ["a/api_key.txt", "a/.token", "a/db-password"] {
        assert_eq!(lines(&gate, File(path, b"\n9f3c1e77b2d04a68\r\n", b"")), [2], "{path}");
        for text in ["your-key-here\n", "Ask Ana for it.\n", "${TOKEN}", ""] {
            assert_eq!(lines(&gate, File(path, text.as_bytes(), b"")), [0; 0], "{text}");
        }
    }
    assert_eq!(lines(&gate, File("a/commit.txt", b"9f3c1e77b2d04a68\n", b"")), [0; 0]);
}

#[test]
fn the_password_of_a_stored_login_is_known_by_itself() {
    assert_eq!(*knowing("DB", "bob:sunshine").mask("bob, sunshine"), "bob, [REDACTED:teamai]");
}

fn with_dotenv(dotenv: &str) -> Gate {
    let mut gate = Gate::default();
    gate.learn_file(".env", dotenv.as_bytes());
    gate
}

/// The text with `before` and a number in front of each line, as a tool shows it.
fn numbered(text: &str, before: &str, after: &str) -> String {
    text.lines().zip(1..).map(|(line, number)| format!("{before}{number}{after}{line}\n")).collect()
}

#[test]
fn a_dotenv_shows_no_secret_however_it_is_written_or_read() {
    let key =
        |body: &str| format!("-----BEGIN PRIVATE {0}\n{body}\n-----END PRIVATE {0}", "KEY-----");
    let key = key("aB3dE5gH7jK9mN1pQ2rS4tU6zY8xW6vU4tS2rQ1p\n+Zq9w==");
    let object = r#"{"private_key_id":"9f8e","uri":"https://a.internal/o"}"#;
    for (entry, secrets) in [
        ("B_PASSWORD = moonlight", "moonlight"),
        ("export B_PASSWORD\t= 'moonlight' # why", "moonlight"),
        ("B_PASSWORD = postgres", "postgres"),
        ("K_PASSWORD: colonword", "colonword"),
        ("K_PASSWORD:colonword", "colonword"),
        ("E_PW=ab", "ab"),
        ("E_PW=`backtick`", "backtick"),
        ("E_PW='$uperman'", "uperman"),
        ("E_PW=/slashed", "slashed"),
        (&format!("GCP_CREDS={object}"), "9f8e internal"),
        (&format!("GCP_CREDS='{object}'"), "9f8e internal"),
        (&format!("GCP_CREDS=\"{object}\""), "9f8e internal"),
        (&format!("GCP_CREDS={object:?}"), "9f8e internal"),
        ("GCP_CREDS={\n  \"id\": \"9f8e\",\n  \"user\": \"robot\"\n}", "9f8e robot"),
        (r#"DATABASE={"host":"db","password":"sunshine"}"#, "sunshine"),
        (&format!("TLS_KEY=\"{key}\""), "aB3d Zq9w"),
        (&format!("TLS_KEY={key}"), "aB3d Zq9w"),
        ("A_SECRET=\"plum\n\nsaid \\\"hi\\\"\nfig\"", "plum said hi fig"),
    ] {
        let dotenv = format!("PORT=3000\n{entry}\nHOST=there\n");
        for saved in [dotenv.clone(), dotenv.replace('\n', "\r\n")] {
            let gate = with_dotenv(&saved);
            for text in [numbered(&saved, "   ", "\t"), numbered(&saved, ".env:", ":"), saved] {
                let shown = gate.mask(&text);
                assert!(!secrets.split(' ').any(|it| shown.contains(it)), "{shown:?}");
                assert!(shown.contains("PORT=3000") && shown.contains("HOST=there"), "{shown:?}");
            }
        }
    }
    let printed = with_dotenv(&format!("TLS_KEY={key:?}")).mask(&numbered(&key, "", "\t"));
    assert!(!printed.contains("aB3d") && !printed.contains("Zq9w"), "{printed:?}");
}

#[test]
fn a_word_is_masked_after_its_name_whatever_joins_them() {
    for gate in [with_dotenv("A_PASSWORD=tiger"), knowing("A_PASSWORD", "tiger")] {
        for form in [
            "A_PASSWORD: §",
            "{\"A_PASSWORD\": \"§\"}",
            r#"{\"A_PASSWORD\":\"§\"}"#,
            "'A_PASSWORD' => '§',",
            "| A_PASSWORD      | § |",
            "<A_PASSWORD>§</A_PASSWORD>",
            "A_PASSWORD is §.",
            "Settings(a_password=b'§')",
            "A_PASSWORD: \x1b[32m'§'\x1b[39m",
            "- name: A_PASSWORD\n  value: §",
        ] {
            let (text, masked) = (form.replace('§', "tiger"), form.replace('§', MASK));
            assert_eq!(*gate.mask(&text), masked);
            for end in 0..text.len() {
                let (shown, held) = text.split_at(gate.maskable_length(&text[..end]));
                assert_eq!(gate.mask(shown).into_inner() + &gate.mask(held), masked, "{end}");
            }
        }
    }
}

#[test]
fn source_code_beside_the_name_of_a_secret_is_unchanged() {
    let gate = with_dotenv(
        "A_PASSWORD=tiger\nE_PW=ab\nDB_PASS=postgres\nTOKEN_RETRIES=3\nSKIP_AUTH=1\n\
         # API_TOKEN: ask the lead for one\nA_SECRET=\"begin\nend\"\n\
         GCP_CREDS='{\n\"type\": \"service_account\",\n\"id\": \"9f8e\"\n}'",
    );
    let source = "import A_PASSWORD\ntiger = 1\nA_PASSWORD = tiger_of(x)\nA_PASSWORD = tiger.value\n\
        E_PW = abs(ab)\ngetenv(\"DB_PASS\", \"postgres\")\nDB_PASS: postgres\nTOKEN_RETRIES = 3\n\
        SKIP_AUTH=1 make\n# API_TOKEN: ask the lead for one\nbegin\n  run\nend\n\
        {\n\"type\": \"service_account\",\n}";
    assert_eq!(*gate.mask(source), source);
}
