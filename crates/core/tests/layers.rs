//! No files of the core import each other in a circle. Each module imports only those that `lib.rs` lists above it,
//! and the files inside a module can be put in such an order too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;
use walkdir::WalkDir;

/// For each file of a module, the others that it imports. `mod.rs` is `mod`.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn source_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Every file and folder of the source, tests aside.
fn source_paths() -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(source_root()).into_iter().filter_entry(|entry| stem(entry.path()) != "tests");
    walk.map(|entry| entry.unwrap().into_path())
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap().to_string_lossy().into()
}

/// A file without its comments, its strings and the tests at its end.
fn code(file: &Path) -> String {
    let source = std::fs::read_to_string(file).unwrap().replace('\r', "");
    let noise =
        Regex::new(r#"(?s)//[^\n]*|'\\?"'|r#".*?"\#|"(?:[^"\\]|\\.)*"|#\[cfg\(test\)\]\nmod [a-z_]+ \{.*"#).unwrap();
    noise.replace_all(&source, "").into()
}

/// The name after `prefix::` in every path that has one, also within braces.
fn names_after(prefix: &str, code: &str) -> Vec<String> {
    let path = Regex::new(&format!(r"(?:^|[^:[:word:]]){prefix}::(?-u:\{{([\w\s:,]*)|(\w+))")).unwrap();
    let mut names = Vec::new();
    for found in path.captures_iter(code) {
        let list = found.get(1).or(found.get(2)).unwrap().as_str();
        names.extend(list.split(',').filter_map(|path| path.split("::").next()?.split_whitespace().next()));
    }
    names.into_iter().map(str::to_owned).collect()
}

/// Who imports whom, given the code of each file. What `mod.rs` only passes on counts as from the file that has it.
fn imports_among(module: &str, files: &BTreeMap<String, String>) -> Imports {
    let mut homes = BTreeMap::new();
    for file in files.keys() {
        homes.extend(names_after(file, &files["mod"]).into_iter().map(|name| (name, file.clone())));
    }
    homes.extend(files.keys().map(|file| (file.clone(), file.clone())));
    let declarations = Regex::new(r"(?m-u)^(?:pub[()\w]* )?(?:use|mod) [\w\s:,{}*]*;").unwrap();
    let name = Regex::new(r"(?:^|[^.:[:word:]])(?-u:([A-Z]\w*)|(\w+)(?:::|\(|!))").unwrap();

    let mut imports = Imports::new();
    for (file, code) in files {
        let mut imported: BTreeSet<_> = if file == "mod" {
            let body = declarations.replace_all(code, "");
            let used = name.captures_iter(&body).map(|found| found.get(1).or(found.get(2)).unwrap().as_str());
            used.filter_map(|name| homes.get(name).cloned()).collect()
        } else {
            let names = [names_after("super", code), names_after(&format!("crate::{module}"), code)].concat();
            names.iter().map(|name| homes.get(name).cloned().unwrap_or("mod".into())).collect()
        };
        imported.remove(file);
        imports.insert(file.clone(), imported);
    }
    imports
}

/// What is left of `imports` without the files that are in no circle, and between none.
fn circles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        imports.retain(|file, imported| {
            imported.retain(|other| before.contains_key(other));
            !imported.is_empty() && before.values().any(|others| others.contains(file))
        });
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn both_forms_of_import_are_found() {
    let code = "use crate::{json, pi::Host};\nlet n = crate::text::chars(s);";
    assert_eq!(names_after("crate", code), ["json", "pi", "text"]);
}

#[test]
fn a_circle_is_found_through_what_a_module_passes_on() {
    let circle = |b: &str| {
        let files = [("mod", "pub use a::A;\npub use b::B;\nstruct Own(A);"), ("a", "use super::B;"), ("b", b)];
        let files = files.map(|(name, code)| (name.to_owned(), code.to_owned())).into();
        circles(imports_among("module", &files)).into_keys().collect::<Vec<_>>()
    };
    assert_eq!(circle(""), [""; 0]);
    assert_eq!(circle("use crate::module::A;"), ["a", "b"]);
    assert_eq!(circle("use super::Own;"), ["a", "b", "mod"]);
}

#[test]
fn no_module_imports_one_below_it() {
    let lib = code(&source_root().join("lib.rs"));
    let layers: Vec<_> = lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let depth = |name: &str| layers.iter().position(|layer| *layer == name);

    let mut upward = Vec::new();
    for file in source_paths().filter(|path| path.is_file() && stem(path) != "lib") {
        let path = file.strip_prefix(source_root()).unwrap();
        let own_depth = depth(&stem(path.iter().next().unwrap().as_ref())).expect("every module is listed in lib.rs");
        let mut names = names_after("crate", &code(&file));
        // A file at the top reaches its neighbours through `super` too.
        if path.iter().count() == 1 || (path.iter().count() == 2 && path.ends_with("mod.rs")) {
            names.extend(names_after("super", &code(&file)));
        }
        for name in names.into_iter().filter(|name| depth(name) > Some(own_depth)) {
            upward.push(format!("{} imports {name}", path.display()));
        }
    }
    assert_eq!(upward, Vec::<String>::new());
}

#[test]
fn no_files_of_a_module_import_each_other() {
    let mut found = Vec::new();
    for module in source_paths().filter(|path| path.join("mod.rs").exists()) {
        let members = source_paths().filter(|path| path.parent() == Some(&module));
        let read = |path: PathBuf| (stem(&path), code(&if path.is_dir() { path.join("mod.rs") } else { path }));
        for (file, imported) in circles(imports_among(&stem(&module), &members.map(read).collect())) {
            found.push(format!("{}/{file} imports {imported:?}", stem(&module)));
        }
    }
    assert!(found.is_empty(), "These are in circles:\n{}", found.join("\n"));
}
