//! HBase's names for the settings of a family.

pub const COMPRESSION: &str = "COMPRESSION";
pub const ENCODING: &str = "DATA_BLOCK_ENCODING";
pub const BLOOM: &str = "BLOOMFILTER";
pub const BLOOM_PREFIX_LEN: &str = "RowPrefixBloomFilter.prefix_length";
pub const BLOCK_SIZE: &str = "BLOCKSIZE";
pub const VERSIONS: &str = "VERSIONS";
pub const TTL: &str = "TTL";
pub const TRACKER: &str = "hbase.store.file-tracker.impl";
