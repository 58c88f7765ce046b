//! How this host is connected.

use super::fail_with;
use super::rows::{ROOM, Rows, fit};
use crate::host::{self, files, network};
use crate::text::{self, add};
use mcplet::{Encoded, Result, Schema, tool};

const MAX_ADDRESSES: usize = 20;

#[derive(Schema)]
pub struct Network {
    warnings: Vec<String>,
    host: &'static str,
    default_routes: Encoded<[Route<'static>]>,
    resolvers: Vec<String>,
    interfaces: Encoded<[Interface<'static>]>,
    omitted: Option<u64>,
}

#[derive(Schema)]
pub struct Route<'a> {
    interface: Option<&'a str>,
    gateway: Option<String>,
    metric: u32,
}

#[derive(Schema)]
pub struct Interface<'a> {
    name: &'a str,
    /// up, down or no_carrier.
    state: &'static str,
    /// Up to twenty.
    addresses: Vec<String>,
    mtu: u32,
    rx_bytes: u64,
    tx_bytes: u64,
    rx_errors: u64,
    tx_errors: u64,
    rx_dropped: u64,
    tx_dropped: u64,
}

/// Interfaces with their state, addresses and error counts; default routes; DNS resolvers. Sends
/// nothing.
#[tool(read_only, closed_world)]
pub fn network_status() -> Result<Network> {
    report().map_err(|error| fail_with("cannot ask the kernel through netlink: ", &error))
}

fn report() -> std::io::Result<Network> {
    let mut all_addresses = Vec::new();
    network::addresses(&mut |address| all_addresses.push(address))?;
    let routes = network::default_routes()?;
    let mut warnings = Vec::new();
    let mut default_routes = Rows::new(8);
    // Gives whether there are any through `link`.
    let mut offer_routes = |link: Option<u32>, interface: Option<&str>| {
        let before = default_routes.offered();
        for (index, route) in routes.iter().enumerate().filter(|(_, route)| route.link == link) {
            let gateway = route.gateway.map(|gateway| format!("{gateway}"));
            default_routes
                .offer(!index as u64, &Route { interface, gateway, metric: route.metric });
        }
        default_routes.offered() > before
    };
    offer_routes(None, None);

    let mut interfaces = Rows::new(100);
    network::links(&mut |link| {
        let mut addresses = Vec::new();
        for address in &all_addresses {
            if address.link == link.index && addresses.len() < MAX_ADDRESSES {
                add!(addresses, "{}/{}", address.ip, address.prefix);
            }
        }
        let is_way_out = offer_routes(Some(link.index), Some(link.name));
        if is_way_out && link.state != "up" {
            add!(warnings, "{} has a default route and no carrier", link.name);
        }
        let [_, _, rx_bytes, tx_bytes, rx_errors, tx_errors, rx_dropped, tx_dropped] =
            link.counters;
        // On a host with many containers, the interfaces that matter must not be the ones cut.
        let rank = 2 * u64::from(is_way_out) + u64::from(!addresses.is_empty());
        let row = Interface {
            name: link.name,
            state: link.state,
            addresses,
            mtu: link.mtu,
            rx_bytes,
            tx_bytes,
            rx_errors,
            tx_errors,
            rx_dropped,
            tx_dropped,
        };
        interfaces.offer(rank, &row);
    })?;
    if routes.is_empty() {
        add!(warnings, "the main routing table has no default route");
    }

    let mut resolvers = Vec::new();
    for line in text::lines(&files::text("/etc/resolv.conf")) {
        if text::word(line, 0) == "nameserver" {
            add!(resolvers, "{}", text::word(line, 1));
        }
    }
    if resolvers.is_empty() {
        add!(warnings, "found no nameserver in /etc/resolv.conf");
    }
    fit(&mut resolvers, 500);
    Ok(Network {
        warnings,
        host: host::name(),
        default_routes: default_routes.list(ROOM),
        resolvers,
        interfaces: interfaces.list(ROOM),
        omitted: interfaces.omitted(),
    })
}
