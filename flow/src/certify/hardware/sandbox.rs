//! Runs a program that was compiled from a stranger's source.
#![allow(unsafe_code, reason = "limits are set between fork and exec")]

use std::{collections::BTreeMap, io, os::unix::process::CommandExt, process::Command};

use anyhow::Result;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

const SECONDS: u32 = 600;
const MEMORY: u64 = 8 << 30;
const FILE_SIZE: u64 = 1 << 28;

/// What loading a C++ program and computing take. Any other call fails.
#[rustfmt::skip]
const CALLS: &[i64] = &[
    libc::SYS_execve, libc::SYS_brk, libc::SYS_mmap, libc::SYS_munmap, libc::SYS_mprotect, libc::SYS_read,
    libc::SYS_pread64, libc::SYS_lseek, libc::SYS_fstat, libc::SYS_newfstatat, libc::SYS_close, libc::SYS_futex,
    libc::SYS_set_tid_address, libc::SYS_set_robust_list, libc::SYS_exit_group,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_arch_prctl,
];

/// Bounds the time, the memory and the files of `command`.
pub(super) fn limit(command: &mut Command) {
    let limits = [
        (libc::RLIMIT_CPU, SECONDS.into()),
        (libc::RLIMIT_AS, MEMORY),
        (libc::RLIMIT_FSIZE, FILE_SIZE),
        (libc::RLIMIT_CORE, 0),
    ];
    // SAFETY: both calls may be made after a fork, and nothing is allocated.
    unsafe {
        command.pre_exec(move || {
            libc::alarm(SECONDS);
            // This fails only where the limit is lower already.
            limits
                .iter()
                .for_each(|&(what, most)| _ = libc::setrlimit(what, &libc::rlimit { rlim_cur: most, rlim_max: most }));
            Ok(())
        });
    }
}

/// [`limit`]s `command`, and lets it do nothing but read files, compute, and write to standard output. It
/// can make no process, socket or signal, and whatever it executes is confined as it is.
pub(super) fn confine(command: &mut Command) -> Result<()> {
    let only = |argument, test, value| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)?])
            .map(|rule| vec![rule])
    };
    let changes = (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) as u64;
    let mut rules: BTreeMap<_, _> = CALLS.iter().map(|&call| (call, Vec::new())).collect();
    rules.insert(libc::SYS_openat, only(2, SeccompCmpOp::MaskedEq(changes), libc::O_RDONLY as u64)?);
    rules.insert(libc::SYS_write, only(0, SeccompCmpOp::Eq, libc::STDOUT_FILENO as u64)?);
    let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(rules, refuse, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?;
    let filter = BpfProgram::try_from(filter)?;
    limit(command);
    // SAFETY: applying a finished filter makes two system calls, and allocates nothing.
    unsafe {
        command.pre_exec(move || seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error()));
    }
    Ok(())
}
