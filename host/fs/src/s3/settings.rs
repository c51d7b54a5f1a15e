//! Where a bucket is, and who we are to it.
//!
//! A bucket's own Hadoop settings come first, then the `AWS_` variables, then Hadoop's settings for all buckets.

use std::collections::HashMap;

use object_store::aws::AmazonS3ConfigKey as Key;

use crate::settings::AwsVariables;
use crate::site::Site;

pub(super) type Options = HashMap<Key, String>;

/// Each follows `fs.s3a.` or `fs.s3a.bucket.NAME.`.
const HADOOP_SETTINGS: [(&str, Key); 6] = [
    ("endpoint", Key::Endpoint),
    ("endpoint.region", Key::Region),
    ("access.key", Key::AccessKeyId),
    ("secret.key", Key::SecretAccessKey),
    ("session.token", Key::Token),
    ("requester.pays.enabled", Key::RequestPayer),
];

/// These are valid only together, so all come from one source.
const IDENTITY: [Key; 4] = [Key::AccessKeyId, Key::SecretAccessKey, Key::Token, Key::SkipSignature];
/// The variables have several that say where a bucket is, and would overrule the bucket's own endpoint.
const ADDRESS: [Key; 3] = [Key::Endpoint, Key::S3Endpoint, Key::VirtualHostedStyleRequest];

struct Source {
    /// What its access key and its secret key are called.
    key_names: [String; 2],
    options: Options,
}

/// The error says what is missing.
pub(super) fn options_for(bucket: &str, site: &Site, variables: &AwsVariables) -> Result<Options, String> {
    let own_prefix = format!("fs.s3a.bucket.{bucket}.");
    let uses_tls =
        [&own_prefix, "fs.s3a."].iter().find_map(|prefix| site.get(&format!("{prefix}connection.ssl.enabled")));
    let scheme = if uses_tls.is_some_and(|value| value.eq_ignore_ascii_case("false")) { "http" } else { "https" };
    let sources = [
        Source::of_site(site, &own_prefix, scheme),
        Source::of_variables(variables),
        Source::of_site(site, "fs.s3a.", scheme),
    ];

    let mut options = Options::new();
    for source in sources.iter().rev() {
        if source.options.contains_key(&Key::Endpoint) {
            options.retain(|key, _| !ADDRESS.contains(key));
        }
        options.extend(source.options.clone());
    }
    options.retain(|key, _| !IDENTITY.contains(key));
    if let Some(source) = sources.iter().find(|source| source.has_identity()) {
        options.extend(source.identity()?);
    }
    Ok(options)
}

pub(super) fn has_plain_endpoint(options: &Options) -> bool {
    ADDRESS.iter().filter_map(|key| options.get(key)).any(|endpoint| endpoint.starts_with("http://"))
}

impl Source {
    fn of_site(site: &Site, prefix: &str, scheme: &str) -> Source {
        let get = |name: &str| site.get(&format!("{prefix}{name}"));
        let mut given: Vec<_> = HADOOP_SETTINGS.iter().filter_map(|(name, key)| Some((*key, get(name)?))).collect();
        let is_anonymous = |classes: String| classes.split(',').all(|class| class.contains("Anonymous"));
        if get("aws.credentials.provider").is_some_and(is_anonymous) {
            given.push((Key::SkipSignature, "true".into()));
        }
        Source::new(["access.key", "secret.key"].map(|name| format!("{prefix}{name}")), given, scheme)
    }

    fn of_variables(variables: &AwsVariables) -> Source {
        let known = |(name, value): (&String, &String)| Some((name.to_ascii_lowercase().parse().ok()?, value.clone()));
        let given = variables.0.iter().filter_map(known).collect();
        Source::new(["AWS_ACCESS_KEY_ID".into(), "AWS_SECRET_ACCESS_KEY".into()], given, "https")
    }

    /// `scheme` is for endpoints that have none.
    fn new(key_names: [String; 2], given: Vec<(Key, String)>, scheme: &str) -> Source {
        let mut options = Options::new();
        for (key, mut value) in given.into_iter().filter(|(_, value)| !value.is_empty()) {
            let is_url = matches!(key, Key::Endpoint | Key::S3Endpoint | Key::StsEndpoint | Key::MetadataEndpoint);
            if is_url && !value.contains("://") {
                value = format!("{scheme}://{value}");
            }
            options.insert(key, value);
        }
        Source { key_names, options }
    }

    fn is_anonymous(&self) -> bool {
        let is_on = |value: &String| ["1", "true", "on", "yes", "y"].contains(&&*value.to_ascii_lowercase());
        self.options.get(&Key::SkipSignature).is_some_and(is_on)
    }

    fn has_keys(&self) -> [bool; 2] {
        [Key::AccessKeyId, Key::SecretAccessKey].map(|key| self.options.contains_key(&key))
    }

    fn has_identity(&self) -> bool {
        self.is_anonymous() || self.has_keys().contains(&true)
    }

    fn identity(&self) -> Result<Options, String> {
        let [access, secret] = &self.key_names;
        let unpaired = |set, unset| Err(format!("{set} is set, and {unset} is not"));
        match self.has_keys() {
            _ if self.is_anonymous() => Ok([(Key::SkipSignature, "true".into())].into()),
            [true, false] => unpaired(access, secret),
            [false, true] => unpaired(secret, access),
            _ => Ok(IDENTITY.iter().filter_map(|key| Some((*key, self.options.get(key)?.clone()))).collect()),
        }
    }
}
