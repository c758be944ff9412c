//! Results go to standard output, and all else to standard error.

use std::io::Write;

use futures::TryStreamExt;
use hiveql_engine::{Printer, Rows, Style, quoted};
use unicode_width::UnicodeWidthStr;

use crate::runner::Stop;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// A grid, as Spark's show() prints
    Table,
    /// As `hive -e` prints: tabs, and no header
    Hive,
    /// With a header, and NULL as an empty field
    Csv,
    /// An object on each line
    Json,
}

pub fn report(kind: &str, message: &str) {
    _ = writeln!(std::io::stderr(), "{kind}: {message}");
}

/// `header` asks for one in Hive's format. All formats but the grid stream.
pub async fn print(mut rows: Rows, format: Format, header: bool) -> Result<(), Stop> {
    let names: Vec<String> = rows.columns().iter().map(|column| column.name.clone()).collect();
    let mut out = Vec::new();
    match format {
        Format::Table => return grid(rows, names).await,
        Format::Hive if header => writeln!(out, "{}", names.join("\t"))?,
        Format::Csv => {
            line(&names, b',', &mut out, |name, out| csv_field(out, |out| out.extend_from_slice(name.as_bytes())))
        }
        Format::Hive | Format::Json => {}
    }
    while let Some(batch) = rows.try_next().await? {
        let printers = rows.printers(&batch, if format == Format::Json { Style::Json } else { Style::Hive });
        (0..batch.num_rows()).for_each(|row| write_row(format, &names, &printers, row, &mut out));
        std::io::stdout().write_all(&out)?;
        out.clear();
    }
    std::io::stdout().write_all(&out)?;
    Ok(std::io::stdout().flush()?)
}

fn write_row(format: Format, names: &[String], printers: &[Printer], row: usize, out: &mut Vec<u8>) {
    match format {
        Format::Hive | Format::Table => line(printers, b'\t', out, |printer, out| printer.write(row, out)),
        Format::Csv => line(printers, b',', out, |printer, out| {
            if !printer.is_null(row) {
                csv_field(out, |out| printer.write(row, out));
            }
        }),
        Format::Json => {
            out.push(b'{');
            line(names.iter().zip(printers), b',', out, |(name, printer), out| {
                quoted(name.as_bytes(), out);
                out.push(b':');
                printer.write(row, out);
            });
            out.insert(out.len() - 1, b'}');
        }
    }
}

fn line<T>(cells: impl IntoIterator<Item = T>, separator: u8, out: &mut Vec<u8>, write: impl Fn(T, &mut Vec<u8>)) {
    for (index, cell) in cells.into_iter().enumerate() {
        out.extend((index > 0).then_some(separator));
        write(cell, out);
    }
    out.push(b'\n');
}

/// An empty string is quoted too, which tells it from NULL.
fn csv_field(out: &mut Vec<u8>, write: impl Fn(&mut Vec<u8>)) {
    let start = out.len();
    write(out);
    if out.len() == start || out[start..].iter().any(|byte| b",\"\n\r".contains(byte)) {
        let text = out.split_off(start);
        out.push(b'"');
        out.extend(text.into_iter().flat_map(|byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))));
        out.push(b'"');
    }
}

/// Keeps a cell on its line, and keeps its text from steering the terminal.
fn visible(text: String) -> String {
    if !text.contains(char::is_control) {
        return text;
    }
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}

async fn grid(mut rows: Rows, names: Vec<String>) -> Result<(), Stop> {
    let mut lines = vec![names.into_iter().map(visible).collect::<Vec<_>>()];
    while let Some(batch) = rows.try_next().await? {
        let printers = rows.printers(&batch, Style::Show);
        lines.extend(
            (0..batch.num_rows()).map(|row| printers.iter().map(|printer| visible(printer.text(row))).collect()),
        );
    }
    let widths: Vec<usize> =
        (0..lines[0].len()).map(|column| lines.iter().map(|line| line[column].width()).fold(3, usize::max)).collect();
    let rule: String = widths.iter().map(|width| format!("+{}", "-".repeat(*width))).collect();
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    writeln!(out, "{rule}+")?;
    for (index, line) in lines.iter().enumerate() {
        line.iter()
            .zip(&widths)
            .try_for_each(|(cell, width)| write!(out, "|{cell}{}", " ".repeat(width - cell.width())))?;
        writeln!(out, "|")?;
        if index == 0 {
            writeln!(out, "{rule}+")?;
        }
    }
    writeln!(out, "{rule}+\n")?;
    Ok(out.flush()?)
}
