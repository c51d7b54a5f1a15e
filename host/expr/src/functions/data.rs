//! Functions of bytes, and of values that hold others.

use hbulk_plan::{Codec, Json, List, Op, Text};

use super::Body::{ByRule, Guest, Lenient, Sql};
use super::{Row, Rule};

#[rustfmt::skip]
pub(super) const BYTES: &[Row] = &[
    ("to_bytes(x any) binary", ByRule(Rule::ToBytes),
        "What Java's `Bytes.toBytes` gives for [the type](expressions.md#what-is-stored). Not in Spark."),
    ("from_bytes(x any, type string) any", ByRule(Rule::FromBytes),
        "The inverse of `to_bytes`, as in `from_bytes(x, 'bigint')`. Bytes of another length are an error. Not in Spark."),
    ("hex(x any) string", ByRule(Rule::Hex),
        "Bytes or an integer in hexadecimal, in capitals. Text counts as its bytes."),
    ("unhex(s string) binary", Guest(Op::Codec(Codec::Unhex)), "The bytes that hexadecimal digits stand for."),
    ("bin(x bigint) string", Sql("conv(x, 10, 2)"), "In binary digits."),
    ("conv(digits string, from_base int, to_base int) string", Guest(Op::Codec(Codec::Conv)),
        "Between bases 2 to 36, in 64 unsigned bits. A negative `to_base` gives a signed result."),
    ("base64(bytes binary) string", Guest(Op::Codec(Codec::Base64)), "In base64, on one line."),
    ("unbase64(s string) binary", Guest(Op::Codec(Codec::Unbase64)), "The bytes that base64 stands for."),
    ("to_binary(s string, form string = 'hex') binary", ByRule(Rule::ToBinary),
        "The bytes of text in the form `hex`, `base64` or `utf-8`."),
    ("try_to_binary(s string, form string = 'hex') binary", Lenient("to_binary(s, form)"),
        "`to_binary`, or NULL for bad input."),
    ("encode(s string, charset charset) binary", Guest(Op::Codec(Codec::Encode)),
        "Text in UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE, UTF-16LE or UTF-32."),
    ("decode(bytes binary, charset charset) string", Guest(Op::Codec(Codec::Decode)), "The inverse of `encode`."),
];

#[rustfmt::skip]
pub(super) const HASHES: &[Row] = &[
    ("md5(bytes binary) string", Guest(Op::Codec(Codec::Md5)), "MD5, in small hexadecimal digits."),
    ("sha1|sha(bytes binary) string", Guest(Op::Codec(Codec::Sha1)), "SHA-1, in small hexadecimal digits."),
    ("sha2(bytes binary, bits int) string", Guest(Op::Codec(Codec::Sha2)),
        "SHA-2 of 224, 256, 384 or 512 bits, in small hexadecimal digits."),
    ("crc32(bytes binary) bigint", Guest(Op::Codec(Codec::Crc32)), "CRC-32, which is never negative."),
    ("hash(x any...) int", ByRule(Rule::Hash(Codec::Murmur)),
        "Spark's Murmur3, which depends on the types and skips NULLs. Hive's `hash` is another."),
    ("xxhash64(x any...) bigint", ByRule(Rule::Hash(Codec::XxHash)),
        "Spark's XXH64, which depends on the types and skips NULLs."),
    ("java_hash_code(s string) int", Guest(Op::Codec(Codec::JavaHash)), "Java's `String.hashCode`. Not in Spark."),
];

