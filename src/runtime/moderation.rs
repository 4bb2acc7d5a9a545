//! Less work while the API server is slow, scaled by how slow it is.
//!
//! Waking for one reply costs more than handling it. So while many requests are waiting, the thread
//! sleeps for a share of their latency and then takes all that has come, as a network card moderates
//! its interrupts.

use std::cell::Cell;
use std::time::{Duration, Instant};

const BUSY_FROM: usize = 8;
const LONGEST_PAUSE: Duration = Duration::from_millis(60);
const SLOW_FROM: Duration = Duration::from_millis(25);
const USUAL_LAG: Duration = Duration::from_millis(500);
/// One request that hangs counts for no more than this.
const SLOWEST: Duration = Duration::from_millis(500);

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
        LATENCY.set((LATENCY.get() * 7 + self.0.elapsed().min(SLOWEST)) / 8);
    }
}

/// To be called when the thread has nothing left to do.
pub fn pause_if_busy() {
    if IN_FLIGHT.get() >= BUSY_FROM {
        std::thread::sleep((LATENCY.get() / 4).min(LONGEST_PAUSE));
    }
}

/// How long a state in between waits for a later one to share its write. A replica's own queue
/// does that too, but is short when many replicas share the load.
pub(super) fn progress_delay() -> Option<Duration> {
    (LATENCY.get() >= SLOW_FROM).then(|| LATENCY.get() * 10)
}

/// The API server feeds all of a kind's watches from one goroutine, which many large writes at once
/// can starve. Nobody then hears of anything new, so fewer workers run while the watch is behind.
pub(super) fn workers(most: usize, watch_lag: Duration) -> usize {
    let share = USUAL_LAG.div_duration_f64(watch_lag.max(USUAL_LAG)).powi(2);
    ((most as f64 * share) as usize).max(2).min(most)
}
