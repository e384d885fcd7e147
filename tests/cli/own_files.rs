//! A folder output and a batch replace their own files, and nobody else's.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use crate::support::gguf::{Gguf, NORMAL};
use crate::support::{Folder, testdata};

const TO_FOLDER: [&str; 5] = ["m.gguf", "--to", "hf", "-o", "out/m"];
const BATCH: [&str; 4] = ["batch", "m.gguf", "-o", "out"];
const CONFIG: &str = "out/m/tokenizer_config.json";
/// In the order in which they are written.
const FILES: [&str; 4] = ["out/m/tokenizer.json", "out/m/tokenizer.model", "out/m/generation_config.json", CONFIG];

fn with_model(gguf: &Gguf) -> Folder {
    let folder = Folder::new();
    folder.write("m.gguf", gguf.bytes());
    folder
}

fn tuned() -> Gguf {
    Gguf::llama().token("tuned", -1e6, NORMAL).set("eot_token_id", 3).key("tokenizer.chat_template", "{{ tuned }}")
}

fn outputs(folder: &Folder) -> BTreeMap<String, Vec<u8>> {
    let names = folder.files().into_iter().filter(|name| name.starts_with("out/"));
    names.map(|name| (name.clone(), folder.read(&name))).collect()
}

/// What a first run writes.
fn fresh(gguf: &Gguf, arguments: &[&str]) -> BTreeMap<String, Vec<u8>> {
    let folder = with_model(gguf);
    folder.run(arguments).ok();
    outputs(&folder)
}

#[track_caller]
fn is_refused(folder: &Folder, arguments: &[&str]) {
    let before = outputs(folder);
    folder.run(arguments).exits(1).says("--force");
    assert!(outputs(folder) == before, "{arguments:?}");
}

fn date(folder: &Folder, name: &str, seconds: u64) {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs((1 << 30) + seconds);
    File::options().write(true).open(folder.path(name)).unwrap().set_modified(time).unwrap();
}

#[test]
fn a_foreign_or_edited_file_is_replaced_only_by_force() {
    let batch_to_folder = [&BATCH[..], &["--to", "hf"]].concat();
    let prune = [&["prune", "--keep-ids", "ids"][..], &TO_FOLDER].concat();
    let in_folder = [&TO_FOLDER[..], &batch_to_folder, &prune].into_iter();
    let cases = in_folder.flat_map(|arguments| [FILES[0], FILES[1], CONFIG].map(|name| (arguments, name)));
    for (arguments, name) in cases.chain([(&BATCH[..], FILES[1])]) {
        let folder = with_model(&Gguf::llama());
        is_refused(folder.write("ids", "300").write(name, "{}"), arguments);
        let forced = [arguments, &["--force"]].concat();
        folder.run(&forced).ok();
        let written = outputs(&folder);
        is_refused(folder.write(name, [&written[name][..], b"\n"].concat()), arguments);
        folder.run(&forced).ok();
        assert!(outputs(&folder) == written, "{arguments:?} {name}");
    }
}

#[test]
fn a_rerun_with_another_model_gives_what_a_first_run_gives() {
    let bert = fs::read(testdata("bert.gguf")).unwrap();
    for arguments in [&TO_FOLDER[..], &BATCH, &[&BATCH[..], &["--to", "hf"]].concat()] {
        let folder = Folder::new();
        for gguf in [Gguf::llama(), tuned(), Gguf::gpt2(), Gguf::llama()] {
            folder.write("m.gguf", gguf.bytes()).run(arguments).ok();
            assert!(outputs(&folder) == fresh(&gguf, arguments), "{arguments:?}");
        }
        folder.write("m.gguf", &bert).run(arguments).ok();
        assert!(!folder.path(FILES[1]).exists());
    }
}

#[test]
fn an_original_that_equals_the_output_stays_the_users() {
    let folder = with_model(&Gguf::gpt2());
    folder.run(&[&testdata("llama.model"), "-o", FILES[1]]).ok();
    let original = folder.read(FILES[1]);
    folder.run(&[&testdata("llama.model"), "--to", "hf", "-o", "out/m"]).ok();
    assert_eq!(folder.run(&TO_FOLDER).ok().codes("warning"), ["stale-file"]);
    assert!(folder.read(FILES[1]) == original);
}

#[cfg(unix)]
#[test]
fn force_replaces_a_link_and_not_its_target() {
    for arguments in [&TO_FOLDER[..], &BATCH] {
        let folder = with_model(&Gguf::llama());
        folder.write("mine", "mine").write("out/m/README", "");
        std::os::unix::fs::symlink("../../mine", folder.path(FILES[1])).unwrap();
        is_refused(&folder, arguments);
        folder.run(&[arguments, &["--force"]].concat()).ok();
        assert_eq!((folder.path(FILES[1]).is_symlink(), folder.read("mine")), (false, b"mine".into()));
    }
}

/// A folder as version 0.2 writes it: with checksums only for the companions.
fn folder_of_version_0_2() -> Folder {
    let folder = with_model(&Gguf::llama());
    folder.run(&TO_FOLDER).ok();
    let (text, checksum) = (String::from_utf8(folder.read(CONFIG)).unwrap(), crc32fast::hash(&folder.read(FILES[2])));
    let settings = text.split_once("\"gguf2spm_files\"").unwrap().0;
    folder.write(CONFIG, format!("{settings}\"gguf2spm_files\": {{\"generation_config.json\":{checksum}}}\n}}\n"));
    FILES.iter().for_each(|name| date(&folder, name, 100));
    folder
}

