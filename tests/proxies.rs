//! Reaching the API server from behind an HTTP proxy.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

use crate::support::*;

/// Answers every CONNECT with a tunnel to the API server. Returns its URL, and a count of tunnels.
async fn tunnel(world: &World<'_>) -> (String, Arc<AtomicUsize>) {
    let (listener, count) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<AtomicUsize>::default());
    let (url, counted) = (format!("http://{}", listener.local_addr().unwrap()), count.clone());
    let server = world.plane.url().replace("https://", "");
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let mut request = BufReader::new(client).lines();
            while request.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
            counted.fetch_add(1, Ordering::Relaxed);
            let (mut client, mut server) = (request.into_inner(), TcpStream::connect(&server).await.unwrap());
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut client, &mut server).await });
        }
    });
    (url, count)
}

#[tokio::test]
async fn a_proxy_is_used_where_kubectl_would_use_it() {
    let (world, _operator) = world().await;
    world.running(manual("job")).await;
    let (proxy, tunnels) = tunnel(&world).await;
    let own: Value = serde_json::from_slice(&std::fs::read(world.plane.kubeconfig("admin").unwrap()).unwrap()).unwrap();
    let is_proxied = async |cluster: Value, variables: &[&str]| {
        let (file, mut config) = (tempfile::NamedTempFile::new().unwrap(), own.clone());
        config["clusters"][0]["cluster"] = with(config["clusters"][0]["cluster"].take(), cluster);
        std::fs::write(&file, config.to_string()).unwrap();
        let arguments = [variables, &[BINARY, "why", "job", "-n", world.namespace()]].concat();
        assert_has(&run(Path::new("/usr/bin/env"), Some(file.path()), &arguments, "").await.success(), "job");
        tunnels.swap(0, Ordering::Relaxed) > 0
    };
    let variable = format!("HTTPS_PROXY={proxy}");
    // Only the proxy knows where this name is.
    let remote = json!({"server": "https://cluster.invalid", "tls-server-name": "127.0.0.1"});
    assert!(is_proxied(json!({"proxy-url": proxy}), &[]).await);
    assert!(is_proxied(remote, &[&variable]).await);
    assert!(!is_proxied(json!({}), &[&variable, "NO_PROXY=127.0.0.1"]).await);
    assert!(!is_proxied(json!({}), &[&variable]).await, "loopback is never proxied by the environment");
}
