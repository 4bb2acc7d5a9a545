//! Fewer wake-ups under load, as a network card moderates its interrupts.
//!
//! Waking for one reply costs more than handling it. While many requests are waiting on a slow API
//! server, the thread sleeps for a small share of their latency and then takes all that has come.

use std::cell::Cell;
use std::time::{Duration, Instant};

const BUSY_FROM: usize = 8;
const SHARE_OF_LATENCY: u32 = 10;
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

thread_local! {
    static IN_FLIGHT: Cell<usize> = const { Cell::new(0) };
    /// A moving average.
    static LATENCY: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Counts as a request in flight until it is dropped.
pub(super) struct InFlight(pub Instant);

impl InFlight {
    pub fn begin() -> Self {
        IN_FLIGHT.set(IN_FLIGHT.get() + 1);
        Self(Instant::now())
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        IN_FLIGHT.set(IN_FLIGHT.get().saturating_sub(1));
        LATENCY.set((LATENCY.get() * 7 + self.0.elapsed().min(LONGEST_PAUSE * SHARE_OF_LATENCY)) / 8);
    }
}

/// To be called when the thread has nothing left to do.
pub fn pause_if_busy() {
    if IN_FLIGHT.get() >= BUSY_FROM {
        std::thread::sleep(LATENCY.get() / SHARE_OF_LATENCY);
    }
}
