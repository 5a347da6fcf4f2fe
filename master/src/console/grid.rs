//! The grid of a coordinator's slots and their actions, and the form that selects some of them.

use howdah_engine::views::{Column, Grid, Status};
use howdah_proto::model::SlotStatus;
use maud::{Markup, html};

use super::clock::{Clock, span};
use super::link::Link;
use super::marks::{self, Look};

const COLUMNS_PER_LABEL: usize = 4;

/// The boxes have no name: the script writes them into the field of slots, which also takes ranges beyond this grid.
pub fn form(id: &str, grid: &Grid, only: Option<SlotStatus>, clock: &Clock) -> Markup {
    let longest = grid.columns.iter().filter_map(|column| column.duration_ms).max().unwrap_or(0);
    html! {
        form #selection {
            (Link::job(id).with("status", only.map_or("", SlotStatus::name)).hidden_fields())
            div #grid .scroll role="group" aria-label="Slots and their actions" tabindex="0" {
                table.grid {
                    tbody {
                        tr.times {
                            th scope="row" { "Time in " (clock.name) }
                            @for group in grid.columns.chunks(COLUMNS_PER_LABEL) {
                                @let time = group[0].slot.nominal_time;
                                td colspan=(group.len()) {
                                    div { (clock.bare(time, "%-d %b")) br; (clock.bare(time, "%H:%M")) }
                                }
                            }
                        }
                        tr.durations {
                            th scope="row" { "Duration" @if longest > 0 { div.muted { "up to " (span(longest)) } } }
                            @for column in &grid.columns {
                                @let look = Look::of(Status::Slot(column.slot.status()));
                                td.(look.tone) title=[column.duration_ms.map(span)] {
                                    @if column.duration_ms.is_some() { (bar(column.duration_ms, longest)) }
                                }
                            }
                        }
                        tr #slots .slots {
                            th scope="row" { "Slot" } @for column in &grid.columns { (slot_cell(column, clock)) }
                        }
                        @for name in &grid.rows {
                            tr id={ "row-" (name) } {
                                th.action scope="row" title=(name) { (name) }
                                @for column in &grid.columns { (action_cell(column, name)) }
                            }
                        }
                        tr #boxes {
                            th scope="row" { "Select" }
                            @for Column { slot, .. } in &grid.columns {
                                td id={ "box-" (slot.number) } {
                                    input type="checkbox" value=(slot.number)
                                        aria-label={ "Select slot " (slot.number) }
                                        tabindex="-1";
                                }
                            }
                        }
                    }
                }
            }
            @if grid.rows_left_out > 0 {
                p.muted {
                    "The grid leaves out " (marks::counted(grid.rows_left_out, "action"))
                    ". Those that went wrong are kept first."
                }
            }
            div.toolbar.selection {
                label {
                    "Slots " input #chosen name="slots" placeholder="1,3-5" required aria-describedby="how-to-select";
                }
                button name="ask" value="rerun" { "Rerun slots…" }
                button name="ask" value="kill" { "Kill slots…" }
                button name="ask" value="ignore" { "Ignore slots…" }
                span #how-to-select .muted {
                    "Tick a box, and Shift-tick another for a range. Arrow keys move in the grid."
                }
            }
        }
    }
}

/// As high as its share of the longest, and never too low to see.
fn bar(duration_ms: Option<i64>, longest_ms: i64) -> Markup {
    let percent = (duration_ms.unwrap_or(0) * 100 / longest_ms.max(1)).clamp(8, 100);
    html! {
        svg.bar aria-hidden="true" { rect y={ (100 - percent) "%" } width="100%" height={ (percent) "%" } rx="1.5" {} }
    }
}

fn slot_cell(column: &Column, clock: &Clock) -> Markup {
    let (slot, status) = (&column.slot, Status::Slot(column.slot.status()));
    let label = format!("Slot {}, {}: {}", slot.number, clock.minute_text(slot.nominal_time), status.name());
    html! { td id={ "slot-" (slot.number) } { (cell(status, &Link::job(&slot.id), &label)) } }
}

fn action_cell(column: &Column, name: &str) -> Markup {
    let Some(found) = column.cells.get(name) else { return html! { td { span.cell {} } } };
    let mut label = format!("{name} in slot {}: {}", column.slot.number, found.status.name());
    label.extend(found.duration_ms.map(|ms| format!(", {}", span(ms))));
    label.extend((found.attempts > 1).then(|| format!(", {} attempts", found.attempts)));
    html! {
        td.retried[found.attempts > 1] {
            (cell(Status::Node(found.status), &Link::job(&column.slot.id).node(name), &label))
        }
    }
}

/// Tab would take hundreds of presses to get past these, so the arrow keys reach them.
fn cell(status: Status, link: &Link, label: &str) -> Markup {
    let look = Look::of(status);
    html! { a.cell.(look.tone) href=(link) title=(label) aria-label=(label) tabindex="-1" { (look.sign) } }
}
