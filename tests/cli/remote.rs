//! URLs and Hub names, against servers on loopback.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::gguf::Gguf;
use crate::support::server::{Fault, Reply, Request, Server};
use crate::support::{Folder, Run, testdata};

type Answer = fn(&Request) -> Reply;

const FILE_BYTES: u64 = 40 << 30;
const TOKEN: (&str, &str) = ("HF_TOKEN", "hf_secret");
const NO_RETRIES: (&str, &str) = ("GGUF2SPM_RETRIES", "0");
const ONE_RETRY: (&str, &str) = ("GGUF2SPM_RETRIES", "1");
const ON_HUB: &str = "hf://org/repo/model.gguf";

/// A header that takes three ranges, with its tokens in the last.
static HEADER: LazyLock<Vec<u8>> = LazyLock::new(|| header(1_700_000));
static EXPECTED: LazyLock<Vec<u8>> = LazyLock::new(|| Folder::new().pipe(&["-", "-o", "-"], &HEADER).ok().stdout);

fn header(filler: usize) -> Vec<u8> {
    Gguf::llama().key("general.description", "x".repeat(filler).as_str()).bytes()
}

fn model(request: &Request) -> Reply {
    Reply::range(request, &HEADER, FILE_BYTES).header("ETag", "\"one\"")
}

#[track_caller]
fn converts(hub: &Server, input: &str, variables: &[(&str, &str)]) -> Run {
    let run = hub.run(&Folder::new(), &[input, "-o", "-", "-v"], variables).ok();
    assert!(run.stdout == *EXPECTED);
    assert!(!run.stderr.contains("secret"), "{}", run.stderr);
    run
}

#[track_caller]
fn fails(hub: &Server, input: &str, variables: &[(&str, &str)]) -> Run {
    let folder = Folder::new();
    let run = hub.run(&folder, &[input], variables).exits(1);
    assert_eq!((run.stderr.lines().count(), folder.files().len()), (1, 0), "{}", run.stderr);
    assert!(!run.stderr.contains("secret"), "{}", run.stderr);
    run
}

fn tokens(server: &Server) -> Vec<Option<String>> {
    server.requests().iter().map(|request| request.header("authorization").map(str::to_owned)).collect()
}

fn targets(server: &Server) -> Vec<String> {
    server.requests().into_iter().map(|request| request.target).collect()
}

fn listing(paths: &[&str]) -> Reply {
    let entry = |path: &&str| json!({"type": if path.ends_with('/') { "directory" } else { "file" }, "path": path.trim_end_matches('/')});
    Reply::text(Value::from_iter(paths.iter().map(entry)))
}

fn data(name: &str) -> Vec<u8> {
    std::fs::read(testdata(name)).unwrap()
}

/// A Hub on which org/repo has these files at `main`.
fn repository(files: &[(&str, Vec<u8>)]) -> Server {
    let files: Vec<(String, Vec<u8>)> = files.iter().map(|(path, bytes)| (path.to_string(), bytes.clone())).collect();
    Server::start(move |request| {
        let route = request.target.split('?').next().unwrap().replace("%2F", "/");
        let reply = match route.strip_prefix("/api/models/org/repo/tree/main") {
            Some(folder) => {
                let paths = files.iter().map(|(path, _)| path.as_str());
                let paths: Vec<&str> =
                    paths.filter(|path| format!("/{path}").starts_with(&format!("{folder}/"))).collect();
                (!paths.is_empty()).then(|| listing(&paths))
            }
            None => {
                let file = files.iter().find(|(path, _)| route == format!("/org/repo/resolve/main/{path}"));
                file.map(|(_, bytes)| Reply::range(request, bytes, bytes.len() as u64))
            }
        };
        reply.unwrap_or(Reply::status(404).header("X-Error-Code", "EntryNotFound"))
    })
}

fn inspected(hub: &Server, input: &str) -> Value {
    hub.run(&Folder::new(), &["inspect", input, "--json"], &[]).ok().json()
}

