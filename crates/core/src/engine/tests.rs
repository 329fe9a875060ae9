//! Keeps the adapter's types in step with the core's.

use std::collections::BTreeMap;
use std::path::Path;

use ts_rs::{Config, TS, TypeVisitor};

#[derive(Default)]
pub struct Types {
    config: Config,
    declarations: BTreeMap<String, String>,
    calls: String,
}

impl TypeVisitor for Types {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        self.add::<T>();
    }
}

impl Types {
    pub fn add<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_some() {
            let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            if self.declarations.insert(T::ident(&self.config), declaration).is_none() {
                T::visit_dependencies(self);
            }
        } else {
            T::visit_dependencies(self);
        }
        T::visit_generics(self);
    }

    pub fn call<In: TS + 'static, Out: TS + 'static>(&mut self, name: &str) {
        self.add::<In>();
        self.add::<Out>();
        self.calls +=
            &format!("  {name}: {{ input: {}, output: {} }};\n", In::name(&self.config), Out::name(&self.config));
    }
}

#[test]
fn the_generated_types_are_current() {
    let mut types = Types::default();
    types.add::<super::calls::Reply<()>>();
    types.add::<crate::pi::HostRequest>();
    types.add::<crate::pi::Outline>();
    types.add::<crate::stored::Receipt>();
    super::calls::describe(&mut types);
    let declarations: Vec<_> = types.declarations.into_values().collect();
    let source = format!(
        "// Written from crates/core/src/engine/calls.rs by `npm run types`. Do not edit.\n\n\
         export interface Calls {{\n{}}}\n\n{}",
        types.calls,
        declarations.join("\n")
    );
    let source: String = source.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../extension/generated/core.ts");
    if std::env::var_os("WRITE_TYPES").is_some() {
        std::fs::write(&path, &source).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == source, "run `npm run types`");
}
