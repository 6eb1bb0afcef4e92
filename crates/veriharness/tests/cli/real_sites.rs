//! The gate on screenshots of real web pages, from `../shared/data/pages/sites`.