#[test]
fn only_the_header_of_a_huge_file_is_fetched() {
    for filler in [0, 520_000, 1_570_000, 3_700_000] {
        let bytes = header(filler);
        let budget = 2 * bytes.len() as u64 + (1 << 20);
        let server = Server::start(move |request| Reply::range(request, &bytes, FILE_BYTES));
        converts(&server, &server.url("/model.gguf"), &[]);
        let requests = server.requests();
        let asked: u64 = requests.iter().map(|request| request.range().1 + 1 - request.range().0).sum();
        assert!(asked <= budget && requests.len() <= 4, "{requests:?}");
        assert!(requests.iter().all(|request| request.connection == 0), "{requests:?}");
        assert_eq!(requests[0].header("accept-encoding"), Some("identity"));
    }
}

#[test]
fn inspect_and_other_formats_take_urls() {
    let server = repository(&[("tokenizer.json", data("gpt2.json"))]);
    let fingerprint =
        |input: &str| server.run(&Folder::new(), &["inspect", input, "--json"], &[]).ok().json()["fingerprint"].take();
    assert_eq!(fingerprint("hf://org/repo/tokenizer.json"), fingerprint(&testdata("gpt2.json")));
}

#[test]
fn every_command_reads_a_url_as_it_reads_a_file() {
    let (hub, folder) = (Server::start(model), Folder::new());
    folder.write("local.gguf", &*HEADER).write("ids", "300\n301\n");
    for (command, rest) in
        [("encode", &["some text"][..]), ("decode", &["300"]), ("prune", &["--keep-ids", "ids", "-o", "-"])]
    {
        let output = |input| hub.run(&folder, &[&[command, input], rest].concat(), &[]).ok().stdout;
        assert!(output(ON_HUB) == output("local.gguf"), "{command}");
    }
    hub.run(&folder, &["compare", ON_HUB, "local.gguf"], &[]).ok();
    assert_eq!(hub.requests().len(), 4 * 3);
}

#[test]
fn hub_names_take_the_hubs_routes() {
    for (name, route) in [
        (ON_HUB, "/org/repo/resolve/main/model.gguf"),
        ("HF://models/org/repo@v1.0/Q4/a b#é?.gguf", "/org/repo/resolve/v1.0/Q4/a%20b%23%C3%A9%3F.gguf"),
        ("hf://org/repo@refs/pr/7/model.gguf", "/org/repo/resolve/refs%2Fpr%2F7/model.gguf"),
        ("hf://buckets/org/store/Q4/model.gguf", "/buckets/org/store/resolve/Q4%2Fmodel.gguf"),
        ("https://huggingface.co/org/repo/blob/v1/Q4/a%20b.gguf?library=x#top", "/org/repo/resolve/v1/Q4/a%20b.gguf"),
        ("HF.co/org/repo/blob/refs%2Fpr%2F7/model.gguf", "/org/repo/resolve/refs%2Fpr%2F7/model.gguf"),
        ("huggingface.co/datasets/org/repo/raw/main/model.gguf", "/datasets/org/repo/resolve/main/model.gguf"),
        ("https://hf.co/org/repo?show_file_info=Q4%2Fmodel.gguf", "/org/repo/resolve/main/Q4/model.gguf"),
        ("https://huggingface.co/buckets/org/store/tree/model.gguf", "/buckets/org/store/resolve/model.gguf"),
        ("hf://datasets/org/repo@a%2Fb/model.gguf", "/datasets/org/repo/resolve/a%2Fb/model.gguf"),
    ] {
        let hub = Server::start(model);
        converts(&hub, name, &[("HF_ENDPOINT", &hub.url("/mirror/"))]);
        assert_eq!(targets(&hub)[0], format!("/mirror{route}"));
    }
}

#[test]
fn bad_names_and_settings_cost_no_request() {
    let hub = Server::start(model);
    fails(&hub, "hf://buckets/org/store@v1/a.gguf", &[]).says("a bucket has no revisions");
    for name in ["hf://", "hf://org", "hf://org/repo@/a.gguf", "hf://org/repo/../a.gguf", "hf://me:secret@org/repo/a"] {
        fails(&hub, name, &[]).says("write hf://org/repo[@revision]/file.gguf");
    }
    fails(&hub, "http://", &[]).says("not a valid http");
    fails(&hub, ON_HUB, &[("HF_ENDPOINT", "no scheme")]).says("HF_ENDPOINT is not");
    fails(&hub, ON_HUB, &[("HF_HUB_OFFLINE", "1")]).says("HF_HUB_OFFLINE is set");
    fails(&hub, ON_HUB, &[("TRANSFORMERS_OFFLINE", "1")]).says("TRANSFORMERS_OFFLINE is set");
    fails(&hub, ON_HUB, &[("HF_TOKEN", "secret\nX: y")]).says("characters that no token has");
    fails(&hub, ON_HUB, &[("http_proxy", "secret://a b"), ("NO_PROXY", "")]).says("http_proxy is not");
    assert_eq!(hub.requests().len(), 0);
}

