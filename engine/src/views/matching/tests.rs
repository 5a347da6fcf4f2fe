//! A list is the same with digests as without, whatever happens to the jobs.

use std::time::Duration;

use howdah_proto::api::control_request::{self as control, Operation};
use howdah_proto::api::{self, administer_request, submit_request::Mode};
use howdah_proto::model::Property;
use howdah_proto::record::Job;

use crate::Request;
use crate::records::DIGESTS;
use crate::testing::Rig;
use crate::views::Viewer;
use crate::workflow::tests::definition;

const FILTERS: [&str; 18] = [
    "",
    "status=PREP",
    "status=KILLED;status=SUCCEEDED",
    "user=bob",
    "user=bob;user=carol;name=größe-1",
    "name=größe-",
    "name=öße-1",
    "name=größe-2;name=größe-21;name=größe-2;text=1",
    "name=renamed",
    "text=ö",
    "text=1g",
    "text=ße-2",
    "text=aro;status=SUCCEEDED",
    "text=nowhere",
    "startcreatedtime=2024-01-01T00:05Z;endcreatedtime=2024-01-01T00:38Z",
    "endcreatedtime=2023-01-01T00:00Z",
    "id=OLD;id=NEW;id=none",
    "text=OLD",
];

/// Two full blocks and a few more, a second apart. Some are left in PREP, and some have a child.
fn filled() -> Rig {
    let (mut rig, mut random) = (Rig::new(&[]), fastrand::Rng::with_seed(1));
    for (folder, nodes) in [("app", ""), ("parent", "sub s end fail /app")] {
        let xml = definition(nodes).replace("name='test'", "name='${name}'");
        rig.files.contents.insert(format!("/{folder}/workflow.xml"), xml);
    }
    for _ in 0..2000 {
        let properties = vec![
            Property::new("oozie.wf.application.path", if random.u8(..20) == 0 { "/parent" } else { "/app" }),
            Property::new("name", format!("größe-{}", random.u8(..30))),
            Property::new("oozie.job.acl", if random.u8(..10) == 0 { "ops" } else { "others" }),
        ];
        let (user, mode) = (["alice", "bob", "carol"][random.usize(..3)].into(), random.u8(..10) == 0);
        let mode = if mode { Mode::Submit } else { Mode::Start }.into();
        rig.request(Request::Submit(api::SubmitRequest { user, properties, mode, ..Default::default() }));
        rig.advance_to(rig.now + Duration::from_secs(1));
    }
    rig
}

fn digests(rig: &Rig) -> usize {
    DIGESTS.all(&rig.stored, ()).unwrap().len()
}

fn is_admitted(job: &Job, filter: &str) -> bool {
    let terms: Vec<_> = filter.split(';').filter_map(|term| term.split_once('=')).collect();
    let time = |text| howdah_common::time::ProcessingZone::default().read(text).unwrap().millis();
    let holds = |name, value| match name {
        "status" => job.status().name() == value,
        "user" => job.user == value,
        "name" => job.name == value,
        "id" => job.id == value,
        "text" => job.name.contains(value) || job.user.contains(value) || job.id == value,
        "startcreatedtime" => job.created_time >= time(value),
        _ => job.created_time <= time(value),
    };
    terms.iter().all(|(name, _)| terms.iter().any(|(other, value)| other == name && holds(*name, *value)))
}

fn check_lists(rig: &Rig) {
    let (jobs, stranger) = (rig.jobs(), Viewer { user: "bob".into(), groups: vec!["ops".into()] });
    for viewer in [None, Some(&stranger)] {
        let reading = rig.reading().seen_by(viewer);
        let shown: Vec<_> = jobs.iter().rev().filter(|job| reading.may_use(&job.id) == Ok(Some(true))).collect();
        for filter in FILTERS.map(|it| it.replace("OLD", &jobs[7].id).replace("NEW", &jobs[jobs.len() - 1].id)) {
            let mut expected: Vec<_> = shown.iter().filter(|job| is_admitted(job, &filter)).collect();
            for (order, skip) in [("createdtime", 0), ("createdtime", 1020), ("lastmodifiedtime", 3)] {
                if order == "lastmodifiedtime" {
                    expected.sort_by_key(|job| std::cmp::Reverse(job.modified_time));
                }
                let filter = format!("{filter};sortby={order}");
                let request = api::ListJobsRequest { filter: filter.clone(), skip, limit: 40, ..Default::default() };
                let list = reading.list(&request).unwrap();
                let page = expected.iter().skip(skip as usize).take(40).map(|job| &job.id);
                assert_eq!(list.total, expected.len() as u64, "{filter}");
                assert_eq!(Vec::from_iter(list.jobs.iter().map(|job| &job.id)), Vec::from_iter(page), "{filter}");
            }
        }
    }
}

#[test]
fn lists_agree_with_the_jobs_as_digests_come_and_go() {
    let mut rig = filled();
    let pause = |rig: &mut Rig| rig.advance_to(rig.now + Duration::from_secs(6));
    pause(&mut rig);
    assert_eq!(digests(&rig), 0, "an earlier version has none");
    rig.feed(crate::Input::RaiseVersion(crate::CLUSTER_VERSION));
    assert_eq!(digests(&rig), 2);
    check_lists(&rig);

    let operate = |rig: &mut Rig, job: &Job, operation| {
        let request = api::ControlRequest { job_id: job.id.clone(), operation: Some(operation), ..Default::default() };
        rig.request(Request::Control(request)).unwrap().unwrap();
    };
    let jobs = rig.jobs();
    operate(&mut rig, jobs.iter().find(|job| !job.status().has_ended()).unwrap(), Operation::Kill(Default::default()));
    let properties = vec![Property::new("name", "renamed"), Property::new("oozie.wf.rerun.failnodes", "true")];
    let ended = jobs[1500..].iter().find(|job| job.status().has_ended() && !job.is_child).unwrap();
    operate(&mut rig, ended, Operation::Rerun(control::Rerun { properties }));
    assert_eq!(digests(&rig), 0);
    check_lists(&rig);
    rig.fail_over();
    assert_eq!(digests(&rig), 2, "a new leader makes those that were due");
    check_lists(&rig);

    pause(&mut rig);
    let operation = Some(administer_request::Operation::Purge(Default::default()));
    rig.request(Request::Administer(api::AdministerRequest { operation, ..Default::default() }));
    assert!(rig.jobs().iter().all(|job| !job.status().has_ended()));
    pause(&mut rig);
    assert_eq!(digests(&rig), 2);
    check_lists(&rig);
}
