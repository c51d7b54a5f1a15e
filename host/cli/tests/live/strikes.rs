//! The faults that can befall a load. Each checks that it has had its effect.

use std::fs;

use hbulk_test_support::Cluster;

use crate::dice::Dice;

/// Of the table that is struck. They are more than are called at once.
pub const REGIONS: u64 = 20;
pub const FAULTS: [Fault; 6] =
    [Fault::Split, Fault::Server, Fault::NameNode, Fault::DataNode, Fault::Merge, Fault::Move];
/// It is in the last region, which is called last.
const LATE_KEY: &str = "f8";

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Split,
    Merge,
    Move,
    Server,
    DataNode,
    NameNode,
}

pub fn strike(cluster: &Cluster, table: &str, fault: Fault, dice: &mut Dice) {
    let regions = || cluster.admin(&["regions", table]).lines().count() as u64;
    let holder = || cluster.admin(&["server", table, LATE_KEY]);
    match fault {
        Fault::Split => {
            cluster.admin(&["split", table, LATE_KEY]);
            cluster.admin(&["split", table, &format!("{:02x}1", dice.below(240))]);
            assert_eq!(regions(), REGIONS + 2);
        }
        Fault::Merge => {
            let last_start = format!("{:08x}", (REGIONS - 1) * ((1 << 32) / REGIONS));
            cluster.admin(&["merge", table, &last_start]);
            assert_eq!(regions(), REGIONS - 1);
        }
        Fault::Move => {
            let before = holder();
            cluster.admin(&["move", table, LATE_KEY]);
            assert_ne!(holder(), before);
        }
        Fault::Server => {
            let holder = holder();
            let is_holder = |daemon: &&str| holder.contains(&format!(",{},", cluster.port(daemon)));
            let daemon = ["regionserver1", "regionserver2"].into_iter().find(is_holder).unwrap();
            dies(cluster, daemon, || cluster.restart(daemon));
        }
        Fault::DataNode => {
            let daemon = dice.pick(&["datanode1", "datanode2", "datanode3"]);
            dies(cluster, daemon, || cluster.restart(daemon));
        }
        Fault::NameNode => {
            let before = cluster.active_namenode();
            dies(cluster, &before, || cluster.failover());
            assert_ne!(cluster.active_namenode(), before);
        }
    }
}

fn dies(cluster: &Cluster, daemon: &str, kill: impl FnOnce()) {
    let command_line = format!("/proc/{}/cmdline", cluster.pid(daemon));
    // That of a dead process is empty until it is reaped.
    let is_alive = || fs::read(&command_line).is_ok_and(|line| !line.is_empty());
    assert!(is_alive(), "{daemon} was dead already");
    kill();
    assert!(!is_alive(), "{daemon} has survived");
}
