//! A batch of requests in two round trips: one reads every record, and one swaps those that changed.

use std::collections::BTreeMap;
use std::io;
use std::time::Instant;

use super::connection::{Change, Connection, Effect};
use super::value::Value;
use crate::store::backend::Failure;
use crate::store::remote::{Action, Answer, Link, Request, Response, Setback};

impl Link for Connection {
    fn exchange(&mut self, requests: &[&Request], deadline: Instant) -> io::Result<Vec<Response>> {
        let mut by_key = BTreeMap::<&str, Vec<usize>>::new();
        let mut responses = Vec::with_capacity(requests.len());
        for (index, request) in requests.iter().enumerate() {
            responses.push(match request.action {
                Action::Ping => Ok(self.ping(deadline).map(|()| Answer::Pong)?),
                Action::Scan { .. } => Err(Failure::Unlistable.into()),
                Action::Reset => {
                    match self.change(&[Change::Delete(&request.entries[0].key)], deadline)?.remove(0) {
                        Effect::Refused(words) => Err(self.refusal(&words)),
                        effect => Ok(Answer::Edited { found: matches!(effect, Effect::Made) }),
                    }
                }
                _ => {
                    by_key.entry(&request.entries[0].key).or_default().push(index);
                    Err(Setback::Overtaken)
                }
            });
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
