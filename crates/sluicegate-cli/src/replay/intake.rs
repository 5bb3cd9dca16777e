//! Reading all the logs, and checking that the keys are the clients'.

use std::io;

use sluicegate_core::bounds::SECOND;

use super::addresses::Proxies;
use super::clients::{Client, Clients};
use super::format::{Entry, Options, Parser, Sink, Source};
use super::input::{Input, unreadable};
use super::lines::{Line, each_line};
use super::progress::Progress;
use super::sort::{Request, Sorted, Sorter};
use super::traffic::{Skip, Traffic, excerpt};
use crate::failure::Failure;
use crate::text::count;

/// How many bytes of a skipped line or an odd key are shown.
const EXCERPT: usize = 200;

pub fn read(
    inputs: &[Input],
    options: &Options,
    progress: &mut Progress,
) -> Result<(Traffic, Sorted), Failure> {
    let proxies = options.trusted_proxies.as_ref();
    let mut intake = Intake {
        traffic: Traffic::default(),
        clients: Clients::new(proxies.cloned().unwrap_or_default()),
        sorter: Sorter::default(),
        proxies,
        file: File::default(),
        odd_keys: 0,
        keyed_by_proxy: 0,
        keyed_by_trusted: 0,
        has_hops: false,
    };
    for (input, position) in inputs.iter().zip(1..) {
        intake.file = File { name: &input.name, ..File::default() };
        let mut parser = Parser::new(options);
        let visit = |line: Line| {
            progress.step(|| format!("reading log {position} of {}: line {}", inputs.len(), line.number));
            parser.read(line, &mut intake)
        };
        let read = input.open().and_then(|source| each_line(source, visit));
        read.map_err(|error| unreadable(&input.name, error))?;
        parser.finish(&mut intake);
        intake.end_file()?;
    }
    intake.finish()
}

/// What has been found in the present file.
#[derive(Default)]
struct File<'a> {
    name: &'a str,
    requests: u64,
    has_skipped: bool,
    /// The keys that should be addresses, and aren't.
    odd_keys: u64,
    /// With the name of its field.
    first_odd_key: Option<(String, String)>,
}

struct Intake<'a> {
    traffic: Traffic,
    clients: Clients,
    sorter: Sorter,
    proxies: Option<&'a Proxies>,
    file: File<'a>,
    odd_keys: u64,
    /// The requests that are keyed by an untrusted address, although it forwarded them for another.
    keyed_by_proxy: u64,
    /// The requests that are keyed by a trusted proxy's address.
    keyed_by_trusted: u64,
    /// Whether any request had something for `--trusted-proxies` to read.
    has_hops: bool,
}

impl Intake<'_> {
    fn client(&mut self, entry: &Entry) -> Client {
        let (peer, header) = (&*entry.key, &*entry.forwarded);
        self.has_hops =
            self.has_hops || self.proxies.is_some() && (!header.is_empty() || peer.contains(&b','));
        let client = match header.is_empty() {
            true => self.clients.find(peer),
            false => self.clients.find_behind(peer, header, self.proxies.is_some()),
        };
        self.keyed_by_proxy += u64::from(client.is_forwarding && !client.is_trusted);
        self.keyed_by_trusted += u64::from(client.is_trusted);
        client
    }

    fn count_source(&mut self, source: Source) {
        let sources = &mut self.traffic.sources;
        match sources.iter().position(|(known, _)| *known == source) {
            Some(at) => sources[at].1 += 1,
            None => sources.push((source.into_owned(), 1)),
        }
    }

    fn end_file(&mut self) -> Result<(), Failure> {
        let File { name, requests, has_skipped, odd_keys, first_odd_key } = &self.file;
        if let Some((field, key)) = first_odd_key.as_ref().filter(|_| odd_keys * 2 > *requests) {
            return Err(Failure::Other(format!(
                "in {name}, {field} is not an address in {odd_keys} of {}, and holds \"{key}\" for example: \
                 give --key-field with the client's field, or --key-field {field} to limit by this one",
                count(*requests, "request")
            )));
        }
        if *requests == 0 && *has_skipped {
            self.traffic.unread_files.push((*name).to_owned());
        }
        self.odd_keys += odd_keys;
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.odd_keys > 0 {
            warnings.push(format!("The client is not an address in {}.", count(self.odd_keys, "request")));
        }
        if (self.keyed_by_proxy + self.keyed_by_trusted) * 2 > self.traffic.requests {
            let warning = if self.keyed_by_proxy >= self.keyed_by_trusted {
                "Most requests were forwarded for another address, but are counted as the proxy's: if the proxy is \
                 yours or your CDN's, list it in --trusted-proxies."
            } else {
                "Most requests are counted as a trusted proxy's, since their lines show no client behind it: log \
                 X-Forwarded-For, or list only the proxies in --trusted-proxies."
            };
            warnings.push(warning.to_owned());
        }
        if self.proxies.is_some() && !self.has_hops {
            warnings
                .push("--trusted-proxies changed nothing: no request has a proxy to pass over.".to_owned());
        }
        warnings
    }

    fn finish(self) -> Result<(Traffic, Sorted), Failure> {
        let (warnings, mut traffic) = (self.warnings(), self.traffic);
        if traffic.requests == 0 {
            return Err(Failure::Other(match traffic.first_skipped {
                Some(skip) => format!("no line could be read; the first is {skip}"),
                None => "there is no request to replay: the logs are empty".to_owned(),
            }));
        }
        traffic.sources.sort();
        Ok((Traffic { keys: self.clients.into_keys(), warnings, ..traffic }, self.sorter.finish()?))
    }
}

impl Sink for Intake<'_> {
    fn request(&mut self, mut entry: Entry) -> io::Result<()> {
        let (client, time) = (self.client(&entry), entry.time);
        if entry.expects_address && !client.is_address {
            self.file.odd_keys += 1;
            let example = || (entry.source.key_field.to_string(), excerpt(&entry.key, EXCERPT));
            self.file.first_odd_key.get_or_insert_with(example);
        }
        if self.proxies.is_none() {
            entry.source.forwarded_field = None;
        }
        self.count_source(entry.source);
        self.file.requests += 1;
        self.traffic.requests += 1;
        self.traffic.days.add(time);
        self.traffic.has_fractions |= !time.is_multiple_of(SECOND);
        self.sorter.push(Request { client: client.number, time })
    }

    fn believes(&self, header: &[u8]) -> bool {
        self.proxies.is_some_and(|proxies| proxies.key_behind(b"", header).is_some())
    }

    fn skip(&mut self, line: Line, reason: &str) {
        self.file.has_skipped = true;
        self.traffic.skipped += 1;
        self.traffic.first_skipped.get_or_insert_with(|| Skip {
            file: self.file.name.to_owned(),
            line: line.number,
            reason: reason.to_owned(),
            excerpt: excerpt(line.text, EXCERPT),
        });
    }
}
