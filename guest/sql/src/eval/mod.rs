//! Walks a plan's expressions for one record. The host bounds their depth.

mod logic;

use std::cell::Cell;

use hbulk_plan::{Call, Constant, Id, Node, Op, Type, Zone};
use hbulk_sdk::{Field, Record, Reject};

use crate::args::Args;
use crate::calendar::{Layout, to_instant};
use crate::current::Current;
use crate::decimal::Decimal;
use crate::error::{Opened, Result, within};
use crate::excerpt::quoted;
use crate::memory::Memory;
use crate::step::{Action, Step};
use crate::value::Value;
use crate::{cast, codec, compare, json, list, math, regex, text, time};

/// A larger constant would only make every plan larger.
const MAX_FOLDED_BYTES: usize = 4096;

pub(crate) struct Evaluator<'a> {
    pub(crate) steps: &'a [Step],
    pub(crate) zone: &'a Zone,
    /// The job's timestamp, in milliseconds.
    pub(crate) now: i64,
    pub(crate) memory: &'a Memory,
    /// By [`Call::shared`], what has been computed for this record.
    pub(crate) shared: &'a [Cell<Option<Value<'a>>>],
    /// There is none when constants are folded.
    pub(crate) record: Option<Record<'a>>,
    pub(crate) item: &'a Current<'a>,
}

impl<'a> Evaluator<'a> {
    #[inline(always)]
    pub(crate) fn value(&self, id: Id) -> Result<Value<'a>> {
        let mut value = Value::Null;
        self.put(id, &mut value)?;
        Ok(value.moved())
    }

    /// Writes over a NULL. A value is built where it is needed, because moving it costs as much as most functions.
    #[inline(always)]
    pub(crate) fn put(&self, id: Id, slot: &mut Value<'a>) -> Result<()> {
        let step = &self.steps[id];
        match &step.action {
            Action::Copy(field) => *slot = self.field(*field).map_or(Value::Null, Value::Bytes),
            Action::Fixed(value) => *slot = *value,
            Action::Bytes(bytes) => *slot = Value::Bytes(bytes),
            Action::Tool(_) | Action::Matcher(_) | Action::Pattern(..) => *slot = Value::Tool,
            Action::Item(part) => *slot = self.item.part(*part),
            Action::Decode(field) => return self.field(*field).map_or(Ok(()), |bytes| decode(bytes, &step.ty, slot)),
            Action::Call(call) | Action::Parse(call, ..)
                if let Some(known) = call.shared.and_then(|number| self.shared[number].get()) =>
            {
                *slot = known
            }
            Action::Call(call) => {
                self.call(call, &step.ty, slot)?;
                self.share(call, slot);
            }
            Action::Parse(call, field, layout) => {
                match self.parse(*field, layout) {
                    Some(instant) => *slot = Value::Int(instant),
                    None => self.call(call, &step.ty, slot)?,
                }
                self.share(call, slot);
            }
        }
        Ok(())
    }

    /// `place` is where the job has the expression, for the reason of a reject.
    #[inline(never)]
    pub(crate) fn setting(&self, id: Id, place: &str) -> Result<Value<'a>> {
        self.value(id).map_err(|reject| within(place, reject))
    }

    #[inline(always)]
    pub(crate) fn field(&self, field: Field) -> Option<&'a [u8]> {
        self.record.as_ref()?.bytes(field)
    }

    #[inline(always)]
    fn share(&self, call: &Call, value: &Value<'a>) {
        if let Some(number) = call.shared {
            self.shared[number].set(Some(value.moved()));
        }
    }

    #[inline(never)]
    fn parse(&self, field: Field, layout: &Layout) -> Option<i64> {
        Some(to_instant(self.zone, layout.read(self.field(field)?)?, None))
            .filter(|&instant| time::is_in_range(instant))
    }

    #[inline(never)]
    fn call(&self, call: &'a Call, ty: &'a Type, slot: &mut Value<'a>) -> Result<()> {
        if let Op::Logic(op) = call.op {
            *slot = logic::apply(op, call, self)?.moved();
            return Ok(());
        }
        let mut few = [Value::Null; 4];
        let values = match few.get_mut(..call.args.len()) {
            Some(values) => values,
            None => self.memory.values(call.args.len())?,
        };
        for (value, &id) in values.iter_mut().zip(&call.args) {
            self.put(id, value)?;
            if value.is_null() && !call.op.sees_nulls() {
                return Ok(());
            }
        }
        let args = Args { values, ty, call, steps: self.steps, memory: self.memory, zone: self.zone };
        let result = match call.op {
            Op::Cast => cast::apply(&args),
            Op::Compare(op) => Ok(compare::apply(op, values)),
            Op::Math(op) => math::apply(op, &args),
            Op::Round(mode) => math::round(mode, &args),
            Op::Real(op) => math::real(op, &args),
            Op::Text(op) => text::apply(op, &args),
            Op::Regex(op) => regex::apply(op, &args),
            Op::Codec(op) => codec::apply(op, &args),
            Op::Time(op) => time::apply(op, &args, self.now),
            Op::List(op) => list::apply(op, &args),
            Op::Json(op) => json::apply(op, &args),
            Op::Logic(_) => unreachable!("handled above"),
        };
        match result {
            Ok(ref value) => *slot = value.moved(),
            Err(_) if call.lenient => {}
            Err(reject) => return Err(blame(call, &reject.0)),
        }
        Ok(())
    }
}

