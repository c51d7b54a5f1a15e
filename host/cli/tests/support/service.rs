//! `hbulk serve` as its own process, and its tenants as HTTP clients.

use std::fs::{self, File};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use hbulk_test_support::unique_name;
use reqwest::blocking::multipart::{Form, Part};
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::Workdir;

pub struct Service {
    pub dir: Workdir,
    options: String,
    pub process: Child,
    /// It changes with a restart.
    url: Arc<Mutex<String>>,
}

impl Service {
    pub fn start(dir: Workdir, options: &str) -> Service {
        let (process, url) = launch(&dir, options);
        Service { dir, options: options.into(), process, url: Arc::new(url.into()) }
    }

    pub fn kill(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }

    pub fn restart(&mut self) {
        (self.process, *self.url.lock().unwrap()) = launch(&self.dir, &self.options);
    }

    /// Runs one of the operator's commands.
    #[track_caller]
    pub fn operate(&self, command: &str) -> String {
        self.dir.run(&format!("{command} --data data")).ok().stdout.trim().into()
    }

    /// `NAME` in the options stands for its name, which is also its namespace and its Hadoop user.
    pub fn tenant(&self, options: &str) -> Tenant {
        let name = unique_name("tenant");
        self.operate(&format!("tenant add {name} {}", options.replace("NAME", &name)));
        let token = self.operate(&format!("token create {name}"));
        Tenant { name, ..self.with_token(&token) }
    }

    pub fn with_token(&self, token: &str) -> Tenant {
        #[allow(deprecated, reason = "the other provider needs far more of a C toolchain, and minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().no_proxy().timeout(None).pool_max_idle_per_host(0).build().unwrap();
        Tenant { name: String::new(), token: token.into(), client, url: self.url.clone() }
    }

    pub fn url(&self) -> String {
        self.url.lock().unwrap().clone()
    }
}

fn launch(dir: &Workdir, options: &str) -> (Child, String) {
    let mut command = dir.command(&format!("serve --data data --listen 127.0.0.1:0 {options}"));
    let mut process = command.stdin(Stdio::null()).stderr(File::create(dir.path("log")).unwrap()).spawn().unwrap();
    let url = eventually(|| {
        assert!(process.try_wait().unwrap().is_none(), "{}", dir.read("log"));
        dir.read("log").lines().find_map(|line| Some(serde_json::from_str::<Value>(line).ok()?["url"].as_str()?.into()))
    });
    (process, url)
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
        if std::thread::panicking() {
            let log = fs::read_to_string(self.dir.path("log")).unwrap_or_default();
            log.lines().filter(|line| !line.contains("\"request\"")).take(40).for_each(|line| eprintln!("{line}"));
        }
    }
}

/// The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(600), "it never happened");
        sleep(Duration::from_millis(30));
    }
}

pub struct Tenant {
    pub name: String,
    pub token: String,
    client: Client,
    url: Arc<Mutex<String>>,
}

#[derive(Debug, PartialEq)]
pub struct Reply {
    pub status: u16,
    pub text: String,
}

impl Reply {
    pub fn to(request: RequestBuilder) -> Reply {
        let response = request.send().unwrap();
        Reply { status: response.status().as_u16(), text: String::from_utf8_lossy(&response.bytes().unwrap()).into() }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        serde_json::from_str(&self.text).unwrap_or(Value::String(self.text))
    }

    #[track_caller]
    pub fn refused(self, status: u16, part: &str) {
        let error: Value = serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"));
        assert!(self.status == status && text(&error["error"]["message"]).contains(part), "{self:?}");
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).into()
}

impl Tenant {
    /// `line` is like `GET /api/tenant`.
    pub fn request(&self, line: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        let request = self.client.request(method.parse().unwrap(), format!("{}{path}", self.url.lock().unwrap()));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    pub fn call(&self, line: &str) -> Reply {
        Reply::to(self.request(line))
    }

    pub fn send(&self, line: &str, body: Value) -> Reply {
        Reply::to(self.request(line).json(&body))
    }

    /// `NAME` in the job stands for the tenant's.
    pub fn add_version(&self, dataset: &str, job: &str, more: &[(&'static str, &[u8])]) -> Reply {
        let form = Form::new().text("job", job.replace("NAME", &self.name));
        let form = more.iter().fold(form, |form, (name, bytes)| form.part(*name, Part::bytes(bytes.to_vec())));
        Reply::to(self.request(&format!("POST /api/datasets/{dataset}/versions")).multipart(form))
    }

    #[track_caller]
    pub fn upload(&self, name: &str, content: impl Into<Vec<u8>>) -> String {
        text(&Reply::to(self.request(&format!("POST /api/uploads?name={name}")).body(content.into())).ok()["id"])
    }

    /// Gives its id.
    #[track_caller]
    pub fn start(&self, dataset: &str, request: Value) -> String {
        text(&self.send(&format!("POST /api/datasets/{dataset}/imports"), request).ok()["id"])
    }

    #[track_caller]
    pub fn start_upload(&self, dataset: &str, upload: &str) -> String {
        self.start(dataset, json!({ "upload": upload, "timestamp": 1000 }))
    }

    #[track_caller]
    pub fn import(&self, id: &str) -> Value {
        self.call(&format!("GET /api/imports/{id}")).ok()
    }

    /// Waits for the import's end, and checks its state and that its error holds `part`.
    #[track_caller]
    pub fn ends(&self, id: &str, state: &str, part: &str) -> Value {
        let import = eventually(|| Some(self.import(id)).filter(|import| !import["ended_ms"].is_null()));
        let message = import["error"]["message"].as_str().unwrap_or_default();
        assert!(import["state"] == state && message.contains(part), "{import:#}");
        import
    }
}
