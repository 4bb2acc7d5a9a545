//! A Helm release of the chart.

use std::path::{Path, PathBuf};

use loadtest::control_plane::{program, repository};

use super::*;

pub struct Release {
    pub name: String,
    namespace: String,
    kubeconfig: PathBuf,
}

impl Release {
    pub async fn install(kubeconfig: &Path, namespace: &str, name: &str, values: Value) -> Self {
        let release = Self { name: name.into(), namespace: namespace.into(), kubeconfig: kubeconfig.into() };
        release.helm(&["install", "--skip-crds"], values).await.success();
        release
    }

    pub async fn helm(&self, action: &[&str], values: Value) -> Output {
        let chart = repository().join("charts/firesteel").display().to_string();
        let arguments = [action, &[&self.name, &chart, "--namespace", &self.namespace, "--values", "-"]].concat();
        run(program("helm"), Some(&self.kubeconfig), &arguments, values.to_string()).await
    }

    /// The name of its Deployment, account and install.
    pub fn full_name(&self) -> String {
        format!("{}-firesteel", self.name)
    }
}

/// The values of an install that has nothing cluster-scoped.
pub fn roles_only() -> Value {
    let (on, off) = (json!({"create": true}), json!({"create": false}));
    json!({"operatorRbac": {"clusterRole": off, "clusterRoleBinding": off, "role": on, "roleBinding": on}})
}

impl World<'_> {
    pub async fn release(&self, name: &str, values: Value) -> Release {
        Release::install(&self.plane.kubeconfig("admin").unwrap(), self.namespace(), name, values).await
    }

    /// A replica with a release's account, which is all that RBAC knows of its pods.
    pub async fn start_as(&self, release: &Release, install: &Install) -> Operator {
        let account = format!("{}/token", release.full_name());
        let request = self.api.post(Kind("v1", "serviceaccounts"), &account, &json!({"spec": {}})).await.unwrap();
        let name = format!("{}-{}", self.namespace(), release.name);
        let kubeconfig = self.plane.kubeconfig_with_token(&name, text(&request["status"]["token"])).unwrap();
        self.start_behind(install, Proxy::start(&kubeconfig).await.unwrap()).await
    }
}
