//! Picks, from all that a tool printed, the line that says why it failed.

const MAX_LINE_CHARS: usize = 400;
/// A line with none of these changes nothing while [`Cause::is_at_rest`].
pub(super) const MARKS: [&str; 8] =
    ["ERROR", "Error: ", "FAILED: ", "fatal: ", "ssh: ", "Traceback (", "User class threw", "Exception in thread"];

/// The later, the more it says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Complaint,
    Exception,
    /// The tool's own verdict, such as Hive's `FAILED:`.
    Verdict,
}

#[derive(Default)]
pub(crate) struct Cause {
    headline: Option<(Rank, String)>,
    /// The last `Caused by:` of the headline's stack trace.
    root: Option<String>,
    in_headlines_trace: bool,
    /// What the first task that failed threw. The client's own line names only the job.
    task: Option<String>,
    /// Python ends its traceback with the exception.
    in_traceback: bool,
}

fn after<'a>(line: &'a str, mark: &str) -> Option<&'a str> {
    line.split_once(mark).map(|(_, rest)| rest)
}

fn rank(line: &str) -> Option<(Rank, &str)> {
    let from = |mark| line.find(mark).map(|start| &line[start..]);
    // As in `ERROR 1000: Error during parsing`.
    let of_pig = line
        .match_indices("ERROR ")
        .map(|(start, _)| &line[start..])
        .find(|rest| rest["ERROR ".len()..].split_once(": ").is_some_and(|(code, _)| code.parse::<u16>().is_ok()));
    let of_hive =
        from("FAILED: ").filter(|_| ["FAILED: ", "Error: ", "ERROR : "].iter().any(|it| line.starts_with(it)));
    let verdict = of_hive.or(of_pig).or(after(line, "User class threw exception: "));
    let exception = after(line, "Exception in thread \"main\" ");
    let logged = after(line, " ERROR ").map(|rest| after(rest, ": ").or(after(rest, " - ")).unwrap_or(rest));
    let said = ["Error: ", "ERROR: ", "fatal: ", "ssh: "].iter().any(|it| line.starts_with(it)).then_some(line);
    let ranked = [(Rank::Verdict, verdict), (Rank::Exception, exception), (Rank::Complaint, logged.or(said))];
    ranked.into_iter().find_map(|(rank, text)| Some((rank, text?)))
}

fn short(text: &str) -> String {
    text.trim().chars().take(MAX_LINE_CHARS).collect()
}

fn is_exception(text: &str) -> bool {
    let class = text.split(':').next().unwrap_or_default();
    class.contains('.') && !class.contains(' ') && (class.ends_with("Exception") || class.ends_with("Error"))
}

impl Cause {
    pub fn read(&mut self, line: &str) {
        let line = line.trim_end();
        if line.starts_with([' ', '\t']) && !line.contains("User class threw") || line.is_empty() {
            return;
        }
        if std::mem::replace(&mut self.in_traceback, line.starts_with("Traceback (most recent call last)")) {
            (self.headline, self.root, self.in_headlines_trace) = (Some((Rank::Verdict, short(line))), None, true);
        } else if self.in_headlines_trace
            && (line.starts_with("Caused by: ") || is_exception(line.trim_start_matches(": ")))
        {
            self.root = Some(short(line.trim_start_matches("Caused by").trim_start_matches(": ")));
        } else if let Some(thrown) = line.strip_prefix("Error: ").filter(|rest| is_exception(rest)) {
            self.task.get_or_insert_with(|| short(thrown));
        } else {
            let better = rank(line).filter(|(rank, _)| self.headline.as_ref().is_none_or(|(best, _)| rank > best));
            self.in_headlines_trace = better.is_some();
            if let Some((rank, text)) = better {
                (self.headline, self.root) = (Some((rank, short(text))), None);
            }
        }
    }

    /// It is within no stack trace.
    pub fn is_at_rest(&self) -> bool {
        !self.in_traceback && !self.in_headlines_trace
    }

    /// Whether the tool ended by an exception, and not by its own choice.
    pub fn was_thrown(&self) -> bool {
        matches!(self.headline, Some((Rank::Exception, _)))
    }

    pub fn text(&self) -> Option<String> {
        let mut parts: Vec<&str> = Vec::new();
        for part in self.headline.iter().map(|(_, text)| text).chain(&self.root).chain(&self.task) {
            if !parts.iter().any(|earlier| earlier.contains(part.as_str())) {
                parts.push(part);
            }
        }
        (!parts.is_empty()).then(|| parts.join("; caused by "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(output: &str, expected: &str) {
        for skips in [false, true] {
            let mut cause = Cause::default();
            for line in output.lines() {
                if !(skips && cause.is_at_rest()) || MARKS.iter().any(|mark| line.contains(mark)) {
                    cause.read(line);
                }
            }
            assert_eq!(cause.text().unwrap_or_default(), expected);
        }
    }

    #[test]
    fn a_tools_verdict_beats_the_noise_around_it() {
        check("12:00 ERROR Log: no appender\nFAILED: No table 't'\nFAILED: later", "FAILED: No table 't'");
        check(
            "Error: Error while compiling statement: FAILED: ParseException (state=42000)",
            "FAILED: ParseException (state=42000)",
        );
        check("[main] ERROR org.apache.pig.Grunt - ERROR 1200: bad alias\nDetails at logfile", "ERROR 1200: bad alias");
        check("12:00 ERROR tool.ExportTool: Export failed\n12:01 ERROR x: later", "Export failed");
        for line in ["fatal: no such branch", "ssh: no route", "ERROR: no", "Error: no"] {
            check(line, line);
        }
        check("  diagnostics: User class threw exception: a.Bad", "a.Bad");
        check("INFO all is well\nJob failed with state FAILED due to: x", "");
    }

    #[test]
    fn an_exception_comes_with_its_root() {
        let trace = "Exception in thread \"main\" a.XException: one\n\tat a.B\nCaused by: a.YException: two\n\tat a.C\n\
            Caused by: a.ZException: three\nINFO bye\nCaused by: a.Unrelated: four";
        check(trace, "a.XException: one; caused by a.ZException: three");
        check(
            "Error: a.BadException: row 7\n\tat a.B\nFAILED: return code 2",
            "FAILED: return code 2; caused by a.BadException: row 7",
        );
        check(
            "Traceback (most recent call last):\n  File \"a.py\"\n    f()\nValueError: no rows",
            "ValueError: no rows",
        );
    }
}
