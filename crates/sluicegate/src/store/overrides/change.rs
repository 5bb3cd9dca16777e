//! Setting, removing and listing overrides.
//!
//! A page is replaced by compare-and-swap, so changes from different processes all land. Those that one process makes at the
//! same time go together, so that they don't compete with each other.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use sluicegate_core::bounds::MILLISECOND;
use sluicegate_core::document::{self, MAX_CONTENT};
use sluicegate_core::record::Unreadable;

use super::format::{self, Entry, INDEX_KEY, Index, NEVER, key_of_page};
use super::pattern::{self, Kind};
use super::refresh::{PAGES_AT_ONCE, in_words};
use super::table::{Limit, Limits, Page, Table};
use crate::model::identity::Name;
use crate::model::{Error, MAX_OVERRIDES, NewOverride, Override, Target, argument};
use crate::runtime::clock::Clock;
use crate::runtime::task::Via;
use crate::store::Store;
use crate::store::backend::Swap;
use crate::store::layers::SeenDocument;

const MAX_NOTE: usize = 256;
/// A round is lost only to another process that has won its own.
const MAX_ROUNDS: u32 = 200;
const BACKOFF_DOUBLINGS: u32 = 6;
const FIRST_BACKOFF_MICROS: u64 = 200;

/// A change to one override, which has been checked.
pub(crate) struct Change {
    name: Box<str>,
    kind: Kind,
    pattern: Vec<u8>,
    page: u8,
    /// `None` removes it.
    setting: Option<Setting>,
}

struct Setting {
    limit: String,
    note: String,
    duration: Option<u64>,
}

impl Change {
    pub(crate) fn set(store: &Store, name: &Name, new: &NewOverride) -> Result<Self, Error> {
        let is_unlimited = new.limit.trim().eq_ignore_ascii_case("unlimited");
        let limit = match Limit::parse(name, &new.limit)? {
            _ if is_unlimited => "unlimited".to_owned(),
            Limit::Rate(spec) if spec.rules.is_empty() => "unlimited".to_owned(),
            Limit::Rate(spec) => Vec::from_iter(spec.rules.iter().map(|rule| &*rule.text)).join("; "),
            Limit::InFlight(limit) => store.check_leases(limit).map(|()| limit.to_string())?,
        };
        // Spelt like this it may have become too long.
        Limit::parse(name, &limit)?;
        if new.note.len() > MAX_NOTE {
            return Err(Error::config(format!(
                "a note is at most {MAX_NOTE} bytes long, not {}",
                new.note.len()
            )));
        }
        let duration = new.duration.map(|it| argument::duration("an override's duration", it)).transpose()?;
        if duration.is_some_and(|duration| duration < MILLISECOND) {
            return Err(Error::config(
                "an override's duration must be at least 1 ms: leave it out for one that lasts until it is removed",
            ));
        }
        Ok(Self {
            setting: Some(Setting { limit, note: new.note.clone(), duration }),
            ..Self::remove(name, &new.target)?
        })
    }

    pub(crate) fn remove(name: &Name, target: &Target) -> Result<Self, Error> {
        let (kind, pattern) = pattern::from_target(name, target)?;
        let page = pattern::page_of(pattern::hash(kind.seed(name.digest), &pattern));
        Ok(Self { name: name.text.clone(), kind, pattern, page, setting: None })
    }

    fn identity(&self) -> (u8, &[u8], &[u8]) {
        (self.kind as u8, self.name.as_bytes(), &self.pattern)
    }

    fn entry(&self, now: u64) -> Option<Entry<'_>> {
        let (Setting { limit, note, duration }, (kind, name, pattern)) =
            (self.setting.as_ref()?, self.identity());
        let expires_at = duration.map_or(NEVER, |duration| now + duration);
        Some(Entry {
            kind,
            name,
            pattern,
            limit: limit.as_bytes(),
            note: note.as_bytes(),
            set_at: now,
            expires_at,
        })
    }
}

/// For one change: whether there was an override in its place.
type Outcome = Result<bool, Error>;

/// One page's changes, each with its position among all of them.
struct Draft<'a> {
    changes: Vec<(usize, &'a Change)>,
    /// The page that they are made in.
    revision: u64,
    content: Vec<u64>,
}

