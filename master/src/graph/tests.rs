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
        let dot = text::dot(&Graph::of(&forked(), &[], show_kill)).replace('"', "");
        let edge = |line: &str| Some(line.trim().split_once(" [")?.0.to_owned()).filter(|it| it.contains("->"));
        dot.lines().filter_map(edge).collect::<Vec<_>>()
    };
    let (plain, full) = (edges(false), edges(true));
    assert!(["b -> mail", "mail -> fail"].iter().all(|edge| plain.iter().any(|it| it == edge)), "{plain:?}");
    assert_eq!(full.iter().filter(|edge| !plain.contains(edge)).collect::<Vec<_>>(), ["a -> fail", "a2 -> fail"]);
}

#[test]
fn edges_lead_down_and_boxes_neither_overlap_nor_leave_the_picture() {
    let definition = forked();
    let graph = Graph::of(&definition, &[], true);
    let layout = Layout::of(&graph);
    assert!(graph.edges.iter().all(|edge| layout.boxes[edge.from].top() < layout.boxes[edge.to].top()));
    for (index, one) in layout.boxes.iter().enumerate() {
        assert!(one.left() > 0 && one.left() + one.width < layout.width && one.top() < layout.height);
        for other in layout.boxes[..index].iter().filter(|other| other.top() == one.top()) {
            assert!((one.centre - other.centre).abs() > (one.width + other.width) / 2);
        }
    }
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
fn the_errors_of_a_long_chain_share_one_lane_and_past_the_limit_there_is_only_dot() {
    let width = |length| Layout::of(&Graph::of(&chain(length), &[], true)).width;
    assert_eq!(width(400), width(101));
    let longest = chain(MAX_PICTURE_NODES);
    assert!(draw(&longest, &[], Format::Svg, true).unwrap_err().message.contains("over 500 nodes"));
    assert_eq!(draw(&longest, &[], Format::Dot, true).unwrap().media_type, "text/plain;charset=UTF-8");
}

#[test]
fn a_loop_that_is_never_reached_is_drawn() {
    let definition = workflow("end", &[action("a", "b", "fail"), action("b", "a", "fail")]);
    assert_eq!(Layout::of(&Graph::of(&definition, &[], true)).boxes.len(), 5);
}
