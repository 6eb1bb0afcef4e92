//! Experiments, their statistics, and export for training.
//!
//! This crate decides what runs in which order, keeps the results and says what they show. It does
//! not know how a task is carried out or scored.

mod score;

pub use score::{Dimension, Score};
