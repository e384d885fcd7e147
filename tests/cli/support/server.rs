//! An HTTP server on loopback that answers as a test tells it to, and remembers what it was asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use super::{Folder, Run};

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// Its place among all requests, and that of its connection among all connections. Both start at 0.
    pub(crate) number: usize,
    pub(crate) connection: usize,
    pub(crate) target: String,
    /// The `CONNECT` request that opened its connection, if one did.
    pub(crate) tunnel: String,
    headers: Vec<(String, String)>,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The first and the last byte that are asked for.
    pub(crate) fn range(&self) -> (u64, u64) {
        let (first, last) = self.header("range").unwrap().strip_prefix("bytes=").unwrap().split_once('-').unwrap();
        (first.parse().unwrap(), last.parse().unwrap())
    }
}

pub(crate) struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    /// The body is this, then zeros up to `len`.
    start: Vec<u8>,
    len: u64,
    fault: Option<Fault>,
}

#[derive(Clone, Copy)]
pub(crate) enum Fault {
    /// The connection is closed with no answer.
    HangUp,
    /// The connection stays open with no answer.
    Silence,
    /// The connection is closed after this much of the body.
    DropAfter(u64),
    /// The connection stays open after this much of the body.
    StallAfter(u64),
}

impl Reply {
    pub(crate) fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), start: Vec::new(), len: 0, fault: None }
    }

    pub(crate) fn redirect(location: &str) -> Self {
        Self::status(302).header("Location", location)
    }

    /// All of a file of `len` bytes that begins with `start`.
    pub(crate) fn whole(start: &[u8], len: u64) -> Self {
        Self { start: start.to_vec(), len, ..Self::status(200) }
    }

    pub(crate) fn text(text: impl ToString) -> Self {
        Self::whole(text.to_string().as_bytes(), text.to_string().len() as u64)
    }

    /// The range that `request` wants of such a file.
    pub(crate) fn range(request: &Request, start: &[u8], len: u64) -> Self {
        let (first, last) = request.range();
        if first >= len {
            return Self::status(416);
        }
        let last = last.min(len - 1);
        Self { status: 206, ..Self::whole(start.get(first as usize..).unwrap_or_default(), last + 1 - first) }
            .header("Content-Range", &format!("bytes {first}-{last}/{len}"))
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| other != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    pub(crate) fn fault(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    fn send(&self, stream: &mut TcpStream) -> io::Result<()> {
        let sent = match self.fault {
            Some(Fault::HangUp | Fault::Silence) => return Ok(()),
            Some(Fault::DropAfter(count) | Fault::StallAfter(count)) => count.min(self.len),
            None => self.len,
        };
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("HTTP/1.1 {} Reply\r\nContent-Length: {}\r\n{headers}\r\n", self.status, self.len);
        stream.write_all(head.as_bytes())?;
        io::copy(&mut self.start.chain(io::repeat(0)).take(sent), stream).map(drop)
    }
}

pub(crate) struct Server {
    pub(crate) port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// It serves until the test program ends. As a proxy it grants each `CONNECT`, and then answers in the other
    /// server's place.
    pub(crate) fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let (requests, answer) = (server.requests.clone(), Arc::new(answer));
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().flatten().enumerate() {
                let (requests, answer) = (requests.clone(), answer.clone());
                thread::spawn(move || serve(stream, connection, &requests, &*answer));
            }
        });
        server
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The command with this server as its Hub and as its proxy for every other host, so that no request can leave
    /// the machine. It has none of the user's proxies or tokens.
    pub(crate) fn command(&self, folder: &Folder, arguments: &[&str]) -> Command {
        let mut command = folder.command(arguments);
        for (name, _) in std::env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            if upper.ends_with("_PROXY")
                || ["HF_", "HUGGING", "TRANSFORMERS_", "GGUF2SPM_", "XDG_"].iter().any(|s| upper.starts_with(s))
            {
                command.env_remove(name);
            }
        }
        command.env("ALL_PROXY", self.url("")).env("NO_PROXY", "127.0.0.1");
        command.env("HF_ENDPOINT", self.url("")).envs(["HOME", "USERPROFILE"].map(|name| (name, folder.path("home"))));
        command
    }

    pub(crate) fn run(&self, folder: &Folder, arguments: &[&str], variables: &[(&str, &str)]) -> Run {
        Run::of(self.command(folder, arguments).envs(variables.iter().copied()), b"")
    }
}

fn serve(
    mut stream: TcpStream,
    connection: usize,
    requests: &Mutex<Vec<Request>>,
    answer: &dyn Fn(&Request) -> Reply,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut reader, mut tunnel) = (BufReader::new(stream.try_clone()?), Vec::new());
    while let Some(first) = reader.fill_buf()?.first() {
        // A TLS handshake, most likely.
        if !first.is_ascii_uppercase() {
            return Reply::status(400).send(&mut stream);
        }
        let lines: Vec<String> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        if lines[0].starts_with("CONNECT") {
            tunnel.clone_from(&lines);
            Reply::status(200).send(&mut stream)?;
            continue;
        }
        let target = lines[0].split(' ').nth(1).unwrap().to_owned();
        let headers =
            lines.iter().filter_map(|line| line.split_once(": ")).map(|(a, b)| (a.into(), b.into())).collect();
        let mut requests = requests.lock().unwrap();
        let request = Request { number: requests.len(), connection, target, tunnel: tunnel.join("\n"), headers };
        requests.push(request.clone());
        drop(requests);
        let reply = answer(&request);
        reply.send(&mut stream)?;
        match reply.fault {
            Some(Fault::Silence | Fault::StallAfter(_)) => return io::copy(&mut reader, &mut io::sink()).map(drop),
            Some(Fault::HangUp | Fault::DropAfter(_)) => break,
            None => {}
        }
    }
    Ok(())
}
