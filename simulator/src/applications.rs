//! Writes random workflows, coordinators and bundles, and tells the ledger which jobs must come of each.
//!
//! Every job gets a name of its own, so a job that is lost or made twice shows by its name alone.

use std::rc::Rc;

use howdah_common::time::{ProcessingZone, Timestamp};
use howdah_proto::model::Property;

use crate::checks::{Expected, Needs};
use crate::world::{EPOCH, World};

/// What an action asks for if it does not say.
const DEFAULT_MEMORY_MB: u64 = 2048;
const MINUTE_MILLIS: i64 = 60_000;

/// What a client submits.
pub struct Application {
    /// Of the job that the submission makes. The names of all that follow from it start with this.
    pub name: String,
    pub properties: Vec<Property>,
}

/// A workflow's actions, and those of its sub-workflow.
struct Shape {
    actions: Vec<(String, Needs)>,
    child: Option<Box<Shape>>,
}

pub fn workflow(world: &World, name: String) -> Application {
    let shape = write_workflow(world, &format!("/{name}"), "", true);
    expect(world, &name, &shape, Expected { is_certain: true, ..Expected::default() });
    let properties = [
        ("oozie.wf.application.path", format!("/{name}")),
        ("name", name.clone()),
        ("oozie.wf.workflow.notification.url", "http://listener/$jobId/$status".to_owned()),
    ];
    Application { name, properties: properties.map(|(name, value)| Property::new(name, value)).into() }
}

pub fn coordinator(world: &Rc<World>, name: String) -> Application {
    let (dice, shape) = (&world.dice, write_workflow(world, &format!("/{name}"), "", false));
    let first_minute = (world.runtime.now().as_secs() / 60) as i64 + dice.within(0..=3) as i64 - 2;
    let time = |slot: i64| Timestamp::from_millis(EPOCH.millis() + (first_minute + slot) * MINUTE_MILLIS);
    let text = |slot: i64| ProcessingZone::default().format(time(slot));
    let (slots, concurrency, has_input) = (dice.within(2..=3) as i64, dice.within(1..=2), dice.percent(40));
    for slot in 0..slots {
        // Such as `/c1/in/2359`.
        let input = has_input.then(|| format!("/{name}/in/{}", text(slot)[11..16].replace(':', "")));
        let slot_of = Some((name.clone(), concurrency));
        let expected = Expected { is_certain: true, slot_of, input: input.clone(), ..Expected::default() };
        expect(world, &format!("{name}/{}", text(slot)), &shape, expected);
        if let Some(input) = input {
            let producer = world.clone();
            world.spawn(async move {
                producer.dally(1..=60_000).await;
                producer.files.write(input, String::new());
            });
        }
    }
    let inputs = format!(
        "<datasets><dataset name='in' frequency='1' initial-instance='2023-12-31T00:00Z' timezone='UTC'>\
         <uri-template>/{name}/in/${{HOUR}}${{MINUTE}}</uri-template><done-flag/></dataset></datasets><input-events>\
         <data-in name='in' dataset='in'><instance>${{coord:current(0)}}</instance></data-in></input-events>"
    );
    let definition = format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='{name}' frequency='1' start='{}' end='{}' \
         timezone='UTC'><controls><timeout>1000</timeout><concurrency>{concurrency}</concurrency>\
         <execution>{}</execution><throttle>{}</throttle></controls>{}<action><workflow><app-path>/{name}</app-path>\
         <configuration>{}</configuration></workflow></action></coordinator-app>",
        text(0),
        text(slots),
        dice.pick(&["FIFO", "LIFO"]),
        dice.pick(&[1, 2, 12]),
        if has_input { &inputs } else { "" },
        property("name", &format!("{name}/${{coord:nominalTime()}}")),
    );
    world.files.write(format!("/{name}/coordinator.xml"), definition);
    world.ledger.borrow_mut().expect(name.clone(), Expected { is_certain: true, ..Expected::default() });
    Application { properties: vec![Property::new("oozie.coord.application.path", format!("/{name}"))], name }
}

