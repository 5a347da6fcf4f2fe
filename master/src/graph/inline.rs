//! The console's graph: SVG within a page, whose nodes are links and whose colours come from the stylesheet.

use howdah_common::diagnostic::Diagnostic;
use howdah_common::workflow::{Definition, START};
use howdah_proto::api;
use howdah_proto::model::NodeStatus;
use maud::{Markup, html};

use super::layout::{BASELINE_PIXELS, BOX_HEIGHT_PIXELS, Frame, Layout};
use super::{Direction, Graph, Vertex, too_large};

const MAX_INLINE_NODES: usize = 1_000;
const MAX_NAME_CHARACTERS: usize = 27;
/// As in the stylesheet.
const NAME_FONT_PIXELS: f64 = 13.0;
const DETAIL_FONT_PIXELS: f64 = 11.0;
const PADDING_PIXELS: i32 = 10;
/// Of a name with no line below it, from the top of its box.
const LONE_BASELINE_PIXELS: i32 = 24;

/// An error that leads to a kill node, or to where other errors lead, is drawn only if taken or with `show_kill`.
pub fn markup(
    definition: &Definition,
    reached: &[api::Node],
    show_kill: bool,
    selected: Option<&str>,
    link: &dyn Fn(&str) -> String,
) -> Result<Markup, Diagnostic> {
    let mut graph = Graph::of(definition, reached, show_kill);
    if graph.vertices.len() > MAX_INLINE_NODES {
        return Err(too_large(&format!("it has over {MAX_INLINE_NODES} nodes")));
    }
    let mut errors_to = vec![0_usize; graph.vertices.len()];
    graph.edges.iter().filter(|edge| edge.is_error).for_each(|edge| errors_to[edge.to] += 1);
    for edge in graph.edges.iter_mut().filter(|edge| edge.is_error) {
        edge.is_shown = show_kill || edge.is_taken || (edge.is_shown && errors_to[edge.to] == 1);
    }
    let mut is_handler: Vec<bool> = errors_to.iter().map(|errors| *errors > 0).collect();
    graph.edges.iter().filter(|edge| edge.is_shown).for_each(|edge| is_handler[edge.to] = false);

    let labels: Vec<Label> = graph.vertices.iter().zip(is_handler).map(Label::of).collect();
    let layout = Layout::of(&graph, &labels.iter().map(Label::width).collect::<Vec<_>>(), Direction::Right)?;
    let Layout { width, height, .. } = layout;
    // In the order of the picture, which is then the order of the Tab key.
    let mut nodes: Vec<_> = labels.iter().zip(&layout.boxes).collect();
    nodes.sort_by_key(|(_, frame)| (frame.centre(), frame.top));
    Ok(html! {
        svg.graph width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } text-anchor="middle"
            role="group" aria-label="The workflow's graph" {
            @for route in &layout.routes {
                path.edge.error[route.edge.is_error].taken[route.edge.is_taken] d=(route.path()) fill="none" {}
                @if let Some(arrow) = route.arrow_path() {
                    path.arrow.error[route.edge.is_error].taken[route.edge.is_taken] d=(arrow) {}
                }
            }
            @for (label, frame) in nodes {
                (label.draw(*frame, selected == Some(label.vertex.name), &link(label.vertex.name)))
            }
        }
    })
}

/// What a node's box says.
struct Label<'a> {
    vertex: &'a Vertex<'a>,
    name: String,
    /// Unset where it would only repeat the name.
    kind: Option<&'a str>,
    state: Option<&'static str>,
}

impl<'a> Label<'a> {
    /// A handler is a node that only hidden errors lead to.
    fn of((vertex, is_handler): (&'a Vertex<'a>, bool)) -> Self {
        let name = shortened(if vertex.name == START { vertex.kind } else { vertex.name });
        let kind = Some(vertex.kind).filter(|kind| vertex.is_action || *kind != name);
        let state = match vertex.status {
            None => (is_handler && vertex.kind != "kill").then_some("on error"),
            Some(NodeStatus::Ok) if vertex.kind == "kill" => Some("reached"),
            Some(status) => Some(in_words(status)),
        };
        Self { vertex, name, kind, state }
    }

