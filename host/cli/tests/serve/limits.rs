//! Quotas, and tenants who pass them.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use hbulk_test_support::Cluster;
use serde_json::json;

use crate::support::Workdir;
use crate::support::service::{Reply, Service, eventually};
use crate::{PLAIN, UNRULY, service, unruly};

/// Their process ids.
pub fn children(service: &Service) -> Vec<String> {
    let listed = Command::new("pgrep").args(["-P", &service.process.id().to_string()]).output().unwrap().stdout;
    String::from_utf8(listed).unwrap().lines().map(String::from).collect()
}

/// A component with a million loops, which takes minutes to compile.
fn slow_to_compile() -> Vec<u8> {
    let number =
        |value: usize| Vec::from_iter((0..5).map(|byte| (value >> (7 * byte)) as u8 & 0x7F | u8::from(byte < 4) << 7));
    let sized = |content: Vec<u8>| [number(content.len()), content].concat();
    let section =
        |id: u8, count: usize, item: &[u8]| [vec![id], sized([number(count), item.repeat(count)].concat())].concat();
    // loop; local.get 0; i32.const 1; i32.sub; local.tee 0; br_if 0; end
    let body = sized([&[0][..], &b"\x03\x40\x20\0\x41\x01\x6B\x22\0\x0D\0\x0B".repeat(2000), &[0x0B]].concat());
    let module =
        [b"\0asm\x01\0\0\0".into(), section(1, 1, b"\x60\x01\x7F\0"), section(3, 500, &[0]), section(10, 500, &body)];
    [b"\0asm\x0D\0\x01\0\x01".into(), sized(module.concat())].concat()
}

#[test]
fn mappers_that_loop_hoard_and_compile_for_ever_harm_only_their_tenant() {
    let service = service("");
    let (wild, calm) = (service.tenant("--memory 512MiB"), service.tenant(""));
    let upload = wild.upload("in.csv", "id,v\na,x\n");
    ["loop", "hoard"].iter().for_each(|deed| drop(wild.add_version(deed, &unruly(deed), &[("mapper", &UNRULY)]).ok()));
    let (looping, hoarding) = (wild.start_upload("loop", &upload), wild.start_upload("hoard", &upload));
    service.dir.write("slow.wasm", slow_to_compile()).write("job.toml", unruly("").replace("NAME", &wild.name));
    let mut curl = Command::new("curl");
    curl.args([
        "--silent",
        "--noproxy",
        "*",
        "--oauth2-bearer",
        &wild.token,
        "-F",
        "job=@job.toml",
        "-F",
        "mapper=@slow.wasm",
    ]);
    let curl = curl.arg(format!("{}/api/datasets/slow/versions", service.url())).current_dir(service.dir.path(""));
    let mut compiling = curl.stdout(Stdio::null()).spawn().unwrap();

    calm.add_version("d", PLAIN, &[]).ok();
    calm.ends(&calm.start_upload("d", &calm.upload("in.csv", "id,v\na,x\n")), "succeeded", "");
    assert_eq!(Cluster::shared().admin_line(&format!("scan {}:t", calm.name)), "a\td:v\t1000\tPut\tx\n");
    wild.ends(&hoarding, "failed", "memory limit of 512.0 MiB");
    assert_eq!(wild.import(&looping)["state"], "running");
    assert!(compiling.try_wait().unwrap().is_none(), "the mapper compiled too soon for this test");

    compiling.kill().and_then(|()| compiling.wait()).unwrap();
    wild.call(&format!("POST /api/imports/{looping}/cancel")).ok();
    wild.ends(&looping, "cancelled", "");
    service.operate(&format!("tenant set {} --time 2s", wild.name));
    let looping = wild.start_upload("loop", &upload);
    wild.add_version("slow", &unruly(""), &[("mapper", &slow_to_compile())]).refused(422, "time limit of 2 s");
    wild.ends(&looping, "failed", "time limit of 2 s");
    eventually(|| children(&service).is_empty().then_some(()));
    assert_eq!(Cluster::shared().dfs_as(&wild.name, &["-ls", &format!("/tmp/hbulk-{}", wild.name)]), "");
}

