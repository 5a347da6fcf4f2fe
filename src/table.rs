//! Columns of text, each as wide as its widest cell.

/// Without a final line break. Control characters in a cell, which a worker's name may hold, are shown escaped.
pub fn table<'a>(
    titles: impl IntoIterator<Item = &'a str>,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) -> String {
    let escape_row = |row: Vec<String>| row.iter().map(|cell| printable(cell)).collect();
    let titles = titles.into_iter().map(str::to_owned).collect();
    let rows = std::iter::once(titles).chain(rows.into_iter().map(Vec::from_iter));
    let rows: Vec<Vec<String>> = rows.map(escape_row).collect();
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// On one line, and without what would steer a terminal.
pub fn printable(text: &str) -> String {
    let escape = |next: char| if next.is_control() { next.escape_default().to_string() } else { next.into() };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_line_up_and_a_cell_stays_on_its_line() {
        let rows = [["née", "1"], ["a\nb", ""]].map(|row| row.map(str::to_owned));
        assert_eq!(super::table(["N", "COUNT"], rows), "N     COUNT\nnée   1\na\\nb");
    }
}
