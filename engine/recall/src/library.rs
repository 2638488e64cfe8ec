//! What the index is made from: the texts that a member may search, and the votes on them.

use std::collections::HashMap;
use std::rc::Rc;

use teamai_base::Error;
use teamai_knowledge::{CorpusItem, Credit, Knowledge, KnowledgeKind};

/// The source of an index.
pub(crate) trait IndexSource {
    /// Cheap, and different whenever the other answers might be.
    fn stamps(&self) -> Stamps;

    /// Every text, and whether the list is final: during a pull it may soon be another.
    fn documents(&self) -> Result<(Vec<SourceText>, bool), Error>;

    /// The votes by id, each beside whether its document is inherited.
    fn votes(&self) -> HashMap<(bool, String), i64>;
}

/// What the index was made from, in two parts: new votes need no look at the texts.
#[derive(Default, PartialEq)]
pub(crate) struct Stamps {
    pub(crate) texts: String,
    pub(crate) votes: String,
}

/// One text to index. The fields are those of a [`CorpusItem`].
pub(crate) struct SourceText {
    pub(crate) shelf: KnowledgeKind,
    pub(crate) id: String,
    pub(crate) path: String,
    pub(crate) inherited: bool,
    pub(crate) version: String,
    pub(crate) place: Option<String>,
    pub(crate) read: Box<dyn Fn() -> Result<Vec<u8>, Error>>,
}

impl IndexSource for Knowledge<'_> {
    fn stamps(&self) -> Stamps {
        let credit = |(install, _)| Credit::of(self.machine(), install).stamp();
        Stamps { texts: self.stamp(), votes: self.installs().map(credit).collect() }
    }

    fn documents(&self) -> Result<(Vec<SourceText>, bool), Error> {
        let corpus = Rc::new(self.corpus()?);
        let document = |(at, item): (usize, &CorpusItem)| {
            let (CorpusItem { kind: shelf, id, path, inherited, version, place, .. }, all) =
                (item.clone(), corpus.clone());
            let place = place.map(|path| path.to_string_lossy().into_owned());
            let read = Box::new(move || all.read(&all.items[at]));
            SourceText { shelf, id, path, inherited, version, place, read }
        };
        Ok((corpus.items.iter().enumerate().map(document).collect(), corpus.settled))
    }

    fn votes(&self) -> HashMap<(bool, String), i64> {
        let of = |(install, inherited)| {
            let totals = Credit::of(self.machine(), install).totals().into_iter();
            totals.map(move |(id, count)| ((inherited, id), count))
        };
        self.installs().flat_map(of).collect()
    }
}
