//! Key and trust stores for TLS, as openssl and keytool write them.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::stdout_of;

/// Of every store.
pub const STORE_PASSWORD: &str = "open-sesame";

/// An authority, and certificates that it has signed: the server's is for `localhost`, and the client's for its address.
const SIGNED: &str = "
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=authority -keyout ca.key -out ca.pem
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=stranger -keyout stranger.key -out stranger.crt
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=server -keyout server.key -out server.crt SIGN DNS:localhost
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=client -keyout client.key -out client.crt SIGN IP:127.0.0.1
openssl pkcs12 -export -inkey server.key -in server.crt -certfile ca.pem -passout pass:PASSWORD -out server.p12
openssl pkcs12 -export -inkey client.key -in client.crt -certfile ca.pem -passout pass:PASSWORD -out client.p12
openssl pkcs8 -topk8 -in client.key -passout pass:PASSWORD -out sealed.key
keytool -importkeystore -srckeystore client.p12 -srcstorepass PASSWORD -destkeystore client.jks -deststoretype JKS
keytool -importkeystore -srckeystore client.p12 -srcstorepass PASSWORD -destkeystore legacy.p12 -J-Dkeystore.pkcs12.legacy
keytool -importcert -file ca.pem -keystore trust.jks -storetype JKS
keytool -importcert -file ca.pem -keystore trust.p12 -storetype PKCS12";

/// One certificate that signs itself, and has only a common name. Despite their names, both stores are PKCS12.
const SELF_SIGNED: &str = "
keytool -genkeypair -keyalg RSA -dname CN=localhost -keystore server.jks
keytool -exportcert -keystore server.jks -file server.der
keytool -importcert -file server.der -keystore trust.jks";

/// Gives the servers' settings.
pub(crate) fn make_signed(dir: &Path) -> Vec<String> {
    run(dir, SIGNED);
    for (store, parts) in [
        ("client.pem", ["client.key", "client.crt"]),
        ("sealed.pem", ["client.crt", "sealed.key"]),
        ("stranger.pem", ["stranger.key", "stranger.crt"]),
    ] {
        let parts = parts.map(|part| fs::read(dir.join(part)).expect("what openssl wrote"));
        fs::write(dir.join(store), parts.concat()).expect("a store");
    }
    settings(dir, "server.p12")
}

/// Gives the servers' settings.
pub(crate) fn make_self_signed(dir: &Path) -> Vec<String> {
    run(dir, SELF_SIGNED);
    settings(dir, "server.jks")
}

fn settings(dir: &Path, key_store: &str) -> Vec<String> {
    let mut settings = vec!["hbase.server.netty.tls.enabled=true".into()];
    for (word, store) in [("keystore", key_store), ("truststore", "trust.jks")] {
        settings.push(format!("hbase.rpc.tls.{word}.location={}", dir.join(store).display()));
        settings.push(format!("hbase.rpc.tls.{word}.password={STORE_PASSWORD}"));
    }
    settings
}

fn run(dir: &Path, script: &str) {
    const SIGN: &str = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:false -addext subjectAltName=";
    fs::create_dir_all(dir).expect("a directory");
    for line in script.trim().lines() {
        let line = line.replace("SIGN ", SIGN).replace("PASSWORD", STORE_PASSWORD);
        let (program, arguments) = line.split_once(' ').expect("a command");
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(dir);
        if program == "keytool" {
            command.args(["-noprompt", "-storepass", STORE_PASSWORD]);
        }
        stdout_of(command);
    }
}
