//! `bindgen MODULE FOLDER`, which does what `wasm-bindgen --target web` does.

use anyhow::bail;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [module, folder] = &arguments[..] else { bail!("usage: bindgen MODULE FOLDER") };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name("gguf2spm").web(true)?.typescript(true).omit_default_module_path(true);
    bindgen.demangle(false).remove_name_section(true).remove_producers_section(true).generate(folder)
}