#[test]
fn stored_bytes_bound_uploads_and_spills() {
    let service = service("");
    let tenant = service.tenant("--stored 1MB --memory 256MiB");
    let chunked = |bytes| reqwest::blocking::Body::new(std::io::repeat(b'x').take(bytes));
    let first = Reply::to(tenant.request("POST /api/uploads?name=a").body(chunked(990_000))).ok();
    Reply::to(tenant.request("POST /api/uploads?name=b").body(chunked(20_000))).refused(413, "quota");
    tenant.call(&format!("DELETE /api/uploads/{}", first["id"].as_str().unwrap())).ok();

    tenant.add_version("d", &PLAIN.replace("'v'", "'concat(sha2(id, 512), v)'"), &[]).ok();
    let records: String = (0..100_000).map(|number| format!("{number},{:1000}\n", 0)).collect();
    let packed = zstd::encode_all(format!("id,v\n{records}").as_bytes(), 3).unwrap();
    let id = tenant.start_upload("d", &tenant.upload("in.csv.zst", packed));
    tenant.ends(&id, "failed", "sorted cells and rejects passed your quota");
}

#[test]
fn large_bodies_are_refused_unread_and_fast_requests_at_once() {
    let service = Service::start(Workdir::on(Cluster::shared()), "--rate 5");
    let (hasty, other) = (service.tenant(""), service.tenant(""));
    for (path, limit) in
        [("datasets/d/imports", "256.0 KiB"), ("datasets/d/versions", "65.0 MiB"), ("uploads?name=a", "20.0 GiB")]
    {
        let (mut socket, mut answer) = (TcpStream::connect(&service.url()["http://".len()..]).unwrap(), String::new());
        let headers = format!(
            "Host: a\r\nConnection: close\r\nAuthorization: Bearer {}\r\nContent-Length: 99999999999",
            other.token
        );
        write!(socket, "POST /api/{path} HTTP/1.1\r\n{headers}\r\n\r\n")
            .and_then(|()| socket.read_to_string(&mut answer))
            .unwrap();
        assert!(answer.starts_with("HTTP/1.1 413") && answer.contains(limit), "{answer}");
    }
    other.send("POST /api/datasets/d/imports", json!({ "max_errors": "some" })).refused(400, "max_errors");
    // Sent in chunks, with no length ahead.
    let mut form = b"--b\r\nContent-Disposition: form-data; name=\"mapper\"\r\n\r\n".to_vec();
    form.resize((65 << 20) + 1, 0);
    let request =
        other.request("POST /api/datasets/d/versions").header("Content-Type", "multipart/form-data; boundary=b");
    Reply::to(request.body(reqwest::blocking::Body::new(std::io::Cursor::new(form)))).refused(413, "65.0 MiB");
    other.call("PATCH /api/tenant").refused(405, "Method");

    for tenant in [&hasty, &service.with_token("wrong")] {
        let refusal = (0..100_000).map(|_| tenant.call("GET /api/tenant")).find(|reply| reply.status == 429);
        refusal.unwrap().refused(429, "more than 5 requests a second");
    }
    other.call("GET /api/tenant").ok();
}

#[test]
fn one_address_cannot_take_every_connection() {
    let service = service("");
    let connect = || TcpStream::connect(&service.url()["http://".len()..]).unwrap();
    let (_idle, mut answer) = ([(); 256].map(|()| connect()), String::new());
    let mut excess = connect();
    let _ = write!(excess, "GET /healthz HTTP/1.0\r\n\r\n").and_then(|()| excess.read_to_string(&mut answer));
    assert_eq!(answer, "");
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--noproxy", "*", "--interface", "127.0.0.2", &format!("{}/healthz", service.url())]);
    assert_eq!(curl.output().unwrap().stdout, b"ok\n");
}

#[test]
fn a_certificate_makes_it_https() {
    let dir = Workdir::on(Cluster::shared());
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    assert!(
        Command::new("openssl").args(request.split(' ')).current_dir(dir.path("")).output().unwrap().status.success()
    );
    dir.run("serve --data data --tls-cert key.pem --tls-key cert.pem").ends(1, &["--tls-cert"]);
    let service = Service::start(dir, "--tls-cert cert.pem --tls-key key.pem");
    let health = |url: String| {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--noproxy", "*", "--cacert", "cert.pem", &format!("{url}/healthz")]);
        curl.current_dir(service.dir.path("")).output().unwrap().stdout
    };
    assert_eq!(health(service.url()), b"ok\n");
    assert_ne!(health(service.url().replace("https", "http")), b"ok\n");
    service.dir.run("serve --data data --listen 127.0.0.1:0").ends(1, &["another service"]);
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(service.dir.path("data")).unwrap()) & 0o777, 0o700);
}
