//! The alternatives of a glob, as in `dt={1,2}`. The crate `glob` matches the rest.

pub(super) const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
pub(super) const MAX_ALTERNATIVES: usize = 10_000;

/// Every way to choose, in order. `None` if there are too many. Braces that hold no comma stand for themselves.
pub(super) fn alternatives(pattern: &str) -> Option<Vec<String>> {
    let mut chosen = Vec::new();
    let mut pending = vec![pattern.to_owned()];
    while let Some(pattern) = pending.pop() {
        let Some(marks) = first_group(&pattern) else {
            chosen.push(pattern);
            continue;
        };
        if chosen.len() + pending.len() + marks.len() - 1 > MAX_ALTERNATIVES {
            return None;
        }
        let before = &pattern[..marks[0]];
        let after = &pattern[marks[marks.len() - 1] + 1..];
        for pair in marks.windows(2).rev() {
            pending.push(format!("{before}{}{after}", &pattern[pair[0] + 1..pair[1]]));
        }
    }
    Some(chosen)
}

/// Where the leftmost group has its braces and its own commas.
fn first_group(pattern: &str) -> Option<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    let mut is_in_class = false;
    for (at, byte) in pattern.bytes().enumerate() {
        match byte {
            b'[' | b']' => is_in_class = byte == b'[',
            _ if is_in_class => {}
            b'{' => open.push(vec![at]),
            b',' => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            b'}' => {
                let Some(mut marks) = open.pop().filter(|marks| marks.len() > 1) else { continue };
                marks.push(at);
                if first.as_ref().is_none_or(|first| marks[0] < first[0]) {
                    first = Some(marks);
                }
            }
            _ => {}
        }
    }
    first
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_expand_as_in_a_shell() {
        for (pattern, expected) in [
            ("a{1,2}/{x,y}", "a1/x a1/y a2/x a2/y"),
            ("{a,b{1,2},c/d}e", "ae b1e b2e c/de"),
            ("a{,.gz}", "a a.gz"),
            ("{a}{b,c", "{a}{b,c"),
            ("{{a,b}", "{a {b"),
            ("[{]a,b}", "[{]a,b}"),
        ] {
            assert_eq!(alternatives(pattern).unwrap().join(" "), expected);
        }
        assert_eq!(alternatives(&"{a,b}".repeat(60)), None);
    }
}
