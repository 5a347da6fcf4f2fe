//! When slots are made, started and skipped.

use std::time::Duration;

use expect_test::expect;
use howdah_proto::api::{GetJobRequest, Slot, job::Detail};
use howdah_proto::model::{JobStatus, SlotStatus};

use super::{PAST, check, coordinator, events, passed, rig};
use crate::records::SLOTS;
use crate::testing::Rig;
use crate::workflow::tests::definition;

const NOMINAL: &str = "${coord:nominalTime()}";

pub fn page(rig: &Rig, skip: u32, limit: u32) -> (u64, Vec<Slot>) {
    let request = GetJobRequest { id: rig.jobs()[0].id.clone(), skip, limit: Some(limit), ..Default::default() };
    let Some(Detail::Coordinator(shown)) = rig.reading().job(&request).unwrap().detail else {
        panic!("no coordinator")
    };
    (shown.total, shown.slots)
}

#[test]
fn a_slot_is_made_shortly_before_its_time_and_starts_on_it() {
    let calendar = "frequency='40' start='2024-01-01T00:10Z' end='2024-01-01T01:00Z' timezone='UTC'";
    expect![[r#"
        00:00 C1 read file:///c/coordinator.xml for alice
        00:00 why: its next slot is at 2024-01-01T00:10Z
        05:00 C1 slot 1 (2024-01-01T00:10Z) is WAITING
        05:00 C1 slot 2 (2024-01-01T00:50Z) is WAITING
        05:00 C1 the job is RUNNING: it has slots to run
        05:00 why: slot 1 waits for its time, 2024-01-01T00:10Z
        10:00 C1 slot 1 (2024-01-01T00:10Z) is READY
        10:00 C1 slot 1 (2024-01-01T00:10Z) is RUNNING: it started W2
        10:00 W2 read file:///app/workflow.xml for alice
        10:00 W2 the job is RUNNING: started by C1@1
        10:00 W2 :start: ended OK, and leads to a
        10:00 W2 a runs on edge, as attempt W2.1
        10:00 C1 slot 1 (2024-01-01T00:10Z) is SUCCEEDED: so is W2
        10:00 W2 a ended OK, and leads to end
        10:00 W2 end ended OK
        10:00 W2 the job is SUCCEEDED: it reached end
    "#]]
    .assert_eq(&rig(coordinator(calendar, "", "", "")).play("coordinator; why; wait 300; why; wait 300; ok a"));
}

#[test]
fn ready_slots_start_in_the_order_asked_for() {
    for (execution, hours) in [("FIFO", ["21", "22", "23"]), ("LIFO", ["23", "22", "21"])] {
        let mut rig = rig(coordinator(PAST, &format!("execution={execution}"), &events("in=current(0)", ""), NOMINAL));
        rig.play("touch /in/31-21; touch /in/31-22; touch /in/31-23; coordinator; ok a; ok a; ok a");
        assert_eq!(passed(&rig), hours.map(|hour| format!("2023-12-31T{hour}:00Z")));
    }
}

#[test]
fn the_throttle_counts_waiting_slots_and_the_concurrency_running_ones() {
    check(
        coordinator(PAST, "throttle=1", &events("in=current(0)", ""), ""),
        "coordinator; slots; touch /in/31-21; touch /in/31-22; wait 1; slots; why",
        expect![[r#"
            00:00 RUNNING: WAITING
            00:01 RUNNING: RUNNING READY WAITING
            00:01 why: slot 1 runs W2: a runs on the worker edge; slot 2 has its inputs, and waits for a place: the concurrency is 1; slot 3 waits for /in/31-23, until 2024-01-01T02:01Z
        "#]],
    );
}

#[test]
fn slots_that_fell_due_while_there_was_no_leader_each_run_once() {
    let calendar = "frequency='0 * * * *' start='2024-01-01T00:30Z' end='2024-01-01T04:30Z' timezone='UTC'";
    let mut rig = rig(coordinator(calendar, "", "", NOMINAL));
    rig.play("coordinator; wait 3600; outage 10900; ok a; failover; connect; ok a; ok a; ok a");
    assert_eq!(passed(&rig), ["01", "02", "03", "04"].map(|hour| format!("2024-01-01T{hour}:00Z")));
    assert_eq!(rig.jobs()[0].status(), JobStatus::Succeeded);
}

#[test]
fn overtaken_slots_are_skipped() {
    let calendar = "frequency='60' start='2023-12-31T21:30Z' end='2024-01-01T02:00Z' timezone='UTC'";
    check(
        coordinator(calendar, "execution=LAST_ONLY", "", ""),
        "coordinator; slots; wait 5400; slots; ok a; slots",
        expect![[r#"
            00:00 RUNNING: SKIPPED SKIPPED RUNNING
            90:00 RUNNING: SKIPPED SKIPPED RUNNING SKIPPED READY
            90:00 RUNNING: SKIPPED SKIPPED SUCCEEDED SKIPPED RUNNING
        "#]],
    );
    check(
        coordinator(calendar, "execution=NONE", "", ""),
        "coordinator; wait 5461; slots",
        expect![[r#"
        91:01 RUNNING: SKIPPED SKIPPED SKIPPED RUNNING SKIPPED
    "#]],
    );
}

#[test]
fn a_long_backlog_is_skipped_in_few_records_whose_slots_can_each_be_read_and_rerun() {
    let calendar = "frequency='* * * * *' start='2023-12-01T00:00Z' end='2025-01-01T00:00Z' timezone='UTC'";
    let mut rig = rig(coordinator(calendar, "execution=LAST_ONLY", "", NOMINAL));
    rig.play("coordinator");
    assert_eq!(passed(&rig), ["2024-01-01T00:00Z"]);
    assert!(SLOTS.all(&rig.stored, ()).unwrap().len() < 100);
    rig.play("kill 1500");
    let (total, slots) = page(&rig, 1498, 3);
    let minute = |slot: &Slot| (slot.nominal_time - page(&rig, 0, 1).1[0].nominal_time) / 60_000;
    let seen: Vec<_> = slots.iter().map(|slot| (slot.number, minute(slot), slot.status().name())).collect();
    assert_eq!(seen, [(1499, 1498, "SKIPPED"), (1500, 1499, "KILLED"), (1501, 1500, "SKIPPED")]);
    assert!(total > 31 * 1440);
}

#[test]
fn years_of_a_daily_schedule_keep_their_local_hour() {
    let calendar =
        "frequency='${coord:days(1)}' start='2024-01-01T08:00Z' end='2026-01-01T00:00Z' timezone='Europe/Paris'";
    let mut rig =
        super::rig_at(&[("oozie.service.PurgeService.purge.interval", "9999999")], coordinator(calendar, "", "", ""));
    rig.files.contents.insert("/app/workflow.xml".into(), definition(""));
    rig.play("coordinator");
    rig.advance_to(rig.now + Duration::from_secs(731 * 86_400));
    let (total, slots) = page(&rig, 0, 1000);
    let paris = howdah_common::calendar::Zone::parse("Europe/Paris").unwrap();
    let local =
        |slot: &Slot| paris.local(howdah_common::time::Timestamp::from_millis(slot.nominal_time)).time().to_string();
    assert_eq!((total, rig.jobs()[0].status()), (731, JobStatus::Succeeded));
    assert!(slots.iter().all(|slot| local(slot) == "09:00:00" && slot.modified_time == slot.nominal_time));
}

#[test]
fn a_slot_that_cannot_be_made_fails_the_job_and_says_why() {
    check(
        coordinator(PAST, "", &events("in=current(0)..current(-1)", ""), ""),
        "coordinator; slots; why",
        expect![[r#"
        00:00 FAILED:
        00:00 why: file:///c/coordinator.xml: E1010 slot 1: data-in in: start-instance comes after end-instance; correct the event's instances, and submit the coordinator again
    "#]],
    );
}

#[test]
fn whatever_comes_between_each_slot_runs_once_and_the_concurrency_holds() {
    let (mut failovers, mut most_running) = (0, 0);
    for seed in 0..25 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (concurrency, throttle) = (random.usize(1..4), random.usize(1..6));
        let calendar = "frequency='20' start='2023-12-31T21:00Z' end='2024-01-01T02:00Z' timezone='UTC'";
        let controls = format!(
            "timeout=-1 concurrency={concurrency} execution={} throttle={throttle}",
            ["FIFO", "LIFO"][random.usize(..2)]
        );
        let mut rig = rig(coordinator(calendar, &controls, &events("in=current(0)", ""), NOMINAL));
        (rig.workers[0].hello.slots, rig.batch_turns) = (10, [1, 2, 7, 256][random.usize(..4)]);
        rig.play("connect; coordinator");
        while !rig.jobs()[0].status().has_ended() {
            let hour = ["31-21", "31-22", "31-23", "01-00", "01-01"][random.usize(..5)];
            let step = match random.u8(..10) {
                0 => format!("cutoff {}", random.u8(..6)),
                1 => format!("outage {}", random.u32(..2000)),
                2 => "suspend".to_owned(),
                3 => format!("touch /in/{hour}; wait {}", random.u32(..900)),
                4 => "change pausetime=2024-01-01T00:00Z".to_owned(),
                5..=7 if !rig.running().is_empty() => "ok a".to_owned(),
                _ => "failover; connect; resume; change pausetime=".to_owned(),
            };
            failovers += usize::from(step.starts_with("failover"));
            rig.play(&step);
            let busy = page(&rig, 0, 99)
                .1
                .iter()
                .filter(|slot| matches!(slot.status(), SlotStatus::Submitted | SlotStatus::Running))
                .count();
            assert!(busy.max(rig.running().len()) <= concurrency, "seed {seed}");
            most_running = most_running.max(rig.running().len());
        }
        let mut times = passed(&rig);
        times.sort_unstable();
        let slots = page(&rig, 0, 99).1;
        assert!(times.len() == 15 && times.windows(2).all(|pair| pair[0] != pair[1]), "seed {seed}: {times:?}");
        assert!(
            slots.iter().map(|slot| (slot.number, slot.status())).eq((1..=15).map(|n| (n, SlotStatus::Succeeded))),
            "seed {seed}"
        );
    }
    assert!(failovers > 200 && most_running == 3, "{failovers} failovers, {most_running} at once");
}
