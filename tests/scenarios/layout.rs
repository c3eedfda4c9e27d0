//! Modules import only from the rows below their own, as `docs/architecture.md` draws them.

use std::path::Path;

const HEADING: &str = "## Modules";

fn source_of(path: &Path) -> String {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| source_of(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension == "rs") => std::fs::read_to_string(path).unwrap(),
        Err(_) => String::new(),
    }
}

#[test]
fn no_module_imports_upwards() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let guide = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let drawing = guide.split_once(HEADING).unwrap().1.split("```").nth(1).unwrap();
    let rows = Vec::from_iter(drawing.lines().map(|line| line.split('#').next().unwrap()));
    let row_of = |module: &str| {
        let row = rows.iter().position(|row| row.split_whitespace().any(|name| name == module));
        row.unwrap_or_else(|| panic!("`{module}` is not drawn in docs/architecture.md"))
    };
    for entry in root.join("src").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&module) {
            continue;
        }
        for rest in source_of(&path).split("crate::").skip(1) {
            let path_or_group = match rest.strip_prefix('{') {
                Some(group) => group.split('}').next().unwrap(),
                None => rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap(),
            };
            for used in path_or_group.split(',').map(str::trim).filter(|used| *used != module) {
                assert!(row_of(used) > row_of(module), "`{module}` imports `{used}`, which is not below it");
            }
        }
    }
}
