//! A table that another process reads.
//!
//! Each message is a line of JSON, and the reader's are `{"Ok": ...}` or `{"Err": "message"}`. The
//! reader sends a [`Head`] and is sent a [`Request`]. It then sends each [`Part`], followed by its
//! numbers as doubles, and at last a part without rows.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use zerocopy::IntoBytes;

use crate::table::{Block, Column, Request, Rows, Table, guarded};
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
struct Head {
    description: String,
    columns: Vec<Column>,
    rows: Option<usize>,
    ordered: bool,
    path: String,
    shape: Option<Vec<usize>>,
}

#[derive(Serialize, Deserialize)]
struct Part {
    rows: usize,
    texts: Vec<String>,
}

fn send(mut socket: &UnixStream, message: &impl Serialize) -> std::io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}

fn receive<T: DeserializeOwned>(socket: &mut impl BufRead) -> std::io::Result<T> {
    let mut line = Vec::new();
    socket.read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}

/// Sends the table that `open` gives. `before_block` is called before each block is read.
pub fn serve(socket: UnixStream, open: impl FnOnce() -> Result<Table>, before_block: impl Fn()) -> std::io::Result<()> {
    let refuse = |Error(message)| send(&socket, &Err::<(), _>(message));
    let Table { description, columns, rows, ordered, path, shape, mut reader, .. } = match guarded(open) {
        Ok(table) => table,
        Err(error) => return refuse(error),
    };
    send(&socket, &Ok::<_, ()>(Head { description, columns, rows, ordered, path, shape }))?;
    let request: Request = receive(&mut BufReader::new(&socket))?;
    loop {
        before_block();
        let Block { rows, numbers, texts, .. } = match guarded(|| reader.next(&request)) {
            Ok(block) => block,
            Err(error) => return refuse(error),
        };
        send(&socket, &Ok::<_, ()>(Part { rows, texts }))?;
        (&socket).write_all(numbers.as_bytes())?;
        if rows == 0 {
            return Ok(());
        }
    }
}

/// The table at the other end of `link`.
pub fn table(mut link: Link) -> Result<Table> {
    let Head { description, columns, rows, ordered, path, shape } = link.reply()?;
    Ok(Table { ordered, path, shape, ..Table::new(description, columns, rows, link) })
}

/// The connection to a reader.
pub struct Link {
    socket: BufReader<UnixStream>,
    ended: Box<dyn FnMut() -> Error>,
    asked: bool,
}

impl Link {
    /// If the other end of `socket` falls silent, `ended` tells why.
    pub fn new(socket: UnixStream, ended: impl FnMut() -> Error + 'static) -> Self {
        Self { socket: BufReader::new(socket), ended: Box::new(ended), asked: false }
    }

    pub fn reply<T: DeserializeOwned>(&mut self) -> Result<T> {
        receive::<Result<T, String>>(&mut self.socket).map_err(|_| (self.ended)())?.map_err(Error)
    }

    /// The next rows of `width` numbers. The first call sends the `request` for them.
    pub fn block(&mut self, request: &impl Serialize, width: usize) -> Result<Block> {
        if !std::mem::replace(&mut self.asked, true) {
            send(self.socket.get_ref(), request).map_err(|_| (self.ended)())?;
        }
        let Part { rows, texts } = self.reply()?;
        let mut numbers = vec![0.0; rows * width];
        self.socket.read_exact(numbers.as_mut_bytes()).map_err(|_| (self.ended)())?;
        Ok(Block { rows, numbers, texts, lines: Vec::new() })
    }
}

impl Rows for Link {
    fn next(&mut self, request: &Request) -> Result<Block> {
        self.block(request, request.numbers.len())
    }
}
