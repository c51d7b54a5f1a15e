//! A stand-in for S3 on loopback, for what the real server will not do: keep any key, and break off its replies.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use percent_encoding::percent_decode_str;

/// It reads and lists the bucket named `bucket`, and checks no signature.
pub struct OddS3 {
    pub endpoint: String,
    state: Arc<Mutex<OddState>>,
}

#[derive(Default)]
pub struct OddState {
    pub objects: BTreeMap<String, Vec<u8>>,
    /// Each download breaks off after this many bytes.
    pub breaks_after: Option<usize>,
    /// The object gets this content once a download of it has begun.
    pub next_content: Option<Vec<u8>>,
    /// Listings are denied unless their prefix starts with this.
    pub listable: String,
    pub requests: Vec<S3Request>,
}

#[derive(Clone, Debug)]
pub struct S3Request {
    pub method: String,
    /// Empty for a listing.
    pub key: String,
    query: BTreeMap<String, String>,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
}

impl OddS3 {
    pub fn start() -> OddS3 {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let endpoint = format!("http://{}", listener.local_addr().expect("its address"));
        let state = Arc::<Mutex<OddState>>::default();
        let served = state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let served = served.clone();
                thread::spawn(move || serve(client, &served));
            }
        });
        OddS3 { endpoint, state }
    }

    /// They name the endpoint and the keys, so that no client looks for either elsewhere.
    pub fn env(&self) -> [(&'static str, String); 3] {
        [
            ("AWS_ENDPOINT_URL", self.endpoint.clone()),
            ("AWS_ACCESS_KEY_ID", "variable-key".into()),
            ("AWS_SECRET_ACCESS_KEY", "variable-secret".into()),
        ]
    }

    pub fn put(&self, key: &str, content: impl Into<Vec<u8>>) {
        self.state().objects.insert(key.into(), content.into());
    }

    pub fn state(&self) -> MutexGuard<'_, OddState> {
        self.state.lock().expect("no panic in the server")
    }
}

fn serve(mut client: TcpStream, state: &Mutex<OddState>) -> io::Result<()> {
    let head = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let Some(request) = S3Request::parse(&head.collect::<Vec<_>>()) else { return Ok(()) };
    let reply = state.lock().expect("no panic in the test").answer(request);
    client.write_all(&reply)
}

impl S3Request {
    fn parse(head: &[String]) -> Option<S3Request> {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut words = head.first()?.split(' ');
        let method = words.next()?.into();
        let target = words.next()?.strip_prefix("/bucket")?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query = query.split('&').filter_map(|pair| pair.split_once('='));
        let headers = head.iter().filter_map(|line| line.split_once(": "));
        Some(S3Request {
            method,
            key: decode(path.strip_prefix('/').unwrap_or(path)),
            query: query.map(|(name, value)| (name.into(), decode(&value.replace('+', " ")))).collect(),
            headers: headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect(),
        })
    }
}

impl OddState {
    fn answer(&mut self, request: S3Request) -> Vec<u8> {
        self.requests.push(request.clone());
        if request.key.is_empty() {
            if !request.query.get("prefix").map_or("", String::as_str).starts_with(&self.listable) {
                return reply("403 Forbidden", "", 0, b"");
            }
            let page = self.page(&request.query);
            return reply("200 OK", "", page.len(), page.as_bytes());
        }
        let Some(content) = self.objects.get(&request.key) else { return reply("404 Not Found", "", 0, b"") };
        let tag = tag_of(content);
        if request.headers.get("if-match").is_some_and(|wanted| *wanted != tag) {
            return reply("412 Precondition Failed", "", 0, b"");
        }
        let headers = format!("ETag: {tag}\r\nLast-Modified: Wed, 31 Jan 2024 00:00:00 GMT\r\n");
        let Some(range) = request.headers.get("range") else { return reply("200 OK", &headers, content.len(), b"") };
        let (first, last) = range.trim_start_matches("bytes=").split_once('-').expect("a range");
        let [first, last] = [first, last].map(|end| end.parse::<usize>().expect("an offset"));
        let headers = format!("{headers}Content-Range: bytes {first}-{last}/{}\r\n", content.len());
        let wanted = &content[first..=last];
        let sent = &wanted[..wanted.len().min(self.breaks_after.unwrap_or(usize::MAX))];
        let answer = reply("206 Partial Content", &headers, wanted.len(), sent);
        self.objects.extend(self.next_content.take().map(|next| (request.key, next)));
        answer
    }

    /// Pages are short, so that a listing takes several.
    fn page(&self, query: &BTreeMap<String, String>) -> String {
        const PAGE: usize = 3;
        let prefix = query.get("prefix").map_or("", String::as_str);
        let mut items = BTreeSet::new();
        for (key, content) in self.objects.iter().filter(|(key, _)| key.starts_with(prefix)) {
            items.insert(match key[prefix.len()..].find('/').filter(|_| query.contains_key("delimiter")) {
                Some(slash) => {
                    let folder = as_xml(&key[..=prefix.len() + slash]);
                    format!("<CommonPrefixes><Prefix>{folder}</Prefix></CommonPrefixes>")
                }
                None => format!(
                    "<Contents><Key>{}</Key><Size>{}</Size><ETag>{}</ETag>\
                     <LastModified>2024-01-31T00:00:00.000Z</LastModified></Contents>",
                    as_xml(key),
                    content.len(),
                    tag_of(content)
                ),
            });
        }
        let start = query.get("continuation-token").map_or(0, |token| token.parse().expect("our token"));
        let mut page: String = items.iter().skip(start).take(PAGE).map(String::as_str).collect();
        if start + PAGE < items.len() {
            page += &format!("<NextContinuationToken>{}</NextContinuationToken>", start + PAGE);
        }
        format!("<ListBucketResult><Prefix>{}</Prefix>{page}</ListBucketResult>", as_xml(prefix))
    }
}

fn tag_of(content: &[u8]) -> String {
    format!("\"{:08x}\"", crc32fast::hash(content))
}

fn as_xml(text: &str) -> String {
    let spelt = |c: char| if c.is_control() || "<&".contains(c) { format!("&#x{:X};", c as u32) } else { c.into() };
    text.chars().map(spelt).collect()
}

fn reply(status: &str, headers: &str, length: usize, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status}\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n");
    [head.as_bytes(), body].concat()
}
