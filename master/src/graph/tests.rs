//! What is drawn, and where.

use howdah_common::xml::Element;

use super::*;

fn action(name: &str, ok: &str, error: &str) -> String {
    format!(r#"<action name="{name}"><fs/><ok to="{ok}"/><error to="{error}"/></action>"#)
}

fn workflow(first: &str, nodes: &[String]) -> Definition {
    let text = format!(
        r#"<workflow-app xmlns="uri:oozie:workflow:1.0" name="w"><start to="{first}"/>{}
           <kill name="fail"><message>no</message></kill><end name="end"/></workflow-app>"#,
        nodes.concat()
    );
    Definition::parse("workflow.xml", &text).unwrap()
}

fn forked() -> Definition {
    let fork = r#"<fork name="f"><path start="a"/><path start="b"/></fork><join name="j" to="end"/>"#.to_owned();
    let actions = [("a", "a2", "fail"), ("a2", "j", "fail"), ("b", "j", "mail"), ("mail", "fail", "fail")];
    workflow("f", &[fork, actions.map(|(name, ok, error)| action(name, ok, error)).concat()])
}

fn chain(length: usize) -> Definition {
    let link = |n| action(&format!("n{n}"), &if n == length { "end".into() } else { format!("n{}", n + 1) }, "fail");
    workflow("n1", &(1..=length).map(link).collect::<Vec<_>>())
}

#[test]
fn only_errors_that_lead_to_a_kill_node_wait_for_show_kill() {
    let edges = |show_kill| {
        let dot = text::dot(&Graph::of(&Outline::of(&forked()), &Progress::default(), show_kill)).replace('"', "");
        let edge = |line: &str| Some(line.trim().split_once(" [")?.0.to_owned()).filter(|it| it.contains("->"));
        dot.lines().filter_map(edge).collect::<Vec<_>>()
    };
    let (plain, full) = (edges(false), edges(true));
    assert!(["b -> mail", "mail -> fail"].iter().all(|edge| plain.iter().any(|it| it == edge)), "{plain:?}");
    assert_eq!(full.iter().filter(|edge| !plain.contains(edge)).collect::<Vec<_>>(), ["a -> fail", "a2 -> fail"]);
}

#[test]
fn pictures_show_the_status_of_the_nodes_reached() {
    let reached = [api::Node { name: "a".into(), status: NodeStatus::Error.into(), ..Default::default() }];
    let svg = draw(&forked(), &reached, Format::Svg, false).unwrap().data;
    let svg = Element::parse(std::str::from_utf8(&svg).unwrap()).unwrap();
    assert!(svg.children("g").any(|node| node.child_texts("text") == ["a", "fs, ERROR"]));

    let png = draw(&forked(), &reached, Format::Png, false).unwrap().data;
    let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    assert_eq!(Some(frame.width.to_string().as_str()), svg.attribute("width"));
    assert_eq!([Ink::Bad, Ink::Line, Ink::Good].map(|ink| pixels.contains(&(ink as u8))), [true, true, false]);
}

#[test]
fn the_errors_of_a_long_chain_share_one_trunk_and_past_the_limit_there_is_only_dot() {
    assert!(checked_layout(&chain(MAX_PICTURE_NODES - 3), true, Direction::Down).width < 400);
    let longest = chain(MAX_PICTURE_NODES);
    assert!(draw(&longest, &[], Format::Svg, true).unwrap_err().message.contains("over 500 nodes"));
    assert_eq!(draw(&longest, &[], Format::Dot, true).unwrap().media_type, "text/plain;charset=UTF-8");
}

fn decision(name: &str, targets: &[String]) -> String {
    let cases: String = targets[1..].iter().map(|to| format!(r#"<case to="{to}">${{true}}</case>"#)).collect();
    format!(r#"<decision name="{name}"><switch>{cases}<default to="{}"/></switch></decision>"#, targets[0])
}

/// The name of a step of `count`. The one after the last is the end.
fn step(number: usize, count: usize) -> String {
    if number < count { format!("n{number}") } else { "end".into() }
}

/// Checks that boxes stay in the picture and apart, and that no line runs through one.
fn checked_layout(definition: &Definition, show_kill: bool, direction: Direction) -> Layout {
    let outline = Outline::of(definition);
    let graph = Graph::of(&outline, &Progress::default(), show_kill);
    let widths: Vec<i32> = (0..graph.vertices.len() as i32).map(|index| 60 + index % 5 * 22).collect();
    let layout = Layout::of(&graph, &widths, direction, &Placements::default()).unwrap();
    if direction == Direction::Right {
        check_tiles(&layout);
    }
    let height = layout::BOX_HEIGHT_PIXELS;
    let points: Vec<Point> = layout.routes.iter().flat_map(|route| route.pieces()).step_by(3).collect();
    for (index, one) in layout.boxes.iter().enumerate() {
        let (right, bottom) = (one.left + one.width, one.top + height);
        assert!(one.left > 0 && one.top > 0 && right < layout.width && bottom < layout.height);
        for other in &layout.boxes[..index] {
            assert!((one.top - other.top).abs() > height || one.left > other.left + other.width || other.left > right);
        }
        assert!(!points.iter().any(|&(x, y)| one.left < x && x < right && one.top < y && y < bottom));
    }
    layout
}

/// They cover the picture, and each box lies within one, with room for the outline of the focus.
fn check_tiles(layout: &Layout) {
    let (mut right, mut boxes) = (0, 0);
    for column in tiles::columns(layout) {
        let mut bottom = 0;
        for tiles::Tile { x, y, vertices } in &column {
            assert!((x.start, y.start) == (right, bottom) && vertices.len() <= 24);
            for frame in vertices.iter().map(|vertex| layout.boxes[*vertex]) {
                assert!(x.start + 4 <= frame.left && frame.left + frame.width + 4 <= x.end);
                assert!(y.start + 4 <= frame.top && frame.top + layout::BOX_HEIGHT_PIXELS + 4 <= y.end);
            }
            (bottom, boxes) = (y.end, boxes + vertices.len());
        }
        assert_eq!(bottom, layout.height);
        right = column[0].x.end;
    }
    assert_eq!((right, boxes), (layout.width, layout.boxes.len()));
}

#[test]
fn edges_lead_onwards_around_the_boxes_of_any_small_workflow() {
    let mut seed = 1_usize;
    let mut below = |limit: usize| {
        seed = seed * 48_271 % 0x7fff_ffff;
        seed % limit
    };
    for round in 0..60 {
        let count = 1 + round % 15;
        let node = |number: usize| {
            let mut later = || step(number + 1 + below(count - number), count);
            let (name, targets) = (step(number, count), [later(), later(), later(), "fail".into()]);
            match below(4) {
                0 => decision(&name, &targets),
                error => action(&name, &step(number + 1, count), &targets[error]),
            }
        };
        let definition = workflow("n0", &(0..count).map(node).collect::<Vec<_>>());
        for (show_kill, direction) in [(true, Direction::Down), (false, Direction::Right), (true, Direction::Right)] {
            let layout = checked_layout(&definition, show_kill, direction);
            assert!(layout.routes.iter().all(|route| route.points.is_sorted_by_key(|(_, along)| *along)));
        }
    }
}

#[test]
fn large_workflows_of_the_usual_shapes_are_within_the_budget() {
    const COUNT: usize = 500;
    let steps = |node: &dyn Fn(usize) -> String| (0..COUNT).map(node).collect::<Vec<_>>();
    let paths = steps(&|n| format!(r#"<path start="n{n}"/>"#)).concat();
    let fork = format!(r#"<fork name="f">{paths}</fork><join name="j" to="end"/>"#);
    let wide = workflow("f", &[fork, steps(&|n| action(&step(n, COUNT), "j", "fail")).concat()]);
    let may_stop = workflow("n0", &steps(&|n| decision(&step(n, COUNT), &[step(n + 1, COUNT), "end".into()])));
    let in_turn = steps(&|n| action(&step(n, COUNT), &step(n + 1, COUNT), "fail")).concat();
    let may_skip = workflow("from", &[decision("from", &steps(&|n| step(n, COUNT))), in_turn]);
    for definition in [wide, may_stop, may_skip] {
        assert_eq!(checked_layout(&definition, true, Direction::Right).boxes.len(), definition.nodes().len());
    }
}

#[test]
fn a_large_tangle_is_refused() {
    let node = |n| decision(&step(n, 400), &[step(n + 1, 400), step(n + 200, 400)]);
    let tangle = workflow("n0", &(0..400).map(node).collect::<Vec<_>>());
    assert!(draw(&tangle, &[], Format::Svg, false).unwrap_err().message.contains("too tangled"));
}

#[test]
fn loops_that_are_never_reached_are_drawn() {
    let definition = workflow("end", &[action("a", "b", "fail"), action("b", "a", "fail"), action("c", "c", "fail")]);
    assert_eq!(checked_layout(&definition, true, Direction::Right).boxes.len(), 6);
}

fn inline(definition: &Definition, reached: &[(&str, NodeStatus, &str)], show_kill: bool) -> Element {
    let node = |&(name, status, transition): &(&str, NodeStatus, &str)| api::Node {
        name: name.into(),
        status: status.into(),
        transition: transition.into(),
        ..Default::default()
    };
    let reached: Vec<_> = reached.iter().map(node).collect();
    let (outline, link) = (Outline::of(definition), |name: &str| format!("?job=1&node={name}"));
    let markup = Drawings::default().markup(&outline, &Progress::of(&reached), show_kill, Some("b"), &link);
    Element::parse(&markup.unwrap().into_string()).unwrap()
}

fn all<'a>(element: &'a Element, name: &str) -> Vec<&'a Element> {
    element.elements().flat_map(|child| if child.name == name { vec![child] } else { all(child, name) }).collect()
}

/// Of the lines or the arrows, however many share a path.
fn count(svg: &Element, class: &str) -> usize {
    let paths = all(svg, "path").into_iter().filter(|path| path.attribute("class") == Some(class));
    paths.map(|path| path.attribute("d").unwrap().matches('M').count()).sum()
}

#[test]
fn the_console_draws_the_edges_of_a_large_graph_with_few_elements() {
    let svg = inline(&chain(100), &[], false);
    assert_eq!([count(&svg, "edge"), count(&svg, "arrow"), all(&svg, "a").len()], [101, 101, 103]);
    assert!(all(&svg, "path").len() < 40);
}

#[test]
fn the_console_parses_once_for_each_run_and_keeps_only_a_refusal_of_what_is_too_large() {
    let drawings = Drawings::default();
    let steps = |run, length: Option<usize>| {
        let outline = drawings.outline("1-W", run, || length.map(chain).ok_or("it was parsed"));
        outline.map(|outline| Result::as_ref(&outline).ok().map(|outline| outline.steps.len()))
    };
    assert_eq!([steps(0, None), steps(0, Some(1)), steps(0, None)], [Err("it was parsed"), Ok(Some(4)), Ok(Some(4))]);
    assert_eq!([steps(1, Some(1000)), steps(1, None)], [Ok(None), Ok(None)]);
}

#[test]
fn a_placement_is_used_again_until_the_shape_changes() {
    let (outline, known) = (Outline::of(&forked()), Placements::default());
    let place = |status, show_kill| {
        let progress = Progress([("a".to_owned(), (status, "a2".to_owned()))].into());
        let links = links::Links::of(&Graph::of(&outline, &progress, show_kill));
        placement::Puzzle::of(&links, &vec![(80, 40); outline.steps.len()]).solved(&known)
    };
    let first = place(NodeStatus::Running, false);
    assert!(std::sync::Arc::ptr_eq(&first, &place(NodeStatus::Ok, false)));
    assert!(!std::sync::Arc::ptr_eq(&first, &place(NodeStatus::Ok, true)));
}

#[test]
fn the_console_shows_errors_to_a_shared_handler_only_when_taken_or_asked_for() {
    let nodes = [("a", "b", "mail"), ("b", "c", "mail"), ("c", "end", "undo"), ("undo", "fail", "fail")];
    let nodes = nodes.map(|(name, ok, error)| action(name, ok, error)).concat();
    let definition = workflow("a", &[nodes, action("mail", "fail", "fail")]);
    let errors = |svg: Element| ["edge error", "edge error taken", "arrow error taken"].map(|class| count(&svg, class));
    assert_eq!(errors(inline(&definition, &[], false)), [1, 0, 0]);
    assert_eq!(errors(inline(&definition, &[("b", NodeStatus::Error, "mail")], false)), [1, 1, 1]);
    assert_eq!(errors(inline(&definition, &[], true)), [3, 0, 0]);
}

#[test]
fn the_console_links_each_node_and_gives_its_status_in_words() {
    let reached = [("f", NodeStatus::Ok, "*"), ("a", NodeStatus::UserRetry, ""), ("b", NodeStatus::Running, "")];
    let svg = inline(&forked(), &reached, false);
    let described = |name: &str| {
        let href = format!("?job=1&node={name}");
        let node = all(&svg, "a").into_iter().find(|node| node.attribute("href") == Some(&href)).unwrap();
        format!("{}: {}", node.attribute("class").unwrap(), node.child_texts("text").join(" / "))
    };
    assert_eq!(described("a"), "node tone-wait: a / fs · will retry");
    assert_eq!(described("b"), "node tone-busy selected: b / fs · running");
    assert_eq!(described("f"), "node tone-good: f / fork · ok");
    assert_eq!(described("fail"), "node tone-none: fail / kill");
    assert_eq!(count(&svg, "edge taken"), 2);
}

#[test]
fn the_console_cuts_the_middle_out_of_a_long_name() {
    let name = "load-the-orders-of-every-region-into-the-warehouse-2";
    let svg = inline(&workflow(name, &[action(name, "end", "fail")]), &[], false);
    let node = all(&svg, "a").into_iter().find(|node| node.child_texts("title") == [name]).unwrap();
    assert_eq!(node.child_texts("text")[0], "load-the-orde…e-warehouse-2");
}
