//! The reasoning runtime, and checked answers from files.