impl Draft<'_> {
    /// The page's next content, which has no expired entries. `room` is how many more overrides the store can take.
    fn apply(&self, now: u64, room: &mut usize, outcomes: &mut [Outcome]) -> Result<Vec<u64>, Unreadable> {
        let live = format::entries(&self.content)?
            .into_iter()
            .map(|(_, entry)| entry)
            .filter(|it| it.expires_at > now);
        let mut entries: BTreeMap<_, _> = live.map(|entry| (entry.identity(), entry)).collect();
        for &(position, change) in &self.changes {
            let existed = entries.remove(&change.identity()).is_some();
            *room += usize::from(existed);
            outcomes[position] = match change.entry(now) {
                Some(_) if *room == 0 => Err(Error::config(format!(
                    "the store has {MAX_OVERRIDES} overrides, which is the most: remove some, or cover many keys with one \
                     prefix or network"
                ))),
                Some(entry) => {
                    entries.insert(change.identity(), entry);
                    *room -= 1;
                    Ok(existed)
                }
                None => Ok(existed),
            };
        }
        let mut content = Vec::with_capacity(self.content.len());
        entries.values().for_each(|entry| entry.write(&mut content));
        Ok(content)
    }
}

impl Store {
    /// Makes the changes in their order, and says how many found an override in their place. This process obeys them at once.
    ///
    /// After an error some of them may have been made.
    pub(crate) async fn change_overrides(&self, changes: Vec<Change>, via: Via) -> Result<usize, Error> {
        // A local store never waits, so its futures must be ready at once.
        let via = if self.is_remote() { via } else { Via::Thread };
        let lead = || {
            let store = self.clone();
            async move {
                let mut leader = store.0.overrides.changes.leader();
                while let Some(batch) = leader.next_batch(|| ()) {
                    let changes = Vec::from_iter(batch.iter().flat_map(|(changes, _)| changes));
                    let result = store.write_changes(&changes, via).await;
                    let mut outcomes =
                        result.unwrap_or_else(|error| vec![Err(error); changes.len()]).into_iter();
                    for (changes, caller) in batch {
                        let own = Vec::from_iter(outcomes.by_ref().take(changes.len()));
                        let _ = caller.send(own.into_iter().map(|outcome| outcome.map(usize::from)).sum());
                    }
                }
            }
        };
        let answer = self.0.overrides.changes.submit(Some(changes), via, lead).await;
        answer.unwrap_or_else(|| Err(self.error("another change of its overrides was cut short")))
    }

    /// The overrides of one name, or of every limiter, as the store has them now. They are in order of name and target.
    pub(crate) async fn list_overrides(&self, name: Option<&Name>, via: Via) -> Result<Vec<Override>, Error> {
        self.read_all(via).await?;
        let (table, now) = (self.0.overrides.table(), self.time_of_overrides());
        let is_wanted =
            |it: &Entry| it.expires_at > now && name.is_none_or(|name| name.text.as_bytes() == it.name);
        let mut listed = Vec::from_iter(
            table.pages().flat_map(Page::entries).filter(is_wanted).filter_map(|it| it.describe()),
        );
        listed.sort_by(|one, other| {
            (&one.name, one.in_flight, &one.target).cmp(&(&other.name, other.in_flight, &other.target))
        });
        Ok(listed)
    }

    async fn read_all(&self, via: Via) -> Result<Index, Error> {
        self.read_overrides(via)
            .await
            .map_err(|failure| self.error(failure))?
            .map_err(|why| self.unreadable(why))
    }

