//! What is taken out of a session, and what stays.

use serde_json::json;
use teamai_secrets::{Gate, Scrubber, SecretDigest};

fn scrubber(known: &[(&str, &str)], said: &str) -> Scrubber<'static> {
    let mut gate = Gate::default();
    known.iter().for_each(|(name, value)| gate.learn(name, value));
    let mut scrubber = Scrubber::new(gate, &[], "");
    scrubber.learn(said, None);
    scrubber
}

fn clean(text: &str) -> String {
    scrubber(&[], text).text(text, None)
}

#[test]
fn each_shape_goes_whole() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let jwt = format!("eyJ{0}.eyJ{0}.{0}", "hbGciOiJIUzI1");
    let key = format!("-----BEGIN RSA PRIVATE KEY-----\n 2\t{}\n", "MIIEow".repeat(9));
    for (text, expected) in [
        (format!("use {token}."), "use <REDACTED:token>."),
        (format!("\"{token} is it\""), "\"<REDACTED:token> is it\""),
        (format!("\x1b[01;31m\x1b[Kghp_\x1b[m\x1b[K{}", &token[4..]), "<REDACTED:token>"),
        (format!("t {jwt} t"), "t <REDACTED:jwt> t"),
        (format!("{key} 3\tab==\n-----END RSA PRIVATE KEY-----\nok"), "<REDACTED:private-key>\nok"),
        (format!("{key}the rest is cut"), "<REDACTED:private-key>\nthe rest is cut"),
        (
            "-H 'Authorization: Bearer abc.def-ghi'".into(),
            "-H 'Authorization: Bearer <REDACTED:bearer>'",
        ),
        ("password=pa$$;w&rd next".into(), "password=<REDACTED:password> next"),
        ("DB_PASS=(hunter) x".into(), "DB_PASS=<REDACTED:password>) x"),
        (
            r#"{"password": "$e c\"ret", "a": 1}"#.into(),
            r#"{"password": "<REDACTED:password>", "a": 1}"#,
        ),
        (
            r#"{\"secret\":\"a;b\",\"n\":1}"#.into(),
            r#"{\"secret\":\"<REDACTED:credential>\",\"n\":1}"#,
        ),
        ("STRIPE_KEY=plainletters\nA=1".into(), "STRIPE_KEY=<REDACTED:credential>\nA=1"),
        ("postgres://u:$p;a@ss@db/x".into(), "postgres://u:<REDACTED:url-password>@db/x"),
        ("redis://:hunter@db/0".into(), "redis://:<REDACTED:url-password>@db/0"),
        ("curl -s -u ana:tiger https://a".into(), "curl -s -u ana:<REDACTED:password> https://a"),
        ("mysql -u root -ptiger db".into(), "mysql -u root -p<REDACTED:password> db"),
        ("Set-Cookie: sid=abc; Path=x\nok".into(), "Set-Cookie: <REDACTED:cookie>\nok"),
    ] {
        assert_eq!(clean(&text), expected, "{text}");
    }
}

#[test]
fn ordinary_text_and_references_stay() {
    for text in [
        "export TOKEN=$GITHUB_TOKEN PASSWORD=\"${DB_PASSWORD}\" KEY_FILE=certs/server.pem",
        "The Bearer authentication scheme needs a password: ask Ana.",
        "if password == other { key = map[\"key\"]; }",
        "connect(password=read_password())",
        "    pub token: Option<String>,",
        "https://example.com/home/about ssh://git@example.com/a src/tmp/x ./tmp /tmpfs",
        "mysql -p db; MAX_TOKENS=10000000",
        "缓存：密码=, é: \"\" \x07",
        "",
    ] {
        assert_eq!(clean(text), text);
    }
}

