//! The console's graph: SVG within a page, whose nodes are links and whose colours come from the stylesheet.

use std::collections::BTreeMap;
use std::sync::Arc;

use howdah_common::diagnostic::Diagnostic;
use howdah_common::workflow::{Definition, START};
use howdah_proto::model::NodeStatus;
use maud::{Markup, html};

use super::layout::{BASELINE_PIXELS, BOX_HEIGHT_PIXELS, Frame, Layout};
use super::outline::{Outline, Progress};
use super::placement::Placements;
use super::recent::Recent;
use super::route::Route;
use super::tiles::{self, Tile};
use super::{Direction, Graph, Vertex, too_large};

const MAX_INLINE_NODES: usize = 1_000;
const MAX_NAME_CHARACTERS: usize = 27;
/// As in the stylesheet.
const NAME_FONT_PIXELS: f64 = 13.0;
const DETAIL_FONT_PIXELS: f64 = 11.0;
const PADDING_PIXELS: i32 = 10;
/// Of a name with no line below it, from the top of its box.
const LONE_BASELINE_PIXELS: i32 = 24;
/// The edges that start within a square of this side are one path.
const PATCH_PIXELS: i32 = 1024;

/// Draws graphs, and remembers the slow parts of the last few: an open page asks for its graph every second.
#[derive(Default)]
pub struct Drawings {
    outlines: Recent<(String, u32), Result<Outline, Diagnostic>>,
    placements: Placements,
}

impl Drawings {
    /// Only a rerun can give a job another definition, so `parse` is called once for each `run`.
    pub fn outline<E>(
        &self,
        job: &str,
        run: u32,
        parse: impl FnOnce() -> Result<Definition, E>,
    ) -> Result<Arc<Result<Outline, Diagnostic>>, E> {
        let key = (job.to_owned(), run);
        if let Some(known) = self.outlines.get(&key) {
            return Ok(known);
        }
        let definition = parse()?;
        let outline = if definition.nodes().len() > MAX_INLINE_NODES {
            Err(too_large(&format!("it has over {MAX_INLINE_NODES} nodes")))
        } else {
            Ok(Outline::of(&definition))
        };
        Ok(self.outlines.keep(key, outline))
    }

    /// An error that leads to a kill node, or to where other errors lead, is drawn only if taken or with `show_kill`.
    pub fn markup(
        &self,
        outline: &Outline,
        progress: &Progress,
        show_kill: bool,
        selected: Option<&str>,
        link: &dyn Fn(&str) -> String,
    ) -> Result<Markup, Diagnostic> {
        let mut graph = Graph::of(outline, progress, show_kill);
        let is_handler = hide_shared_errors(&mut graph, show_kill);
        let labels: Vec<Label> = graph.vertices.iter().zip(is_handler).map(Label::of).collect();
        let widths: Vec<i32> = labels.iter().map(Label::width).collect();
        let layout = Layout::of(&graph, &widths, Direction::Right, &self.placements)?;
        let tile = |Tile { x, y, vertices }: &Tile| {
            html! {
                svg width=(x.len()) height=(y.len()) viewBox={ (x.start) " " (y.start) " " (x.len()) " " (y.len()) } {
                    @for &vertex in vertices {
                        @let name = graph.vertices[vertex].name;
                        (labels[vertex].draw(layout.boxes[vertex], selected == Some(name), &link(name)))
                    }
                }
            }
        };
        let columns = tiles::columns(&layout);
        Ok(html! {
            div.graph role="group" aria-label="The workflow's graph" {
                svg width=(layout.width) height=(layout.height) aria-hidden="true" { (edges(&layout.routes)) }
                div.boxes.many[columns.len() > 1] {
                    @for column in &columns { div { @for part in column { (tile(part)) } } }
                }
            }
        })
    }
}

/// Returns, for each vertex, whether only hidden errors lead to it.
fn hide_shared_errors(graph: &mut Graph, show_kill: bool) -> Vec<bool> {
    let mut errors_to = vec![0_usize; graph.vertices.len()];
    graph.edges.iter().filter(|edge| edge.is_error).for_each(|edge| errors_to[edge.to] += 1);
    for edge in graph.edges.iter_mut().filter(|edge| edge.is_error) {
        edge.is_shown = show_kill || edge.is_taken || (edge.is_shown && errors_to[edge.to] == 1);
    }
    let mut is_handler: Vec<bool> = errors_to.iter().map(|errors| *errors > 0).collect();
    graph.edges.iter().filter(|edge| edge.is_shown).for_each(|edge| is_handler[edge.to] = false);
    is_handler
}

/// A browser styles and lays out each element, so neighbours that look alike share one. With one for all of them, it
/// would go through the whole graph to paint any part.
fn edges(routes: &[Route]) -> Markup {
    // Those that were taken sort last, so that no other is drawn over them.
    let mut patches = BTreeMap::<_, (String, String)>::new();
    for route in routes {
        let patch = route.points.first().map(|(across, along)| (along / PATCH_PIXELS, across / PATCH_PIXELS));
        let (lines, arrows) = patches.entry((route.edge.is_taken, route.edge.is_error, patch)).or_default();
        lines.push_str(&route.path());
        arrows.extend(route.arrow_path());
    }
    html! {
        @for ((is_taken, is_error, _), (lines, arrows)) in patches {
            path.edge.error[is_error].taken[is_taken] d=(lines) {}
            @if !arrows.is_empty() { path.arrow.error[is_error].taken[is_taken] d=(arrows) {} }
        }
    }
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
