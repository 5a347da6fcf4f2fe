//! What is deleted, and when.

use std::ops::Bound;

use super::bundles::with_bundle;
use super::calendar::page;
use super::{coordinator, rig_at};
use crate::records::{Order, Snapshot};
use crate::testing::Rig;
use crate::workflow::tests::definition;

const DAY: u32 = 86_400;

/// The first byte of each key, which names its table.
fn tables(rig: &Rig) -> String {
    let entries = rig.stored.scan((Bound::Unbounded, Bound::Unbounded), Order::Ascending).unwrap();
    entries.map(|entry| char::from(entry.unwrap().0[0])).collect()
}

#[test]
fn a_purged_family_leaves_no_record_and_a_live_job_stays() {
    let mut rig = with_bundle("<coordinator name='x'><app-path>/c</app-path></coordinator>");
    rig.files.contents.insert("/app/workflow.xml".into(), definition("sub s end fail /child"));
    rig.files.contents.insert("/child/workflow.xml".into(), definition("shell a end fail"));
    rig.play(&format!("bundle word=w #id; update C2 word=v; ok a; again C2 1; ok a; outage {}", 29 * DAY));
    assert_eq!(rig.jobs().len(), 6);
    rig.play(&format!("outage {}", 2 * DAY));
    assert_eq!(tables(&rig), "cw", "only the cluster and its worker remain");
    rig.play(&format!("run; outage {}", 99 * DAY));
    assert_eq!(rig.jobs().len(), 2);
}

#[test]
fn a_running_coordinator_loses_old_slots_only_if_the_site_asks_and_its_pages_stay() {
    let calendar = "frequency='${coord:days(1)}' start='2024-01-01T00:00Z' end='2030-01-01T00:00Z' timezone='UTC'";
    for (trims, first, jobs) in [("false", 1, 42), ("true", 11, 32)] {
        let mut rig =
            rig_at(&[("oozie.service.PurgeService.purge.old.coord.action", trims)], coordinator(calendar, "", "", ""));
        rig.files.contents.insert("/app/workflow.xml".into(), definition(""));
        rig.play(&format!("coordinator; wait {}", 40 * DAY));
        let numbers = |skip| page(&rig, skip, 2).1.iter().map(|slot| slot.number).collect::<Vec<_>>();
        assert_eq!((numbers(0), numbers(20)), (vec![first, first + 1], vec![21, 22]));
        assert_eq!((page(&rig, 0, 0).0, rig.jobs().len()), (41, jobs));
    }
}
