//! Many tenants at once.

use std::thread;

use hbulk_test_support::Cluster;

use crate::support::service::Tenant;
use crate::{PLAIN, service};

#[test]
fn twenty_tenants_lose_none_of_two_hundred_imports_across_a_crash() {
    let mut service = service("--workers 8");
    let tenants = [(); 20].map(|()| service.tenant(""));
    tenants[0].add_version("d", PLAIN, &[]).ok();
    let submit = |tenant: &Tenant| {
        tenant.add_version("d", PLAIN, &[]).ok();
        let upload = |number| tenant.upload("in.csv", format!("id,v\n{number},{}\n", tenant.name));
        Vec::from_iter((0..10).map(|number| tenant.start_upload("d", &upload(number))))
    };
    let ids = thread::scope(|scope| {
        tenants.each_ref().map(|tenant| scope.spawn(|| submit(tenant))).map(|ids| ids.join().unwrap())
    });
    tenants[0].ends(&ids[0][2], "succeeded", "");
    service.kill();
    service.restart();
    for (tenant, ids) in tenants.iter().zip(&ids) {
        ids.iter().for_each(|id| drop(tenant.ends(id, "succeeded", "")));
    }

    let questions = tenants.each_ref().map(|tenant| format!("scan {0}:t + loaded {0}:t", tenant.name));
    let cells = |tenant: &Tenant| {
        String::from_iter((0..10).map(|number| format!("{number}\td:v\t1000\tPut\t{}\n", tenant.name)))
    };
    assert_eq!(
        Cluster::shared().admin_as("hbase", &Vec::from_iter(questions.join(" + ").split(' '))),
        tenants.each_ref().map(|tenant| cells(tenant) + "10\n").concat()
    );
}
