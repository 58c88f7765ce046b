//! Which local account a loopback connection comes from, as Linux's sock_diag(7) tells it.

use std::net::{TcpListener, TcpStream};

/// Which local accounts may call a server that has no authentication.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Accounts {
    Any,
    /// Its own and root, wherever the system names the caller.
    #[default]
    OwnWhereKnown,
    /// Its own and root, and nobody where the system does not name the caller.
    Own,
}

/// Passes the server's own account, and root, which could read a token anyway.
pub(super) struct AccountCheck {
    #[cfg(target_os = "linux")]
    kernel: Option<linux::Kernel>,
}

impl AccountCheck {
    /// Whether the system names callers is settled once, by asking it about `listener`. A caller
    /// who has hung up has no name either, and must not pass for that reason.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn new(accounts: Accounts, listener: &TcpListener) -> Option<AccountCheck> {
        #[cfg(target_os = "linux")]
        if let Some(kernel) =
            (accounts != Accounts::Any).then(|| linux::Kernel::open(listener)).flatten()
        {
            return Some(AccountCheck { kernel: Some(kernel) });
        }
        (accounts == Accounts::Own).then_some(AccountCheck {
            #[cfg(target_os = "linux")]
            kernel: None,
        })
    }

    /// Why a new connection's requests are refused, if they are.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn refusal(&self, socket: &TcpStream) -> Option<&'static str> {
        #[cfg(target_os = "linux")]
        if let Some(uid) = self.kernel.as_ref().and_then(|kernel| kernel.peer(socket)) {
            let why = "without a token, only the server's own account and root may call; --allow-local-accounts lets the others in";
            return (uid != 0 && uid != rustix::process::geteuid().as_raw()).then_some(why);
        }
        Some("the system does not tell which account is calling")
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
    use std::os::fd::OwnedFd;

    use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const LOOPBACK_INTERFACE: u32 = 1;
    /// What a user namespace shows for every account that it does not map.
    const OVERFLOW_UID: u32 = 65534;
    /// A `nlmsghdr` and an `inet_diag_req_v2`.
    const REQUEST_BYTES: usize = 16 + 56;
    /// A `nlmsghdr` and an `inet_diag_msg`.
    const REPLY_BYTES: usize = 16 + 72;

    /// A socket for asking the kernel. Each listener has its own, so replies cannot cross.
    pub struct Kernel(OwnedFd);

    impl Kernel {
        /// `None` unless the kernel can name the owner of `listener`.
        pub fn open(listener: &TcpListener) -> Option<Kernel> {
            let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
            let kernel =
                rustix::net::socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol)
                    .ok()?;
            let own = listener.local_addr().ok()?;
            let nobody: IpAddr = if own.is_ipv4() {
                Ipv4Addr::UNSPECIFIED.into()
            } else {
                Ipv6Addr::UNSPECIFIED.into()
            };
            owner(&kernel, own, (nobody, 0).into()).map(|_| Kernel(kernel))
        }

        /// The owner of the other end of `socket`.
        pub fn peer(&self, socket: &TcpStream) -> Option<u32> {
            let uid = owner(&self.0, socket.peer_addr().ok()?, socket.local_addr().ok()?)?;
            (uid != OVERFLOW_UID || maps_every_account()).then_some(uid)
        }
    }

    /// The owner of the socket at `client` whose other end is at `server`.
    fn owner(kernel: &OwnedFd, client: SocketAddr, server: SocketAddr) -> Option<u32> {
        let mut request = [0; REQUEST_BYTES];
        let mut put = |at: usize, bytes: &[u8]| request[at..][..bytes.len()].copy_from_slice(bytes);
        put(0, &(REQUEST_BYTES as u32).to_ne_bytes());
        put(4, &SOCK_DIAG_BY_FAMILY.to_ne_bytes());
        put(6, &(libc::NLM_F_REQUEST as u16).to_ne_bytes());
        let family = if client.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
        put(16, &[family as u8, libc::IPPROTO_TCP as u8]);
        for (port, address, end) in [(24, 28, client), (26, 44, server)] {
            put(port, &end.port().to_be_bytes());
            match end.ip() {
                IpAddr::V4(ip) => put(address, &ip.octets()),
                IpAddr::V6(ip) => put(address, &ip.octets()),
            }
        }
        put(60, &LOOPBACK_INTERFACE.to_ne_bytes());
        // INET_DIAG_NOCOOKIE
        put(64, &[0xff; 8]);

        let mut reply = [0; REPLY_BYTES];
        rustix::net::send(kernel, &request, SendFlags::empty()).ok()?;
        rustix::net::recv(kernel, &mut reply, RecvFlags::DONTWAIT).ok()?;

        let [.., uid, inode] = *reply.as_chunks::<4>().0 else { return None };
        // With no such connection, the kernel describes a listener on its port. And a socket that
        // has been closed has no inode, and is said to be root's.
        let (is_found, is_same) = (reply[4..6] == request[4..6], reply[20..24] == request[24..28]);
        (is_found && is_same && inode != [0; 4]).then_some(u32::from_ne_bytes(uid))
    }

    fn maps_every_account() -> bool {
        std::fs::read_to_string("/proc/self/uid_map")
            .is_ok_and(|map| map.ends_with(" 4294967295\n"))
    }

    #[cfg(test)]
    mod tests {
        use std::net::Shutdown;

        use super::*;

        #[test]
        fn a_connection_has_an_owner_until_that_closes_it() {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let kernel = Kernel::open(&listener).unwrap();
            let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let (accepted, own) = (listener.accept().unwrap().0, rustix::process::geteuid());
            assert_eq!(kernel.peer(&accepted), Some(own.as_raw()));
            client.shutdown(Shutdown::Write).unwrap();
            assert_eq!(kernel.peer(&accepted), Some(own.as_raw()));
            drop(client);
            assert_eq!(kernel.peer(&accepted), None);
        }
    }
}
