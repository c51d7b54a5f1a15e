//! URLs, and the encoding of HTML forms.

use hbulk_plan::{Tool, UrlPart};

use crate::args::Args;
use crate::codec::{hex_digits, hex_pair};
use crate::error::Result;
use crate::value::Value;

pub(super) fn encode<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    args.memory.build(|out| {
        for &byte in args[0].bytes() {
            match byte {
                b' ' => out.push(b'+'),
                _ if byte.is_ascii_alphanumeric() || b".-*_".contains(&byte) => out.push(byte),
                _ => out.extend([b'%'].into_iter().chain(hex_digits(byte, b'A'))),
            }
        }
        Ok(())
    })
}

pub(super) fn decode<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    let wrong =
        || args.fail(|| format!("{} is not URL-encoded UTF-8; try_url_decode gives NULL instead", args.shown(0)));
    args.memory.build(|out| {
        let mut rest = args[0].bytes();
        while let Some(&byte) = rest.split_off_first() {
            out.push(match byte {
                b'+' => b' ',
                b'%' => rest.split_off(..2).and_then(|pair| hex_pair(pair[0], pair[1])).ok_or_else(wrong)?,
                _ => byte,
            });
        }
        str::from_utf8(out).map(drop).map_err(|_| wrong())
    })
}

fn cut(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

pub(super) fn part<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    let Tool::UrlPart(part) = args.tool(1) else { unreachable!("the host put a part of a URL here") };
    let url = args[0].text()?;
    if url.contains(|c: char| c.is_whitespace() || c.is_control() || "\"<>\\^`{|}".contains(c)) {
        return Err(args.fail(|| format!("{} is not a URL; try_parse_url gives NULL instead", args.shown(0))));
    }
    let (rest, fragment) = cut(url, '#');
    let (protocol, rest) = match cut(rest, ':') {
        (protocol, Some(rest)) if !protocol.contains(['/', '?']) => (Some(protocol), rest),
        _ => (None, rest),
    };
    let (authority, file) = match rest.strip_prefix("//") {
        Some(rest) => {
            let (authority, file) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
            (Some(authority).filter(|authority| !authority.is_empty()), Some(file))
        }
        // Such as mailto:someone, which has no path.
        None => (None, Some(rest).filter(|rest| protocol.is_none() || rest.starts_with('/'))),
    };
    let query = file.and_then(|file| cut(file, '?').1);
    Ok(match (part, args[2].known()) {
        (UrlPart::Query, Some(key)) => {
            let mut pairs = query.into_iter().flat_map(|query| query.split('&')).map(|pair| cut(pair, '='));
            pairs.find_map(|(name, value)| value.filter(|_| name.as_bytes() == key.bytes()))
        }
        (_, Some(_)) => None,
        (UrlPart::Protocol, _) => protocol,
        (UrlPart::Authority, _) => authority,
        (UrlPart::UserInfo, _) => authority.and_then(|authority| Some(authority.rsplit_once('@')?.0)),
        (UrlPart::Host, _) => authority.and_then(|authority| authority.rsplit('@').next()).map(|server| {
            server.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or(server, |(host, _)| host)
        }),
        (UrlPart::File, _) => file,
        (UrlPart::Path, _) => file.map(|file| cut(file, '?').0),
        (UrlPart::Query, _) => query,
        (UrlPart::Ref, _) => fragment,
    }
    .into())
}
