//! Child processes that cannot outlive their parent, and what `/proc` says of them.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::Context;
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

/// A shell that runs a script when this process ends, however it ends: its input then closes.
pub struct Watchdog(Child);

impl Watchdog {
    pub fn new(script: &str, argument: impl AsRef<std::ffi::OsStr>) -> std::io::Result<Self> {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read -r _; {script}"), "watchdog"]).arg(argument);
        // In a group of its own, it survives the Ctrl-C that ends its parent.
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Process {
    child: Child,
    log: PathBuf,
    watchdog: Option<Watchdog>,
}

impl Process {
    /// Starts `command`, with its output appended to `log`.
    pub fn start(command: &mut Command, log: &Path) -> anyhow::Result<Self> {
        let output = File::options().create(true).append(true).open(log)?;
        let child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).spawn();
        let child = child.with_context(|| {
            format!("cannot start {}; `deploy/local/tools.sh` installs it", command.get_program().display())
        })?;
        Ok(Self { watchdog: Some(Watchdog::new("kill -9 \"$1\"", child.id().to_string())?), child, log: log.into() })
    }

    pub fn signal(&mut self, signal: Signal) {
        // Once it has been waited for, its id may be another process's.
        if self.exit_status().is_none() {
            let _ = kill_process(Pid::from_child(&self.child), signal);
        }
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten().inspect(|_| self.watchdog = None)
    }

    pub async fn exited(&mut self, limit: Duration) -> anyhow::Result<ExitStatus> {
        crate::until("the process exits", limit, async || self.exit_status()).await
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// User and system time so far, of the process and the children that it has waited for.
    pub fn cpu(&self) -> Duration {
        cpu_of(self.child.id())
    }

    pub fn resident_mib(&self) -> f64 {
        self.status_mib("VmRSS:")
    }

    pub fn peak_mib(&self) -> f64 {
        self.status_mib("VmHWM:")
    }

    pub fn open_files(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/fd", self.child.id())).map_or(0, Iterator::count)
    }

    fn status_mib(&self, field: &str) -> f64 {
        let status = proc_file(self.child.id(), "status");
        let kibibytes =
            status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<f64>().ok());
        kibibytes.unwrap_or(f64::NAN) / 1024.0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.watchdog = None;
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn proc_file(process: u32, name: &str) -> String {
    std::fs::read_to_string(format!("/proc/{process}/{name}")).unwrap_or_default()
}

pub fn cpu_of(process: u32) -> Duration {
    let stat = proc_file(process, "stat");
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks: u64 = fields.skip(11).take(4).filter_map(|field| field.parse::<u64>().ok()).sum();
    Duration::from_secs_f64(ticks as f64 / rustix::param::clock_ticks_per_second() as f64)
}

/// A free port on loopback. It is below the range that the kernel hands out, so that no outgoing
/// connection takes it before its server starts, or while that restarts.
pub fn free_port() -> u16 {
    std::iter::repeat_with(|| fastrand::u16(20_000..32_000))
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap_or(0)
}

/// Where `deploy/local/tools.sh` puts a tool.
pub fn tool(name: &str) -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let user_cache =
        || variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap_or_default().join(".cache"));
    let assets = variable("KUBEBUILDER_ASSETS").filter(|_| name == "control-plane");
    assets.unwrap_or_else(|| {
        variable("FIRESTEEL_CACHE").unwrap_or_else(|| user_cache().join("firesteel")).join("tools").join(name)
    })
}