    fn detail(&self, state: Option<&str>) -> String {
        self.kind.into_iter().chain(state).collect::<Vec<_>>().join(" · ")
    }

    /// With room for the usual statuses, or the graph would shift each time that one changed.
    fn width(&self) -> i32 {
        let usual = in_words(if self.vertex.is_action { NodeStatus::Running } else { NodeStatus::Ok });
        let [now, later] = [self.state, Some(usual)].map(|state| text_width(&self.detail(state), DETAIL_FONT_PIXELS));
        let text = text_width(&self.name, NAME_FONT_PIXELS).max(now).max(later);
        2 * ((text / 2.0).ceil() as i32 + PADDING_PIXELS)
    }

    fn tone(&self) -> &'static str {
        match self.vertex.status {
            None | Some(NodeStatus::Unspecified) => "tone-none",
            Some(NodeStatus::Ok) if self.vertex.kind == "kill" => "tone-bad",
            Some(NodeStatus::Ok) => "tone-good",
            Some(NodeStatus::Error | NodeStatus::Failed | NodeStatus::Killed) => "tone-bad",
            Some(NodeStatus::Running) => "tone-busy",
            Some(_) => "tone-wait",
        }
    }

    fn draw(&self, frame: Frame, is_selected: bool, href: &str) -> Markup {
        let detail = self.detail(self.state);
        let baseline = if detail.is_empty() { LONE_BASELINE_PIXELS } else { BASELINE_PIXELS[0] };
        let radius = if self.vertex.is_action { 5 } else { 16 };
        html! {
            a.node.(self.tone()).selected[is_selected] href=(href) aria-current=[is_selected.then_some("true")] {
                @if self.vertex.name.chars().count() > MAX_NAME_CHARACTERS { title { (self.vertex.name) } }
                rect x=(frame.left) y=(frame.top) width=(frame.width) height=(BOX_HEIGHT_PIXELS) rx=(radius) {}
                text.name x=(frame.centre()) y=(frame.top + baseline) { (self.name) }
                text.detail x=(frame.centre()) y=(frame.top + BASELINE_PIXELS[1]) { (detail) }
            }
        }
    }
}

fn in_words(status: NodeStatus) -> &'static str {
    match status {
        NodeStatus::Unspecified => "unknown",
        NodeStatus::Prep => "waiting",
        NodeStatus::Running => "running",
        NodeStatus::Done => "done",
        NodeStatus::Ok => "ok",
        NodeStatus::Error => "error",
        NodeStatus::Failed => "failed",
        NodeStatus::Killed => "killed",
        NodeStatus::UserRetry | NodeStatus::StartRetry => "will retry",
        NodeStatus::StartManual => "needs a resume",
    }
}

/// Keeps both ends, since generated names differ at the last.
fn shortened(name: &str) -> String {
    let (characters, kept): (Vec<char>, usize) = (name.chars().collect(), MAX_NAME_CHARACTERS / 2);
    if characters.len() <= MAX_NAME_CHARACTERS {
        return name.to_owned();
    }
    characters[..kept].iter().chain(&['…']).chain(&characters[characters.len() - kept..]).collect()
}

/// An estimate on the wide side, since the font is the viewer's.
fn text_width(text: &str, font_pixels: f64) -> f64 {
    let ems = |character| match character {
        'i' | 'j' | 'l' | 'I' | ' ' | '·' => 0.32,
        'f' | 'r' | 't' | '-' => 0.42,
        'm' | 'w' | 'M' | 'W' | '…' => 0.98,
        'A'..='Z' => 0.74,
        _ => 0.63,
    };
    text.chars().map(ems).sum::<f64>() * font_pixels
}
