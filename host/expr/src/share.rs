//! Finds the calls that a plan would compute more than once for a record.

use std::collections::HashMap;

use hbulk_plan::{Call, Expr, Id, Node, Plan, Qualifier, Row, SpreadOf};

/// Gives such calls their numbers. They stay apart, so that each keeps its own text for the reason of a reject.
pub(crate) fn share_repeated_calls(plan: &mut Plan) {
    let firsts = first_of_each_kind(&plan.nodes);
    let mut uses = vec![0_usize; plan.nodes.len()];
    roots(plan).into_iter().for_each(|root| uses[firsts[root]] += 1);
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

fn roots(plan: &Plan) -> Vec<Id> {
    let mut roots = vec![plan.explode.as_ref().map(|explode| explode.of), plan.filter];
    match &plan.row {
        Row::Phoenix(row) => roots.extend(&row.values),
        Row::Plain(row) => {
            roots.extend([Some(row.key), row.timestamp, row.delete, row.ttl]);
            for cell in &row.cells {
                let qualifier = if let Qualifier::Computed { bytes, .. } = cell.qualifier { Some(bytes) } else { None };
                roots.extend([cell.computed_family, qualifier, Some(cell.value)]);
            }
            roots.extend(row.spreads.iter().map(|spread| match spread.of {
                SpreadOf::Json { value, .. } => Some(value),
                SpreadOf::Members(_) => None,
            }));
        }
    }
    roots.into_iter().flatten().collect()
}
