//! Finds the calls that a plan would compute more than once for a record.

use std::collections::HashMap;

use hbulk_plan::{Call, Expr, Id, Node, Plan, Qualifier, SpreadOf};

/// Gives such calls their numbers. They stay apart, so that each keeps its own text for the reason of a reject.
pub(crate) fn share_repeated_calls(plan: &mut Plan) {
    let firsts = first_of_each_kind(&plan.nodes);
    let mut uses = vec![0_usize; plan.nodes.len()];
    roots(plan).for_each(|root| uses[firsts[root]] += 1);
    for id in (0..plan.nodes.len()).rev() {
        if let Expr::Call(call) = &plan.nodes[id].expr
            && uses[id] > 0
        {
            call.args.iter().for_each(|&arg| uses[firsts[arg]] += 1);
        }
    }
    let mut numbers = HashMap::new();
    for (node, first) in plan.nodes.iter_mut().zip(firsts) {
        if let Expr::Call(call) = &mut node.expr
            && uses[first] > 1
        {
            let next = numbers.len();
            call.shared = Some(*numbers.entry(first).or_insert(next));
        }
    }
    plan.shared_values = numbers.len();
}

/// For each node, the first that always has the same value.
fn first_of_each_kind(nodes: &[Node]) -> Vec<Id> {
    let mut known = HashMap::new();
    let mut firsts: Vec<Id> = Vec::with_capacity(nodes.len());
    for (id, Node { ty, expr }) in nodes.iter().enumerate() {
        let meaning = match expr {
            Expr::Call(Call { op, args, lenient, .. }) => {
                serde_json::to_string(&(ty, op, lenient, Vec::from_iter(args.iter().map(|&arg| firsts[arg]))))
            }
            leaf => serde_json::to_string(&(ty, leaf)),
        };
        firsts.push(*known.entry(meaning.expect("a plan has no map and no float")).or_insert(id));
    }
    firsts
}

fn roots(plan: &Plan) -> impl Iterator<Item = Id> {
    let settings = [
        plan.explode.as_ref().map(|explode| explode.of),
        plan.filter,
        Some(plan.key),
        plan.timestamp,
        plan.delete,
        plan.ttl,
    ];
    let qualifiers = plan.cells.iter().map(|cell| match cell.qualifier {
        Qualifier::Computed { bytes, .. } => Some(bytes),
        Qualifier::Fixed(_) => None,
    });
    let spreads = plan.spreads.iter().map(|spread| match spread.of {
        SpreadOf::Json { value, .. } => Some(value),
        SpreadOf::Members(_) => None,
    });
    let families = plan.cells.iter().map(|cell| cell.computed_family);
    settings
        .into_iter()
        .chain(families)
        .chain(qualifiers)
        .chain(spreads)
        .flatten()
        .chain(plan.cells.iter().map(|cell| cell.value))
}
