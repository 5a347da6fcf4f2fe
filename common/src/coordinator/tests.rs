use expect_test::{Expect, expect};

use super::*;
use crate::configuration::Configuration;
use crate::parameters::Request;
use crate::settings::Settings;

const HEAD: &str =
    "frequency='${coord:days(1)}' start='2025-03-10T06:20Z' end='2026-01-01T00:00Z' timezone='Europe/Paris'";
const INCLUDED: &str = "<datasets><dataset name='shared' frequency='60' initial-instance='2025-01-01T00:00Z' timezone='UTC'>\
                        <uri-template>/${team}/${HOUR}</uri-template></dataset></datasets>";

/// The URIs and values of the first slot, or the refusal.
fn first_slot(head: &str, body: &str, values: &[&str]) -> Result<String, Diagnostics> {
    let rows = values
        .iter()
        .enumerate()
        .map(|(n, value)| format!("<property><name>p{n}</name><value>{value}</value></property>"));
    let text = format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' {head}>\n{body}\n<action><workflow>\
         <app-path>/app</app-path><configuration><property><name>x</name><value/></property>{}</configuration></workflow></action></coordinator-app>",
        rows.collect::<String>()
    );
    let (settings, properties) =
        (Settings::default(), Configuration::from_iter([("user.name", "alice"), ("team", "ads")]));
    let mut read = |path: &str| match path {
        "/shared.xml" => Ok(INCLUDED.to_owned()),
        _ => Ok("<datasets><include>/loop.xml</include></datasets>".to_owned()),
    };
    let resolved = resolve(&Request { file: "c.xml", text: &text, properties, defaults: None }, &settings, &mut read)?;
    let coordinator = Coordinator::parse("c.xml", &resolved.xml)?;
    let (nominal, processing) = (coordinator.header.start, settings.processing_zone);
    let occasion =
        Occasion { job_id: "C", number: 1, nominal, created: nominal, properties: &resolved.properties, processing };
    let slot = coordinator.materialise(&occasion)?;
    let uris = slot.data.inputs.iter().flat_map(|(_, uris)| uris.clone());
    let searches = slot.searches.iter().flatten().map(Search::to_string);
    let passed = coordinator.passed_properties(&occasion, &slot.data)?.into_iter().skip(1).map(|(_, value)| value);
    Ok(uris.chain(searches).chain(passed).collect::<Vec<_>>().join(" "))
}

fn events(frequency: &str, first: &str, template: &str, instances: &str) -> String {
    let instances = match instances.split_once(" .. ") {
        Some((from, to)) => {
            format!("<start-instance>${{coord:{from}}}</start-instance><end-instance>${{coord:{to}}}</end-instance>")
        }
        None => instances.split("; ").map(|one| format!("<instance>${{coord:{one}}}</instance>")).collect(),
    };
    format!(
        "<datasets><dataset name='d' frequency='${{coord:{frequency}}}' initial-instance='{first}Z' timezone='America/New_York'>\
         <uri-template>{template}</uri-template></dataset></datasets>\
         <input-events><data-in name='in' dataset='d'>{instances}</data-in></input-events>"
    )
}

fn check(head: &str, body: &str, values: &[&str], wanted: Expect) {
    wanted.assert_eq(&first_slot(head, body, values).unwrap_or_else(|problems| problems.to_string()));
}

#[test]
fn instances_are_counted_as_in_oozie() {
    for (frequency, first, instances, wanted) in [
        ("days(1)", "2025-01-01T05:00", "current(-2) .. current(0)", "0310-04 0309-05 0308-05"),
        ("hours(24)", "2025-01-01T05:00", "current(0); current(-3 / 2)", "0310-05 0309-05"),
        ("days(1)", "2025-03-09T05:00", "current(-5) .. current(0)", "0310-04 0309-05"),
        ("days(1)", "2025-04-01T05:00", "current(40)", ""),
        ("months(1)", "2024-12-31T12:00", "current(-1) .. current(1)", "0328-11 0228-12 0131-12"),
        ("hours(2)", "2025-01-01T00:00", "offset(-150, 'MINUTE') .. offset(179, 'MINUTE')", "0310-08 0310-06 0310-04"),
        ("days(1)", "2025-01-01T05:00", "offset(-1, 'HOUR'); offset(1, 'WEEK')", "0309-05 0317-04"),
        ("days(1)", "2025-01-01T05:00", "endOfWeeks(-1) .. current(0)", "0310-04 0309-05"),
        ("days(1)", "2025-01-01T05:00", "absolute('2025-03-08T05:00Z') .. current(-1)", "0309-05 0308-05"),
        (
            "hours(1)",
            "2025-01-01T00:00",
            "current(-coord:hoursInDay(-3)); current(coord:tzOffset() / 60)",
            "0309-07 0310-01",
        ),
        ("days(1)", "2025-01-01T05:00", "latest(-2) .. latest(0)", "${coord:latestRange(-2,0)}"),
        ("days(1)", "2025-01-01T05:00", "future(1, 4); current(0)", "0310-04 ${coord:future(1, 4)}"),
    ] {
        let body = events(frequency, first, "${MONTH}${DAY}-${HOUR}", instances);
        assert_eq!(first_slot(HEAD, &body, &[]).unwrap(), wanted, "{instances}");
    }
}

