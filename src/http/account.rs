//! Which local account a loopback connection comes from, as Linux's sock_diag(7) tells it.

use std::net::TcpStream;

/// Why a new connection's requests are refused, if they are. A constant, so that a connection
/// carries one word.
pub(crate) type Screen = fn(&TcpStream) -> Option<&'static &'static str>;

/// Passes the server's own account, and root, which could read a token anyway.
pub(crate) fn own_or_root(socket: &TcpStream) -> Option<&'static &'static str> {
    #[cfg(target_os = "linux")]
    match linux::peer(socket) {
        Some(uid) if uid == 0 || uid == rustix::process::geteuid().as_raw() => return None,
        Some(_) => {
            return Some(&"without a token, only the server's own account and root may call. ");
        }
        None => {}
    }
    #[cfg(not(target_os = "linux"))]
    let _ = socket;
    Some(&"the system does not tell which account is calling. ")
}

#[cfg(target_os = "linux")]
mod linux {
    use std::net::{IpAddr, TcpStream};

    use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const LOOPBACK_INTERFACE: u32 = 1;
    /// What a user namespace shows for every account that it does not map.
    const OVERFLOW_UID: u32 = 65534;
    /// A `nlmsghdr` and an `inet_diag_req_v2`.
    const REQUEST_BYTES: usize = 16 + 56;
    /// A `nlmsghdr` and an `inet_diag_msg`.
    const REPLY_BYTES: usize = 16 + 72;

    /// The owner of the other end of `socket`.
    pub fn peer(socket: &TcpStream) -> Option<u32> {
        let (client, server) = (socket.peer_addr().ok()?, socket.local_addr().ok()?);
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

        let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
        let kernel =
            rustix::net::socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol);
        let (kernel, mut reply) = (kernel.ok()?, [0; REPLY_BYTES]);
        rustix::net::send(&kernel, &request, SendFlags::empty()).ok()?;
        rustix::net::recv(&kernel, &mut reply, RecvFlags::DONTWAIT).ok()?;

        let [.., uid, inode] = *reply.as_chunks::<4>().0 else { return None };
        // With no such connection, the kernel describes a listener on its port. And a socket that
        // has been closed has no inode, and is said to be root's.
        let (is_found, is_same) = (reply[4..6] == request[4..6], reply[20..24] == request[24..28]);
        let uid = (is_found && is_same && inode != [0; 4]).then_some(u32::from_ne_bytes(uid));
        uid.filter(|&uid| uid != OVERFLOW_UID || maps_every_account())
    }

    fn maps_every_account() -> bool {
        std::fs::read_to_string("/proc/self/uid_map")
            .is_ok_and(|map| map.ends_with(" 4294967295\n"))
    }

    #[cfg(test)]
    mod tests {
        use std::net::{Shutdown, TcpListener};

        use super::*;

        #[test]
        fn a_connection_has_an_owner_until_that_closes_it() {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let (accepted, own) = (listener.accept().unwrap().0, rustix::process::geteuid());
            assert_eq!(peer(&accepted), Some(own.as_raw()));
            client.shutdown(Shutdown::Write).unwrap();
            assert_eq!(peer(&accepted), Some(own.as_raw()));
            drop(client);
            assert_eq!(peer(&accepted), None);
        }
    }
}
