//! Which file of a crate names which items of which other.
//!
//! Names are resolved without types, so a method call is not seen.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

/// The items that the first file names and the second defines.
pub type Imports = BTreeMap<(PathBuf, PathBuf), BTreeSet<String>>;
/// The segments of a path. The crate's root module has none.
type Name = Vec<String>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    /// Each with whether it is `pub` in any way.
    defined: BTreeMap<String, bool>,
    /// The name that is bound, or `*`; what it stands for; and whether it is re-exported.
    used: Vec<(String, Name, bool)>,
    named: BTreeSet<Name>,
}

struct Crate<'a> {
    read: &'a dyn Fn(&Path) -> Option<String>,
    modules: BTreeMap<Name, Module>,
}

pub fn of_crate(root: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Imports {
    let mut all = Crate {
        read,
        modules: BTreeMap::new(),
    };
    all.load(&[], root, &root.with_file_name(""), None);
    let mut imports = Imports::new();
    for (here, module) in &all.modules {
        // `Type::function` names the type.
        let paths = module
            .named
            .iter()
            .flat_map(|it| (1..=it.len()).map(|end| &it[..end]));
        for mut item in paths.filter_map(|it| all.resolve(here, it, false, &mut Vec::new())) {
            let name = item.pop().expect("an item has a name");
            let files = (module.file.clone(), all.modules[&item].file.clone());
            if files.0 != files.1 {
                imports.entry(files).or_default().insert(name);
            }
        }
    }
    imports
}

impl Crate<'_> {
    fn load(&mut self, here: &[String], file: &Path, folder: &Path, inline: Option<Vec<Item>>) {
        let items = inline.unwrap_or_else(|| {
            let parsed = (self.read)(file).and_then(|text| syn::parse_file(&text).ok());
            parsed
                .unwrap_or_else(|| panic!("{} is missing or does not parse", file.display()))
                .items
        });
        let mut module = Module {
            file: file.into(),
            ..Module::default()
        };
        for item in items {
            match item {
                Item::Mod(child) if is_for_tests(&child.attrs) => {}
                // Borrowed from another crate, so it cannot name this one's items.
                Item::Mod(child) if child.attrs.iter().any(|it| it.path().is_ident("path")) => {}
                Item::Mod(child) => {
                    let (name, inline) = (child.ident.to_string(), child.content.map(|it| it.1));
                    let folder = folder.join(&name);
                    let file = match folder.with_extension("rs") {
                        _ if inline.is_some() => file.into(),
                        flat if (self.read)(&flat).is_some() => flat,
                        _ => folder.join("mod.rs"),
                    };
                    self.load(&[here, &[name]].concat(), &file, &folder, inline);
                }
                item => {
                    module.defined.extend(definition(&item));
                    module.visit_item(&item);
                }
            }
        }
        self.modules.insert(here.into(), module);
    }

    /// The full name of the module, or else the item, that `path` means in the module `here`.
    fn resolve(
        &self,
        here: &[String],
        path: &[String],
        module: bool,
        open: &mut Vec<Name>,
    ) -> Option<Name> {
        let (last, before) = path.split_last()?;
        let at = match before {
            [] => here.to_vec(),
            _ => self.resolve(here, before, true, open)?,
        };
        match last.as_str() {
            "crate" => module.then(Name::new),
            "self" => module.then_some(at),
            "super" => module.then_some(at.split_last()?.1.to_vec()),
            _ => self.look_up(&at, last, module, here, open),
        }
    }

    /// `open` holds the look-ups under way, since globs may import each other.
    fn look_up(
        &self,
        at: &[String],
        name: &str,
        module: bool,
        asker: &[String],
        open: &mut Vec<Name>,
    ) -> Option<Name> {
        let (scope, full) = (&self.modules[at], [at, &[name.to_owned()]].concat());
        let visible = |public: bool| public || asker.starts_with(at);
        let defined = scope.defined.get(name).is_some_and(|it| visible(*it));
        if (module && self.modules.contains_key(&full)) || (!module && defined) {
            return Some(full);
        }
        let key = [full, vec![module.to_string()]].concat();
        if open.contains(&key) {
            return None;
        }
        open.push(key);
        let used = |name: &str| -> Vec<&Name> {
            let used = scope.used.iter().filter(|it| it.0 == name && visible(it.2));
            used.map(|it| &it.1).collect()
        };
        let found = match &used(name)[..] {
            [] => used("*").iter().find_map(|glob| {
                let from = self.resolve(at, glob, true, open)?;
                self.look_up(&from, name, module, at, open)
            }),
            paths => paths
                .iter()
                .find_map(|it| self.resolve(at, it, module, open)),
        };
        open.pop();
        found
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut lists = attributes
        .iter()
        .filter_map(|it| it.meta.require_list().ok());
    lists.any(|it| it.path.is_ident("cfg") && it.tokens.to_string() == "test")
}

fn definition(item: &Item) -> Option<(String, bool)> {
    let (name, visibility) = match item {
        Item::Const(it) => (&it.ident, &it.vis),
        Item::Enum(it) => (&it.ident, &it.vis),
        Item::Fn(it) => (&it.sig.ident, &it.vis),
        Item::Static(it) => (&it.ident, &it.vis),
        Item::Struct(it) => (&it.ident, &it.vis),
        Item::Trait(it) => (&it.ident, &it.vis),
        Item::Type(it) => (&it.ident, &it.vis),
        // A call of a macro is taken to define the first name that it is given.
        Item::Macro(it) => {
            let first = it
                .mac
                .tokens
                .clone()
                .into_iter()
                .find(|it| matches!(it, TokenTree::Ident(_)));
            return Some((
                it.ident
                    .clone()
                    .map(TokenTree::Ident)
                    .or(first)?
                    .to_string(),
                true,
            ));
        }
        _ => return None,
    };
    Some((
        name.to_string(),
        !matches!(visibility, Visibility::Inherited),
    ))
}

impl Module {
    fn add_use(&mut self, tree: &UseTree, before: &[String], public: bool) {
        let with = |last: &syn::Ident| [before, &[last.to_string()]].concat();
        let (name, path) = match tree {
            UseTree::Path(it) => return self.add_use(&it.tree, &with(&it.ident), public),
            UseTree::Group(it) => {
                return it
                    .items
                    .iter()
                    .for_each(|it| self.add_use(it, before, public));
            }
            UseTree::Name(it) if it.ident == "self" => {
                (before[before.len() - 1].clone(), before.into())
            }
            UseTree::Name(it) => (it.ident.to_string(), with(&it.ident)),
            UseTree::Rename(it) => (it.rename.to_string(), with(&it.ident)),
            UseTree::Glob(_) => ("*".into(), before.into()),
        };
        self.named.extend((!public).then(|| path.clone()));
        self.used.push((name, path, public));
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if !is_for_tests(&item.attrs) {
            self.add_use(&item.tree, &[], !matches!(item.vis, Visibility::Inherited));
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.named.insert(
            path.segments
                .iter()
                .map(|it| it.ident.to_string())
                .collect(),
        );
        visit::visit_path(self, path);
    }

    /// The arguments of a macro have no grammar, so whatever looks like a path counts as one.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let (mut path, mut before) = (Name::new(), String::new());
        for token in tokens.clone() {
            match token {
                TokenTree::Punct(it) => {
                    before.push(it.as_char());
                    continue;
                }
                TokenTree::Ident(it) if before == "::" => path.push(it.to_string()),
                TokenTree::Ident(it) if before != "." => path = vec![it.to_string()],
                TokenTree::Group(it) => self.visit_token_stream(&it.stream()),
                _ => path.clear(),
            }
            before.clear();
            self.named.insert(path.clone());
        }
    }
}
