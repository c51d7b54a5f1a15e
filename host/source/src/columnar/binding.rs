//! Which column each of the job's names means, in files whose columns have changed over time.

use std::collections::HashSet;

use arrow::datatypes::{DataType, Field as Column, Fields, SchemaRef};
use hbulk_base::{Error, Result};
use hbulk_expr::{Field, Path, Step, Type};

use super::values::type_of;
use crate::input::Input;
use crate::projection::{is_added, spelt_in_path};
use crate::sightings::no_such_field;
use crate::split::{KnownColumns, Split};

/// One for each column, in order, and then those that are NULL here because the file lacks them. `given` are the job's.
pub(crate) fn fields_of(
    input: &Input,
    split: &Split,
    schema: &SchemaRef,
    given: Option<&[String]>,
) -> Result<Vec<Field>> {
    let columns = schema.fields();
    let names = match given {
        Some(given) => named_by(given, input, split, columns)?,
        None => columns.iter().map(|column| input.spell(column.name().trim())).collect(),
    };
    let mut seen = HashSet::new();
    if let Some(name) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
        return Err(Error::job(format!("{split}: two columns are named `{name}`"))
            .help("name all columns with fields in [input]"));
    }
    let known_type = |name: &str| split.columns.as_ref()?.types.get(&name.to_lowercase()).copied();
    let field = |(index, name): (usize, String)| {
        // pandas gives a column no type if it has only NULLs.
        let own = columns.get(index).filter(|column| !column.data_type().is_null());
        let ty = own.map(|column| type_of(column)).or_else(|| known_type(&name)).unwrap_or(Type::Text);
        Field { name, ty, starred: true }
    };
    let mut fields: Vec<Field> = names.into_iter().enumerate().map(field).collect();
    for path in input.demand.paths() {
        let in_other_files = [path.name.as_str(), root_of(path)].into_iter().find_map(|it| Some((it, known_type(it)?)));
        if let Some((name, ty)) = in_other_files
            && !is_from_place(name, split)
            && seen.insert(name.to_lowercase())
        {
            fields.push(Field { name: name.into(), ty, starred: false });
        }
    }
    Ok(fields)
}

/// Columns that have the job's names keep them, wherever they stand. Else the names go by position.
fn named_by(given: &[String], input: &Input, split: &Split, columns: &Fields) -> Result<Vec<String>> {
    let own: Vec<&str> = columns.iter().map(|column| column.name().trim()).collect();
    let places: std::collections::HashMap<_, _> = given.iter().map(|name| name.to_lowercase()).zip(0..).collect();
    let among_given: Vec<Option<usize>> = own.iter().map(|name| places.get(&name.to_lowercase()).copied()).collect();
    let shared: HashSet<usize> = among_given.iter().flatten().copied().collect();
    let count = among_given.iter().flatten().count();
    let is_lacking = |name: &&String| !is_from_place(name, split);

    if count == shared.len() && (count == own.len() || count == given.len()) {
        let names =
            own.iter().zip(&among_given).map(|(own, at)| at.map_or_else(|| input.spell(own), |at| given[at].clone()));
        let others = given.iter().enumerate().filter(|(at, _)| !shared.contains(at)).map(|(_, name)| name);
        return Ok(names.chain(others.filter(is_lacking).cloned()).collect());
    }
    let moved = among_given.iter().enumerate().find_map(|(index, at)| Some((index, at.filter(|&at| at != index)?)));
    if let Some((index, at)) = moved.filter(|_| count == shared.len()) {
        let name = &given[at];
        return Err(Error::job(format!(
            "{split} has `{name}` as column {}, and the job's fields as {}",
            index + 1,
            at + 1
        ))
        .help(format!("its columns are {}", hbulk_base::excerpt(own.join(", ").as_bytes())))
        .help("remove fields from [input] and use these names, or give names that the file does not have"));
    }
    // Hive adds columns only at the end, and did not always write their names.
    let is_hives = own.iter().enumerate().all(|(index, name)| *name == format!("_col{index}"));
    if own.len() > given.len() || (own.len() < given.len() && !is_hives) {
        return Err(Error::job(format!("{split} has {} columns, and the job's fields are {}", own.len(), given.len())));
    }
    let (present, others) = given.split_at(own.len());
    Ok(present.iter().chain(others.iter().filter(is_lacking)).cloned().collect())
}

