//! A publisher's jobs: many quants at once, the strict check, special tokens and draft models.

use serde_json::{Value as Json, json};

use crate::checking::{ending_in, listed, mends, report_on, without_scores};
use crate::support::gguf::{CONTROL, Gguf, NORMAL, Tensor, UNUSED, Value};
use crate::support::server::{Reply, Server};
use crate::support::{Folder, Run, native, testdata};

const TEMPLATE: &str = "tokenizer.chat_template";

/// Its model is faulty, because the embedding has a row more than there are tokens.
pub fn embedding() -> Vec<Tensor> {
    vec![Tensor::new("token_embd.weight", &[32, 701], Tensor::Q8_0)]
}

fn faulty() -> Vec<u8> {
    Gguf::llama().with_tensors(&embedding())
}

fn rows(run: &Run) -> Vec<Json> {
    run.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn statuses(run: &Run) -> Vec<String> {
    rows(run).iter().map(|row| row["status"].as_str().unwrap().to_owned()).collect()
}

fn below(folder: &Folder, prefix: &str) -> Vec<String> {
    folder.files().iter().filter_map(|name| name.strip_prefix(prefix)).map(str::to_owned).collect()
}

fn number(gguf: &Gguf, key: &str) -> Option<f64> {
    gguf.get(key).map(|value| if let Value::Number(_, number) = value { *number } else { panic!("{value:?}") })
}

#[test]
fn only_the_faulty_files_of_a_folder_are_written() {
    let folder = Folder::new();
    folder
        .write("repo/a.gguf", faulty())
        .write("repo/b.gguf", Gguf::llama().bytes())
        .write("repo/sub/a.gguf", faulty());
    folder.write("repo/mmproj.gguf", Gguf::empty().key("general.architecture", "clip").bytes());
    let dry = folder.run(&["fix", "repo", "-o", "out", "--dry-run", "--json"]).ok();
    assert_eq!(statuses(&dry), ["fixed", "sound", "skipped", "fixed"]);
    assert!(!folder.path("out").exists());

    folder.run(&["fix", "repo", "-o", "out"]).ok().says("2 fixed, 1 sound, 0 failed, 1 skipped").prints("  tokenizer.");
    assert_eq!(below(&folder, "out/"), ["a.gguf", "sub/a.gguf"]);
    assert_eq!(rows(&dry)[0]["bytes"], folder.read("out/a.gguf").len());
    folder.run(&["fix", "repo/a.gguf", "-o", "one.gguf", "--dry-run"]).ok().says("would write one.gguf");
    assert!(!folder.path("one.gguf").exists());
    folder.run(&["fix", "repo/a.gguf", "-o", "one.gguf"]).ok();
    assert_eq!(folder.read("out/a.gguf"), folder.read("one.gguf"));
    assert_eq!(folder.read("repo/a.gguf"), faulty());
    folder.run(&["check", "out"]).ok();
}

#[test]
fn a_second_run_keeps_its_outputs_and_replaces_no_other_model() {
    let folder = Folder::new();
    folder.write("repo/a.gguf", faulty()).write("repo/b.gguf", faulty()).run(&["fix", "repo", "-o", "out"]).ok();
    let mut other = folder.read("out/b.gguf");
    let at = other.len() - 100;
    other[at] ^= 1;
    let run = folder.write("out/b.gguf", &other).run(&["fix", "repo", "-o", "out"]).exits(1);
    run.prints("which was there already").prints("no output replaces one");
    assert_eq!(folder.read("out/b.gguf"), other);

    folder.run(&["fix", "repo", "-o", "repo"]).exits(1).prints("never writes in place");
    assert_eq!(folder.read("repo/a.gguf"), faulty());
    folder.run(&["fix", "repo/a.gguf", "repo/b.gguf", "-o", "one.gguf"]).exits(2).says("need a folder");
}

#[test]
fn a_model_that_cannot_be_mended_stops_no_other() {
    let folder = Folder::new();
    folder.write("repo/a.gguf", without_scores().with_tensors(&embedding())).write("repo/b.gguf", faulty());
    let run = folder.run(&["fix", "repo", "missing", "-o", "out", "--json"]).exits(1);
    assert_eq!(statuses(&run), ["failed", "failed", "fixed"]);
    assert_eq!(below(&folder, "out/"), ["b.gguf"]);
    let run = folder.run(&["fix", "repo/a.gguf", "-o", "part/", "--partial", "--json"]).exits(1);
    assert_eq!((statuses(&run), below(&folder, "part/")), (vec!["partial".to_owned()], vec!["a.gguf".to_owned()]));
}

#[test]
fn shards_stay_together() {
    let shard = |gguf: Gguf, number: u8| {
        gguf.key("split.no", Value::Number(2, number.into())).key("split.count", Value::Number(2, 2.0))
    };
    let (folder, names) = (Folder::new(), ["m-00001-of-00002.gguf", "m-00002-of-00002.gguf"]);
    folder.write(&format!("repo/{}", names[0]), shard(Gguf::llama(), 0).bytes());
    let later = shard(Gguf::empty(), 1).with_tensors(&embedding());
    folder.write(&format!("repo/{}", names[1]), &later).run(&["fix", "repo", "-o", "out"]).ok();
    assert_eq!(below(&folder, "out/"), names);
    assert_eq!(folder.read(&format!("out/{}", names[1])), later);
    folder.run(&["check", "out"]).ok();

    folder.write(&format!("repo/{}", names[1]), &later[..later.len() - 99]);
    folder.run(&["fix", "repo", "-o", "none", "--partial"]).exits(1).prints("cut off");
    assert!(!folder.path("none").exists());
}

/// A download tells its size by its table of tensors, so this one needs no disk.
#[test]
fn the_space_for_all_is_checked_before_any_is_written() {
    let mut huge = faulty();
    let row = [32u64.to_le_bytes(), 701u64.to_le_bytes()].concat();
    let at = huge.windows(16).position(|window| window == row).unwrap();
    huge[at..at + 8].copy_from_slice(&(1u64 << 50).to_le_bytes());
    let server = Server::start(move |request| Reply::range(request, &huge, huge.len() as u64));
    let (folder, url) = (Folder::new(), server.url("/huge.gguf"));
    server
        .run(folder.write("a.gguf", faulty()), &["fix", "a.gguf", &url, "-o", "out"], &[])
        .exits(1)
        .says("bytes of space");
    assert_eq!(folder.files(), ["a.gguf"]);
}

#[test]
fn no_url_becomes_a_local_path() {
    let folder = Folder::new();
    folder.write("m.gguf", faulty()).write("text.txt", "the sea");
    for output in ["s3://bucket/m.gguf", "hf://org/repo", "HTTPS://me:secret@host/a/../b", "file:///m.gguf"] {
        for command in [&["m.gguf"][..], &["m.gguf", "--to", "hf"], &["batch", "."], &["fix", "m.gguf"], &["fix", "."]]
        {
            let run = folder.run(&[command, &["-o", output]].concat()).exits(1).says("cannot go to a URL");
            assert!(!run.stderr.contains("secret"));
        }
    }
    folder.run(&["m.gguf", "-o", "ollama://m"]).exits(1).says("cannot go to a URL");
    folder.run(&["fix", "m.gguf", "-o", "ollama://m"]).exits(1).says("ollama create");
    let tokenizer = gguf2spm::Tokenizer::open(folder.path("m.gguf")).unwrap();
    assert!(tokenizer.save("s3://bucket/folder", gguf2spm::Format::Folder).is_err());
    assert_eq!(folder.files(), ["m.gguf", "text.txt"]);
}

#[test]
fn a_strict_check_blames_the_quant_that_disagrees() {
    let folder = Folder::new();
    let usual = || Gguf::llama().key(TEMPLATE, &*ending_in("</s>"));
    let odd = || Gguf::llama().key(TEMPLATE, &*ending_in("</s> ")).set("padding_token_id", 0);
    folder.write("repo/m-F16.gguf", odd().bytes()).write("repo/m-Q4_K_M.gguf", usual().bytes());
    folder.write("repo/m-Q8_0.gguf", usual().bytes()).write("repo/m-base-Q8_0.gguf", Gguf::llama().bytes());
    folder.run(&["check", "repo"]).ok();
    let run = folder.run(&["check", "repo", "--strict", "--json"]).exits(1);
    assert_eq!(statuses(&run), ["faulty", "sound", "sound", "sound"]);
    assert_eq!(
        listed(&rows(&run)[0], "faults"),
        ["quants-differ tokenizer.chat_template", "quants-differ padding_token_id"]
    );
    folder.run(&["check", "repo", "--strict"]).exits(1).prints(&native("it is 0, and missing in repo/m-Q4_K_M.gguf"));
    folder.write("repo/m-F16.gguf", usual().bytes()).run(&["check", "repo", "--strict"]).ok();
}

#[test]
fn a_strict_check_wants_a_pad_of_its_own_and_all_added_tokens() {
    let folder = Folder::new();
    folder.write("m.gguf", Gguf::llama().set("padding_token_id", 2).bytes()).run(&["check", "m.gguf"]).ok();
    folder.run(&["check", "m.gguf", "--strict"]).exits(1).prints("[pad-is-eos]").prints("--token pad=TOKEN");
    folder.run(&["fix", "m.gguf", "-o", "out.gguf", "--token", "pad=<unk>"]).ok();
    folder.run(&["check", "out.gguf", "--strict"]).ok();

    let against = ["check", "m.gguf", "--against", &testdata("gpt2.json")];
    folder.write("m.gguf", Gguf::gpt2().bytes()).run(&[&against[..], &["--strict"]].concat()).ok();
    folder.write("m.gguf", Gguf::gpt2().edit(|tokens| drop(tokens.pop())).bytes()).run(&against).ok();
    folder.run(&[&against[..], &["--strict"]].concat()).exits(1).prints("[tokens-missing]").prints("<sep>");
}

fn with_reserved() -> Gguf {
    Gguf::gpt2().token("<|reserved_0|>", 0.0, CONTROL).token("<|reserved_1|>", 0.0, UNUSED)
}

#[test]
fn a_reserved_token_gets_a_name_and_a_role() {
    let (folder, first) = (Folder::new(), Gguf::gpt2().tokens.len());
    folder.write("m.gguf", with_reserved().set("prefix_token_id", first as u32 - 1).bytes());
    folder.write("chat.jinja", ending_in("<|turn|><|endoftext|>"));
    let second = format!("{}=<|turn|>", first + 1);
    let names = ["--rename", "<|reserved_0|>=<|a=b|>", "--rename", &second, "--chat-template", "chat.jinja"];
    let roles = ["--token", "FIM_PRE=<|a=b|>", "--token", "padding=<sep>", "--token", "eot=<|turn|>"];
    folder.run(&[&["fix", "m.gguf", "-o", "out.gguf"][..], &names, &roles].concat()).ok();
    let new = Gguf::parse(&folder.read("out.gguf")).0;
    let ids =
        ["fim_pre", "prefix", "padding", "eot"].map(|role| number(&new, &format!("{role}_token_id")).unwrap() as usize);
    assert_eq!(ids, [first, first, first - 1, first + 1]);
    assert_eq!(new.items("tokens")[first..], [Value::from("<|a=b|>"), Value::from("<|turn|>")]);
    assert_eq!(new.items("token_type")[first..], [CONTROL; 2].map(|kind| Value::Number(5, kind.into())));
    folder.run(&["check", "out.gguf"]).ok();
}

#[test]
fn a_rename_holds_beside_an_original_and_inside_an_embedded_one() {
    let folder = Folder::new();
    folder.write("plain.gguf", Gguf::gpt2().token("<|reserved_0|>", 0.0, CONTROL).bytes());
    folder.run(&["plain.gguf", "-o", "original.json"]).ok();
    let json = String::from_utf8(folder.read("original.json")).unwrap();
    let embedding = Gguf::gpt2().token("<|reserved_0|>", 0.0, CONTROL).key("tokenizer.huggingface.json", &*json);
    folder.write("embedding.gguf", embedding.bytes());
    for model in [&["plain.gguf", "--from", "original.json"][..], &["embedding.gguf"]] {
        folder.run(&[&["fix", "-o", "out.gguf", "--rename", "<|reserved_0|>=<think>"], model].concat()).ok();
        let ids = folder.run(&["encode", "out.gguf", "<think>"]).ok();
        assert_eq!(ids.text().trim(), Gguf::gpt2().tokens.len().to_string());
    }
}

#[test]
fn a_choice_that_would_harm_the_model_is_refused() {
    let folder = Folder::new();
    folder.write("m.gguf", with_reserved().key(TEMPLATE, &*ending_in("<|reserved_0|><|endoftext|>")).bytes());
    for (flags, cause) in [
        (&["--rename", "<|reserved_1|>=<sep>"][..], "exists already"),
        (&["--rename", "<|reserved_1|>="], "is blank"),
        (&["--rename", "Ġthe=<think>"], "ordinary text"),
        (&["--rename", "<|endoftext|>=<think>"], "the eos token"),
        (&["--rename", "<|reserved_0|>=<think>"], "a chat template writes it"),
        (&["--rename", "<none>=<think>"], "is not a token"),
        (&["--token", "pad=Ġthe"], "an ordinary word"),
        (&["--token", "pad=99999"], "out of range"),
        (&["--token", "tea=<sep>"], "the roles are"),
        (&["--token", "eos=<sep>", "--eos", "<sep>"], "given twice"),
    ] {
        folder.run(&[&["fix", "m.gguf", "-o", "out.gguf"], flags].concat()).exits(1).says(cause);
    }
    folder.run(&["fix", "m.gguf", "-o", "out.gguf", "--token", "pad"]).exits(2);
    folder.write("m.gguf", Gguf::llama().bytes());
    let flags = ["--token", "bos=<sep>", "--from", &testdata("llama.model")];
    folder.run(&[&["fix", "m.gguf", "-o", "out.gguf"][..], &flags].concat()).exits(1).says("leave that --token out");
    assert_eq!(folder.files(), ["m.gguf"]);
}

#[test]
fn a_role_on_a_word_is_a_fault() {
    for role in ["fim_pre", "suffix", "fim_sep", "eot", "padding", "mask"] {
        let key = format!("{role}_token_id");
        mends(Gguf::gpt2().set(&key, 300).bytes(), &[], &[&format!("special-id {key}")]);
    }
    let named = Gguf::gpt2().token("<|fim_prefix|>", 0.0, CONTROL).set("fim_pre_token_id", 300);
    let report = mends(named.bytes(), &[], &["special-id fim_pre_token_id"]);
    assert!(report["faults"][0]["message"].as_str().unwrap().ends_with("\"<|fim_prefix|>\""));

    // Code Llama's tokens for these roles are typed as words are.
    let code = Gguf::llama().token("▁<PRE>", -999.0, NORMAL).token("▁<EOT>", -1000.0, NORMAL);
    let report = Folder::new()
        .pipe(&["check", "-", "--json"], &code.set("prefix_token_id", 700).set("eot_token_id", 701).bytes());
    assert!(!listed(&report.json(), "faults").iter().any(|fault| fault.starts_with("special-id")), "{report:?}");
    report_on(with_reserved().set("padding_token_id", Gguf::gpt2().tokens.len() as u32), 0);
}

#[test]
fn a_template_that_takes_tools_must_render_them() {
    let with = |start: &str| Gguf::llama().key(TEMPLATE, &*format!("{start}{}", ending_in("</s>")));
    let offer = "{% if tools %}{{ tools | tojson }}{% endif %}";
    let calls = |body: &str| format!("{offer}{{% for m in messages if m.tool_calls %}}{body}{{% endfor %}}");
    let no_answers = "{% if messages[-1].role == 'tool' %}{{ raise_exception('no such role') }}{% endif %}";
    for faulty in
        [offer.replace("tojson", "to_json"), calls("{{ m.tool_calls[0].call.name }}"), format!("{offer}{no_answers}")]
    {
        assert_eq!(listed(&report_on(with(&faulty), 1), "faults"), ["template-tools tokenizer.chat_template"]);
    }
    for sound in [
        calls("{{ 'with ' + m.tool_calls[0].function.arguments }}"),
        calls("{% for name, value in m.tool_calls[0].function.arguments | items %}{{ name }}{% endfor %}"),
        calls("{% if not m.reasoning_content %}{{ raise_exception('think first') }}{% endif %}"),
        format!("You have no tools. {no_answers}"),
        offer.replace("tojson", "string | wordwrap"),
    ] {
        report_on(with(&sound), 0);
    }

    let folder = Folder::new();
    folder.write("original.gguf", with(offer).bytes());
    for (own, shown) in
        [(offer.replace("tools |", "tools[0] |"), "with tools it writes"), (String::new(), "it ignores tools")]
    {
        folder.pipe(&["check", "-", "--against", "original.gguf"], &with(&own).bytes()).exits(1).prints(shown);
    }
}

#[test]
fn a_draft_pair_is_held_to_each_of_llama_cpps_rules() {
    let padded =
        |count: usize| (700..700 + count).fold(Gguf::llama(), |it, id| it.token(format!("[PAD{id}]"), 0.0, UNUSED));
    let renamed = |id: usize| Gguf::llama().edit(|tokens| tokens[id].text = b"<other>".to_vec());
    let folder = Folder::new();
    folder.write("a.gguf", Gguf::llama().bytes());
    for (other, rules) in [
        (padded(128), json!([])),
        (renamed(4), json!([])),
        (Gguf::llama().set("eos_token_id", 3), json!([])),
        (padded(129), json!(["token-count"])),
        (renamed(5), json!(["token-text"])),
        (Gguf::llama().set("bos_token_id", 3), json!(["bos"])),
        (Gguf::llama().set("add_bos_token", false).set("add_eos_token", true), json!(["bos", "eos"])),
        (
            Gguf::llama()
                .set("model", "t5")
                .set("add_bos_token", true)
                .set("bos_token_id", 1)
                .set("add_eos_token", false),
            json!(["algorithm"]),
        ),
    ] {
        let run = folder.pipe(&["compare", "--draft", "a.gguf", "-", "--json"], &other.bytes());
        let report = run.exits(i32::from(rules != json!([]))).json();
        assert_eq!(Json::from_iter(report["broken"].as_array().unwrap().iter().map(|it| it["rule"].clone())), rules);
    }
    folder.pipe(&["compare", "--draft", "-", "a.gguf"], &padded(400).bytes()).exits(1).prints("A has 1,100 and B 700");
    folder.run(&["compare", "--draft", "a.gguf", &testdata("llama.model")]).exits(2).says("no GGUF");
    folder.run(&["compare", "--draft", "a.gguf", "a.gguf", "--pre", "qwen2"]).exits(2).says("cannot be used");
}