#[cold]
fn blame(call: &Call, problem: &str) -> Reject {
    Reject(format!("{}: {problem}", call.written))
}

/// `None` if the host has sent no such value.
#[inline(always)]
fn decoded(bytes: &[u8], ty: &Type) -> Option<Value<'static>> {
    match ty {
        Type::Boolean => bytes.first().map(|&byte| Value::Bool(byte != 0)),
        Type::Float => bytes.try_into().ok().map(|bytes| Value::Float(f32::from_le_bytes(bytes).into())),
        Type::Double => bytes.try_into().ok().map(|bytes| Value::Float(f64::from_le_bytes(bytes))),
        Type::Decimal(_, scale) => Decimal::parse_to(bytes, *scale).map(Value::Decimal),
        _ => decoded_int(bytes).map(Value::Int),
    }
}

#[inline(always)]
pub(crate) fn decoded_int(bytes: &[u8]) -> Option<i64> {
    match *bytes {
        [a, b, c, d] => Some(i32::from_le_bytes([a, b, c, d]).into()),
        [a] => Some(i64::from(a as i8)),
        [a, b] => Some(i16::from_le_bytes([a, b]).into()),
        _ => bytes.try_into().ok().map(i64::from_le_bytes),
    }
}

#[inline(never)]
fn decode(bytes: &[u8], ty: &Type, slot: &mut Value) -> Result<()> {
    *slot = decoded(bytes, ty).ok_or_else(|| format!("a field of type {ty} holds {}", quoted(bytes)))?;
    Ok(())
}

/// Evaluates the last of `nodes`, which read no field. A value that is nested or large gives `None`.
///
/// The host folds constants with this, so that a bad one is an error in the job rather than in every record.
pub fn fold(nodes: Vec<Node>, zone: &Zone) -> Opened<Option<Constant>> {
    let mut no_field = |_| Err("a constant cannot read a field".to_owned());
    let steps = Step::all(nodes, &mut no_field)?;
    let Some(last) = steps.len().checked_sub(1) else { return Ok(None) };
    let memory = Memory::default();
    let evaluator =
        Evaluator { steps: &steps, zone, now: 0, memory: &memory, shared: &[], record: None, item: &Current::NONE };
    Ok(match evaluator.value(last).map_err(|reject| reject.0)? {
        Value::Null => Some(Constant::Null),
        Value::Bool(value) => Some(Constant::Bool(value)),
        Value::Int(value) => Some(Constant::Int(value)),
        Value::Float(value) => Some(Constant::Float(value.to_bits())),
        Value::Decimal(value) => Some(Constant::Decimal(value.units, value.scale)),
        Value::Bytes(bytes) if bytes.len() <= MAX_FOLDED_BYTES => Some(Constant::Bytes(bytes.to_vec())),
        Value::Bytes(_) | Value::List(_) | Value::Tool => None,
    })
}
