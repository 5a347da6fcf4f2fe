//! `<capture-output/>`: keeps a program's stdout in memory, up to a limit.

use crate::failure::Failure;

const DEFAULT_LIMIT_BYTES: usize = 64 << 10;

pub(crate) enum Capture {
    Off,
    On { bytes: Vec<u8>, limit_bytes: usize },
    Exceeded { limit_bytes: usize },
}

impl Capture {
    /// Holds even where the setting lifts the limit, since captured output is replicated with its job.
    pub const CEILING_BYTES: usize = 8 << 20;

    /// A negative setting means no limit, as in Oozie.
    pub fn new(setting: Option<i64>) -> Self {
        let limit_bytes = setting.map_or(DEFAULT_LIMIT_BYTES, |bytes| bytes.try_into().unwrap_or(usize::MAX));
        Self::On { bytes: Vec::new(), limit_bytes: limit_bytes.min(Self::CEILING_BYTES) }
    }

    pub fn push(&mut self, more: &[u8]) {
        match self {
            Self::On { bytes, limit_bytes } if bytes.len() + more.len() <= *limit_bytes => bytes.extend(more),
            Self::On { limit_bytes, .. } => *self = Self::Exceeded { limit_bytes: *limit_bytes },
            Self::Off | Self::Exceeded { .. } => {}
        }
    }

    pub fn finish(self) -> Result<Option<String>, Failure> {
        match self {
            Self::Off => Ok(None),
            Self::On { bytes, .. } => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
            Self::Exceeded { limit_bytes } => {
                Err(Failure::thrown(format_args!("output.properties data exceeds its limit [{limit_bytes}]"))
                    .with_detail(
                        "all of stdout is captured; print logs to stderr, or raise oozie.action.max.output.data",
                    ))
            }
        }
    }
}
