//! The places where a value's type decides which bytes it becomes.
//!
//! Each file is planned with its own types. Where those differ at such a place, one value would be stored in two ways.

use std::ops::Range;

use hbulk_plan::Type;

use super::{Arg, Checker};
use crate::error::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeUse {
    /// Of the job's text, and the place within it.
    pub id: usize,
    pub span: Range<usize>,
    /// Tells the uses at one place apart.
    pub number: usize,
    /// What depends on the type, such as `to_bytes`.
    pub by: &'static str,
    pub type_name: String,
    /// The same for types that give the same bytes.
    pub form: String,
}

impl Checker<'_> {
    pub(super) fn note_to_bytes(&mut self, arg: &Arg, site: &Span) {
        let form = match self.ty(arg) {
            Type::Decimal(_, scale) => format!("scale {scale}"),
            ty if ty.is_bytes() => "bytes".into(),
            ty => ty.to_string(),
        };
        self.note_use("to_bytes", arg, site, form);
    }

    pub(super) fn note_hashed(&mut self, arg: &Arg, site: &Span) {
        let form = match self.ty(arg) {
            Type::Int(..=32) => "int".into(),
            Type::Decimal(precision, scale) => format!("scale {scale}, long {}", *precision <= 18),
            ty if ty.is_bytes() => "bytes".into(),
            ty => ty.to_string(),
        };
        self.note_use("the hash", arg, site, form);
    }

    /// `1`, `1.0` and `1.00` are three rows. Text is as its file spells it.
    pub(super) fn note_printed(&mut self, arg: &Arg) {
        let form = match self.ty(arg) {
            _ if !self.is_in_address || self.value(arg).is_some() => return,
            Type::Int(_) | Type::Decimal(_, 0) => "integer".into(),
            Type::Decimal(_, scale) => format!("scale {scale}"),
            Type::Float | Type::Double => "floating".into(),
            ty @ (Type::Date | Type::Timestamp | Type::Boolean) => ty.to_string(),
            _ => return,
        };
        self.note_use("its text", arg, &arg.span, form);
    }

    fn note_use(&mut self, by: &'static str, arg: &Arg, site: &Span, form: String) {
        let id = self.text_id;
        let earlier = self.uses.iter().rev().take_while(|it| it.id == id).filter(|it| it.by == by && it.span == *site);
        let number = earlier.count();
        self.uses.push(TypeUse { id, span: site.clone(), number, by, type_name: self.ty(arg).to_string(), form });
    }
}
