//! No crate of the workspace has an import cycle between the files under its `src/`.
//!
//! A file imports another when it names an item that the other defines, through any re-exports.
//! `mod` declarations, re-exports and `#[cfg(test)]` modules are not imports.

mod imports;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use imports::Imports;
use serde_json::Value;

/// The imports within each set of files that all lead to each other.
fn cycles(imports: &Imports) -> Vec<String> {
    let reached = |start: &Path| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![start.to_owned()]);
        while let Some(file) = next.pop() {
            let onward = imports.keys().filter(|it| it.0 == file).map(|it| &it.1);
            next.extend(onward.filter(|it| seen.insert(*it)).cloned());
        }
        seen
    };
    let mut cycles = BTreeMap::<_, Vec<_>>::new();
    for ((from, to), items) in imports {
        // The files of one cycle all reach the same files.
        let files = reached(to);
        if files.contains(from) {
            let (from, to) = (from.display(), to.display());
            cycles
                .entry(files)
                .or_default()
                .push(format!("{from} -> {to}: {items:?}"));
        }
    }
    cycles.into_values().map(|it| it.join("\n")).collect()
}

#[test]
fn no_crate_has_an_import_cycle() {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new("cargo").args(arguments).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let workspace = Path::new(metadata["workspace_root"].as_str().unwrap());
    let read = |file: &Path| std::fs::read_to_string(workspace.join(file)).ok();
    let found: Vec<_> = (metadata["packages"].as_array().unwrap().iter())
        .flat_map(|package| package["targets"].as_array().unwrap())
        .map(|target| Path::new(target["src_path"].as_str().unwrap()))
        .map(|root| root.strip_prefix(workspace).unwrap())
        .filter(|root| root.iter().any(|it| it == "src"))
        .flat_map(|root| cycles(&imports::of_crate(root, &read)))
        .collect();
    assert!(
        found.is_empty(),
        "import cycles:\n\n{}\n",
        found.join("\n\n")
    );
}

#[test]
fn a_cycle_is_found_however_the_item_is_named() {
    let with_child = |child: &str| {
        let child = format!("pub fn g() {{}} {child}");
        let files = BTreeMap::from([
            ("lib.rs", "mod a; pub use a::*;"),
            ("a/mod.rs", "mod b; pub struct A; fn f() { b::g() }"),
            ("a/b.rs", &child),
        ]);
        let read = |file: &Path| Some(files.get(file.to_str()?)?.to_string());
        cycles(&imports::of_crate(Path::new("lib.rs"), &read))
    };
    let cycle = "a/b.rs -> a/mod.rs: {\"A\"}\na/mod.rs -> a/b.rs: {\"g\"}";
    for child in [
        "use super::A;",
        "use crate::{A as B};",
        "use crate::*; fn h(_: Vec<A>) {}",
        "use crate::a::{self}; fn h() { a::A::new(); }",
        "fn h() { assert!(super::A::is_new()); }",
    ] {
        assert_eq!(with_child(child), [cycle], "{child}");
    }
    for child in [
        "pub use super::A;",
        "use super::*; use other::A; fn h(_: A) {}",
        "#[cfg(test)] mod tests { use crate::A; }",
    ] {
        assert!(with_child(child).is_empty(), "{child}");
    }
}
