//! Columns of text, each as wide as its widest cell.

/// Without a final line break. Control characters in a cell, which a worker's name may hold, are shown escaped.
pub fn table<const N: usize>(titles: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let escape = |next: char| if next.is_control() { next.escape_default().to_string() } else { next.into() };
    let rows = std::iter::once(titles.map(str::to_owned)).chain(rows);
    let rows: Vec<[String; N]> = rows.map(|row| row.map(|cell| cell.chars().map(escape).collect())).collect();
    let widths: [_; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default());
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_line_up_and_a_cell_stays_on_its_line() {
        let rows = [["née", "1"], ["a\nb", ""]].map(|row| row.map(str::to_owned));
        assert_eq!(super::table(["N", "COUNT"], rows), "N     COUNT\nnée   1\na\\nb");
    }
}