#[test]
fn the_token_is_found_where_the_hubs_client_keeps_it() {
    let folder = Folder::new();
    folder.write("home/.cache/huggingface/token", "home\n").write("xdg/huggingface/token", "xdg\r\n");
    folder.write("home/hf/token", "hf-home").write("elsewhere", "path");
    let mut variables = Vec::new();
    for (variable, token) in [
        (("HF_TOKEN", ""), Some("Bearer home")),
        (("XDG_CACHE_HOME", "xdg"), Some("Bearer xdg")),
        (("HF_HOME", "~/hf"), Some("Bearer hf-home")),
        (("HF_TOKEN_PATH", "elsewhere"), Some("Bearer path")),
        (("HUGGING_FACE_HUB_TOKEN", "old"), Some("Bearer old")),
        (("HF_TOKEN", " new\n"), Some("Bearer new")),
        (("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"), None),
    ] {
        variables.push(variable);
        let hub = Server::start(model);
        hub.run(&folder, &["inspect", ON_HUB], &variables).ok();
        assert_eq!(tokens(&hub), vec![token.map(str::to_owned); 3]);
    }
}

#[test]
fn the_token_goes_to_the_hub_alone() {
    let storage = Server::start(model);
    let signed = storage.url("/blob?signature=secret");
    let hub = Server::start(move |_| Reply::redirect(&signed));
    converts(&hub, ON_HUB, &[TOKEN]);
    converts(&hub, &hub.url("/org/repo/resolve/main/model.gguf"), &[TOKEN]);
    converts(&hub, &storage.url("/model.gguf"), &[TOKEN]);
    assert_eq!(tokens(&hub), vec![Some("Bearer hf_secret".into()); 2]);
    assert_eq!(tokens(&storage), vec![None; 9]);
}

#[test]
fn the_token_follows_a_renamed_repository_within_the_hub() {
    let hub = Server::start(|request| match request.target.as_str() {
        "/org/new/model.gguf" => Reply::status(401),
        _ => Reply::redirect("../../../new/model.gguf"),
    });
    fails(&hub, ON_HUB, &[TOKEN]).says("may read it");
    assert_eq!(tokens(&hub), vec![Some("Bearer hf_secret".into()); 2]);
}

#[test]
fn an_expired_link_is_renewed() {
    let hub = Server::start(|request| match request.target.strip_prefix("/signed/") {
        None => Reply::redirect(&format!("/signed/{}", request.number + 1)),
        Some(valid) if valid == request.number.to_string() => model(request),
        Some(_) => Reply::status(403),
    });
    converts(&hub, ON_HUB, &[NO_RETRIES]);
}

#[test]
fn bad_redirects_end() {
    for (location, message) in [("/again", "more than 10 times"), ("file:///model.gguf", "no valid http")] {
        fails(&Server::start(move |_| Reply::redirect(location)), ON_HUB, &[]).says(message);
    }
}

#[test]
fn secrets_in_a_url_are_sent_but_never_shown() {
    let server =
        Server::start(|request| if request.target.starts_with("/a%20") { model(request) } else { Reply::status(404) });
    let url = |name| format!("http://me:secret@127.0.0.1:{}/{name}.gguf?signature=secret", server.port);
    converts(&server, &url("a b"), &[]);
    assert_eq!(targets(&server)[0], "/a%20b.gguf?signature=secret");
    assert_eq!(tokens(&server)[0].as_deref(), Some("Basic bWU6c2VjcmV0"));
    fails(&server, &url("c"), &[]).says(&server.url("/c.gguf?…"));

    let folder = Folder::new();
    let run = server.run(&folder, &["batch", &url("a b"), &url("c"), "-o", "out", "--report", "-", "-v"], &[]).exits(1);
    assert!(!format!("{}{}", run.text(), run.stderr).contains("secret"), "{run:?}");
    assert_eq!(folder.files_without_records(), ["out/a b/tokenizer.model"]);
}

