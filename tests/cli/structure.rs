//! The shape of the source: what each crate depends on, and what each module imports.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The segments of a path. A module's path starts below the root of its crate.
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    /// Every path that it writes.
    paths: Vec<Segments>,
    /// The path behind each name that it imports.
    imports: BTreeMap<String, Segments>,
}

#[derive(Default)]
struct Crate(BTreeMap<Segments, Module>);

impl Crate {
    fn read_folder(&mut self, folder: &Path, parent: &[String]) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_stem().unwrap().to_string_lossy().into_owned();
            let module = if name == "lib" { Vec::new() } else { [parent, &[name]].concat() };
            if path.is_dir() {
                self.read_folder(&path, &module);
            } else if path.extension() == Some("rs".as_ref()) {
                self.read_file(module, &fs::read_to_string(&path).unwrap());
            }
        }
    }

    fn read_file(&mut self, module: Segments, source: &str) {
        self.0.entry(module).or_default().scan(source.parse().unwrap(), &[], false);
    }

    /// The module that holds what `path` means in the module `from`, if the path leads to a module of the crate.
    fn resolve(&self, from: &[String], path: &[String]) -> Option<Segments> {
        let mut module = from.to_vec();
        for (at, name) in path.iter().enumerate() {
            let child = [&module, std::slice::from_ref(name)].concat();
            match (name.as_str(), self.0[&module].imports.get(name)) {
                ("crate", _) => module.clear(),
                ("super", _) => _ = module.pop(),
                ("self", _) => {}
                _ if self.0.contains_key(&child) => module = child,
                (_, Some(import)) if import[0] != *name => module = self.resolve(&module, import)?,
                _ if at == 0 => return None,
                _ => break,
            }
        }
        Some(module)
    }

    /// Each set of sibling modules that import one another. A module imports whatever its children do.
    fn circles(&self) -> Vec<BTreeSet<String>> {
        let mut imports = DiGraphMap::<&[String], ()>::new();
        for (from, module) in &self.0 {
            for to in module.paths.iter().filter_map(|path| self.resolve(from, path)) {
                let (to, _) = self.0.get_key_value(&to).unwrap();
                if let Some(fork) = from.iter().zip(to).position(|(a, b)| a != b) {
                    imports.add_edge(&from[..=fork], &to[..=fork], ());
                }
            }
        }
        let circles = tarjan_scc(&imports).into_iter().filter(|modules| modules.len() > 1);
        circles.map(|modules| modules.iter().map(|module| module.join("::")).collect()).collect()
    }
}

impl Module {
    /// Takes in the paths among some tokens. Each starts with `prefix`, as those in `use a::{b, c}` do.
    fn scan(&mut self, tokens: TokenStream, prefix: &[String], within_use: bool) {
        let (mut path, mut in_use) = (prefix.to_vec(), within_use);
        let mut tokens = tokens.into_iter().peekable();
        while let Some(token) = tokens.next() {
            match token {
                TokenTree::Ident(word) if word == "use" => in_use = true,
                // A module with no file of its own, such as `tests`, is passed over.
                TokenTree::Ident(word) if word == "mod" => _ = tokens.nth(1),
                TokenTree::Ident(word) => {
                    path.push(word.to_string());
                    let is_colon =
                        |next: &TokenTree| matches!(next, TokenTree::Punct(mark) if mark.as_char() == ':');
                    if std::iter::from_fn(|| tokens.next_if(is_colon)).count() == 2 {
                        continue;
                    }
                    if in_use {
                        let alias =
                            tokens.next_if(|next| next.to_string() == "as").and_then(|_| tokens.next());
                        let name = path.iter().rfind(|name| *name != "self").unwrap().clone();
                        self.imports.insert(alias.map_or(name, |alias| alias.to_string()), path.clone());
                    }
                }
                TokenTree::Group(group) if in_use && group.delimiter() == Delimiter::Brace => {
                    self.scan(group.stream(), &path, true);
                }
                TokenTree::Group(group) => self.scan(group.stream(), &[], false),
                TokenTree::Punct(mark) if mark.as_char() != '*' => in_use = within_use,
                _ => {}
            }
            let ended = std::mem::replace(&mut path, prefix.to_vec());
            self.paths.extend((ended.len() > 1).then_some(ended));
        }
    }
}

fn manifest(folder: &str) -> toml::Table {
    fs::read_to_string(Path::new(ROOT).join(folder).join("Cargo.toml")).unwrap().parse().unwrap()
}

/// The crates of the workspace that one is built on, directly or not.
fn dependencies(folder: &str) -> BTreeSet<String> {
    let manifest = manifest(folder);
    let names = manifest["dependencies"].as_table().unwrap().keys();
    let direct = names.filter_map(|name| name.strip_prefix("alltoallsim-"));
    direct.flat_map(|name| dependencies(name).into_iter().chain([name.to_owned()])).collect()
}

#[test]
fn sibling_modules_import_one_another_in_no_circle() {
    let workspace = manifest(".");
    let mut circles = Vec::new();
    for folder in workspace["workspace"]["default-members"].as_array().unwrap() {
        let (folder, mut source) = (folder.as_str().unwrap(), Crate::default());
        source.read_folder(&Path::new(ROOT).join(folder).join("src"), &[]);
        circles.extend(source.circles().iter().map(|circle| format!("{folder}: {circle:?}")));
    }
    assert!(circles.is_empty(), "these modules import one another:\n{}", circles.join("\n"));
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let circles = |b: &str| {
        let mut source = Crate::default();
        source.read_file(Vec::new(), "pub use self::a::{A, Other as Renamed}; struct Own;");
        source.read_file(vec!["a".into()], "use crate::b::B;");
        source.read_file(vec!["b".into()], b);
        source.circles().len()
    };
    let imports =
        ["use super::a::*;", "use crate::{Own, A};", "use super::Renamed;", "fn f() { m!(crate::a::f()) }"];
    assert_eq!(imports.map(circles), [1; 4]);
    assert_eq!(["use super::Own;", "// crate::a::A", "use other::a::A;"].map(circles), [0; 3]);
}

#[test]
fn the_network_knows_no_mpi_and_reports_need_no_engine() {
    assert_eq!(dependencies("network"), BTreeSet::from(["base".to_owned()]));
    for folder in ["report", "results"] {
        let used = dependencies(folder);
        assert!(!used.contains("engine") && !used.contains("studies"), "{folder} depends on {used:?}");
    }
}
