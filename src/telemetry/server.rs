//! The HTTP server for probes and metrics.

use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use http::{Response, StatusCode, header};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

type Pages = dyn Fn(&str) -> (StatusCode, String);

/// Answers each request with what `page` gives for its path.
pub async fn serve(listener: TcpListener, page: Rc<Pages>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let page = page.clone();
        let service = hyper::service::service_fn(move |request| {
            let (status, text) = page(request.uri().path());
            let mut response = Response::new(Full::new(Bytes::from(text)));
            *response.status_mut() = status;
            response.headers_mut().insert(
                header::CONTENT_TYPE,
                header::HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"),
            );
            async { Ok::<_, Infallible>(response) }
        });
        // With a timer, hyper drops a connection that sends no request for 30 seconds.
        tokio::task::spawn_local(
            http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service),
        );
    }
}
