use std::thread;
use std::time::Duration;

use hbulk_hbase::{Client, Config, Right, TableName};
use hbulk_test_support::{Cluster, Special, unique_name};

use crate::{java, new_table_name};

const RIGHTS: [Right; 4] = [Right::Read, Right::Write, Right::Create, Right::Admin];

/// The servers learn of a grant a moment after it was made.
#[track_caller]
fn comes_to_have(client: &Client, table: &TableName, expected: [bool; 4]) {
    let answers = || RIGHTS.map(|right| client.may(table, right).unwrap());
    for _ in 0..300 {
        if answers() == expected.map(Some) {
            return;
        }
        thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(answers(), expected.map(Some));
}

#[test]
fn a_user_learns_each_right_on_a_table_and_on_one_that_is_still_to_be_made() {
    let cluster = Cluster::special(Special::HBase2_5);
    let (user, table) = (unique_name("user"), new_table_name());
    let client = Client::connect(Config::new(cluster.zookeeper(), &user)).unwrap();
    java(&cluster, &table, &format!("create T f g + grant {user} RWCA T f"));
    comes_to_have(&client, &table, [false; 4]);
    java(&cluster, &table, &format!("grant {user} RA T"));
    comes_to_have(&client, &table, [true, false, false, true]);
    java(&cluster, &table, &format!("grant {user} WC @default + drop T"));
    comes_to_have(&client, &new_table_name(), [false, true, true, false]);
}
