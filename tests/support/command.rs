//! Running the binary as a user would.

use std::path::Path;
use std::process::Stdio;

use tokio::io::AsyncWriteExt;

use super::*;

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, 0, "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success()).unwrap()
    }
}

/// With no kubeconfig, the command can reach no cluster.
pub async fn firesteel(kubeconfig: Option<&Path>, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    let mut command = tokio::process::Command::new(BINARY);
    command
        .env_clear()
        .env("KUBECONFIG", kubeconfig.unwrap_or(Path::new("/nonexistent")))
        .args(arguments)
        .kill_on_drop(true);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_ref()).await;
    let output = tokio::time::timeout(PATIENCE * 3, child.wait_with_output()).await.expect("the command ends").unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub async fn render(manifest: &Value) -> Vec<Value> {
    items(&firesteel(None, &["render", "-f", "-", "-o", "json"], manifest.to_string()).await.json()["items"]).to_vec()
}
