//! Runs the HDF5 library in a process of its own.
//!
//! On a damaged file the library may crash, spin or take all memory. In a forked child with limits,
//! each of these becomes an error. The parent never calls the library, so the child finds its locks free.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::os::{fd::AsRawFd, unix::net::UnixStream};
use std::{io, ptr};

use crate::files::remote;
use crate::table::{Table, damaged};
use crate::{Error, Result};

/// The processor time for listing a file's arrays, and for reading a block.
const LISTING_SECONDS: i64 = 20;
const BLOCK_SECONDS: i64 = 120;
/// The memory that the child may take.
const MEMORY: u64 = 8 << 30;

/// The table that `open` gives in a child process.
pub fn table(open: impl FnOnce() -> Result<Table>) -> Result<Table> {
    let (ours, theirs) = UnixStream::pair()?;
    // SAFETY: the child shares no lock with other threads but the allocator's, which the C library
    // resets. It never returns, so nothing of the parent's is dropped twice.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error().into()),
        0 => {
            let serve = || {
                let confined = confine(&theirs);
                allow(LISTING_SECONDS);
                remote::serve(theirs, || confined.and_then(|()| open()), || allow(BLOCK_SECONDS))
            };
            let served = std::panic::catch_unwind(std::panic::AssertUnwindSafe(serve));
            // SAFETY: this ends the child without running the parent's exit handlers.
            unsafe { libc::_exit(i32::from(!matches!(served, Ok(Ok(()))))) }
        }
        id => {
            drop(theirs);
            let mut child = Child(Some(id));
            remote::table(remote::Link::new(ours, move || child.failure()))
        }
    }
}

/// Cuts the child off from all that the parent has open but `socket`, and limits its memory.
fn confine(socket: &UnixStream) -> Result<()> {
    let open: Vec<i32> =
        fs::read_dir("/proc/self/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    let pages: Option<u64> =
        fs::read_to_string("/proc/self/statm")?.split(' ').next().and_then(|pages| pages.parse().ok());
    let pages = pages.ok_or_else(|| Error("/proc/self/statm does not give this process's size".into()))?;
    // SAFETY: these calls take plain values, and the child never uses a descriptor that they close.
    unsafe {
        for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2 && descriptor != socket.as_raw_fd()) {
            libc::close(descriptor);
        }
        let nothing = File::options().read(true).write(true).open("/dev/null")?;
        for stream in (0..3).filter(|&stream| stream != socket.as_raw_fd()) {
            libc::dup2(nothing.as_raw_fd(), stream);
        }
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            // A signal ends the parent or is handled there; the child ends with its socket.
            libc::signal(signal, libc::SIG_IGN);
        }
        libc::signal(libc::SIGPROF, libc::SIG_DFL);
        let memory = pages * libc::sysconf(libc::_SC_PAGESIZE) as u64 + MEMORY;
        // A virtual dataset holds all its files open.
        for (resource, most) in [(libc::RLIMIT_AS, memory), (libc::RLIMIT_CORE, 0), (libc::RLIMIT_NOFILE, u64::MAX)] {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            libc::getrlimit(resource, &mut limit);
            limit.rlim_cur = most.min(limit.rlim_max);
            libc::setrlimit(resource, &limit);
        }
    }
    Ok(())
}

/// Ends this process once it has computed for so many more `seconds`.
fn allow(seconds: i64) {
    let time = |tv_sec| libc::timeval { tv_sec, tv_usec: 0 };
    let timer = libc::itimerval { it_interval: time(0), it_value: time(seconds) };
    // SAFETY: the timer outlives the call.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, ptr::null_mut()) };
}

/// A child, until it has been waited for.
struct Child(Option<libc::pid_t>);

impl Child {
    /// Ends the child, and gives the signal of which it died.
    fn end(&mut self) -> Option<i32> {
        let (id, mut status) = (self.0.take()?, 0);
        // SAFETY: the id is that of this process's own child, which has not been waited for.
        unsafe {
            libc::kill(id, libc::SIGKILL);
            while libc::waitpid(id, &mut status, 0) < 0
                && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
            {}
        }
        libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status))
    }

    fn failure(&mut self) -> Error {
        match self.end() {
            Some(libc::SIGPROF) => damaged("the HDF5 library makes no progress in it"),
            Some(libc::SIGKILL) => Error("the process that read it was killed, perhaps for lack of memory".into()),
            _ => damaged("the HDF5 library crashes on it, or needs more than 8 GiB"),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}