fn is_from_place(name: &str, split: &Split) -> bool {
    is_added(name, split) || spelt_in_path(name, split).is_some()
}

pub(super) fn root_of(path: &Path) -> &str {
    if let Some(Step::Key(root)) = path.steps.first() { root } else { &path.name }
}

/// The column in which `path` starts, and the steps within it.
fn column_of<'a>(path: &'a Path, fields: &[Field]) -> Option<(usize, &'a [Step])> {
    let named = |name: &str| fields.iter().position(|field| field.name.to_lowercase() == name.to_lowercase());
    named(&path.name).map(|index| (index, &[][..])).or_else(|| Some((named(root_of(path))?, &path.steps[1..])))
}

/// A misspelt member of a struct would otherwise be NULL in every record. `in_items` is one of the path's own.
pub(super) fn check_path(
    path: &Path,
    in_items: Option<&Path>,
    split: &Split,
    schema: &SchemaRef,
    fields: &[Field],
) -> Result<()> {
    let Some((index, steps)) = column_of(path, fields) else { return Ok(()) };
    let Some(column) = schema.fields().get(index) else { return Ok(()) };
    let message = || format!("{split} has no field `{}`", in_items.unwrap_or(path).name);
    match (follow(column, steps, &message)?.and_then(item_of), in_items) {
        (Some(item), Some(inner)) if item.data_type().is_nested() => follow(item, &inner.steps, &message).map(drop),
        (Some(item), Some(_)) if !item.data_type().is_null() => {
            Err(Error::job(message()).help(format!("the items of `{}` are single values", path.name)))
        }
        _ => Ok(()),
    }
}

/// The items of a list, or the values of a map.
fn item_of(column: &Column) -> Option<&Column> {
    match column.data_type() {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => Some(item),
        DataType::Map(entries, _) if let DataType::Struct(parts) = entries.data_type() => {
            parts.last().map(|part| &**part)
        }
        _ => None,
    }
}

/// Gives the column that the steps lead to, if the schema tells.
fn follow<'c>(column: &'c Column, steps: &[Step], message: &dyn Fn() -> String) -> Result<Option<&'c Column>> {
    let Some((step, rest)) = steps.split_first() else { return Ok(Some(column)) };
    match (column.data_type(), step) {
        (DataType::List(item) | DataType::LargeList(item), Step::Index(_)) => follow(item, rest, message),
        (DataType::Struct(members), Step::Key(key)) => {
            let in_any_case = || members.iter().find(|member| member.name().to_lowercase() == key.to_lowercase());
            match members.find(key).map(|(_, member)| member).or_else(in_any_case) {
                Some(member) => follow(member, rest, message),
                None => Err(no_such_field(message(), key, members.iter().map(|member| member.name().as_str()))),
            }
        }
        (DataType::List(_) | DataType::LargeList(_) | DataType::Struct(_), _) => Err(Error::job(message())),
        _ => Ok(None),
    }
}

/// Adds what this file has of the job's paths to `known`.
pub(super) fn look_for_paths(input: &Input, split: &Split, schema: &SchemaRef, known: &mut KnownColumns) -> Result<()> {
    let fields = fields_of(input, split, schema, input.spec.fields.as_deref())?;
    for path in input.demand.paths() {
        let found = column_of(path, &fields).and_then(|(index, _)| Some((&fields[index], schema.fields().get(index)?)));
        match found {
            Some((field, column)) if !column.data_type().is_null() => {
                known.types.entry(field.name.to_lowercase()).or_insert(field.ty);
                for in_items in path.within_items.iter().map(Some).chain([None]) {
                    if check_path(path, in_items, split, schema, &fields).is_ok() {
                        known.paths.insert(in_items.unwrap_or(path).name.to_lowercase());
                    }
                }
            }
            None if is_from_place(&path.name, split) => _ = known.paths.insert(path.name.to_lowercase()),
            _ => {}
        }
    }
    Ok(())
}
