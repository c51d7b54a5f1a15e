//! `[table]`.

use hbulk_base::parse_key;
use hbulk_base::{Error, Result};
use hbulk_hfile::{Compression, Encoding};
use hbulk_table::{Family, Framing, Splitter, attribute};
use hbulk_wire::MAX_KEY_LEN;

use crate::document::Node;
use crate::job::{Splits, TableSpec};
use crate::source_name::without_prefix;

const KEYS: &[&str] = &["name", "phoenix", "create", "splits", "families", "max_cell_size", "zstd_framing"];
const FRAMINGS: &[(&str, Framing)] = &[("hadoop", Framing::Hadoop), ("hbase", Framing::HBase)];
const MAX_BLOCK_BYTES: usize = 64 << 20;
const MAX_REGIONS: u32 = 100_000;
const FAMILY_KEYS: &[&str] =
    &["compression", "encoding", "bloom", "bloom_prefix_length", "block_size", "versions", "ttl"];
const ROW_PREFIX: &str = "ROWPREFIX_FIXED_LENGTH";
const BLOOMS: &[(&str, &str)] = &[
    ("none", "NONE"),
    ("row", "ROW"),
    ("rowcol", "ROWCOL"),
    ("rowprefix", ROW_PREFIX),
    ("rowprefix_fixed_length", ROW_PREFIX),
];

/// Its `phoenix`, if it has that key.
pub(super) fn phoenix(node: &Node) -> Result<Option<bool>> {
    node.section("[table]", KEYS)?.optional("phoenix", Node::boolean)
}

pub(super) fn read(spec: &mut TableSpec, node: &Node) -> Result<()> {
    let section = node.section("[table]", KEYS)?;
    section.set("name", &mut spec.name, |node| Ok(without_prefix(node.string()?).into()))?;
    section.set("create", &mut spec.create, Node::boolean)?;
    section.set("splits", &mut spec.splits, splits)?;
    section.set("max_cell_size", &mut spec.max_cell_size, Node::size)?;
    section.set_some("zstd_framing", &mut spec.zstd_framing, |node| node.choice(FRAMINGS))?;
    let earlier = spec.families.len();
    for (key, node) in section.optional("families", Node::entries)?.unwrap_or_default() {
        let known = spec.families[..earlier].iter().position(|family| family.name == key.name);
        match known {
            Some(index) => spec.families[index] = read_family(spec.families[index].clone(), node)?,
            None => spec.families.push(read_family(Family::with_defaults(&key.name), node)?),
        }
    }
    Ok(())
}

fn splits(node: &Node) -> Result<Splits> {
    if node.is_list() {
        let keys = node.items().iter().map(|item| item.string().map(parse_key));
        return Ok(Splits::At(keys.collect::<Result<_>>()?));
    }
    let wrong =
        || node.span.error("expected \"auto\", \"auto:N\", \"hex:N\", \"decimal:N\", \"uniform:N\" or a list of keys");
    let text = node.string().map_err(|_| wrong())?.to_ascii_lowercase();
    let regions = |count: &str, max: u32| {
        let regions = count.trim().parse().ok().filter(|regions| (1..=max).contains(regions));
        regions.ok_or_else(|| node.span.error(format!("expected 1 to {max} regions")))
    };
    let (splitter, count) = match text.split_once(':') {
        None if text == "auto" => return Ok(Splits::Auto),
        Some(("auto", count)) => return regions(count, Splits::MAX_SAMPLED_REGIONS).map(Splits::Regions),
        Some(("hex", count)) => (Splitter::Hex, count),
        Some(("decimal", count)) => (Splitter::Decimal, count),
        Some(("uniform", count)) => (Splitter::Uniform, count),
        _ => return Err(wrong()),
    };
    Ok(Splits::At(splitter.splits(regions(count, MAX_REGIONS)?)))
}

fn read_family(mut family: Family, node: &Node) -> Result<Family> {
    let section = node.section("a family", FAMILY_KEYS)?;
    for name in FAMILY_KEYS {
        let Some(node) = section.get(name) else { continue };
        let count = |max: i64| Ok::<_, Error>(node.integer(1..=max)?.to_string());
        let (attribute, value) = match *name {
            "compression" => (attribute::COMPRESSION, spelt::<Compression>(node)?),
            "encoding" => (attribute::ENCODING, spelt::<Encoding>(node)?),
            "block_size" => (attribute::BLOCK_SIZE, block_size(node)?.to_string()),
            "versions" => (attribute::VERSIONS, count(i32::MAX.into())?),
            "ttl" => (attribute::TTL, count(i32::MAX.into())?),
            "bloom_prefix_length" => (attribute::BLOOM_PREFIX_LEN, count(MAX_KEY_LEN as i64)?),
            _ => (attribute::BLOOM, node.choice(BLOOMS)?.into()),
        };
        family.attributes.insert(attribute.into(), value);
    }
    if (family.get(attribute::BLOOM) == ROW_PREFIX) != family.attributes.contains_key(attribute::BLOOM_PREFIX_LEN) {
        return Err(node.span.error("bloom = \"rowprefix\" and bloom_prefix_length = N go together"));
    }
    Ok(family)
}

fn block_size(node: &Node) -> Result<usize> {
    let bytes = node.size()?;
    if bytes > MAX_BLOCK_BYTES {
        return Err(node.span.error(format!("expected a size up to {}", bytesize::ByteSize(MAX_BLOCK_BYTES as u64))));
    }
    Ok(bytes)
}

/// The value as HBase spells it.
fn spelt<T: std::str::FromStr<Err: std::fmt::Display> + ToString>(node: &Node) -> Result<String> {
    node.string()?.parse::<T>().map(|value| value.to_string()).map_err(|error| node.span.error(error))
}
