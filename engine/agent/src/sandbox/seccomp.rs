//! Refuses the system calls that lead around a sandbox of files.

use std::collections::BTreeMap;
use std::io;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sockets {
    Any,
    /// Those that a network namespace keeps in. Unix sockets and vsock pass through one.
    Namespaced,
    None,
}

/// io_uring opens sockets unseen. The others reach the kernel, or the member's keyring.
const REFUSED: [libc::c_long; 12] = [
    libc::SYS_io_uring_setup,
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_bpf,
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_delete_module,
    libc::SYS_kexec_load,
    libc::SYS_open_by_handle_at,
    libc::SYS_reboot,
    libc::SYS_swapon,
];

/// On x86-64, each call has a second number with this bit set.
const X32: i64 = 0x4000_0000;

/// Binds the calling thread, and all that it starts.
pub(super) fn restrict(sockets: Sockets) -> io::Result<()> {
    let program = compile(sockets).map_err(io::Error::other)?;
    seccompiler::apply_filter(&program).map_err(io::Error::other)
}

// The constants' types differ between platforms.
#[allow(clippy::unnecessary_cast)]
fn compile(sockets: Sockets) -> Result<BpfProgram, seccompiler::BackendError> {
    let argument = |index, test, value: u64| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value)
    };
    // A call is refused if any of its rules fits, or if it has none.
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> =
        REFUSED.iter().map(|call| (*call as i64, Vec::new())).collect();
    let types_in_terminal = argument(1, SeccompCmpOp::Eq, libc::TIOCSTI as u64)?;
    rules.insert(libc::SYS_ioctl as i64, vec![SeccompRule::new(vec![types_in_terminal])?]);
    if sockets != Sockets::Any {
        let mut families = Vec::new();
        if sockets == Sockets::Namespaced {
            let kept_in = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
            let others = kept_in.iter().map(|family| argument(0, SeccompCmpOp::Ne, *family as u64));
            families.push(SeccompRule::new(others.collect::<Result<_, _>>()?)?);
        }
        rules.insert(libc::SYS_socket as i64, families);
        // Programs need pairs of streams. One of a pair of datagram sockets can send anywhere.
        let pairs = [libc::SOCK_DGRAM, libc::SOCK_RAW].into_iter().map(|kind| {
            SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(0xf), kind as u64)?])
        });
        rules.insert(libc::SYS_socketpair as i64, pairs.collect::<Result<_, _>>()?);
    }
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let architecture = TargetArch::try_from(std::env::consts::ARCH)?;
    SeccompFilter::new(rules, SeccompAction::Allow, refusal, architecture)?.try_into()
}
