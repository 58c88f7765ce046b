//! How this host is connected.

use super::{ROOM, fail, fit, omitted};
use crate::host::{self, network};
use crate::text;
use crate::top::Top;
use mcplet::{Result, Schema, tool};

const MAX_ADDRESSES: usize = 20;

#[derive(Schema)]
pub struct Network {
    warnings: Vec<String>,
    host: String,
    default_routes: Vec<Route>,
    resolvers: Vec<String>,
    interfaces: Vec<Interface>,
    omitted: Option<u64>,
}

#[derive(Schema)]
pub struct Route {
    interface: Option<String>,
    gateway: Option<String>,
    metric: u32,
}

#[derive(Schema)]
pub struct Interface {
    name: String,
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
    report().map_err(|error| fail(format!("cannot ask the kernel through netlink: {error}")))
}

fn report() -> std::io::Result<Network> {
    let (links, addresses) = (network::links()?, network::addresses()?);
    let routes = network::default_routes()?;
    let mut warnings = Vec::new();

    let mut interfaces = Top::new(100);
    for link in &links {
        let own = (addresses.iter()).filter(|address| address.link == link.index);
        let own = own.map(|address| format!("{}/{}", address.ip, address.prefix));
        let addresses: Vec<String> = own.take(MAX_ADDRESSES).collect();
        let is_way_out = routes.iter().any(|route| route.link == Some(link.index));
        if is_way_out && link.state != "up" {
            warnings.push(format!("{} has a default route and no carrier", link.name));
        }
        let [_, _, rx_bytes, tx_bytes, rx_errors, tx_errors, rx_dropped, tx_dropped] =
            link.counters;
        // On a host with many containers, the interfaces that matter must not be the ones cut.
        let rank = 2 * u64::from(is_way_out) + u64::from(!addresses.is_empty());
        interfaces.offer(rank, || Interface {
            name: link.name.clone(),
            state: link.state,
            addresses,
            mtu: link.mtu,
            rx_bytes,
            tx_bytes,
            rx_errors,
            tx_errors,
            rx_dropped,
            tx_dropped,
        });
    }
    if routes.is_empty() {
        warnings.push("the main routing table has no default route".into());
    }
    let default_routes = routes.iter().take(8).map(|route| Route {
        interface: (links.iter().find(|link| Some(link.index) == route.link))
            .map(|link| link.name.clone()),
        gateway: route.gateway.map(|gateway| gateway.to_string()),
        metric: route.metric,
    });

    let resolv_conf = text::read("/etc/resolv.conf");
    let servers = (resolv_conf.lines()).filter(|line| text::word(line, 0) == "nameserver");
    let mut resolvers: Vec<String> = servers.map(|line| text::word(line, 1).into()).collect();
    if resolvers.is_empty() {
        warnings.push("found no nameserver in /etc/resolv.conf".into());
    }
    let mut interfaces = interfaces.into_items();
    fit(&mut resolvers, 500);
    fit(&mut interfaces, ROOM);
    Ok(Network {
        warnings,
        host: host::name(),
        default_routes: default_routes.collect(),
        resolvers,
        omitted: omitted(links.len(), interfaces.len()),
        interfaces,
    })
}
