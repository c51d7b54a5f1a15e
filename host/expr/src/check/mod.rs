//! The type checker. It turns syntax into the nodes of a plan, with every cast spelt out and constants folded.

mod arithmetic;
mod call;
mod convert;
mod fields;
mod items;
mod phoenix;
mod roles;
mod rules;
mod uses;

use std::collections::{HashMap, HashSet};

pub(crate) use fields::Input;
use hbulk_plan::{Call, Constant, Expr, Id, Logic, Node, Op, Time, Type, Zone};
use items::Items;
pub(crate) use roles::Role;
pub use uses::TypeUse;

use crate::Step;
use crate::error::{Error, Result, Span, shortened};
use crate::syntax::{Ast, Kind, Parser};
use crate::tools::Tools;

/// Some functions use an argument twice, so nesting them doubles the work each time.
const MAX_STEPS: usize = 200_000;
const MAX_TYPE_DEPTH: usize = 16;

/// A checked expression, and where the job has it.
#[derive(Clone, Debug)]
pub(crate) struct Arg {
    id: Id,
    span: Span,
}

/// The parameters of a function that is defined in SQL, and the call that is being expanded.
struct Scope<'s> {
    bound: &'s [(&'s str, Arg)],
    site: &'s Span,
}

pub(crate) struct Checker<'a> {
    /// `None` in the dry run, where the type of a field, and of all that depends on one, is unknown.
    input: Option<Input<'a>>,
    /// Once the job's `explode` has been checked.
    items: Option<Items<'a>>,
    zone: &'a Zone,
    known_tools: &'a Tools,
    new_tools: Tools,
    /// The job's text that spans point into.
    text: &'a str,
    text_id: usize,
    /// Within a row key or a qualifier.
    is_in_address: bool,
    uses: Vec<TypeUse>,
    /// Of the values in the role `Typed`.
    types: Vec<crate::Type>,
    nodes: Vec<Node>,
    /// For each node, the most nodes that evaluating it visits.
    steps: Vec<usize>,
    /// Constants that are written out, and not folded.
    literals: HashSet<Id>,
    /// String literals that read differently as a regular expression.
    regex_spellings: HashMap<Id, String>,
    /// The last key of each path, which `struct` names its fields after.
    path_names: HashMap<Id, String>,
    /// Within the body of a `try_` function.
    lenient: bool,
    /// Within the argument of `try`, where a constant may fail.
    guarded: bool,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(input: Option<Input<'a>>, zone: &'a Zone, known_tools: &'a Tools) -> Checker<'a> {
        Checker {
            input,
            items: None,
            zone,
            known_tools,
            new_tools: Tools::new(),
            text: "",
            text_id: 0,
            is_in_address: false,
            uses: Vec::new(),
            types: Vec::new(),
            nodes: Vec::new(),
            steps: Vec::new(),
            literals: HashSet::new(),
            regex_spellings: HashMap::new(),
            path_names: HashMap::new(),
            lenient: false,
            guarded: false,
        }
    }

    pub(crate) fn input(&self) -> Option<Input<'a>> {
        self.input
    }

    pub(crate) fn into_findings(self) -> (Vec<TypeUse>, Vec<crate::Type>) {
        (self.uses, self.types)
    }

    pub(crate) fn into_tools(self) -> Tools {
        self.new_tools
    }

    /// The nodes, and the zone's rules if any node can need them, or if the row `reads_times`.
    pub(crate) fn finish(&mut self, reads_times: bool) -> (Vec<Node>, Zone) {
        let zoned =
            |node: &Node| node.ty == Type::Timestamp || matches!(node.expr, Expr::Call(Call { op: Op::Time(_), .. }));
        let zone = if reads_times || self.nodes.iter().any(|node| zoned(node) || node.ty.is_nested()) {
            self.zone.clone()
        } else {
            Zone::default()
        };
        (std::mem::take(&mut self.nodes), zone)
    }

    fn check(&mut self, ast: &Ast, scope: Option<&Scope>) -> Result<Arg> {
        let span = scope.map_or(&ast.span, |scope| scope.site);
        match &ast.kind {
            Kind::Literal(node) => {
                self.literals.insert(self.nodes.len());
                Ok(self.leaf(Node::clone(node), span))
            }
            Kind::Text(text) => {
                let arg = self.constant(Type::Text, Constant::Bytes(text.value.clone().into()), span);
                self.regex_spellings.extend((text.as_regex != text.value).then(|| (arg.id, text.as_regex.clone())));
                Ok(arg)
            }
            Kind::Path(steps) => match (scope, &steps[..]) {
                (Some(scope), [Step::Key(name)]) => {
                    Ok(scope.bound.iter().find(|bound| bound.0 == name).expect("a body names its parameters").1.clone())
                }
                _ => {
                    let arg = self.path(steps, span)?;
                    if let Some(Step::Key(name)) = steps.last() {
                        self.path_names.insert(arg.id, name.clone());
                    }
                    Ok(arg)
                }
            },
            Kind::Cast { value, to, lenient } => {
                let value = self.check(value, scope)?;
                self.cast(&value, to, *lenient, span)
            }
            Kind::Call { name, args } => {
                let function = call::find(name, scope.is_some(), span)?;
                let guarded = self.guarded;
                self.guarded |= name == "try";
                let mut checked = Vec::with_capacity(args.len());
                for arg in args {
                    checked.push(self.check(arg, scope)?);
                }
                self.guarded = guarded;
                self.call(name, function, checked, span)
            }
        }
    }

    /// Checks SQL of our own, in which names stand for the arguments of the call at `site`.
    fn expand(&mut self, sql: &str, bound: &[(&str, Arg)], site: &Span) -> Result<Arg> {
        let body = Parser::whole(sql).expect("a body is well-formed");
        Ok(Arg { span: site.clone(), ..self.check(&body, Some(&Scope { bound, site }))? })
    }

    fn ty(&self, arg: &Arg) -> &Type {
        &self.nodes[arg.id].ty
    }

    fn value(&self, arg: &Arg) -> Option<&Constant> {
        if let Expr::Constant(constant) = &self.nodes[arg.id].expr { Some(constant) } else { None }
    }

    pub(crate) fn constant_bytes(&self, id: Id) -> Option<&[u8]> {
        if let Expr::Constant(Constant::Bytes(bytes)) = &self.nodes[id].expr { Some(bytes) } else { None }
    }

    /// `what` names the argument in the error.
    fn constant_text(&self, arg: &Arg, what: &str) -> Result<String> {
        let text = self.constant_bytes(arg.id).and_then(|bytes| String::from_utf8(bytes.to_vec()).ok());
        text.ok_or_else(|| Error::at(&arg.span, format!("{what} must be a constant string, in 'quotes'")))
    }

    fn is_unknown(&self, arg: &Arg) -> bool {
        self.input.is_none() && matches!(self.nodes[arg.id].expr, Expr::Field(_))
    }

    fn unknown(&mut self, span: &Span) -> Arg {
        self.leaf(Node { ty: Type::Null, expr: Expr::Field(0) }, span)
    }

    fn constant(&mut self, ty: Type, constant: Constant, span: &Span) -> Arg {
        self.leaf(Node { ty, expr: Expr::Constant(constant) }, span)
    }

    fn leaf(&mut self, node: Node, span: &Span) -> Arg {
        self.nodes.push(node);
        self.steps.push(1);
        Arg { id: self.nodes.len() - 1, span: span.clone() }
    }

    /// Adds a call whose arguments have the types that `op` takes.
    fn emit(&mut self, op: Op, args: &[Arg], ty: Type, site: &Span) -> Result<Arg> {
        self.emit_call(op, args, ty, self.lenient && op != Op::Cast, site)
    }

    fn emit_call(&mut self, op: Op, args: &[Arg], ty: Type, lenient: bool, site: &Span) -> Result<Arg> {
        if args.iter().any(|arg| self.is_unknown(arg)) {
            return Ok(self.unknown(site));
        }
        let steps = args.iter().fold(1, |sum: usize, arg| sum.saturating_add(self.steps[arg.id]));
        if steps > MAX_STEPS {
            return Err(Error::at(site, format!("the expression takes more than {MAX_STEPS} steps for each record")));
        }
        if depth(&ty) > MAX_TYPE_DEPTH {
            return Err(Error::at(site, format!("the value is nested more than {MAX_TYPE_DEPTH} levels deep")));
        }
        let written = shortened(self.text.get(site.clone()).unwrap_or_default());
        let call = |args: Vec<Id>| Expr::Call(Call { op, args, lenient, shared: None, written: written.clone() });
        if !matches!(op, Op::Logic(Logic::Raise) | Op::Time(Time::Now))
            && args.iter().all(|arg| self.value(arg).is_some())
        {
            let mut nodes: Vec<Node> = args.iter().map(|arg| self.nodes[arg.id].clone()).collect();
            nodes.push(Node { ty: ty.clone(), expr: call((0..args.len()).collect()) });
            match hbulk_sql::fold(nodes, self.zone) {
                Ok(Some(constant)) => return Ok(self.constant(ty, constant, site)),
                Err(reason) if !self.guarded => return Err(Error::at(site, reason)),
                _ => {}
            }
        }
        let arg = self.leaf(Node { ty, expr: call(args.iter().map(|arg| arg.id).collect()) }, site);
        self.steps[arg.id] = steps;
        Ok(arg)
    }
}

fn depth(ty: &Type) -> usize {
    match ty {
        Type::Array(item) => 1 + depth(item),
        Type::Map(key, value) => 1 + depth(key).max(depth(value)),
        Type::Struct(fields) => 1 + fields.iter().map(|(_, ty)| depth(ty)).max().unwrap_or(0),
        _ => 0,
    }
}
