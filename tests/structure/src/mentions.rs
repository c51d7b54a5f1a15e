//! Walks a crate by its `mod` lines, and collects every path outside its tests.

use std::fs;
use std::path::{Path, PathBuf};

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Item, Visibility};

use crate::paths::{self, Strings};

/// A path as it is written.
pub(crate) struct Mention {
    pub path: Vec<String>,
    /// The module that has it. The root's is empty.
    pub module: Vec<String>,
    /// Within `src`.
    pub file: PathBuf,
}

pub(crate) fn in_crate(root_file: &Path) -> Vec<Mention> {
    let mut walker = Walker {
        src: root_file.parent().unwrap(),
        module: Vec::new(),
        file: root_file.file_name().unwrap().into(),
        mentions: Vec::new(),
    };
    for item in parse(root_file).items {
        let is_reexport = matches!(&item, Item::Use(line) if !matches!(line.vis, Visibility::Inherited));
        if !is_reexport {
            walker.visit_item(&item);
        }
    }
    walker.mentions
}

pub(crate) fn parse(file: &Path) -> syn::File {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("cannot read {}: {error}", file.display()));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("cannot parse {}: {error}", file.display()))
}

/// It goes by tokens, as each kind of node keeps its attributes in a field of its own.
pub(crate) fn is_for_tests(node: &impl ToTokens) -> bool {
    let tokens: Vec<_> = node.to_token_stream().into_iter().collect();
    let mut attributes = tokens.chunks_exact(2).take_while(|pair| pair[0].to_string() == "#");
    attributes.any(|pair| pair[1].to_string().replace(' ', "") == "[cfg(test)]")
}

struct Walker<'a> {
    src: &'a Path,
    module: Vec<String>,
    file: PathBuf,
    mentions: Vec<Mention>,
}

impl Walker<'_> {
    fn note(&mut self, paths: impl IntoIterator<Item = Vec<String>>) {
        for path in paths {
            self.mentions.push(Mention { path, module: self.module.clone(), file: self.file.clone() });
        }
    }

    fn visit_module_file(&mut self) {
        let dir: PathBuf = self.module.iter().collect();
        let file =
            if self.src.join(&dir).join("mod.rs").exists() { dir.join("mod.rs") } else { dir.with_extension("rs") };
        let syntax = parse(&self.src.join(&file));
        let outer = std::mem::replace(&mut self.file, file);
        self.visit_file(&syntax);
        self.file = outer;
    }
}

macro_rules! skip_tests {
    ($($method:ident: $node:ident),*) => {
        $(fn $method(&mut self, node: &syn::$node) {
            if !is_for_tests(node) {
                visit::$method(self, node);
            }
        })*
    };
}

impl Visit<'_> for Walker<'_> {
    skip_tests!(
        visit_item: Item,
        visit_impl_item: ImplItem,
        visit_trait_item: TraitItem,
        visit_field: Field,
        visit_field_value: FieldValue,
        visit_variant: Variant,
        visit_arm: Arm,
        visit_stmt: Stmt
    );

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        self.module.push(module.ident.to_string());
        match module.content {
            Some(_) => visit::visit_item_mod(self, module),
            None => self.visit_module_file(),
        }
        self.module.pop();
    }

    fn visit_use_tree(&mut self, tree: &syn::UseTree) {
        self.note(paths::imports(tree).into_iter().map(|import| import.path));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note([path.segments.iter().map(|segment| segment.ident.to_string()).collect()]);
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.note(paths::in_tokens(call.tokens.clone(), Strings::AreText));
    }

    fn visit_meta_list(&mut self, attribute: &syn::MetaList) {
        let strings = if attribute.path.is_ident("serde") { Strings::ArePaths } else { Strings::AreText };
        self.note(paths::in_tokens(attribute.tokens.clone(), strings));
    }

    /// `pub(in crate::a)` uses nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}
}