#[test]
fn refusals_say_what_to_do_and_are_not_repeated() {
    let code = |code| ("X-Error-Code", code);
    for (status, (name, value), has_token, message) in [
        (
            401,
            code("RepoNotFound"),
            false,
            "private or not found (HTTP 401 Unauthorized); check its name, or set HF_TOKEN",
        ),
        (401, code("GatedRepo"), false, "ask for access on its page on the Hub; then set HF_TOKEN"),
        (403, code("GatedRepo"), true, "gated (HTTP 403 Forbidden); ask for access"),
        (401, ("X-Error-Message", "Invalid credentials in Authorization header"), true, "set a new HF_TOKEN"),
        (403, ("X-Error-Message", "Access to this resource is disabled."), true, "disabled"),
        (403, ("X-Error-Message", "hf_secret may not"), true, "check that the token"),
        (404, code("RevisionNotFound"), true, "no such revision"),
        (404, code("EntryNotFound"), true, "check its name and its letter case"),
        (404, code(""), false, "not found on the server (HTTP 404 Not Found); check the URL"),
        (400, code(""), false, "HTTP 400"),
    ] {
        let hub = Server::start(move |_| Reply::status(status).header(name, value));
        fails(&hub, ON_HUB, if has_token { &[TOKEN] } else { &[] }).says(ON_HUB).says(message);
        assert_eq!(hub.requests().len(), 1);
    }
    let (hub, other) = (Server::start(model), Server::start(|_| Reply::status(401)));
    fails(&hub, &other.url("/model.gguf"), &[TOKEN]).says("HF_TOKEN is sent only to the Hub");
}

#[test]
fn a_busy_server_is_asked_again_but_not_for_ever() {
    for status in [429, 500, 503] {
        let busy = move || Reply::status(status).header("Retry-After", "0");
        // More failures than one request may have, with progress between them.
        converts(
            &Server::start(move |request| if request.number % 3 < 2 { busy() } else { model(request) }),
            ON_HUB,
            &[],
        );
        let hub = Server::start(move |_| busy());
        fails(&hub, ON_HUB, &[]).says(&format!("HTTP {status}")).says("(5 attempts); try again later");
        assert_eq!(hub.requests().len(), 5);
    }
}

#[test]
fn a_long_pause_is_reported_instead_of_waited_for() {
    for (name, value) in [
        ("Retry-After", "3600"),
        ("Retry-After", "Sun, 06 Nov 1994 09:49:37 GMT"),
        ("Retry-After", "Sunday, 06-Nov-94 09:49:37 GMT"),
        ("RateLimit", "\"api\";r=7;t=9000, \"resolvers\";r=0;t=3599"),
    ] {
        let hub = Server::start(move |_| {
            Reply::status(429).header("Date", "Sun, 06 Nov 1994 08:49:37 GMT").header(name, value)
        });
        fails(&hub, ON_HUB, &[]).says("a pause of 3,600 seconds");
    }
}

#[test]
fn a_rate_limit_is_waited_out_with_a_message() {
    let limited = |seconds: u32| {
        Server::start(move |request| match request.number {
            0 => Reply::status(429).header("RateLimit", &format!("\"resolvers\";r=0;t={seconds}")),
            _ => model(request),
        })
    };
    converts(&limited(0), ON_HUB, &[]).says("limits the rate of requests").says("waiting 1 second");

    // A whole window is accepted too. The message comes before the wait.
    let folder = Folder::new();
    let mut child = limited(300).command(&folder, &[ON_HUB]).stderr(Stdio::piped()).spawn().unwrap();
    let message = BufReader::new(child.stderr.take().unwrap()).lines().next();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(message.unwrap().unwrap().contains("waiting 301 seconds"));
}

