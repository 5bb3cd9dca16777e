//! Clients that send exactly what a test says.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use prost::Message;
use serde_json::{Value, json};
use sluicegate_serve::proto::{Entry, RateLimitDescriptor, RateLimitRequest, RateLimitResponse};

use crate::served::Served;

pub const JSON: &str = "Content-Type: application/json";
pub const SHOULD_RATE_LIMIT: &str = "envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit";

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: String,
}

impl Reply {
    pub fn read(stream: &TcpStream) -> Self {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let status = lines.next().expect("a status line").split(' ').nth(1).unwrap().parse().unwrap();
        let header =
            |line: String| line.split_once(':').map(|it| (it.0.to_lowercase(), it.1.trim().to_owned()));
        let mut reply = Self { status, headers: lines.filter_map(header).collect(), body: String::new() };
        let length = reply.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut reply.body).unwrap();
        reply
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0 == name).map(|header| &*header.1)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    pub fn is_problem(&self, status: u16, cause: &str) {
        assert_eq!(
            (self.status, self.header("content-type")),
            (status, Some("application/problem+json")),
            "{self:?}"
        );
        assert!(self.json()["detail"].as_str().unwrap().contains(cause), "{self:?}");
    }
}

pub fn connect(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream
}

/// `line` is a method and a target. `Host` and `Content-Length` are added, unless `headers` has them.
pub fn write(mut stream: &TcpStream, line: &str, headers: &[&str], body: &str) {
    let usual = ["Host: localhost".to_owned(), format!("Content-Length: {}", body.len())];
    let is_wanted = |it: &&String| !headers.iter().any(|own| own.split(':').next() == it.split(':').next());
    let all: Vec<_> =
        usual.iter().filter(is_wanted).map(String::as_str).chain(headers.iter().copied()).collect();
    stream.write_all(format!("{line} HTTP/1.1\r\n{}\r\n\r\n{body}", all.join("\r\n")).as_bytes()).unwrap();
}

pub fn send(address: &str, line: &str, headers: &[&str], body: &str) -> Reply {
    let stream = connect(address);
    write(&stream, line, headers, body);
    Reply::read(&stream)
}

/// From entries such as `plan=free,user=ada`.
pub fn descriptor(entries: &str) -> RateLimitDescriptor {
    let entry = |text: &str| {
        let (key, value) = text.split_once('=').unwrap();
        Entry { key: key.to_owned().into(), value: value.to_owned().into() }
    };
    RateLimitDescriptor { entries: entries.split(',').map(entry).collect(), ..RateLimitDescriptor::default() }
}

pub fn request(descriptors: impl Into<Vec<RateLimitDescriptor>>) -> RateLimitRequest {
    RateLimitRequest { domain: "edge".into(), descriptors: descriptors.into(), hits_addend: 0 }
}

impl Served {
    pub fn get(&self, path: &str) -> Reply {
        send(&self.http, &format!("GET {path}"), &[], "")
    }

    pub fn post(&self, operation: &str, body: Value) -> Reply {
        send(&self.http, &format!("POST /v1/{operation}"), &[JSON], &body.to_string())
    }

    /// An operation that must be answered.
    #[track_caller]
    pub fn call(&self, operation: &str, body: Value) -> Value {
        let reply = self.post(operation, body);
        assert_eq!(reply.status, 200, "{reply:?}");
        reply.json()
    }

    #[track_caller]
    pub fn used(&self, limiter: &str, key: &str) -> u64 {
        self.call("usage", json!({ "limiter": limiter, "key": key }))["usage"][0]["used"].as_u64().unwrap()
    }

    /// The sum of the samples whose lines begin so.
    pub fn metric(&self, start: &str) -> f64 {
        let text = self.get("/metrics").body;
        let samples = text.lines().filter(|line| line.starts_with(start));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    #[track_caller]
    pub fn ask(&self, descriptors: impl Into<Vec<RateLimitDescriptor>>) -> RateLimitResponse {
        self.grpc(SHOULD_RATE_LIMIT, &request(descriptors), "").unwrap()
    }

    /// An error is gRPC's status code.
    pub fn grpc<T: Message + Default>(
        &self,
        method: &str,
        message: &impl Message,
        token: &str,
    ) -> Result<T, u32> {
        let call = async {
            let stream = tokio::net::TcpStream::connect(&self.grpc).await.unwrap();
            let (mut client, connection) = h2::client::handshake(stream).await.unwrap();
            tokio::spawn(connection);
            let head = axum::http::Request::post(format!("http://sluicegate/{method}"))
                .header("content-type", "application/grpc")
                .header("authorization", format!("Bearer {token}"));
            let (response, mut body) = client.send_request(head.body(()).unwrap(), false).unwrap();
            let length = (message.encoded_len() as u32).to_be_bytes();
            body.send_data([&[0], &length[..], &message.encode_to_vec()].concat().into(), true).unwrap();

            let (head, mut body) = response.await.unwrap().into_parts();
            if let Some(code) = head.headers.get("grpc-status") {
                return Err(code.to_str().unwrap().parse().unwrap());
            }
            let mut bytes = Vec::new();
            while let Some(Ok(chunk)) = body.data().await {
                bytes.extend(chunk);
            }
            Ok(T::decode(&bytes[5..]).unwrap())
        };
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(call)
    }
}
