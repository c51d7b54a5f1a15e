//! An expression whose bytes are stored: a key, a qualifier or a value.
//!
//! Most end in calls that only join values or spell them. Those are taken apart into pieces, which write straight into one
//! buffer. Such a call fails only if its result is too large, and the evaluator then gets the whole expression, to word that.

use hbulk_plan::{Codec, Id, Op, Part, Text, Time, Type};
use hbulk_sdk::Field;
use hbulk_wire::{append, append_start};

use crate::calendar::{Layout, write_date, write_formatted};
use crate::codec::{write_as_java, write_java_int};
use crate::error::Result;
use crate::eval::{Evaluator, decoded_int};
use crate::hash::double_bits;
use crate::memory::{is_too_large, write_int};
use crate::show;
use crate::step::{Action, Step};
use crate::value::Value;

#[derive(Debug)]
pub(crate) struct Stored {
    root: Id,
    pieces: Vec<Piece>,
}

#[derive(Debug)]
#[repr(u8)]
enum Piece {
    Constant(Vec<u8>),
    Field(Field),
    /// `to_bytes` of an integer field, at this many bits, which a cast may have made more than the field has.
    JavaInteger(Field, u8),
    /// `to_bytes` of a double field.
    Double(Field),
    /// Fields, cast to text.
    Integer(Field),
    Date(Field),
    /// Of any value: its bytes, its cast to text, `to_bytes`, and `date_format`.
    Bytes(Id),
    Text(Id),
    Java(Id),
    Formatted(Id, Vec<Part>, Option<Layout>),
}

impl Stored {
    pub(crate) fn new(root: Id, steps: &[Step]) -> Stored {
        let mut pieces = Vec::new();
        take_apart(root, steps, &mut pieces);
        Stored { root, pieces }
    }

    /// `None` for NULL.
    #[inline(always)]
    pub(crate) fn bytes<'a: 'b, 'b>(
        &self,
        evaluator: &Evaluator<'a>,
        buffer: &'b mut Vec<u8>,
    ) -> Result<Option<&'b [u8]>> {
        match self.pieces[..] {
            [Piece::Field(field)] => Ok(evaluator.field(field)),
            _ => self.computed(evaluator, buffer),
        }
    }

    #[inline(never)]
    fn computed<'b>(&self, evaluator: &Evaluator, buffer: &'b mut Vec<u8>) -> Result<Option<&'b [u8]>> {
        buffer.clear();
        Ok(self.write(evaluator, buffer)?.then_some(buffer))
    }

    /// Returns false for NULL, and may then have written a part.
    #[inline(always)]
    pub(crate) fn write(&self, evaluator: &Evaluator, out: &mut Vec<u8>) -> Result<bool> {
        let start = out.len();
        for piece in &self.pieces {
            if !piece.write(evaluator, out)? {
                return Ok(false);
            }
            if is_too_large(out.len() - start) {
                return self.write_evaluated(evaluator, out, start);
            }
        }
        Ok(true)
    }

    #[cold]
    fn write_evaluated(&self, evaluator: &Evaluator, out: &mut Vec<u8>, start: usize) -> Result<bool> {
        out.truncate(start);
        Piece::Bytes(self.root).write_value(self.root, evaluator, out)
    }
}

fn take_apart(id: Id, steps: &[Step], pieces: &mut Vec<Piece>) {
    let piece = match &steps[id].action {
        Action::Bytes(bytes) => Piece::Constant(bytes.clone()),
        Action::Copy(field) => Piece::Field(*field),
        Action::Call(call) if call.op == Op::Text(Text::Concat) && call.shared.is_none() => {
            return call.args.iter().for_each(|&arg| take_apart(arg, steps, pieces));
        }
        Action::Call(call) if let Some(&first) = call.args.first() => {
            match (call.op, &steps[first].action, &steps[first].ty) {
                (_, _, ty) if ty.is_nested() || !steps[id].ty.is_bytes() => Piece::Bytes(id),
                (Op::Cast | Op::Codec(Codec::ToBytes), _, ty) if ty.is_bytes() => {
                    return take_apart(first, steps, pieces);
                }
                (Op::Cast, &Action::Decode(field), Type::Int(_)) => Piece::Integer(field),
                (Op::Cast, &Action::Decode(field), Type::Date) => Piece::Date(field),
                (Op::Cast, ..) => Piece::Text(first),
                (Op::Codec(Codec::ToBytes), &Action::Decode(field), &Type::Int(bits)) => {
                    Piece::JavaInteger(field, bits)
                }
                (Op::Codec(Codec::ToBytes), &Action::Decode(field), Type::Double) => Piece::Double(field),
                (Op::Codec(Codec::ToBytes), ..) => Piece::Java(first),
                (Op::Time(Time::Format), ..) if let Action::Pattern(parts, layout) = &steps[call.args[1]].action => {
                    Piece::Formatted(first, parts.clone(), *layout)
                }
                _ => Piece::Bytes(id),
            }
        }
        _ => Piece::Bytes(id),
    };
    pieces.push(piece);
}

impl Piece {
    /// Returns false for NULL.
    #[inline(always)]
    fn write(&self, evaluator: &Evaluator, out: &mut Vec<u8>) -> Result<bool> {
        let field = match *self {
            Piece::Field(field)
            | Piece::JavaInteger(field, _)
            | Piece::Double(field)
            | Piece::Integer(field)
            | Piece::Date(field) => field,
            Piece::Constant(ref bytes) => {
                append(out, bytes);
                return Ok(true);
            }
            Piece::Bytes(id) | Piece::Text(id) | Piece::Java(id) | Piece::Formatted(id, ..) => {
                return self.write_value(id, evaluator, out);
            }
        };
        let Some(bytes) = evaluator.field(field) else { return Ok(false) };
        match (self, bytes.try_into().map(u64::from_le_bytes)) {
            (&Piece::JavaInteger(_, bits), _) => {
                decoded_int(bytes).into_iter().for_each(|number| write_java_int(out, number, bits))
            }
            (Piece::Double(_), Ok(bits)) => append_start(out, &double_bits(f64::from_bits(bits)).to_be_bytes(), 8),
            (Piece::Integer(_), _) => decoded_int(bytes).into_iter().for_each(|number| write_int(out, number)),
            (Piece::Date(_), _) => decoded_int(bytes).into_iter().for_each(|days| write_date(out, days)),
            _ => append(out, bytes),
        }
        Ok(true)
    }

    #[inline(never)]
    fn write_value(&self, id: Id, evaluator: &Evaluator, out: &mut Vec<u8>) -> Result<bool> {
        let mut value = Value::Null;
        evaluator.put(id, &mut value)?;
        let ty = &evaluator.steps[id].ty;
        match self {
            _ if value.is_null() => return Ok(false),
            Piece::Text(_) => show::write(out, value, ty, evaluator.zone)?,
            Piece::Java(_) => write_as_java(out, &value, ty),
            Piece::Formatted(_, parts, layout) => {
                write_formatted(out, value.int(), evaluator.zone, parts, layout.as_ref())
            }
            _ => append(out, value.bytes()),
        }
        Ok(true)
    }
}