#[test]
fn a_named_value_goes_in_each_format() {
    let long = "LS0t+/1a".repeat(600) + "==";
    for (form, secret) in [
        ("STRIPE_KEY: §", "77aa88bb99cc00dd"),
        ("  DB_PASS: §\r\n", "composePass123"),
        ("db_pass: § # ours", "yamlDbPass123"),
        ("db_pass: §", "swordfish"),
        ("ENCRYPTION_KEY = §", "0a1b2c3d4e5f60718293"),
        ("API_KEY:\t§", "tabbed12345678"),
        ("api_key:\t§", "tabbed12345678"),
        ("password: §", "$uper5ecret99"),
        ("[db]\npassword   = §\nuser = a", "correcthorsebattery"),
        ("PASSWORD=§", "Summer(2026)x"),
        ("postgres://app:§@db.internal/x", "pa/ss9Word"),
        ("curl -uana:§ https://a", "CurlPw12345"),
        ("curl --user=ana:§", "CurlPw67890"),
        ("secret_key_base: §", "f3a9c1d07be24f6688aa"),
        ("<server><password>§</password></server>", "maven pw>1"),
        ("<apiKey a=\"b\">\n  <![CDATA[§]]>\n</apiKey>", "a<b&c"),
        (r#"{"auths": {"a": {"auth": "§"}}}"#, "YW5hOnRpZ2Vy"),
        ("    client-key-data: §\n", &long),
        ("- name: DB_PASSWORD\n  value: §\n", "tiger"),
        ("12\t- name: \"api-token\"\n13\t  value: '§'\n", "plain letters"),
        (r#"{"name": "STRIPE_KEY", "value": "§"}"#, "plainletters"),
    ] {
        let clean = clean(&form.replace('§', secret));
        let masked = ["password", "credential", "url-password"]
            .map(|label| form.replace('§', &format!("<REDACTED:{label}>")));
        assert!(masked.contains(&clean), "{clean}");
    }
    let mut arguments =
        json!([{"name": "DB_PASS", "value": "tiger"}, {"auth": "YW5hOnRpZ2Vy"}, {"auth": "none"}]);
    scrubber(&[], "").value(&mut arguments, None, str::to_owned);
    let expected = json!([
        {"name": "DB_PASS", "value": "<REDACTED:password>"}, {"auth": "<REDACTED:credential>"}, {"auth": "none"},
    ]);
    assert_eq!(arguments, expected);
}

#[test]
fn a_program_that_handles_secrets_stays() {
    for text in [
        "password = args.password\nself.password = password\npassword = new_password",
        "password = getpass()\npassword = entered\nconst password = hashedPassword;",
        "db_pass = settings.db2.value\ndb_pass = password2\n$pass = $this->input;",
        "ENCRYPTION_KEY = base64.b64decode(raw)\nSIGNING_KEY = os.environ[\"A\"]",
        "SORT_KEY = created_at\nconst CACHE_KEY: &'static str = A;\nSTRIPE_KEY: undefined",
        "db_pass: string\nrender_pass: wgpu::RenderPass<'a>,\nsigning_key: SigningKey,",
        "DB_PASS: ${DB_PASS}\nSTRIPE_KEY: ${{ secrets.STRIPE_KEY }}\nDB_PASS: $DB_PASS",
        "The first pass: analysis\nPASS: tests/a.js\n--- PASS: TestSha256 (0.01s)\npass: 100.0%",
        "http://localhost:3000/@vite/client http://[::1]/a@b http://a:$PORT/b@2 file://C:/a@b",
        "sign(signing_key=signing_key, master_key=config.master)",
        "const SESSION_KEY: WIN32_ERROR = 1;\nconst PAD: VIRTUAL_KEY = 22565u16;",
        "curl --url https://a -u\ncurl --user-agent a:b",
        "<password>${env.PW}</password> <Password>{value}</Password> --x <token> <b>y</b>",
        "\"auth\": \"oauth2\", auth: required",
        "- name: DB_PASSWORD\n  valueFrom: {}\n- name: DB_HOST\n  value: database1",
    ] {
        assert_eq!(clean(text), text);
    }
}

#[test]
fn a_known_value_goes_in_every_spelling() {
    let mut scrubber = scrubber(&[("PIN", "tr0ub\"4dor &3"), ("a b", "dor &3 more")], "");
    for text in ["tr0ub\"4dor &3", "tr0ub\\\"4dor &3", "tr0ub%224dor%20%263", "tr0ub\"4dor &3 more"]
    {
        assert_eq!(scrubber.text(text, None), "<REDACTED:PIN>");
    }
    assert_eq!(scrubber.text("dor &3 more", None), "<REDACTED:secret>");
    for before in ["", "u:", "bob:"] {
        use base64::Engine;
        let encoded =
            base64::engine::general_purpose::STANDARD.encode(format!("{before}tr0ub\"4dor &3\n"));
        let clean = scrubber.text(&encoded, None);
        assert!(clean.contains("<REDACTED:") && !clean.contains(&encoded[8..16]), "{clean}");
    }
}

#[test]
fn what_a_shape_gave_away_goes_elsewhere_too() {
    let mut scrubber = scrubber(&[], "password=hunter2hunter token=next_page PASS=f().go()");
    assert_eq!(scrubber.text("f().go()", None), "f().go()");
    assert_eq!(scrubber.text("hunter2hunter, next_page", None), "<REDACTED:password>, next_page");
}

#[test]
fn keys_flags_and_numbers_of_arguments_count() {
    let mut arguments = json!({
        "env": {"apiKey": "letters", "key": "Enter", "max_tokens": 10000, "password": 12345},
        "argv": ["--token", "letters", "src"], "x": true,
    });
    scrubber(&[], "").value(&mut arguments, None, str::to_owned);
    let expected = json!({
        "env": {"apiKey": "<REDACTED:credential>", "key": "Enter", "max_tokens": 10000, "password": "<REDACTED:password>"},
        "argv": ["--token", "<REDACTED:credential>", "src"], "x": true,
    });
    assert_eq!(arguments, expected);
}

#[test]
fn no_text_makes_it_panic() {
    let pieces = [
        "password",
        "=",
        ":",
        " ",
        "\"",
        "\\\"",
        "'",
        "é",
        "缓",
        "://",
        "@",
        "curl ",
        " -u ",
        "mysql",
        " -p",
        "\n",
        "Bearer ",
        "Cookie: ",
        "-----BEGIN ",
        "PRIVATE KEY",
        "-----",
        "/home/",
        "\x1b[",
        "A_KEY",
        "a1b2c3d4",
        "\\",
        "$",
        "<password>",
        "</password>",
        "name: ",
        "value",
        "\t",
        "/",
        "kind: Secret\ndata:\n  ",
        "INSERT (a, token) VALUES (",
        " IDENTIFIED BY ",
        "--token",
        "密码",
        ",",
        "(",
        "${",
        "echo ",
        "@tcp(",
        "\\n",
    ];
    let (mut scrubber, mut seed) = (scrubber(&[("A", "é缓é")], ""), 1_u64);
    for _ in 0..20_000 {
        let piece = |_| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
            pieces[(seed >> 33) as usize % pieces.len()]
        };
        let text: String = (0..9).map(piece).collect();
        assert!(!scrubber.text(&text, Some(".netrc")).contains("é缓é"), "{text}");
        scrubber.text(&text, Some(".env"));
        teamai_secrets::redact(&text);
        Gate::default().leaks(".env", &text);
    }
}

#[test]
fn a_secret_known_only_by_its_digest_goes_in_any_spelling() {
    let digests = [SecretDigest::of("JOB_SECRET", "tr0ub/4dor &\"3", "salt")];
    let spellings = [
        "dHIwdWIvNGRvciAmIjM=",
        "x/dTp0cjB1Yi80ZG9yICYiMwo=",
        "?a=tr0ub%2F4dor%20%26%223",
        r#"["tr0ub/4dor &\"3"]"#,
    ];
    for text in spellings {
        let mut scrubber = Scrubber::new(Gate::default(), &digests, "salt");
        scrubber.learn(text, None);
        let clean = scrubber.text(text, None);
        assert!(clean.contains("<REDACTED:JOB_SECRET>"), "{clean}");
        assert!(["tr0ub", "dWIvNGRv", "Yi80ZG9y"].iter().all(|it| !clean.contains(it)), "{clean}");
    }
}

#[test]
fn what_came_out_of_a_file_of_credentials_goes_wherever_it_is() {
    let dotenv = "DB_PW=tigerlily\nTWILIO_AUTH=otterpop\nHASH_SALT=NaClNaCl\nVAULT=purple rain again\nBLOB=/Zm9vYmFy+w==";
    let secret = "apiVersion: v1\ndata:\n  url: cG9zdGdyZXM=\nkind: Secret";
    let calls = [
        ("cd ../api && cat .env", dotenv),
        ("cat ~/.netrc", "machine example.com\n  login ana\n  password marmalade"),
        ("cat ~/.pgpass", "db.internal:5432:shop:ana:pickledegg"),
        ("kubectl get secret api -o yaml", secret),
        ("docker login -u ana -p whalesong registry.example.com", "Login Succeeded"),
        (
            "grep -r REGION ..",
            "../web/.env:3:REGION=moonbase\n../web/README.md:1:REGION=documented",
        ),
    ];
    let mut scrubber = scrubber(&[], "");
    scrubber.learn_file(
        ".env.local",
        "\u{feff}TENANT=blue-heron-7\r\nNODE_ENV=development\r\n".as_bytes(),
    );
    let mut texts =
        vec![("blue-heron-7 fails in development: tigerlily, or purple rain again", None)];
    for (command, output) in calls {
        let arguments = json!({"command": command});
        let file = Scrubber::file_in(&arguments);
        scrubber.learn_arguments(&arguments, file.as_deref());
        scrubber.learn(output, file.as_deref());
        texts.extend([(command, None), (output, file)]);
    }
    let clean: String =
        texts.iter().map(|(text, file)| scrubber.text(text, file.as_deref())).collect();
    let planted = "blue-heron tigerlily otterpop NaCl purple Zm9vYmFy marmalade pickledegg cG9zdGdy whalesong moonbase";
    assert!(planted.split(' ').all(|secret| !clean.contains(secret)), "{clean}");
    assert!(
        clean.contains("fails in development") && clean.contains("REGION=documented"),
        "{clean}"
    );
}

#[test]
fn a_word_that_was_given_as_a_password_goes_elsewhere_too() {
    for said in ["DB_PASSWORD=sunshine run", "DB_CREDENTIALS=bob:sunshine", "mysql -psunshine"] {
        let clean = scrubber(&[], said).text("bob was denied with sunshine", None);
        assert!(clean.starts_with("bob was denied with <REDACTED:"), "{said}: {clean}");
    }
    let mut scrubber = scrubber(&[], "PGPASSWORD=postgres psql");
    scrubber.learn_arguments(&json!({"password": "marmalade", "token": "semicolon"}), None);
    let clean = scrubber.text("postgres marmalade semicolon", None);
    assert_eq!(clean, "postgres <REDACTED:password> semicolon");
}

#[test]
fn what_a_store_of_secrets_printed_goes() {
    let shown = |command: &str| {
        let file = Scrubber::file_in(&json!({"command": command}));
        let mut scrubber = scrubber(&[], "");
        scrubber.learn("9f3c1e77b2d04a68\n", file.as_deref());
        scrubber.text("It is 9f3c1e77b2d04a68.", None)
    };
    for command in [
        "cat /run/secrets/db",
        "cat ~/.token",
        "head -1 keys/api_key.txt",
        "op read op://shop/db/password",
        "cd a && aws --region x secretsmanager get-secret-value --secret-id db --output text",
        "kubectl -n a get secret db -o jsonpath='{.data.pw}' | base64 -d",
        "vault kv get -field=pw secret/db",
    ] {
        assert_eq!(shown(command), "It is <REDACTED:secret>.", "{command}");
    }
    for command in ["grep -r api_key src", "A=$(op read op://a/b/c) make", "git rev-parse HEAD"] {
        assert_eq!(shown(command), "It is 9f3c1e77b2d04a68.", "{command}");
    }
}
