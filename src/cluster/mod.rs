//! `SparkCluster`: a standalone master and its workers, as StatefulSets.

mod build;
mod plan;
mod reconcile;

pub use build::build;
pub use reconcile::Clusters;
