//! A batch of requests in two round trips: one reads every record, and one swaps those that changed.
//! Its resets go first, in a third.

use std::collections::BTreeMap;
use std::io;
use std::time::Instant;

use super::connection::{Change, Connection, Effect};
use super::value::Value;
use crate::store::backend::Failure;
use crate::store::remote::{Action, Answer, Link, Request, Response, Setback};

impl Link for Connection {
    fn exchange(
        &mut self,
        requests: &[&Request],
        deadline: Instant,
        _meanwhile: &mut dyn FnMut(),
    ) -> io::Result<Vec<Response>> {
        let mut by_key = BTreeMap::<&str, Vec<usize>>::new();
        let (mut responses, mut deletions, mut resets) =
            (Vec::with_capacity(requests.len()), Vec::new(), Vec::new());
        for (index, request) in requests.iter().enumerate() {
            responses.push(match request.action {
                Action::Ping => Ok(Answer::Pong),
                Action::Describe => Ok(self.describe(deadline)?),
                Action::Scan { .. } => Err(Failure::Unlistable.into()),
                _ => Err(Setback::Overtaken),
            });
            match (&request.action, request.entries.first()) {
                (Action::Reset, Some(entry)) => {
                    deletions.push(Change::Delete(&entry.key));
                    resets.push(index);
                }
                (_, Some(entry)) => by_key.entry(&entry.key).or_default().push(index),
                (_, None) => {}
            }
        }
        if requests.iter().any(|request| matches!(request.action, Action::Ping)) {
            self.ping(deadline)?;
        }
        for (effect, index) in self.change(&deletions, deadline)?.into_iter().zip(resets) {
            responses[index] = match effect {
                Effect::Refused(words) => Err(self.refusal(&words)),
                effect => Ok(Answer::Edited { found: matches!(effect, Effect::Made) }),
            };
        }

        let values = self.get(&by_key.keys().copied().collect::<Vec<_>>(), deadline)?;
        // With each change, the requests whose answers hold only if it is made.
        let (mut changes, mut dependents) = (Vec::new(), Vec::new());
        for (key, mut indexes) in by_key {
            let value = values.get(key);
            let mut draft = Value::new(value.map(|value| &value.bytes[..]));
            indexes.retain(|&index| {
                let answer =
                    draft.as_mut().map_err(|fault| *fault).and_then(|draft| draft.run(requests[index]));
                responses[index] = answer.map_err(|unreadable| Failure::from(unreadable).into());
                draft.as_ref().is_ok_and(|draft| draft.is_changed)
            });
            if let Ok(draft @ Value { is_changed: true, .. }) = draft {
                let version = value.map(|value| value.version);
                changes.push(Change::Swap { key, version, bytes: draft.bytes(), expiry: draft.expiry() });
                dependents.push(indexes);
            }
        }
        for (effect, indexes) in self.change(&changes, deadline)?.into_iter().zip(dependents) {
            let setback = match effect {
                Effect::Made => continue,
                Effect::Missed => Setback::Overtaken,
                Effect::Refused(words) => self.refusal(&words),
            };
            indexes.into_iter().for_each(|index| responses[index] = Err(setback.clone()));
        }
        Ok(responses)
    }

    fn is_sound(&self) -> bool {
        self.is_quiet()
    }
}

impl Connection {
    fn refusal(&self, words: &str) -> Setback {
        Failure::server(&self.address, format_args!("says {words}")).into()
    }
}