#[test]
fn a_dropped_connection_resumes_where_it_ended() {
    let hub = Server::start(|request| match request.number {
        0 => model(request).fault(Fault::DropAfter(100_000)),
        _ => model(request),
    });
    converts(&hub, ON_HUB, &[]);
    assert_eq!(hub.requests()[1].range().0, 100_000);

    for fault in [Fault::HangUp, Fault::DropAfter(10)] {
        let hub = Server::start(move |request| model(request).fault(fault));
        fails(&hub, ON_HUB, &[ONE_RETRY]).says("was dropped (2 attempts)");
    }
}

#[test]
fn a_silent_server_times_out() {
    let impatient = ("HF_HUB_DOWNLOAD_TIMEOUT", "0.3");
    for fault in [Fault::Silence, Fault::StallAfter(10)] {
        let hub = Server::start(move |request| model(request).fault(fault));
        fails(&hub, ON_HUB, &[impatient, NO_RETRIES]).says("timed out").says("HF_HUB_DOWNLOAD_TIMEOUT");
        let hub = Server::start(
            move |request| if request.number == 0 { model(request).fault(fault) } else { model(request) },
        );
        converts(&hub, ON_HUB, &[impatient]);
    }
}

#[test]
fn a_server_that_ignores_ranges_is_left_after_the_header() {
    // Reading on would stall, and fail.
    let whole = || Reply::whole(&HEADER, FILE_BYTES).fault(Fault::StallAfter(HEADER.len() as u64));
    let hub = Server::start(move |_| whole());
    converts(&hub, ON_HUB, &[NO_RETRIES]);
    assert_eq!(hub.requests().len(), 1);

    let hub = Server::start(
        move |request| if request.number == 0 { whole().fault(Fault::DropAfter(70_000)) } else { whole() },
    );
    converts(&hub, ON_HUB, &[ONE_RETRY]);
}

#[test]
fn a_file_that_changes_is_not_stitched_together() {
    let changes: [Answer; 4] = [
        |request| model(request).header("ETag", &format!("\"{}\"", request.number)),
        |request| Reply::range(request, &HEADER, FILE_BYTES + request.number as u64),
        |request| Reply::range(request, &HEADER, FILE_BYTES).header("Last-Modified", &request.number.to_string()),
        |request| if request.number == 0 { model(request) } else { Reply::status(416) },
    ];
    for change in changes {
        fails(&Server::start(change), ON_HUB, &[]).says("the file changed on the server");
    }
}

#[test]
fn wrong_content_is_named() {
    let cases: [(Answer, &str); 5] = [
        (|request| model(request).header("Content-Range", "bytes 5-9/99"), "another range"),
        (|request| model(request).header("Content-Range", "bytes 0-18446744073709551615/1"), "another range"),
        (|request| Reply::range(request, &HEADER, 600_000), "cut off"),
        (|request| Reply::range(request, b"", 0), "empty"),
        (|_| Reply::text("<!DOCTYPE html>"), "HTML page"),
    ];
    for (answer, message) in cases {
        fails(&Server::start(answer), ON_HUB, &[]).says(message);
    }
    let server = Server::start(model);
    fails(&server, &server.url("/model.gguf").replace("http", "https"), &[]).says("no secure connection");
}

#[test]
fn proxy_variables_are_honoured_by_scheme() {
    for (variable, exempt, is_proxied) in [
        ("http_proxy", "", true),
        ("ALL_PROXY", "", true),
        ("HTTPS_PROXY", "", false),
        ("http_proxy", "127.0.0.1", false),
        ("http_proxy", "hub.test , 127.0.0.0/8", false),
        ("http_proxy", "127.0.0.1:PORT", false),
        ("http_proxy", "127.0.0.1:1,127.0.1.0/24", true),
    ] {
        let (hub, proxy) = (Server::start(model), Server::start(model));
        let exempt = exempt.replace("PORT", &hub.port.to_string());
        converts(&hub, ON_HUB, &[("ALL_PROXY", ""), (variable, &proxy.url("")), ("NO_PROXY", &exempt)]);
        assert_eq!((proxy.requests().len(), hub.requests().len()), if is_proxied { (3, 0) } else { (0, 3) });
    }
}