fn offsets(frequency: &str, first: &str, nominal: &str, instances: &str) -> String {
    let body = events(frequency, first, "${MONTH}${DAY}-${HOUR}", instances);
    first_slot(&HEAD.replace("2025-03-10T06:20", nominal), &body, &[]).unwrap()
}

#[test]
fn offsets_drift_where_oozie_lets_them() {
    // 02:30 is missing on 9 March, and a step back from there passes over the 8th.
    let range = "offset(-7, 'HOUR') .. offset(28, 'HOUR')";
    assert_eq!(offsets("days(1)", "2025-03-06T07:30", "2025-03-09T06:00", range), "0309-06 0307-07");
    let range = "offset(-2, 'DAY') .. offset(0, 'DAY')";
    assert_eq!(offsets("days(1)", "2025-03-01T07:30", "2025-03-10T12:00", range), "0309-06 0308-07");
    // A step back from 30 June is 30 May, which lies before the instance of the 31st.
    assert_eq!(offsets("months(1)", "2025-05-31T12:00", "2025-06-05T00:00", "offset(0, 'DAY')"), "");
    let range = "offset(7, 'HOUR') .. offset(30, 'HOUR')";
    assert_eq!(offsets("months(1)", "2025-03-31T12:00", "2025-06-05T00:00", range), "");
}

#[test]
fn offsets_are_exact_where_oozie_fails_the_job() {
    for (instances, wanted) in [
        ("offset(0, 'MONTH'); current(0)", "1031-12 1031-12"),
        ("offset(-2, 'MONTH') .. offset(0, 'MONTH')", "1031-12 0930-12 0831-12"),
    ] {
        assert_eq!(offsets("months(1)", "2025-05-31T12:00", "2025-11-07T06:00", instances), wanted);
    }
    let range = "offset(-1, 'DAY') .. offset(0, 'DAY')";
    assert_eq!(offsets("days(1)", "2025-03-01T07:30", "2025-03-12T12:00", range), "0312-06 0311-06");
}

#[test]
fn a_range_that_makes_no_sense_fails_when_the_slot_is_made() {
    for instances in [
        "current(1) .. current(0)",
        "current(0) .. latest(0)",
        "absolute('2025-03-08T05:01Z') .. current(0)",
        "current(-999999) .. current(0)",
    ] {
        let body = events("days(1)", "2025-01-01T05:00", "/d", instances);
        assert_eq!(first_slot(HEAD, &body, &[]).unwrap_err().code(), Code::E1010, "{instances}");
    }
}

#[test]
fn values_see_the_slot_and_its_data() {
    let body = "<datasets><include>/shared.xml</include></datasets>\
                <input-events><data-in name='in' dataset='shared'><instance>${coord:currentRange(-1, 0)}</instance></data-in></input-events>";
    let values = [
        "${coord:dataIn('in')}",
        "${coord:formatTime(coord:dateOffset(coord:nominalTime(), -10, 'DAY'), 'yyyy/MM/dd')}",
        "${coord:dateTzOffset(coord:nominalTime(), 'IST')}",
        "${coord:actionId()}:${coord:user()}:${coord:epochTime(coord:nominalTime(), 'false')}",
    ];
    check(
        HEAD,
        body,
        &values,
        expect!["/ads/06 /ads/05 /ads/06,/ads/05 2025/02/28 2025-03-10T11:50Z C@1:alice:1741587600"],
    );
}

#[test]
fn partitions_are_taken_apart() {
    let body = events(
        "days(1)",
        "2025-01-01T05:00",
        "hcat://h:9083/db/clicks/day=${DAY};zone=eu",
        "current(-1) .. current(0)",
    );
    let values = [
        "${coord:tableIn('in')}",
        "${coord:dataInPartitionMin('in', 'day')}",
        "${coord:dataInPartitionFilter('in', 'pig')}",
    ];
    let slot = first_slot(HEAD, &body, &values).unwrap();
    assert!(slot.ends_with("clicks 09 (day=='10' AND zone=='eu') OR (day=='09' AND zone=='eu')"), "{slot}");
}

#[test]
fn every_fault_is_reported_at_once() {
    let body =
        events("days(0)", "2025-01-01T05:00", "/${nowhere}", "nominalTime()").replace("dataset='d'", "dataset='e'");
    check(
        &HEAD.replace("06:20Z", "24:00Z"),
        &body,
        &["${coord:dataOut('in')}"],
        expect![[r#"
        c.xml:1:1: E1003 start: "2025-03-10T24:00Z" is not a time such as 2024-01-31T12:00Z; correct the attribute that the message names
        c.xml:2:11: E1004 frequency: a frequency function needs a number above 0, and is given 0; correct the expression
        c.xml:2:123: E1004 uri-template: variable [nowhere] cannot be resolved; give the job a property of that name, with a value that is not empty
        c.xml:2:229: E1004 instance: coord:nominalTime cannot be used here; correct the expression
        c.xml:2:198: E0803 there is no dataset "e"; define it in <datasets>, or in an included file that has no namespace
        c.xml:3:127: E1004 property p0: there is no data-out named "in"; correct the expression"#]],
    );
    check(
        &HEAD.replace("Paris", "Parsi"),
        "<datasets><include>/loop.xml</include></datasets>",
        &[],
        expect![[r#"
        c.xml:1:1: E1003 timezone cannot be "Europe/Parsi": there is no such zone; did you mean "Europe/Paris"?
        /loop.xml: E0803 more than 200 files are included; check that no file includes itself"#]],
    );
}