#[rustfmt::skip]
pub(super) const LISTS: &[Row] = &[
    ("array([x any...]) array", ByRule(Rule::Array), "An array of these values."),
    ("map([key_or_value any...]) map", ByRule(Rule::Map), "A map of keys and values in turn."),
    ("named_struct(name_or_value any...) struct", ByRule(Rule::NamedStruct),
        "Constant names and values in turn."),
    ("struct(x any...) struct", ByRule(Rule::Struct), "Fields under their own names."),
    ("size|cardinality|array_size(a array) int", Guest(Op::List(List::Size)), "The number of items."),
    ("size|cardinality(m map) int", Guest(Op::List(List::Size)), "The number of keys."),
    ("element_at(a array, number int) item", Guest(Op::List(List::Nth)),
        "An item, counted from 1 or from -1 at the end. `a[i]` counts from 0."),
    ("element_at(m map, key any) any", ByRule(Rule::Search(List::Lookup)), "`m[key]`: the key's value, or NULL."),
    ("try_element_at(x any, number_or_key any) any", Lenient("element_at(x, number_or_key)"),
        "`element_at`, or NULL if there is no such item."),
    ("get(a array, index int) item", Lenient("_item(a, index)"), "`a[index]`, or NULL if there is no such item."),
    ("slice(a array, start int, length int) same", Guest(Op::List(List::Slice)),
        "Items from `start`, which counts as in `element_at`."),
    ("array_contains(a array, x any) boolean", ByRule(Rule::Search(List::Contains)), "Whether an item equals `x`."),
    ("array_position(a array, x any) bigint", ByRule(Rule::Search(List::Position)),
        "The place of the first item that equals `x`, from 1, or 0."),
    ("array_remove(a array, x any) same", ByRule(Rule::Search(List::Remove)), "Without the items that equal `x`."),
    ("array_append(a array, x any) array", Sql("concat(a, array(x))"), "With `x` at the end."),
    ("array_prepend(a array, x any) array", Sql("concat(array(x), a)"), "With `x` at the start."),
    ("array_union(a array, b array) array", Sql("array_distinct(concat(a, b))"), "The items of both, without repeats."),
    ("array_compact(a array) same", Guest(Op::List(List::Compact)), "Without NULLs."),
    ("array_distinct(a array) same", Guest(Op::List(List::Distinct)), "Without repeats."),
    ("array_join(a array<string>, separator string, [for_null string]) string", Guest(Op::List(List::Join)),
        "Joins the items. NULLs are left out or replaced."),
    ("sort_array(a array, ascending boolean = true) same", Guest(Op::List(List::Sort)),
        "In order, with NULL as the lowest."),
    ("array_sort(a array) same",
        Sql("concat(sort_array(array_compact(a)), slice(sort_array(a), 1, size(a) - size(array_compact(a))))"),
        "In order, with NULLs last."),
    ("array_min(a array) item", Sql("get(sort_array(array_compact(a)), 0)"), "The smallest item."),
    ("array_max(a array) item", Sql("get(sort_array(a, false), 0)"), "The largest item."),
    ("reverse(a array) same", Guest(Op::List(List::Reverse)), "The items from last to first."),
    ("map_keys(m map) keys", Guest(Op::List(List::Keys)), "The keys."),
    ("map_values(m map) values", Guest(Op::List(List::Values)), "The values."),
    ("map_contains_key(m map, key any) boolean", Sql("array_contains(map_keys(m), key)"),
        "Whether the map has the key."),
];

#[rustfmt::skip]
pub(super) const DOCUMENTS: &[Row] = &[
    ("get_json_object(json string, path path) string", Guest(Op::Json(Json::Get)),
        "The value at a path such as `$.items[0].name`, `$['a key']` or `$.items[*].name`, or NULL."),
    ("json_array_length(json array) int", Guest(Op::List(List::Size)), "The number of items of a JSON array."),
    ("json_object_keys(json string) array<string>", Guest(Op::Json(Json::Keys)), "The keys of a JSON object."),
    ("to_json(x any) string", Guest(Op::Json(Json::Write)), "A struct, a map or an array as JSON."),
    ("parse_url(url string, part part, [key string]) string", Guest(Op::Text(Text::UrlPart)),
        "The `PROTOCOL`, `AUTHORITY`, `USERINFO`, `HOST`, `FILE`, `PATH`, `REF` or `QUERY`, or one key of the query."),
    ("try_parse_url(url string, part part) string", Lenient("parse_url(url, part)"),
        "`parse_url`, or NULL for bad input."),
    ("try_parse_url(url string, part part, key string) string", Lenient("parse_url(url, part, key)"),
        "The same for one key of the query."),
    ("url_encode(s string) string", Guest(Op::Text(Text::UrlEncode)), "As an HTML form encodes it."),
    ("url_decode(s string) string", Guest(Op::Text(Text::UrlDecode)), "The inverse of `url_encode`."),
    ("try_url_decode(s string) string", Lenient("url_decode(s)"), "`url_decode`, or NULL for bad input."),
];
