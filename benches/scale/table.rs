//! The figures of a run, and the Markdown table of their medians over all runs.

use std::fmt::{self, Display};

use anyhow::{Context, Result, ensure};

pub struct Run {
    /// What was done, with its real sizes.
    caption: String,
    figures: Vec<Figure>,
}

struct Figure {
    row: String,
    /// Empty for a figure that stands alone.
    column: String,
    value: f64,
}

impl Run {
    pub fn new(caption: String) -> Self {
        Self { caption, figures: Vec::new() }
    }

    /// A figure with a row of its own, beside the least and the most of all runs.
    pub fn figure(&mut self, label: impl Display, value: f64) {
        self.cell(label, "", value);
    }

    /// A figure of the grid.
    pub fn cell(&mut self, row: impl Display, column: impl Display, value: f64) {
        self.figures.push(Figure { row: row.to_string(), column: column.to_string(), value });
    }
}

impl Display for Run {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for row in distinct(self.figures.iter().map(|figure| &figure.row)) {
            let cell = |it: &Figure| {
                format!("{}{}{}", it.column, if it.column.is_empty() { "" } else { " = " }, shown(it.value))
            };
            let cells: Vec<_> = self.figures.iter().filter(|figure| figure.row == *row).map(cell).collect();
            writeln!(out, "  {row}: {}", cells.join("; "))?;
        }
        Ok(())
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Result<f64> {
    let mut values = Vec::from_iter(values);
    ensure!(!values.is_empty(), "nothing was measured");
    values.sort_by(f64::total_cmp);
    Ok(values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]))
}

pub fn most(values: impl IntoIterator<Item = f64>) -> Result<f64> {
    values.into_iter().reduce(f64::max).context("nothing was measured")
}

pub fn markdown(runs: &[Run]) -> Result<String> {
    let figures = || runs.iter().flat_map(|run| &run.figures);
    let values = |row: &str, column: &str| -> Vec<f64> {
        figures().filter(|it| it.row == row && it.column == column).map(|it| it.value).collect()
    };
    let rows = |alone| distinct(figures().filter(|it| it.column.is_empty() == alone).map(|it| it.row.as_str()));
    let head = |names: &[&str]| format!("\n| | {} |\n|---|{}\n", names.join(" | "), "--:|".repeat(names.len()));
    let count = if runs.len() == 1 { "One run".to_owned() } else { format!("Medians of {} runs", runs.len()) };
    let mut text = format!("{} {count}.\n", runs.first().context("there was no run")?.caption);

    let columns = distinct(figures().map(|it| it.column.as_str()).filter(|column| !column.is_empty()));
    if !columns.is_empty() {
        text += &head(&columns);
    }
    for row in rows(false) {
        let cells: Vec<_> =
            columns.iter().map(|column| median(values(row, column)).map(shown).unwrap_or_default()).collect();
        text += &format!("| {row} | {} |\n", cells.join(" | "));
    }
    if !rows(true).is_empty() {
        text += &head(&["Median", "Least", "Most"]);
    }
    for row in rows(true) {
        let values = values(row, "");
        let least = values.iter().copied().fold(f64::INFINITY, f64::min);
        let cells = [median(values.clone())?, least, most(values)?].map(shown);
        text += &format!("| {row} | {} |\n", cells.join(" | "));
    }
    Ok(text)
}

/// In the order of their first appearance.
fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

fn shown(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => 0,
        size if size >= 10.0 => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}
