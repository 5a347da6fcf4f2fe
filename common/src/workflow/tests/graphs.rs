//! The verdicts on transitions, forks and joins.

use std::collections::{HashMap, HashSet};

use expect_test::expect;

use super::*;
use crate::code::Code;

/// Rows such as `a: f end`. A name's first letter makes it a fork, a join, a decision or else an action.
fn graph(rows: &str) -> String {
    let node = |row: &str| {
        let (name, targets) = row.split_once(':').unwrap();
        let (name, to) = (name.trim(), targets.split_whitespace().chain(["fail"]).collect::<Vec<_>>());
        let (first, second) = (to[0], to[1]);
        match &name[..1] {
            "f" => format!("<fork name='{name}'><path start='{first}'/><path start='{second}'/></fork>"),
            "j" => format!("<join name='{name}' to='{first}'/>"),
            "d" => format!(
                "<decision name='{name}'><switch><case to='{first}'/><default to='{second}'/></switch></decision>"
            ),
            _ => format!("<action name='{name}'><fs/><ok to='{first}'/><error to='{second}'/></action>"),
        }
    };
    workflow("", &rows.split(';').map(node).collect::<Vec<_>>().join("\n"))
}

fn verdict(rows: &str) -> Result<Definition, Diagnostics> {
    submit(Purpose::Run, &graph(rows), Configuration::new(), &[]).map(|(definition, _)| definition)
}

#[test]
fn each_fault_has_oozies_code_and_a_place() {
    let graphs = [
        "a: b; b: end a",
        "a: end; b: b; c: nowhere",
        "a: f; f: b c; b: end; c: end",
        "a: f j; f: b c; b: j; c: j; j: end",
        "a: f; f: b c; b: j end; c: j; j: end",
        "a: f; f: b c; b: e; c: e; e: j; j: end",
        "a: f; f: b b; b: j; j: end",
        "a: d; d: f j; f: b c; b: fail; c: fail; j: end",
        "a: f; f: j j2; j: f2; j2: f2; f2: fail fail",
        "a: f; f: j f2; f2: j2 j; j2: j; j: end",
    ];
    expect![[r#"
        f:4:1: E0707 action "b" closes the loop a->b->a; remove one of its transitions, since a workflow cannot go back
        f:4:1: E0706 action "b" continues to itself; lead it to another node (retry-max repeats an action)
        f:5:1: E0730 the workflow reaches 1 fork(s) but 0 join(s): action "b" continues to the end from inside fork "f"; lead the branch to the fork's join, or to a kill node
        f:3:1: E0742 action "a" continues to join "j" from outside any fork; lead to a join only from the branches of its fork
        f:5:1: E0737 action "b" continues to the end from inside fork "f"; lead the branch to the fork's join, or to a kill node
        f:6:1: E0743 action "c" continues to action "e", as another branch does; let the branches meet at a join
        f:4:1: E0744 fork "f" starts action "b" twice; remove the repeated path
        f:5:1: E0733 no branch of fork "f" reaches a join; lead the fork's branches to one join
        f:4:1: E0757 fork "f" leads to both join "j" and join "j2"; lead all of the fork's branches to one join
        f:5:1: E0758 fork "f2" continues to join "j" from inside fork "f2", but it joins fork "f"; give each fork a join of its own
    "#]].assert_eq(&graphs.map(|rows| format!("{}\n", verdict(rows).unwrap_err())).concat());
}

#[test]
fn a_job_can_switch_the_fork_check_off() {
    let off = properties("oozie.wf.validate.ForkJoin=false");
    assert!(submit(Purpose::Run, &graph("a: f; f: b c; b: end; c: end"), off, &[]).is_ok());
}

#[test]
fn long_graphs_need_neither_deep_recursion_nor_every_path() {
    let chain: String = (0..10_000).map(|n| format!("b{n}: b{0} b{0};", n + 1)).collect();
    let forks: String = (0..2_000).map(|n| format!("f{n}: c{n} j{n}; c{n}: j{n} b0; j{n}: f{};", n + 1)).collect();
    assert!(verdict(&format!("a: f0; {forks} f2000: j j; j: end; {chain} b10000: fail")).is_ok());
}

/// The rules, applied along every path.
struct EveryPath<'a> {
    definition: &'a Definition,
    decisions: HashMap<&'a str, Option<&'a str>>,
    forks: HashMap<&'a str, &'a str>,
}

impl<'a> EveryPath<'a> {
    fn walk(&mut self, name: &'a str, fork: Option<&'a str>, decision: Option<&'a str>, ok: bool) -> Result<(), Code> {
        let node = self.definition.node(name).unwrap();
        let to = node.targets();
        let runs = !matches!(node.kind, NodeKind::End | NodeKind::Kill { .. } | NodeKind::Join { .. });
        if ok && runs && self.decisions.insert(name, decision).is_some_and(|was| was.is_none() || was != decision) {
            return Err(Code::E0743);
        }
        match node.kind {
            NodeKind::End if fork.is_some() => Err(Code::E0737),
            NodeKind::Join { .. } => match (fork.ok_or(Code::E0742)?, self.forks.insert(name, fork.unwrap())) {
                (own, Some(other)) if own != other => Err(Code::E0758),
                _ => Ok(()),
            },
            NodeKind::Fork { .. } if to[0] == to[1] && to[0] != "fail" && !to[0].starts_with('j') => Err(Code::E0744),
            NodeKind::Fork { .. } => {
                to.iter().try_for_each(|path| self.walk(path, Some(name), decision, ok))?;
                match self.forks.iter().filter(|(_, fork)| **fork == name).collect::<Vec<_>>()[..] {
                    [] => Err(Code::E0733),
                    [(join, _)] => self.walk(self.definition.node(join).unwrap().targets()[0], fork, decision, ok),
                    _ => Err(Code::E0757),
                }
            }
            NodeKind::Decision { .. } => to.iter().try_for_each(|to| self.walk(to, fork, decision.or(Some(name)), ok)),
            _ => to.iter().enumerate().try_for_each(|(index, to)| self.walk(to, fork, decision, ok && index == 0)),
        }
    }
}

#[test]
fn the_linear_check_agrees_with_following_every_path() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut seen = HashSet::new();
    for _ in 0..3_000 {
        let mut names = vec!["fail".to_owned(), "end".to_owned()];
        let mut rows = String::new();
        for index in 0..random.usize(2..10) {
            let mut earlier = || {
                names[random.usize(names.len().saturating_sub(3)..names.len()) * usize::from(random.u8(..5) > 0)]
                    .clone()
            };
            let (first, second) = (earlier(), earlier());
            names.push(format!("{}{index}", random.choice(["b", "b", "d", "f", "j"]).unwrap()));
            rows += &format!("{}: {first} {second};", names.last().unwrap());
        }
        rows += &format!("a: {}", names.last().unwrap());
        let found = verdict(&rows).map(drop).map_err(|problems| problems.code());
        if found != Err(Code::E0730) {
            let definition = Definition::parse("f", &graph(&rows)).unwrap();
            let mut reference = EveryPath { definition: &definition, decisions: HashMap::new(), forks: HashMap::new() };
            assert_eq!(found, reference.walk(START, None, None, true), "{rows}");
            seen.insert(found);
        }
    }
    assert!(seen.len() >= 7, "too few kinds of verdict: {seen:?}");
}