    async fn write_changes(&self, changes: &[&Change], via: Via) -> Result<Vec<Outcome>, Error> {
        let (mut index, mut outcomes) = (self.read_all(via).await?, vec![Ok(false); changes.len()]);
        let (table, now, mut drafts) = (self.0.overrides.table(), self.time_of_overrides(), HashMap::new());
        for (position, &change) in changes.iter().enumerate() {
            let draft = drafts.entry(change.page).or_insert_with(|| Draft {
                changes: Vec::new(),
                revision: table.revision_of(change.page),
                content: table.page(change.page).map_or_else(Vec::new, |page| page.content.clone()),
            });
            draft.changes.push((position, change));
        }
        for round in 0..MAX_ROUNDS {
            let (mut room, mut contents) =
                (room_in(&self.0.overrides.table(), changes.len(), now), Vec::new());
            for (&number, draft) in &drafts {
                let content =
                    draft.apply(now, &mut room, &mut outcomes).map_err(|why| self.unreadable(why))?;
                if content.len() > MAX_CONTENT {
                    let error = Error::config(
                        "the store's overrides take too much room: remove some, or shorten their notes",
                    );
                    draft.changes.iter().for_each(|&(position, _)| outcomes[position] = Err(error.clone()));
                } else if content != draft.content {
                    contents.push((number, content));
                }
            }
            drafts.retain(|number, _| contents.iter().any(|(changed, _)| changed == number));
            if !drafts.is_empty() && self.announce(&mut index, &drafts, via).await? {
                self.swap_pages(index.revision, &mut drafts, contents, via).await?;
            }
            if drafts.is_empty() {
                return Ok(outcomes);
            }
            let longest = FIRST_BACKOFF_MICROS << round.min(BACKOFF_DOUBLINGS);
            via.sleep_until(Instant::now() + Duration::from_micros(getrandom::u64().unwrap_or(0) % longest))
                .await;
            index = self.swap_index(None, via).await?;
        }
        Err(self.error("other processes keep changing its overrides: try again"))
    }

    /// Gives the drafts' pages a new revision in the index. False if another process has changed that first.
    async fn announce(
        &self,
        index: &mut Index,
        drafts: &HashMap<u8, Draft<'_>>,
        via: Via,
    ) -> Result<bool, Error> {
        // A time, so that a store which has been emptied doesn't repeat a revision that some process still has.
        let latest = drafts.values().map(|draft| draft.revision).fold(index.revision, u64::max);
        let replaces = std::mem::replace(&mut index.revision, Clock::Wall.now().max(latest + 1));
        drafts.keys().for_each(|&number| index.pages[usize::from(number)] = index.revision);
        let stored = self.swap_index(Some(&Swap { replaces, document: index.words().into() }), via).await?;
        Ok((stored.revision, &stored.pages) == (index.revision, &index.pages))
    }

    async fn swap_index(&self, swap: Option<&Swap>, via: Via) -> Result<Index, Error> {
        let seen = self.exchange(INDEX_KEY, swap, via).await.map_err(|failure| self.error(failure))?;
        Index::read(&seen.words).map_err(|why| self.unreadable(why))
    }

    /// Removes the drafts that have landed. The others get the page that the store has now.
    async fn swap_pages(
        &self,
        revision: u64,
        drafts: &mut HashMap<u8, Draft<'_>>,
        contents: Vec<(u8, Vec<u64>)>,
        via: Via,
    ) -> Result<(), Error> {
        let mut limits = Limits::default();
        for contents in contents.chunks(PAGES_AT_ONCE) {
            let swap = |(number, content): &(u8, Vec<u64>)| {
                let swap = Swap {
                    replaces: drafts[number].revision,
                    document: document::new(revision, content).into(),
                };
                let key = key_of_page(*number);
                async move { self.exchange(key.as_bytes(), Some(&swap), via).await }
            };
            let (replies, mut pages) = (join_all(contents.iter().map(swap)).await, Vec::new());
            let mut result = Ok(());
            for ((number, content), reply) in contents.iter().zip(replies) {
                let read = |seen: SeenDocument| {
                    Page::read(&seen.words, &mut limits).map_err(|why| self.unreadable(why))
                };
                match reply.map_err(|failure| self.error(failure)).and_then(read) {
                    Ok(page) if (page.revision, &page.content) == (revision, content) => {
                        drafts.remove(number);
                        pages.push((*number, page));
                    }
                    Ok(page) => {
                        let draft = drafts.get_mut(number).expect("a content is that of a draft");
                        (draft.revision, draft.content) = (page.revision, page.content);
                    }
                    Err(error) => result = Err(error),
                }
            }
            self.0.overrides.install(
                None,
                revision,
                pages.into_iter().map(|(number, page)| (number, Some(page))).collect(),
            );
            result?;
        }
        Ok(())
    }

    fn unreadable(&self, why: Unreadable) -> Error {
        self.error(format_args!("its overrides can't be read: {}", in_words(why)))
    }
}

/// How many more overrides there is room for. It is exact only if that may be less than `wanted`.
fn room_in(table: &Table, wanted: usize, now: u64) -> usize {
    let live = || table.pages().flat_map(Page::entries).filter(|entry| entry.expires_at > now).count();
    MAX_OVERRIDES.saturating_sub(if table.len() + wanted <= MAX_OVERRIDES { table.len() } else { live() })
}
