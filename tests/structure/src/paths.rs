//! The paths in the two places where `syn` does not give them whole: `use` trees, and the tokens of macros and attributes.

use proc_macro2::{Spacing, TokenStream, TokenTree};
use syn::UseTree;

pub(crate) struct Import {
    /// That of a glob ends in `*`.
    pub path: Vec<String>,
    pub name: String,
}

pub(crate) fn imports(tree: &UseTree) -> Vec<Import> {
    match tree {
        UseTree::Name(leaf) => vec![Import { path: vec![leaf.ident.to_string()], name: leaf.ident.to_string() }],
        UseTree::Rename(leaf) => vec![Import { path: vec![leaf.ident.to_string()], name: leaf.rename.to_string() }],
        UseTree::Glob(_) => vec![Import { path: vec!["*".into()], name: "*".into() }],
        UseTree::Group(group) => group.items.iter().flat_map(imports).collect(),
        UseTree::Path(branch) => {
            let mut below = imports(&branch.tree);
            for import in &mut below {
                import.path.insert(0, branch.ident.to_string());
            }
            below
        }
    }
}

/// Whether a string may spell a path, as in `#[serde(with = "crate::printable")]`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strings {
    AreText,
    ArePaths,
}

/// A lone name counts as a path too.
pub(crate) fn in_tokens(tokens: TokenStream, strings: Strings) -> Vec<Vec<String>> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut paths: Vec<Vec<String>> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let found = match token {
            TokenTree::Ident(name) => vec![vec![name.to_string()]],
            TokenTree::Group(group) => in_tokens(group.stream(), strings),
            TokenTree::Literal(literal) if strings == Strings::ArePaths => {
                let code = literal.to_string().trim_matches('"').parse().unwrap_or_default();
                in_tokens(code, Strings::AreText)
            }
            _ => continue,
        };
        let start = if continues_a_path(&tokens[..index]) { paths.pop() } else { None };
        let start = start.unwrap_or_default();
        paths.extend(found.into_iter().map(|rest| [start.clone(), rest].concat()));
    }
    paths
}

fn continues_a_path(before: &[TokenTree]) -> bool {
    let [.., TokenTree::Ident(_), TokenTree::Punct(first), TokenTree::Punct(second)] = before else { return false };
    first.as_char() == ':' && first.spacing() == Spacing::Joint && second.as_char() == ':'
}
