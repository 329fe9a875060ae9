//! The core's modules are layers: each imports only those that `lib.rs` lists above it, so no imports form a circle.

use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// The first name of every path that starts with `crate::`, also within braces.
fn imports(source: &str) -> Vec<String> {
    let path = Regex::new(r"(?-u)crate::(?:\{([\w\s:,]*)|(\w+))").unwrap();
    let mut names = Vec::new();
    for found in path.captures_iter(source) {
        let list = found.get(1).or(found.get(2)).unwrap().as_str();
        names.extend(list.split(',').filter_map(|path| path.trim().split("::").next()).map(str::to_owned));
    }
    names
}

#[test]
fn both_forms_of_import_are_found() {
    assert_eq!(imports("use crate::{json, pi::Host};\nlet n = crate::text::chars(s);"), ["json", "pi", "text"]);
}

#[test]
fn no_module_imports_one_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = std::fs::read_to_string(root.join("lib.rs")).unwrap();
    let layers: Vec<_> = lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let depth = |name: &str| layers.iter().position(|layer| *layer == name);

    let mut upward = Vec::new();
    for file in WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|file| file.file_type().is_file()) {
        let path = file.path().strip_prefix(&root).unwrap();
        let module = Path::new(path.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
        if module == "lib" || path.to_string_lossy().contains("tests") {
            continue;
        }
        let own_depth = depth(module).expect("every module is listed in lib.rs");
        let source = std::fs::read_to_string(file.path()).unwrap();
        // A file at the top reaches its neighbours through `super` too.
        let source = if path.iter().count() == 1 || path.ends_with("mod.rs") {
            source.replace("\nuse super::", "\nuse crate::")
        } else {
            source
        };
        for name in imports(&source).into_iter().filter(|name| name != "tests" && depth(name) > Some(own_depth)) {
            upward.push(format!("{} imports {name}", path.display()));
        }
    }
    assert_eq!(upward, Vec::<String>::new());
}