pub fn bundle(world: &Rc<World>, name: String) -> Application {
    let member = coordinator(world, format!("{name}_c")).name;
    let definition = format!(
        "<bundle-app xmlns='uri:oozie:bundle:0.2' name='{name}'>\
         <coordinator name='{member}'><app-path>/{member}</app-path></coordinator></bundle-app>"
    );
    world.files.write(format!("/{name}/bundle.xml"), definition);
    world.ledger.borrow_mut().expect(name.clone(), Expected { is_certain: true, ..Expected::default() });
    Application { properties: vec![Property::new("oozie.bundle.application.path", format!("/{name}"))], name }
}

fn expect(world: &World, name: &str, shape: &Shape, expected: Expected) {
    let actions = shape.actions.iter().cloned().collect();
    world.ledger.borrow_mut().expect(name.to_owned(), Expected { actions, ..expected });
    if let Some(child) = &shape.child {
        expect(world, &format!("{name}/sub"), child, Expected::default());
    }
}

/// A chain of actions or a fork of them. Any error leads to a kill node.
fn write_workflow(world: &World, folder: &str, name_suffix: &str, may_nest: bool) -> Shape {
    let dice = &world.dice;
    let names = &["a", "b", "c"][..dice.within(1..=if may_nest { 3 } else { 2 }) as usize];
    let is_fork = names.len() > 1 && dice.percent(50);
    let (mut shape, mut nodes) = (Shape { actions: Vec::new(), child: None }, String::new());
    for (place, name) in names.iter().enumerate() {
        let (mut retries, next) = ("", if is_fork { "join" } else { names.get(place + 1).unwrap_or(&"end") });
        let body = if may_nest && shape.child.is_none() && dice.percent(15) {
            shape.child = Some(Box::new(write_workflow(world, &format!("{folder}/sub"), "/sub", false)));
            format!("<sub-workflow><app-path>{folder}/sub</app-path><propagate-configuration/></sub-workflow>")
        } else {
            let (body, needs) = action(world);
            shape.actions.push(((*name).to_owned(), needs));
            retries = dice.pick(&["", "retry-max='2' retry-interval='0'", "retry-max='1' retry-interval='1'"]);
            body
        };
        nodes += &format!("<action name='{name}' {retries}>{body}<ok to='{next}'/><error to='fail'/></action>");
    }
    if is_fork {
        let paths: String = names.iter().map(|name| format!("<path start='{name}'/>")).collect();
        nodes += &format!("<fork name='fork'>{paths}</fork><join name='join' to='end'/>");
    }
    let definition = format!(
        "<workflow-app xmlns='uri:oozie:workflow:0.5' name='${{name}}{name_suffix}'><start to='{}'/>{nodes}\
         <kill name='fail'><message>failed</message></kill><end name='end'/></workflow-app>",
        if is_fork { "fork" } else { "a" }
    );
    world.files.write(format!("{folder}/workflow.xml"), definition);
    shape
}

/// One that at least one worker can take.
fn action(world: &World) -> (String, Needs) {
    let dice = &world.dice;
    if dice.percent(15) {
        return ("<fs><mkdir path='file:///made'/></fs>".to_owned(), Needs::default());
    }
    let suited = &world.machines[dice.below(world.machines.len())].profile;
    let needs = Needs {
        takes_slot: true,
        memory_mb: dice.pick(&[512, 1024, DEFAULT_MEMORY_MB, 3072]),
        label: dice.try_pick(&suited.labels).filter(|_| dice.percent(30)),
        is_idempotent: dice.percent(20),
    };
    let mut settings = String::new();
    if needs.memory_mb != DEFAULT_MEMORY_MB {
        settings += &property("oozie.launcher.memory.mb", &needs.memory_mb.to_string());
    }
    settings.extend(needs.label.iter().map(|label| property("howdah.action.labels", label)));
    settings.extend(needs.is_idempotent.then(|| property("howdah.action.idempotent", "true")));
    let settings = if settings.is_empty() { settings } else { format!("<configuration>{settings}</configuration>") };
    let body = format!(
        "<shell xmlns='uri:oozie:shell-action:0.3'><job-tracker>rm</job-tracker><name-node>file://</name-node>\
         {settings}<exec>work</exec></shell>"
    );
    (body, needs)
}

fn property(name: &str, value: &str) -> String {
    format!("<property><name>{name}</name><value>{value}</value></property>")
}