#[test]
fn a_proxy_is_asked_for_a_tunnel_and_alone_gets_its_password() {
    let proxy = Server::start(model);
    let address = format!("http://me:secret@127.0.0.1:{}", proxy.port);
    converts(&proxy, "http://you:secret@files.test:81/a.gguf?b", &[("http_proxy", &address)]);
    assert_eq!(targets(&proxy), ["/a.gguf?b"; 3]);
    for request in proxy.requests() {
        assert!(request.tunnel.starts_with("CONNECT files.test:81 ") && request.tunnel.contains("bWU6c2VjcmV0"));
        assert_eq!(request.header("proxy-authorization"), None);
        assert_eq!((request.header("host"), request.connection), (Some("files.test:81"), 0));
    }
    // The tunnel is granted, and then this server speaks no TLS.
    fails(&proxy, "https://files.test/a.gguf", &[]).says("no secure connection to files.test");
    assert_eq!(proxy.requests().len(), 3);
}

#[test]
fn a_redirect_past_the_proxy_goes_without_its_password() {
    let storage = Server::start(model);
    let location = storage.url("/a.gguf");
    let proxy = Server::start(move |_| Reply::redirect(&location));
    converts(&proxy, "http://files.test/a.gguf", &[("http_proxy", &format!("me:secret@127.0.0.1:{}", proxy.port))]);
    assert!(storage.requests().iter().all(|request| request.header("proxy-authorization").is_none()));
}

