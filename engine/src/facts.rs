//! What the engine needs to know about files, and how it finds out without reading any.
//!
//! A turn that lacks a fact is taken back, and taken again from its start once the answers have come. So the code
//! that needs a fact reads as if it could wait for it, and holds no state while it does.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Question {
    /// Whose permissions apply.
    pub user: String,
    /// A URI, or a path on the default file system.
    pub path: String,
    pub about: About,
}

impl Question {
    pub(crate) fn new(user: &str, path: &str, about: About) -> Self {
        Self { user: user.to_owned(), path: path.to_owned(), about }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum About {
    /// [`Fact::Files`] with the path itself, or with nothing if it is absent.
    Status,
    /// [`Fact::Files`] with what the path matches as a glob.
    Matches,
    /// [`Fact::Files`] with a folder's entries, with a file itself, or with nothing if the path is absent.
    Children,
    /// [`Fact::Content`].
    Content { max_bytes: u64 },
    /// Deletes the path with all that it holds, then gives [`Fact::Files`] with nothing.
    Removal,
    /// Writes a file, then gives [`Fact::Files`] with nothing.
    Creation(Bytes),
}

impl About {
    pub(crate) fn changes_files(&self) -> bool {
        matches!(self, Self::Removal | Self::Creation(_))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fact {
    Files(Vec<FileStatus>),
    /// `None` if there is no such file.
    Content(Option<Bytes>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileStatus {
    /// With its scheme.
    pub uri: String,
    pub is_folder: bool,
    pub bytes: u64,
    pub block_bytes: u64,
}

/// Why there is no fact. None of these means that the path is absent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FileFault {
    pub kind: FaultKind,
    /// Names the path.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    Denied,
    /// May pass by itself.
    Unreachable,
    TooLarge,
    Other,
}

pub type Answer = Result<Fact, FileFault>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct AskId(pub(crate) u64);

/// It must get an answer, if only that time ran out.
#[derive(Debug, Clone)]
pub struct Ask {
    pub id: AskId,
    pub question: Question,
}

/// The answer has been asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Pending;

pub(crate) type Known<T> = Result<Result<T, FileFault>, Pending>;

/// The answers that one piece of work has had. They are never shared with later work, so none is stale.
#[derive(Debug, Default)]
pub(crate) struct Facts {
    known: HashMap<Question, Answer>,
    wanted: RefCell<BTreeSet<Question>>,
}

impl Facts {
    pub fn learn(&mut self, question: Question, answer: Answer) {
        self.known.insert(question, answer);
    }

    pub fn take_wanted(&mut self) -> BTreeSet<Question> {
        self.wanted.take()
    }

    /// To have several questions asked at once, put them all before passing on the first [`Pending`].
    fn ask(&self, user: &str, path: &str, about: About) -> Result<&Answer, Pending> {
        let question = Question::new(user, path, about);
        self.known.get(&question).ok_or_else(|| {
            self.wanted.borrow_mut().insert(question);
            Pending
        })
    }

    pub fn files(&self, user: &str, path: &str, about: About) -> Known<&[FileStatus]> {
        Ok(match self.ask(user, path, about)? {
            Ok(Fact::Files(files)) => Ok(files),
            Ok(_) => Err(misanswered(path)),
            Err(fault) => Err(fault.clone()),
        })
    }

    pub fn status(&self, user: &str, path: &str) -> Known<Option<&FileStatus>> {
        Ok(self.files(user, path, About::Status)?.map(<[_]>::first))
    }

    pub fn content(&self, user: &str, path: &str, max_bytes: u64) -> Known<Option<&Bytes>> {
        Ok(match self.ask(user, path, About::Content { max_bytes })? {
            Ok(Fact::Content(content)) => Ok(content.as_ref()),
            Ok(_) => Err(misanswered(path)),
            Err(fault) => Err(fault.clone()),
        })
    }
}

fn misanswered(path: &str) -> FileFault {
    FileFault { kind: FaultKind::Other, message: format!("the answer about {path} does not fit the question") }
}
