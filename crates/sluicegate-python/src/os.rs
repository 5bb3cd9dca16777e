//! All that is specific to the operating system: a pair of sockets that an event loop can watch.

#[cfg(unix)]
mod system {
    use std::os::fd::AsRawFd;
    pub(crate) use std::os::unix::net::UnixStream as Stream;

    pub(crate) fn pair() -> std::io::Result<(Stream, Stream)> {
        Stream::pair()
    }

    pub(crate) fn number(stream: &Stream) -> i64 {
        stream.as_raw_fd().into()
    }
}

#[cfg(windows)]
mod system {
    use std::net::TcpListener;
    pub(crate) use std::net::TcpStream as Stream;
    use std::os::windows::io::AsRawSocket;

    pub(crate) fn pair() -> std::io::Result<(Stream, Stream)> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let writer = Stream::connect(listener.local_addr()?)?;
        writer.set_nodelay(true)?;
        loop {
            // Another program may have found the port first.
            let (reader, peer) = listener.accept()?;
            if peer == writer.local_addr()? {
                return Ok((writer, reader));
            }
        }
    }

    pub(crate) fn number(stream: &Stream) -> i64 {
        stream.as_raw_socket() as i64
    }
}

pub(crate) use system::{Stream, number, pair};