#[test]
fn a_folder_of_version_0_2_is_ours_until_it_is_edited() {
    for gguf in [Gguf::llama(), tuned()] {
        let folder = folder_of_version_0_2();
        folder.write("m.gguf", gguf.bytes()).run(&TO_FOLDER).ok();
        assert!(outputs(&folder) == fresh(&gguf, &TO_FOLDER));
    }
    for (name, seconds) in [(FILES[0], 101), (FILES[1], 101), (FILES[1], 0), (CONFIG, 200)] {
        let folder = folder_of_version_0_2();
        date(&folder, name, seconds);
        is_refused(folder.write("m.gguf", tuned().bytes()), &TO_FOLDER);
    }
    let folder = folder_of_version_0_2();
    let mut config = folder.json(CONFIG);
    config["chat_template"] = "by hand".into();
    date(folder.write(CONFIG, format!("{config:#}\n")), CONFIG, 100);
    is_refused(&folder, &TO_FOLDER);
}

#[test]
fn a_batch_of_version_0_2_is_told_by_its_bytes_or_its_report() {
    let reporting = [&BATCH[..], &["--report", "report"]].concat();
    let earlier_run = || {
        let folder = with_model(&Gguf::llama());
        folder.run(&reporting).ok();
        fs::remove_file(folder.path("out/m/.gguf2spm.json")).unwrap();
        folder
    };
    let folder = earlier_run();
    folder.run(&BATCH).ok().prints("1 already up to date");
    folder.write("m.gguf", tuned().bytes()).run(&BATCH).ok().prints("1 replaced");

    let folder = earlier_run();
    is_refused(folder.write("m.gguf", tuned().bytes()), &BATCH);
    folder.run(&reporting).ok().prints("1 replaced");

    // An old file that is moved in. The pause is longer than a step of the clock that dates files.
    if cfg!(unix) {
        let folder = earlier_run();
        date(folder.write("original", "mine"), "original", 0);
        std::thread::sleep(Duration::from_millis(30));
        fs::rename(folder.path("original"), folder.path(FILES[1])).unwrap();
        is_refused(&folder, &reporting);
    }

    let folder = earlier_run();
    date(&folder, "report", 0);
    is_refused(folder.write("m.gguf", tuned().bytes()), &reporting);
}

#[test]
fn a_report_replaces_only_a_report() {
    let (folder, arguments) = (with_model(&Gguf::llama()), [&BATCH[..], &["--report", "out/report"]].concat());
    folder.write("out/report", "").run(&arguments).ok();
    folder.write("m.gguf", tuned().bytes()).run(&arguments).ok();
    let report = String::from_utf8(folder.read("out/report")).unwrap();
    for text in ["notes", "{\"input\":\"2+2\",\"output\":\"4\"}\n", &format!("{report}checked\n")] {
        is_refused(folder.write("out/report", text), &arguments);
    }
    folder.run(&[&arguments[..], &["--force"]].concat()).ok();
    assert_eq!(folder.read("out/report"), report.as_bytes());
}

#[test]
fn runs_into_one_folder_at_once_leave_one_whole_result() {
    let models = [Gguf::llama(), Gguf::gpt2(), tuned()];
    for (command, flags) in [(&[][..], &TO_FOLDER[1..]), (&BATCH[..1], &BATCH[2..])] {
        let whole = models.each_ref().map(|gguf| fresh(gguf, &[command, &["m.gguf"], flags].concat()));
        for _ in 0..10 {
            let (folder, names) = (Folder::new(), ["a/m.gguf", "b/m.gguf", "c/m.gguf"]);
            for (name, gguf) in names.iter().zip(&models) {
                folder.write(name, gguf.bytes());
            }
            let start = |name| folder.command(&[command, &[name, "-q"], flags].concat()).stdout(Stdio::null()).spawn();
            for run in names.map(start) {
                assert!(run.unwrap().wait().unwrap().success());
            }
            assert!(whole.contains(&outputs(&folder)), "{:?}", folder.files());
        }
    }
}

#[test]
fn a_failed_run_leaves_no_folder_that_it_made() {
    let (folder, long) = (with_model(&Gguf::llama()), format!("empty/new/{}", "n".repeat(300)));
    folder.write("ids", "300").write("cut.gguf", "GGUF");
    fs::create_dir(folder.path("empty")).unwrap();
    for arguments in [
        &["m.gguf", "-o", &long][..],
        &["m.gguf", "--to", "hf", "-o", &long],
        &["prune", "m.gguf", "--keep-ids", "ids", "-o", "empty/new/a.model", "--map", "ids/map"],
        &["prune", "m.gguf", "--keep-ids", "ids", "--to", "hf", "-o", "empty/new/a", "--map", "ids/map"],
        &["batch", "cut.gguf", "-o", "empty/new/out"],
        &["batch", "m.gguf", "-o", "empty/new/out", "--report", "ids/report"],
    ] {
        folder.run(arguments).exits(1);
        assert_eq!(folder.path("empty").read_dir().unwrap().count(), 0, "{arguments:?}");
    }
}

#[test]
fn encode_replaces_its_own_array_and_no_other() {
    for name in ["ids.npy", "ids.bin"] {
        let folder = Folder::new();
        let encode = |text: &str| {
            folder.write("a.txt", text).run(&["encode", &testdata("llama.gguf"), "--file", "a.txt", "-o", name])
        };
        encode("the sea").ok();
        let first = folder.read(name);
        encode("the harbour and the sea").ok();
        let mut weights = folder.read(name);
        assert_ne!(weights, first);
        *weights.last_mut().unwrap() ^= 0x80;
        folder.write(name, &weights);
        encode("the sea").exits(1).says("weights");
        assert_eq!(folder.read(name), weights);
    }
}
