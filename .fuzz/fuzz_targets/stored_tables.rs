//! The small files that describe a table or a snapshot, the rows of an Export, and a cell's tags. None may cause a panic.
#![no_main]

use hbulk_hbase::stored;
use hbulk_hfile::{append_without_mob_tags, has_visibility_label, is_mob_pointer, mob_table_of, ttl_of};

fn check_tags(tags: &[u8]) {
    let mut stripped = Vec::new();
    append_without_mob_tags(tags, &mut stripped);
    assert!(!is_mob_pointer(&stripped) && mob_table_of(&stripped).is_none());
    assert_eq!((ttl_of(&stripped), has_visibility_label(&stripped)), (ttl_of(tags), has_visibility_label(tags)));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, bytes)) = input.split_first() else { return };
    let marked = [b"PBUF", bytes].concat();
    match choice % 9 {
        0 => drop(stored::snapshot_info(bytes)),
        1 => drop(stored::snapshot_content(bytes)),
        2 => drop(stored::table_info(&marked)),
        3 => drop(stored::region_info(&marked)),
        4 => drop(stored::reference(&marked)),
        5 => drop(stored::tracked_files(bytes)),
        6 => drop(stored::compacted_files(&marked)),
        7 => drop(stored::exported_row(bytes.to_vec().into())),
        _ => check_tags(bytes),
    }
});
