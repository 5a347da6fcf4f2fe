//! An SMTP server on loopback, which keeps what it is sent.

use std::{
    io::{self, BufRead, BufReader},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::mpsc::{Receiver, Sender, channel},
};

use mailin::{Action, AuthMechanism, Handler, Response, SessionBuilder, response};

pub struct Mailbox {
    pub address: SocketAddr,
    delivered: Receiver<Mail>,
}

#[derive(Default)]
pub struct Mail {
    pub recipients: Vec<String>,
    pub bytes: Vec<u8>,
}

impl Mailbox {
    /// With a password, it takes mail only from the user `etl` who gives it.
    pub fn open(password: Option<&'static str>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (sink, delivered)) = (listener.local_addr().unwrap(), channel());
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                // A client that was refused may hang up at any point.
                let _ = converse(&connection, Clerk { password, mail: Mail::default(), sink: sink.clone() });
            }
        });
        Self { address, delivered }
    }

    /// What has been accepted since the last call.
    pub fn take(&self) -> Vec<Mail> {
        self.delivered.try_iter().collect()
    }
}

fn converse(mut connection: &TcpStream, clerk: Clerk) -> io::Result<()> {
    let mut builder = SessionBuilder::new("mailbox");
    if clerk.password.is_some() {
        builder.enable_auth(AuthMechanism::Plain).insecure_enable_plaintext_auth();
    }
    let mut session = builder.build(connection.peer_addr()?.ip(), clerk);
    session.greeting().write_to(&mut connection)?;
    let (mut reader, mut line) = (BufReader::new(connection), Vec::new());
    while reader.read_until(b'\n', &mut line)? > 0 {
        let reply = session.process(&std::mem::take(&mut line));
        if reply.action != Action::NoReply {
            reply.write_to(&mut connection)?;
        }
        if reply.action == Action::Close {
            break;
        }
    }
    Ok(())
}

struct Clerk {
    password: Option<&'static str>,
    mail: Mail,
    sink: Sender<Mail>,
}

impl Handler for Clerk {
    fn rcpt(&mut self, to: &str) -> Response {
        self.mail.recipients.push(to.to_owned());
        response::OK
    }

    fn data(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.mail.bytes.extend(bytes);
        Ok(())
    }

    fn data_end(&mut self) -> Response {
        self.sink.send(std::mem::take(&mut self.mail)).map_or(response::INTERNAL_ERROR, |()| response::OK)
    }

    /// Quotes a wrong password back, as a careless server might.
    fn auth_plain(&mut self, _: &str, user: &str, password: &str) -> Response {
        if user == "etl" && Some(password) == self.password {
            response::AUTH_OK
        } else {
            Response::custom(535, format!("{password} is wrong"))
        }
    }
}
