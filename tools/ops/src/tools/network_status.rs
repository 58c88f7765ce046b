//! How this host is connected.

use super::fail;
use super::rows::{ROOM, fit, nonzero};
use crate::host::resolvers::{RESOLV_CONF, ResolvConf};
use crate::host::{self, network};
use crate::sort;
use mcplet::{Result, Schema, tool};
use std::cmp::Reverse;

const MAX_ADDRESSES: usize = 20;
const MAX_ROUTES: usize = 8;

#[derive(Schema)]
pub struct Network {
    pub warnings: Vec<String>,
    host: &'static str,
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
    report().map_err(|error| fail(format_args!("cannot ask the kernel through netlink: {error}")))
}

pub fn report() -> std::io::Result<Network> {
    let (mut links, addresses) = (network::links()?, network::addresses()?);
    let routes = network::default_routes()?;
    let is_way_out = |link: &network::Link| routes.iter().any(|it| it.link == Some(link.index));
    let addresses_of = |index| addresses.iter().filter(move |address| address.link == index);

    let mut warnings = Vec::new();
    for link in links.iter().filter(|link| is_way_out(link) && link.state != "up").take(MAX_ROUTES)
    {
        warnings.push(format!("{} has a default route and no carrier", link.name));
    }
    if routes.is_empty() {
        warnings.push("the main routing table has no default route".into());
    }
    let mut resolvers = match ResolvConf::read() {
        Ok(conf) if conf.servers.is_empty() => Err(format!("{RESOLV_CONF} names no nameserver")),
        Ok(conf) => Ok(conf.servers),
        Err(error) => Err(format!("cannot read {RESOLV_CONF}: {error}")),
    }
    .unwrap_or_else(|warning| {
        warnings.push(warning);
        Vec::new()
    });
    fit(&mut resolvers, 500);

    let route = |route: &network::Route| Route {
        interface: links.iter().find(|it| Some(it.index) == route.link).map(|it| it.name.clone()),
        gateway: route.gateway.map(|gateway| gateway.to_string()),
        metric: route.metric,
    };
    let default_routes = routes.iter().take(MAX_ROUTES).map(route).collect();

    // On a host with many containers, the interfaces that matter must not be the ones cut.
    sort::by_key(&mut links, |link| {
        Reverse((is_way_out(link), addresses_of(link.index).next().is_some()))
    });
    let interface = |link: network::Link| {
        let [_, _, rx_bytes, tx_bytes, rx_errors, tx_errors, rx_dropped, tx_dropped] =
            link.counters;
        let addresses = addresses_of(link.index).map(|it| format!("{}/{}", it.ip, it.prefix));
        Interface {
            name: link.name,
            state: link.state,
            addresses: addresses.take(MAX_ADDRESSES).collect(),
            mtu: link.mtu,
            rx_bytes,
            tx_bytes,
            rx_errors,
            tx_errors,
            rx_dropped,
            tx_dropped,
        }
    };
    let mut interfaces = links.into_iter().map(interface).collect();
    let omitted = nonzero(fit(&mut interfaces, ROOM));
    Ok(Network { warnings, host: host::name(), default_routes, resolvers, interfaces, omitted })
}
