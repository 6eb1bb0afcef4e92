//! Tests of the `veri` binary, with the real browser, OCR and sandbox.

mod agents;
mod app;
mod architecture;
mod ask;
mod bad_input;
mod best_of;
#[cfg(feature = "servers")]
mod cluster;
mod code;
mod crashes;
mod docs;
mod doctor;
mod experiments;
mod jobs;
mod library;
mod manual;
mod models;
mod pages;
mod processes;
mod project;
mod pull_requests;
#[cfg(feature = "agent-clis")]
mod real_agents;
#[cfg(feature = "shared-data")]
mod real_sites;
mod reason;
mod runs;
mod safety;
mod sequences;
mod settings;
mod stored;
mod verifiers;
mod view;
mod wiki;
#[cfg(not(feature = "cluster"))]
mod without_cluster;
