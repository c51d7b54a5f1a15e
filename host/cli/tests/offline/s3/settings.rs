//! Which endpoint, keys and token a bucket gets.

use hbulk_test_support::OddS3;

use crate::support::{PLAIN_JOB, Workdir};

/// `site` has `NAME=VALUE` for settings below `fs.s3a.`, and `variables` the same.
fn client(site: &str, variables: &str) -> Workdir {
    let pairs = |text: &str| -> Vec<(String, String)> {
        text.split_whitespace().map(|pair| pair.split_once('=').unwrap()).map(|(a, b)| (a.into(), b.into())).collect()
    };
    let property = |(name, value)| format!("<property><name>fs.s3a.{name}</name><value>{value}</value></property>");
    let properties: String = pairs(site).into_iter().map(property).collect();
    let dir = pairs(variables).iter().fold(Workdir::new(), |dir, (name, value)| dir.with_env(name, value));
    dir.write("conf/core-site.xml", format!("<configuration>{properties}</configuration>"));
    dir.write("job.toml", PLAIN_JOB);
    dir.with_env("HADOOP_CONF_DIR", "conf")
}

fn server() -> OddS3 {
    let server = OddS3::start();
    server.put("in.csv", "id,v\n1,a\n");
    server
}

/// As `KEY REGION TOKEN`, with `-` for what was not sent.
fn signer(server: &OddS3) -> String {
    let headers = server.state().requests.pop().expect("a request").headers;
    let scope = headers.get("authorization").map_or("-/-/-", |text| text.split_once("Credential=").unwrap().1);
    let scope: Vec<_> = scope.split('/').collect();
    format!("{} {} {}", scope[0], scope[2], headers.get("x-amz-security-token").map_or("-", String::as_str))
}

#[test]
fn keys_and_their_token_come_from_one_source() {
    let server = server();
    let all = "access.key=all secret.key=s";
    let own = "bucket.bucket.access.key=own bucket.bucket.secret.key=s";
    let variables = "AWS_ACCESS_KEY_ID=variable AWS_SECRET_ACCESS_KEY=s";
    let anonymous = "bucket.bucket.aws.credentials.provider=org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider";
    for (site, variables, expected) in [
        (format!("{all} session.token=t"), "", "all us-east-1 t"),
        (format!("{all} session.token=t"), variables, "variable us-east-1 -"),
        (all.into(), "AWS_SESSION_TOKEN=t", "all us-east-1 -"),
        (format!("{all} session.token=t {own}"), "", "own us-east-1 -"),
        (own.into(), &format!("{variables} AWS_SESSION_TOKEN=t"), "own us-east-1 -"),
        (format!("{own} bucket.bucket.session.token=t bucket.bucket.endpoint.region=r"), "AWS_REGION=x", "own r t"),
        (format!("{all} bucket.other.access.key=other bucket.other.secret.key=s"), "", "all us-east-1 -"),
        (format!("{all} {anonymous}"), variables, "- - -"),
    ] {
        let dir = client(&format!("endpoint={} {site}", server.endpoint), variables);
        dir.run("preview job.toml s3://bucket/in.csv").ok();
        assert_eq!(signer(&server), expected, "{site} {variables}");
    }
    client(&format!("endpoint={} {all} bucket.bucket.access.key=own", server.endpoint), "")
        .run("preview job.toml s3://bucket/in.csv")
        .ends(1, &["fs.s3a.bucket.bucket.access.key is set, and fs.s3a.bucket.bucket.secret.key is not"]);
}

#[test]
fn a_buckets_own_endpoint_comes_first() {
    let (own, other) = (server(), OddS3::start());
    let site = format!(
        "endpoint={} access.key=all secret.key=s bucket.bucket.endpoint={} bucket.bucket.connection.ssl.enabled=false",
        other.endpoint,
        own.endpoint.trim_start_matches("http://")
    );
    let variables = format!("AWS_ENDPOINT_URL={0} AWS_ENDPOINT_URL_S3={0}", other.endpoint);
    client(&site, &variables).run("preview job.toml s3a://bucket/in.csv").ok();
    assert!(other.state().requests.is_empty());
}