#[test]
fn a_remote_tokenizer_comes_with_its_side_files() {
    let files = [
        ("tokenizer.model", data("llama.model")),
        ("tokenizer_config.json", br#"{"add_eos_token": true, "model_max_length": 77}"#.to_vec()),
        ("chat_template.jinja", b"{{ chat }}".to_vec()),
        ("additional_chat_templates/tools.jinja", b"{{ tools }}".to_vec()),
        ("other.gguf", data("gpt2.gguf")),
        ("v1.5/tokenizer.json", data("bert.json")),
    ];
    let (hub, folder) = (repository(&files), Folder::new());
    files.iter().for_each(|(path, bytes)| _ = folder.write(&format!("local/{path}"), bytes));
    let mut local = folder.run(&["inspect", "local", "--json"]).ok().json();
    assert_eq!(local["chat_templates"], json!({"default": "{{ chat }}", "tools": "{{ tools }}"}));
    local["input"] = "hf://org/repo/tokenizer.model".into();
    assert_eq!(inspected(&hub, "hf://org/repo"), local);
    // The listing spares the requests for files that are not there.
    assert_eq!(hub.requests().len(), 1 + 4);
    for input in [
        "hf://org/repo/tokenizer.model",
        "https://huggingface.co/org/repo",
        "hf.co/org/repo/tree/main",
        &hub.url("/org/repo/blob/main/tokenizer.model"),
    ] {
        assert_eq!(inspected(&hub, input), local, "{input}");
    }
    assert_eq!(inspected(&hub, &hub.url("/org/repo/resolve/main/tokenizer.model"))["max_length"], 77);
    assert_eq!(inspected(&hub, "hf://org/repo/v1.5")["family"], "wordpiece");

    hub.run(&folder, &["batch", "hf://org/repo/v1.5", "-o", "out"], &[]).ok();
    repository(&files[..4]).run(&folder, &["batch", "hf://org/repo", "-o", "out", "--to", "hf"], &[]).ok();
    assert_eq!(folder.json("out/repo/tokenizer_config.json")["model_max_length"], 77);
    assert!(folder.path("out/v1.5/tokenizer.json").is_file());
}

#[test]
fn a_side_file_that_a_plain_server_does_not_offer_is_absent() {
    let hub = Server::start(model);
    let serving = |other: Answer| {
        Server::start(move |request| match data("gpt2.json") {
            bytes if request.target.contains("/tokenizer.json") => Reply::range(request, &bytes, bytes.len() as u64),
            _ => other(request),
        })
    };
    let absent: [Answer; 3] = [|_| Reply::status(403), |_| Reply::status(400), |_| Reply::text("<!DOCTYPE html>")];
    for answer in absent {
        assert_eq!(inspected(&hub, &serving(answer).url("/tokenizer.json?signature=1"))["family"], "byte-level-bpe");
    }
    // A failure is no absence: the file could change ids.
    let broken = serving(|_| Reply::status(500));
    fails(&hub, &broken.url("/tokenizer.json"), &[NO_RETRIES]).says("tokenizer_config.json").says("HTTP 500");
    fails(&serving(absent[0]), "hf://org/repo/tokenizer.json", &[]).says("denies access");
}

#[test]
fn a_repository_without_tokenizer_files_is_its_one_model() {
    let hub = |paths: &[&str]| repository(&paths.iter().map(|&path| (path, data("llama.gguf"))).collect::<Vec<_>>());
    let one = hub(&["README.md", "mmproj-F16.gguf", "imatrix.gguf", "m-00002-of-00002.gguf", "m-00001-of-00002.gguf"]);
    for input in ["hf://org/repo", "hf.co/org/repo:latest"] {
        assert_eq!(inspected(&one, input)["input"], "hf://org/repo/m-00001-of-00002.gguf");
    }
    fails(&hub(&["README.md"]), "hf://org/repo", &[]).says("no tokenizer.json, tokenizer.model or GGUF model");

    let choices = [
        ("Q4_K_M", "m-IQ4_K_M.gguf", "m-Q4_K_M.gguf"),
        ("q4_k", "m.Q4_K_S.gguf", "m.Q4_K.gguf"),
        ("F16", "mmproj-F16.gguf", "m-f16.gguf"),
        ("Q2_K", "m-UD-Q2_K.gguf", "m-Q2_K.gguf"),
        ("Q8_0", "m-BF16.gguf", "Q8_0/m-Q8_0-00001-of-00002.gguf"),
        ("Q6_K", "m.Q6_K.gguf.part2of2", "m.Q6_K.gguf.part1of2"),
    ];
    let many = hub(&choices.iter().flat_map(|&(_, other, path)| [other, path]).collect::<Vec<_>>());
    for (quantization, _, path) in choices {
        for start in ["hf://", "hf.co/", "https://huggingface.co/"] {
            let input = format!("{start}org/repo:{quantization}");
            assert_eq!(inspected(&many, &input)["input"], format!("hf://org/repo/{path}"));
        }
    }
    fails(&many, "hf://org/repo", &[]).says("10 GGUF files").says("org/repo:Q4_K_M").says("gguf2spm batch");
    fails(&many, "hf://org/repo:Q5_0", &[]).says("no GGUF with the quantization Q5_0");
    let folder = Folder::new();
    many.run(&folder, &["batch", "hf.co/org/repo:Q4_K_M", "-o", "out"], &[]).ok();
    assert_eq!(folder.files_without_records(), ["out/m-Q4_K_M/tokenizer.model"]);
}

#[test]
fn a_local_path_wins_over_a_name_without_a_scheme() {
    let (hub, folder) = (Server::start(model), Folder::new());
    hub.run(folder.write("hf.co/org/repo/a.gguf", data("gpt2.gguf")), &["inspect", "hf.co/org/repo"], &[]).ok();
    assert_eq!(hub.requests().len(), 0);
}

#[test]
fn a_bucket_is_a_batch_source() {
    let hub = Server::start(|request| match request.target.as_str() {
        "/api/buckets/org/store/tree/Q4?recursive=true" => listing(&["Q4/a.gguf", "Q4_old/b.gguf"]),
        "/buckets/org/store/resolve/Q4%2Fa.gguf" => model(request),
        _ => Reply::status(404),
    });
    let folder = Folder::new();
    hub.run(&folder, &["batch", "hf://buckets/org/store/Q4", "-o", "out"], &[]).ok();
    assert_eq!(folder.files_without_records(), ["out/a/tokenizer.model"]);
}

#[test]
fn a_later_shard_leads_to_the_first() {
    let later = Gguf::empty().key("split.no", 1).bytes();
    let hub = Server::start(move |request| match request.target.rsplit('/').next().unwrap() {
        "a-00001-of-00002.gguf" => model(request),
        name if name.contains("00002-of") => Reply::range(request, &later, FILE_BYTES),
        _ => Reply::status(404),
    });
    converts(&hub, "hf://org/repo/a-00002-of-00002.gguf", &[]);
    fails(&hub, "hf://org/repo/b-00002-of-00002.gguf", &[]).says("b-00001-of-00002.gguf is missing");
}

#[test]
fn a_repository_is_a_batch_source() {
    let projector = Gguf::empty().key("general.architecture", "clip").bytes();
    let hub = Server::start(move |request| match request.target.as_str() {
        "/api/models/org/repo/tree/v1?recursive=true&expand=false" => {
            listing(&["README.md", "a.GGUF", "folder.gguf/", "Q8/b-00001-of-00002.gguf"])
                .header("Link", "</first>; rel=\"prev\", <?cursor=a,b>; rel=\"next\"")
        }
        "/api/models/org/repo/tree/v1?cursor=a,b" if request.number == 1 => {
            Reply::status(502).header("Retry-After", "0")
        }
        "/api/models/org/repo/tree/v1?cursor=a,b" => listing(&["Q8/b-00002-of-00002.gguf", "mmproj.gguf"]),
        "/api/models/org/repo/tree/v1/Q8?recursive=true&expand=false" => listing(&["Q8/b-00001-of-00002.gguf"]),
        "/org/repo/resolve/v1/a.GGUF" | "/org/repo/resolve/v1/Q8/b-00001-of-00002.gguf" => model(request),
        "/org/repo/resolve/v1/mmproj.gguf" => Reply::range(request, &projector, FILE_BYTES),
        _ => Reply::status(404),
    });
    let folder = Folder::new();
    let arguments = ["batch", "hf://org/repo@v1", "hf://models/org/repo@v1/a.GGUF", "-o", "out", "--report", "-"];
    let run = hub.run(&folder, &arguments, &[TOKEN]).ok().prints("hf://org/repo@v1/mmproj.gguf\",\"status\":\"skipped");
    assert_eq!(run.text().lines().count(), 3);
    assert!(tokens(&hub).iter().all(Option::is_some));
    hub.run(&folder, &["batch", "hf://org/repo@v1/Q8", "-o", "part"], &[]).ok();
    assert_eq!(
        folder.files_without_records(),
        ["out/Q8/b/tokenizer.model", "out/a/tokenizer.model", "part/b/tokenizer.model"]
    );
    assert!(folder.read("out/a/tokenizer.model") == *EXPECTED);
}

#[test]
fn a_next_page_elsewhere_gets_no_token() {
    let other = Server::start(|_| listing(&[]));
    let link = format!("<{}>; rel=next", other.url("/page"));
    let hub = Server::start(move |_| listing(&[]).header("Link", &link));
    hub.run(&Folder::new(), &["batch", "hf://org/repo", "-o", "out"], &[TOKEN]).ok().says("no models were found");
    assert_eq!(tokens(&other), [None]);
}

#[test]
fn a_bad_listing_fails_its_source_alone() {
    let cases: [(Answer, &str); 5] = [
        (|_| Reply::status(401), "private or not found"),
        (|_| Reply::text("<html>"), "not a listing"),
        (|_| Reply::whole(b"[", FILE_BYTES), "past the limit"),
        (|_| listing(&[]).header("Link", "</same>; rel=\"next\""), "in a circle"),
        (|request| listing(&[]).header("Link", &format!("</{}>; rel=\"next\"", request.number)), "too many pages"),
    ];
    for (answer, message) in cases {
        let (folder, local) = (Folder::new(), testdata("llama.gguf"));
        Server::start(answer)
            .run(&folder, &["batch", "hf://org/repo", &local, "-o", "out"], &[])
            .exits(1)
            .says(message);
        assert_eq!(folder.files_without_records(), ["out/llama/tokenizer.model"]);
    }
}

#[test]
fn names_from_a_server_stay_inside_the_output_folder() {
    let paths = ["../../up.gguf", "/root.gguf", "..\\..\\back.gguf", "C:/nul.gguf", "\u{1b}[2J.gguf"];
    let hub =
        Server::start(move |request| if request.target.starts_with("/api") { listing(&paths) } else { model(request) });
    let (folder, encoded) = (Folder::new(), hub.url("/%2E%2E%2F%2E%2E%2Fencoded.gguf"));
    let run = hub.run(&folder, &["batch", "hf://org/repo", &encoded, "-o", "a/b/out", "-v"], &[]).exits(1);
    assert!(!run.stderr.contains('\u{1b}'));
    let expected =
        [".._.._back", ".._/.._/encoded", "C_/_nul", "_[2J"].map(|name| format!("a/b/out/{name}/tokenizer.model"));
    assert_eq!(folder.files_without_records(), expected);
}
